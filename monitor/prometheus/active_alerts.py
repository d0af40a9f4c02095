"""The alerts that the daemon decides itself, with their texts. Their Prometheus rules only forward them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isnan

from monitor.analysis.pointers import incident_link
from monitor.checks.notifications import Notification, notified
from monitor.prometheus import alerts
from monitor.prometheus.alerts import Alert
from monitor.refresh.snapshot import ModelResult, UnloadedModel
from monitor.refresh.verdicts import describe
from monitor.results import Check, Subject
from monitor.stats.kernels import MetricInputs
from monitor.stats.registry import METRICS
from monitor.windows import SECOND, rfc3339
from monitor.wording import capitalised, listing, metric_value

# These reasons affect all of a model's data, and have alerts of their own.
_SHARED_REASONS = ("stale", "lacks_rows", "too_many_rejected")


@dataclass(frozen=True)
class ActiveAlert:
    alert: Alert
    model: str
    text: str
    labels: dict[str, str] = field(default_factory=dict)  # the labels besides `model` that identify it
    link: str | None = None  # relative to the status page; None is the model's view
    command: str = "check"
    options: dict[str, str | None] = field(default_factory=dict)


def incident_alerts(result: ModelResult) -> Iterator[ActiveAlert]:
    """Incidents that share an alert's labels, such as all drift of a class, are one alert."""
    checks = {(one.version, check.about): check for one in result.active_versions for check in one.checks}
    sharing: defaultdict[tuple[object, ...], list[Notification]] = defaultdict(list)
    for told in notified(result.config, result.current_versions):
        check = checks.get((told.version, told.incident.about))
        if check and (check.state == "breach" or check.pattern):
            sharing[told.key].append(told)
    for group in sharing.values():
        version, incident = group[0].version, group[0].incident
        alert = _alert_of(incident)
        yield ActiveAlert(
            alert,
            result.name,
            " ".join((*(_account(result, one) for one in group), *filter(None, [alert.advice]))),
            _labels(alert, version, incident),
            incident_link(result.name, version, incident),
            "explain",
            {"--version": version, "--incident": describe(incident)},
        )


def data_alerts(result: ModelResult) -> Iterator[ActiveAlert]:
    """Alerts about the data. A source that is down, an outage or stale predictions suppress the alerts they cause."""
    health, quality, name = result.health, result.quality, result.name
    if not health.source_up:
        text = f"{health.error} {_dated('The last successful read was at', health.last_success)}"
        yield ActiveAlert(alerts.SOURCE_DOWN, name, text.strip())
    if outage := quality.outage:
        text = f"{capitalised(outage.message)} {_dated('It began at', outage.since)}"
        yield ActiveAlert(alerts.SOURCE_OUTAGE, name, text, {"source": outage.source, "reason": outage.reason})
    if not health.source_up:
        return
    yield from _unknown_floors(result)
    if outage:
        return
    if result.predictions_stale:
        text = f"No prediction is within `stale_after`. {_dated('The newest is from', quality.newest_prediction)}"
        yield ActiveAlert(alerts.PREDICTIONS_STALE, name, text.strip())
    elif result.labels_stalled:
        yield ActiveAlert(alerts.LABELS_STALLED, name, _stall(result))


def unloaded_alert(model: UnloadedModel) -> ActiveAlert:
    return ActiveAlert(alerts.SOURCE_DOWN, model.name, model.error)


def _alert_of(subject: Subject) -> Alert:
    if subject.kind == "output":
        return alerts.SCORES_DEAD if subject.pages else alerts.OUTPUT_SUSPECT
    return {
        "floor": alerts.FLOOR_BREACHED,
        "input": alerts.INPUT_BROKEN,
        "drift": alerts.DRIFT_DETECTED,
        "ceiling": alerts.CEILING_BREACHED,
        "dips": alerts.DIPS_RECUR,
    }[subject.kind]


def _labels(alert: Alert, version: str | None, subject: Subject, reason: str | None = None) -> dict[str, str]:
    segment, value = subject.segment or (None, None)
    known = {
        "version": version,
        "class": subject.class_name,
        "metric": subject.metric,
        "segment": segment,
        "value": value,
        "column": subject.column,
        "reason": reason,
    }
    return {name: text for name, text in known.items() if text and name in alert.labels}


def _account(result: ModelResult, told: Notification) -> str:
    incident = told.incident
    sentences = (
        f"{capitalised(describe(incident, told.version))}: {incident.message.removesuffix('.')}.",
        _baseline_level(result, incident) if incident.kind in ("floor", "ceiling") else "",
        _dated("The evidence starts at", incident.since),
    )
    return " ".join(filter(None, sentences))


def _baseline_level(result: ModelResult, subject: Subject) -> str:
    """Uses the baseline of all versions together, since a new version's own baseline may already be bad."""
    if (baseline := result.versions[0].baseline) is None:
        return "There is no baseline yet."
    summary = baseline.total
    if subject.segment:
        column, value = subject.segment
        summary = baseline.segments.where((baseline.segments.segment == column) & (baseline.segments.value == value))
    if len(summary):
        [levels] = METRICS[subject.metric].kernel(MetricInputs(summary))
        level = levels if subject.class_name is None else levels[result.config.classes.index(subject.class_name)]
        if not isnan(level):
            return f"The baseline had {metric_value(subject.metric, float(level))}."
    return "The baseline did not measure this."


def _unknown_floors(result: ModelResult) -> Iterator[ActiveAlert]:
    """The values of one segment column that are unknown for one reason are one alert."""
    sharing: defaultdict[tuple[tuple[str, str], ...], list[Check]] = defaultdict(list)
    for version in result.active_versions:
        for check in version.checks:
            if check.kind == "floor" and check.state == "unknown" and check.reason not in _SHARED_REASONS:
                labels = _labels(alerts.FLOOR_UNKNOWN, version.version, check, check.reason)
                sharing[tuple(labels.items())].append(check)
    for pairs, checks in sharing.items():
        labels, first = dict(pairs), checks[0]
        text = f"{capitalised(describe(first, labels.get('version')))}: {first.message.removesuffix('.')}."
        if others := [check.segment[1] for check in checks[1:] if check.segment]:
            text += f" The same holds where {labels['segment']} is {listing(others)}."
        yield ActiveAlert(alerts.FLOOR_UNKNOWN, result.name, f"{text} A breach would go unseen.", labels)


def _stall(result: ModelResult) -> str:
    if result.all_labels_stalled:
        whose, newest = "", result.quality.newest_label
    else:
        stalls = result.stalled_classes
        whose = f" for rows predicted as {listing(stall.predicted for stall in stalls)}"
        newest = max(stall.newest_label for stall in stalls)
    return f"No new labels arrive{whose}, so no window becomes final. {_dated('The newest is from', newest)}".strip()


def _dated(words: str, time: int | None) -> str:
    """Appends the time, in a form that `--from` accepts."""
    return "" if time is None else f"{words} {rfc3339(time - time % SECOND)}."
