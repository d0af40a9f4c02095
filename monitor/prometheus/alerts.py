"""Every alert. Users' text reaches a summary or a description only through `$labels`."""

from dataclasses import dataclass

from monitor.prometheus import catalog as gauges
from monitor.prometheus.catalog import Gauge
from monitor.results import REJECTED_SHARE_LIMIT

UNMATCHED_SHARE_LIMIT = 0.05
AUDIT_GRACE_SECONDS = 3600

_CLASS_OF_MODEL = ("model", "version", "class")
_CHECK = (*_CLASS_OF_MODEL, "metric")
_SEGMENT_CHECK = (*_CHECK, "segment", "value")


@dataclass(frozen=True)
class Alert:
    """An alert with a `condition` and a `description` is evaluated by Prometheus.

    Any other is decided and worded by the daemon, and keeps firing while the daemon is down.

    In a condition, `$models` stands for a matcher of the models that the rule covers, and `$job` for the job.
    """

    name: str
    summary: str
    labels: tuple[str, ...] = ("model",)  # never `instance`, so that replicas give one alert
    severity: str = "ticket"
    waits: bool = True  # fire only once the trouble has lasted; False if the check or condition already waits
    condition: str | None = None
    description: str | None = None
    advice: str | None = None  # appended to the daemon's text


def _incident(
    name: str, summary: str, labels: tuple[str, ...], severity: str = "ticket", advice: str | None = None
) -> Alert:
    return Alert(name, summary, labels, severity, waits=False, advice=advice)


def _of(gauge: Gauge) -> str:
    return f"{gauge}{{$models}}"


_MODEL = "{{ $labels.model }}"
_VERSION = _MODEL + "{{ with $labels.version }} version {{ . }}{{ end }}"
_SUBJECT = _VERSION + ": {{ $labels.metric }}{{ with $labels.class }} of class {{ . }}{{ end }}"
_WHERE = "{{ with $labels.segment }} where {{ . }} is {{ $labels.value }}{{ end }}"
_CLASS = _VERSION + ": class {{ $labels.class }}"

FLOOR_BREACHED = _incident("RecallwatchFloorBreached", f"{_SUBJECT}{_WHERE} is under its floor", _SEGMENT_CHECK, "page")
SCORES_DEAD = _incident(
    "RecallwatchScoresDead",
    f"{_VERSION}: the scores are dead",
    _CHECK,
    "page",
    advice="Check the last deploy and the model's inputs.",
)
OUTPUT_SUSPECT = _incident(
    "RecallwatchOutputSuspect",
    f"{_CLASS} is probably being missed",
    _CLASS_OF_MODEL,
    advice="Labels have not confirmed it.",
)
INPUT_BROKEN = _incident(
    "RecallwatchInputBroken",
    _MODEL + ": the input {{ $labels.column }} has broken",
    ("model", "column"),
    advice="If the change is intended, add it to `accepted_inputs`.",
)
DRIFT_DETECTED = _incident("RecallwatchDriftDetected", f"{_CLASS} has drifted from the baseline", _CLASS_OF_MODEL)
CEILING_BREACHED = _incident("RecallwatchCeilingBreached", f"{_SUBJECT} is over its ceiling", _CHECK)
DIPS_RECUR = Alert(
    "RecallwatchDipsRecur",
    f"{_SUBJECT}{_WHERE} keeps dipping under its floor",
    _SEGMENT_CHECK,
    advice="Its level holds overall, so this does not page.",
)
FLOOR_UNKNOWN = Alert(
    "RecallwatchFloorUnknown",
    _SUBJECT + " cannot be judged{{ with $labels.segment }} for some values of {{ . }}{{ end }}",
    (*_CHECK, "segment", "reason"),
)
SOURCE_DOWN = Alert("RecallwatchSourceDown", f"{_MODEL}: its source or its config cannot be read")
SOURCE_OUTAGE = Alert(
    "RecallwatchSourceOutage",
    _MODEL + ": the source of {{ $labels.source }} has lost its rows",
    ("model", "source", "reason"),
)
PREDICTIONS_STALE = Alert("RecallwatchPredictionsStale", f"{_MODEL}: predictions have stopped")
LABELS_STALLED = Alert("RecallwatchLabelsStalled", f"{_MODEL}: labels have stopped")

MODEL_ALERTS = (
    FLOOR_BREACHED,
    SCORES_DEAD,
    OUTPUT_SUSPECT,
    INPUT_BROKEN,
    DRIFT_DETECTED,
    CEILING_BREACHED,
    DIPS_RECUR,
    FLOOR_UNKNOWN,
    SOURCE_DOWN,
    SOURCE_OUTAGE,
    PREDICTIONS_STALE,
    LABELS_STALLED,
    Alert(
        "RecallwatchWindowsStranded",
        f"{_MODEL}: windows cannot become final",
        condition=f"{_of(gauges.STRANDED_WINDOWS)} > 0",
        description="{{ $value }} of its windows lost their rows before their labels were complete,"
        " so a breach in them would go unseen.",
    ),
    Alert(
        "RecallwatchRefreshStuck",
        f"{_MODEL}: refreshes do not finish",
        waits=False,
        # By Prometheus's clock, since a daemon that is stuck may not notice.
        condition=f"time() - {_of(gauges.REFRESH_STARTED)} > {_of(gauges.REFRESH_TIMEOUT)}\n"
        f"or time() - {_of(gauges.LAST_SUCCESS)} > 2 * {_of(gauges.REFRESH_INTERVAL)} + {_of(gauges.REFRESH_TIMEOUT)}"
        f" and {_of(gauges.SOURCE_UP)} == 1",
        description="It has had no new result for at least {{ $value | humanizeDuration }}.",
    ),
    Alert(
        "RecallwatchRowsRejected",
        f"{_MODEL}: rows are rejected",
        condition=f"{_of(gauges.REJECTED_SHARE)} > {REJECTED_SHARE_LIMIT}",
        description="{{ $value | humanizePercentage }} of the newest 28 days' rows were rejected.",
    ),
    Alert(
        "RecallwatchOutcomesUnmatched",
        f"{_MODEL}: outcomes match no prediction",
        condition=f"{_of(gauges.UNMATCHED)} / {_of(gauges.OUTCOMES_READ)} > {UNMATCHED_SHARE_LIMIT}",
        description="{{ $value | humanizePercentage }} of the outcomes have an id that no prediction has.",
    ),
    Alert(
        "RecallwatchAuditFailed",
        f"{_MODEL}: a scheduled audit failed",
        condition=f"{_of(gauges.AUDIT_OK)} == 0",
        description="The last scheduled audit was not written. The daemon's log has the error.",
    ),
    Alert(
        "RecallwatchAuditOverdue",
        f"{_MODEL}: a scheduled audit is overdue",
        condition=f"{_of(gauges.AS_OF)} - {_of(gauges.AUDIT_DUE)} > {AUDIT_GRACE_SECONDS}",
        description="An audit fell due {{ $value | humanizeDuration }} ago and is not written.",
    ),
    Alert(
        "RecallwatchStateNotStored",
        f"{_MODEL}: results are not stored",
        condition=f"{_of(gauges.STATE_UP)} == 0",
        description="Its results could not be written to the state. Its gauges are current, but its history is not.",
    ),
    Alert(
        "RecallwatchRowStoreFailed",
        f"{_MODEL}: the row store has failed",
        condition=f"{_of(gauges.ROW_STORE_OK)} == 0",
        description="Its row store cannot be used, or has lost files within six hours."
        " Results still come from the sources, but open windows whose rows have expired take no labels.",
    ),
    Alert(
        "RecallwatchSeriesMissing",
        f"{_MODEL}: series are missing from the scrape",
        condition=f"{_of(gauges.DROPPED)} and {_of(gauges.EXPORT_OK)} == 0",
        description='Some of its gauges are not exported. Series over the limit: {{ $value | printf "%.0f" }}.',
    ),
)

# `$absent` stands for one absent() per model of the config.
MODEL_ABSENT = Alert(
    "RecallwatchModelAbsent",
    f"{_MODEL} is not monitored",
    condition="($absent)\nand on () up{job=$job} == 1",
    description=f"A daemon is up, but none reports {_MODEL}, which these rules were made for.",
)

# The runbook is served by the daemon, so the alerts that fire while it is down must say what to do themselves.
DAEMON_ALERTS = (
    Alert(
        "RecallwatchDaemonDown",
        "recallwatch is down",
        ("job",),
        condition="up{job=$job} == 0",
        description="Prometheus cannot scrape a target of the job {{ $labels.job }}, and its targets page says why."
        " Without another replica, a breach would go unseen. Read the daemon's log and start it.",
    ),
    Alert(
        "RecallwatchDaemonAbsent",
        "recallwatch is not scraped",
        ("job",),
        condition="absent(up{job=$job})",
        description="Prometheus has no target in the job {{ $labels.job }}."
        " Check that the daemon exists, and that a scrape config or ServiceMonitor selects it.",
    ),
    Alert(
        "RecallwatchReloadFailed",
        "recallwatch cannot use all of its config",
        ("job",),
        condition=f"{gauges.RELOAD_OK}{{job=$job}} == 0",
        description="Some or all of the config on disk is not in use. The daemon's log has the mistake.",
    ),
)
