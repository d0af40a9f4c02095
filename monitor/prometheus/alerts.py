"""Every alert. Expressions drop `instance`, so that replicas give one alert. Users' text comes only from `$labels`."""

import json
from dataclasses import dataclass

from monitor.prometheus import catalog as gauges
from monitor.prometheus.catalog import CHECKS, SEGMENT_CHECKS, Gauge
from monitor.results import DEAD_SCORES, REJECTED_SHARE_LIMIT, Kind

UNMATCHED_SHARE_LIMIT = 0.05
AUDIT_GRACE_SECONDS = 3600
HOLD = "6h"  # how long a breach outlasts a daemon that is down

_CLASS_OF_MODEL = ("model", "version", "class")
_CHECK = (*_CLASS_OF_MODEL, "metric")
_INPUT = ("model", "column")
_SEGMENT_CHECK = (*_CHECK, "segment", "value")


@dataclass(frozen=True)
class Alert:
    """In `expression`, `$models` stands for a matcher of the models that the rule covers, and `$job` for the job."""

    name: str
    expression: str
    summary: str
    description: str
    severity: str = "ticket"
    waits: bool = True  # for the trouble to last; False where the expression has allowed for that


def _of(gauge: Gauge | str, *matchers: str) -> str:
    return f"{gauge}{{{', '.join(('$models', *matchers))}}}"


def _look_up(gauge: Gauge, text: str, kind: Kind | None = None, breached: Gauge | None = None) -> str:
    """Template text, with `.` as the gauge's value for the alert's subject. Empty if the gauge is absent.

    With `breached`, the value comes from a daemon that sees the breach: a replica may not have refreshed yet.
    """
    labels = [label for label in gauge.labels if label != "kind"]
    same = ",".join(f"{label}=%[{at}]q" for at, label in enumerate(labels, 1))
    query = f'{gauge}{{{same},kind="{kind}"}}' if "kind" in gauge.labels else f"{gauge}{{{same}}}"
    query += f" and ignoring (kind) {breached}{{{same}}} == 1" if breached else ""
    values = " ".join(f"$labels.{name}" for name in labels)
    found = f"{{{{ with first . }}}}{text}{{{{ end }}}}"
    return f"{{{{ with query (printf {json.dumps(query)} {values}) }}}}{found}{{{{ end }}}}"


def _evidence(family: gauges.CheckGauges, kind: Kind, limit: str) -> str:
    number, breached = '{{ .Value | printf "%.3g" }}', family.breached[kind]
    return (
        _look_up(family.value, f" Seen: {number}.", kind, breached)
        + _look_up(family.limit[kind], f" The {limit} is {number}.", kind, breached)
        + _look_up(family.since, " The evidence starts at {{ .Value | humanizeTimestamp }}.", kind)
    )


def _breach(name: str, series: str, labels: tuple[str, ...], summary: str, text: str, severity: str) -> Alert:
    """Fires at once. What was firing goes on firing while its model has no fresh result, as during a restart."""
    names, up, firing = ", ".join(labels), _of(gauges.SOURCE_UP), f'alertname="{name}"'
    expression = (
        f"max by ({names}) ({series}) == 1\n"
        f"or\n"
        f"max by ({names}) ({_of('ALERTS', firing)})\n"
        f"  and on (model) ({up} or last_over_time({up}[{HOLD}]) unless on (job, instance) {gauges.RELOAD_OK})\n"
        f"  unless on (model) {up} == 1\n"
        f"  unless on ({names}) ({series})"
    )
    return Alert(name, expression, summary, text, severity, waits=False)


def _unless_silenced(family: gauges.CheckGauges, kind: Kind, *matchers: str) -> str:
    silenced = _of(family.silenced, f'kind="{kind}"')
    return f"({_of(family.breached[kind], *matchers)} unless ignoring (kind) {silenced})"


def _for_each(series: str, labels: tuple[str, ...], text: str) -> str:
    """Template text for each of the series that share these labels with the alert, which `$same` matches."""
    query = json.dumps(series.replace("$same", ",".join(f"{label}=%[{at}]q" for at, label in enumerate(labels, 1))))
    values = " ".join(f"$labels.{name}" for name in labels)
    return f"{{{{ range query (printf {query} {values}) }}}}{text}{{{{ end }}}}"


def _while_readable(series: str) -> str:
    """A source that is down has its own alert, and explains these."""
    return f"{series} unless on (job, instance, model) {_of(gauges.SOURCE_UP)} == 0"


def _outside_outages(series: str) -> str:
    """An outage, too, has its own alert, and explains these."""
    return f"{_while_readable(series)} unless on (job, instance, model) {_of(gauges.SOURCE_OUTAGE)}"


_MODEL = "{{ $labels.model }}"
_VERSION = _MODEL + "{{ with $labels.version }} version {{ . }}{{ end }}"
_SUBJECT = _VERSION + ": {{ $labels.metric }}{{ with $labels.class }} of class {{ . }}{{ end }}"
_WHERE = "{{ with $labels.segment }} where {{ . }} is {{ $labels.value }}{{ end }}"
_FLOOR = 'kind="floor"'
_CLASS = _VERSION + ": class {{ $labels.class }}"
# These reasons come from trouble with all of the model's data, which has an alert of its own.
_OWN_REASON = 'reason!~"stale|lacks_rows|too_many_rejected"'
_SINCE_START = f"time() - {_of(gauges.REFRESH_STARTED)} > {_of(gauges.REFRESH_TIMEOUT)}"
_SINCE_SUCCESS = (
    f"time() - {_of(gauges.LAST_SUCCESS)} > 2 * {_of(gauges.REFRESH_INTERVAL)} + {_of(gauges.REFRESH_TIMEOUT)}"
)

MODEL_ALERTS = (
    _breach(
        "RecallwatchFloorBreached",
        f"{_unless_silenced(CHECKS, 'floor')} or {_unless_silenced(SEGMENT_CHECKS, 'floor')}",
        _SEGMENT_CHECK,
        f"{_SUBJECT}{_WHERE} is under its floor",
        f"{_SUBJECT}{_WHERE} is under its floor."
        f"{{{{ if $labels.segment }}}}{_evidence(SEGMENT_CHECKS, 'floor', 'floor')}"
        f"{{{{ else }}}}{_evidence(CHECKS, 'floor', 'floor')}{{{{ end }}}}"
        " Run `recallwatch explain` to see where it fails."
        " Clearing takes many good cases: once a fix is live, add its time to `fixes` to end this page.",
        "page",
    ),
    _breach(
        "RecallwatchScoresDead",
        _unless_silenced(CHECKS, "output", f'metric="{DEAD_SCORES}"'),
        _CHECK,
        f"{_VERSION}: the scores are dead",
        f"Nearly all rows of {_VERSION} get the same score, or none."
        + _look_up(
            CHECKS.value, " Seen: {{ .Value | humanizePercentage }} of rows.", "output", CHECKS.breached["output"]
        )
        + _look_up(CHECKS.since, " It began at {{ .Value | humanizeTimestamp }}.", "output")
        + " Check the last deploy and the model's inputs: `recallwatch explain` says what changed.",
        "page",
    ),
    _breach(
        "RecallwatchOutputSuspect",
        _unless_silenced(CHECKS, "output", f'metric!="{DEAD_SCORES}"'),
        _CLASS_OF_MODEL,
        f"{_CLASS} is probably being missed",
        f"{_CLASS} is probably being missed, by what the model puts out. Labels have not confirmed it."
        + _for_each(
            f'min by (metric) ({CHECKS.since}{{$same,kind="output"}})',
            _CLASS_OF_MODEL,
            " Its {{ .Labels.metric }} is too low since {{ .Value | humanizeTimestamp }}.",
        )
        + " Run `recallwatch explain` to see what changed.",
        "ticket",
    ),
    _breach(
        "RecallwatchInputBroken",
        f"({_of(gauges.INPUT_STATE)} == bool 3)",
        _INPUT,
        _MODEL + ": the input {{ $labels.column }} has broken",
        "The input {{ $labels.column }} of "
        + _MODEL
        + " has broken"
        + _for_each(f"topk(1, {gauges.INPUT_BROKEN}{{$same}})", _INPUT, " ({{ .Labels.change }})")
        + _look_up(gauges.INPUT_SINCE, ", at {{ .Value | humanizeTimestamp }}")
        + ". Run `recallwatch explain` to see what it costs. If the change is meant, add it to `accepted_inputs`.",
        "ticket",
    ),
    _breach(
        "RecallwatchDriftDetected",
        _unless_silenced(CHECKS, "drift"),
        _CLASS_OF_MODEL,
        f"{_CLASS} has drifted from the baseline",
        f"{_CLASS} has differed from the baseline for longer than its days ordinarily do."
        + _for_each(
            f'min by (metric) ({CHECKS.since}{{$same,kind="drift"}})',
            _CLASS_OF_MODEL,
            " In {{ .Labels.metric }} since {{ .Value | humanizeTimestamp }}.",
        )
        + " The status page says by how much.",
        "ticket",
    ),
    _breach(
        "RecallwatchCeilingBreached",
        _unless_silenced(CHECKS, "ceiling"),
        _CHECK,
        f"{_SUBJECT} is over its ceiling",
        f"{_SUBJECT} is over its ceiling.{_evidence(CHECKS, 'ceiling', 'ceiling')} Run `recallwatch calibrate`.",
        "ticket",
    ),
    Alert(
        "RecallwatchDipsRecur",
        f"max by ({', '.join(_SEGMENT_CHECK)}) ({_of(CHECKS.dips)} or {_of(SEGMENT_CHECKS.dips)})",
        f"{_SUBJECT}{_WHERE} keeps dipping under its floor",
        f"{_SUBJECT}{_WHERE} dips under its floor"
        + _for_each(
            f"topk(1, {CHECKS.dips}{{$same}} or {SEGMENT_CHECKS.dips}{{$same}})",
            _SEGMENT_CHECK,
            " {{ .Labels.pattern }}",
        )
        + ". Its level holds overall, so this does not page.",
    ),
    Alert(
        "RecallwatchFloorUnknown",
        f"count by ({', '.join(_CHECK)}, segment, reason) (max by ({', '.join(_SEGMENT_CHECK)}, reason) (\n  "
        + _while_readable(
            f"({_of(CHECKS.unknown, _FLOOR, _OWN_REASON)} or {_of(SEGMENT_CHECKS.unknown, _FLOOR, _OWN_REASON)})"
        )
        + "\n))",
        f"{_SUBJECT} cannot be judged",
        _SUBJECT + " cannot be compared with its floor"
        "{{ with $labels.segment }} for {{ $value }} of the values of {{ . }}{{ end }} ({{ $labels.reason }}),"
        " so a breach would go unseen.",
    ),
    Alert(
        "RecallwatchSourceDown",
        f"min by (model) ({_of(gauges.SOURCE_UP)}) == 0",
        f"{_MODEL}: a source cannot be read",
        f"The last refresh of {_MODEL} failed, so its gauges stand still."
        + _look_up(gauges.LAST_SUCCESS, " The last success was at {{ .Value | humanizeTimestamp }}.")
        + " The status page shows the error.",
    ),
    Alert(
        "RecallwatchSourceOutage",
        f"max by (model, source, reason) ({_of(gauges.SOURCE_OUTAGE)}) == 1",
        _MODEL + ": the source of {{ $labels.source }} has lost its rows",
        "The source of {{ $labels.source }} of " + _MODEL + " "
        '{{ if eq $labels.reason "empty" }}is empty'
        '{{ else if eq $labels.reason "shrunk" }}has lost over half of its unexpired rows'
        "{{ else }}has gone back in time by more than a window{{ end }}."
        " Results and pages stand as they were until the rows are back.",
    ),
    Alert(
        "RecallwatchWindowsStranded",
        f"max by (model) ({_of(gauges.STRANDED_WINDOWS)}) > 0",
        f"{_MODEL}: windows cannot become final",
        "{{ $value }} of the windows of " + _MODEL + " lost their rows before their labels were complete,"
        " so a breach in them would go unseen.",
    ),
    Alert(
        "RecallwatchRefreshStuck",
        f"max by (model) (\n  {_SINCE_START}\n  or\n  {_while_readable(_SINCE_SUCCESS)}\n)",
        f"{_MODEL}: refreshes do not finish",
        _MODEL + " has had no new result for at least {{ $value | humanizeDuration }}.",
        waits=False,
    ),
    Alert(
        "RecallwatchPredictionsStale",
        f"max by (model) ({_outside_outages(_of(gauges.PREDICTIONS_STALE))}) == 1",
        f"{_MODEL}: predictions have stopped",
        f"{_MODEL} has no prediction within stale_after."
        + _look_up(gauges.NEWEST_PREDICTION, " The newest is from {{ .Value | humanizeTimestamp }}."),
    ),
    Alert(
        "RecallwatchLabelsStalled",
        f"max by (model) ({_outside_outages(_of(gauges.LABELS_STALLED))}) == 1",
        f"{_MODEL}: labels have stopped",
        f"{_MODEL} gets no new labels, or none for one predicted class, so no window becomes final."
        + _look_up(gauges.NEWEST_LABEL, " The newest is from {{ .Value | humanizeTimestamp }}."),
    ),
    Alert(
        "RecallwatchRowsRejected",
        f"max by (model) ({_of(gauges.REJECTED_SHARE)}) > {REJECTED_SHARE_LIMIT}",
        f"{_MODEL}: rows are rejected",
        "{{ $value | humanizePercentage }} of the newest 28 days' rows of " + _MODEL + " were rejected.",
    ),
    Alert(
        "RecallwatchOutcomesUnmatched",
        f"max by (model) ({_of(gauges.UNMATCHED)} / {_of(gauges.OUTCOMES_READ)} > {UNMATCHED_SHARE_LIMIT})",
        f"{_MODEL}: outcomes match no prediction",
        "{{ $value | humanizePercentage }} of the outcomes of " + _MODEL + " have an id that no prediction has.",
    ),
    Alert(
        "RecallwatchAuditFailed",
        f"min by (model) ({_of(gauges.AUDIT_OK)}) == 0",
        f"{_MODEL}: a scheduled audit failed",
        f"The last scheduled audit of {_MODEL} was not written. The daemon's log has the error.",
    ),
    Alert(
        "RecallwatchAuditOverdue",
        f"max by (model) ({_of(gauges.AS_OF)} - {_of(gauges.AUDIT_DUE)}) > {AUDIT_GRACE_SECONDS}",
        f"{_MODEL}: a scheduled audit is overdue",
        "An audit of " + _MODEL + " fell due {{ $value | humanizeDuration }} ago and is not written.",
    ),
    Alert(
        "RecallwatchStateNotStored",
        f"min by (model) ({_of(gauges.STATE_UP)}) == 0",
        f"{_MODEL}: results are not stored",
        f"The results of {_MODEL} could not be written to the state. Its gauges are current, but its history is not.",
    ),
    Alert(
        "RecallwatchRowStoreFailed",
        f"min by (model) ({_of(gauges.ROW_STORE_OK)}) == 0",
        f"{_MODEL}: the row store has failed",
        f"The row store of {_MODEL} cannot be used, or has lost files within six hours."
        " Results still come from the sources, but open windows whose rows have expired take no labels.",
    ),
    Alert(
        "RecallwatchSeriesMissing",
        f"min by (model) ({_of(gauges.EXPORT_OK)}) == 0",
        f"{_MODEL}: series are missing from the scrape",
        f"Some gauges of {_MODEL} are not exported."
        + _look_up(gauges.DROPPED, ' Series over the limit: {{ .Value | printf "%.0f" }}.'),
    ),
)

# `$absent` stands for one absent() per model of the config.
MODEL_ABSENT = Alert(
    "RecallwatchModelAbsent",
    "($absent)\nand on () up{job=$job} == 1",
    f"{_MODEL} is not monitored",
    f"A daemon is up, but none reports {_MODEL}, which these rules were made for.",
)

DAEMON_ALERTS = (
    Alert(
        "RecallwatchDaemonDown",
        "count by (job) (up{job=$job} == 0)",
        "recallwatch is down",
        "Prometheus cannot scrape {{ $value }} of the targets of the job {{ $labels.job }}."
        " Without another replica, a breach would go unseen.",
    ),
    Alert(
        "RecallwatchDaemonAbsent",
        "absent(up{job=$job})",
        "recallwatch is not scraped",
        "Prometheus has no target in the job {{ $labels.job }}.",
    ),
    Alert(
        "RecallwatchReloadFailed",
        f"min by (job) ({gauges.RELOAD_OK}) == 0",
        "recallwatch refused its new config",
        "The last reload failed, so the config from before it still runs. The daemon's log has the mistake.",
    ),
)
