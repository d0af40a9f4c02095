"""What a refresh adds to the event log."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.config import Model
from monitor.results import Check, Event, VersionResult
from monitor.stats.counts import ClassCounts
from monitor.tables import Ints, Windows
from monitor.windows import rfc3339

_WINDOWS_IN_DETAIL = 100

Alert = dict[str, Any]


def config_events(time: int, name: str, before: dict[str, Any] | None, after: dict[str, Any] | None) -> list[Event]:
    if before == after:
        return []
    if before is None or after is None:
        message = "Removed from the config." if after is None else "Monitoring began."
        return [Event(time, name, "config", message, {"settings": after})]
    old, new = _flat(before), _flat(after)
    changes = {key: {"from": old.get(key), "to": new.get(key)} for key in old | new if old.get(key) != new.get(key)}
    said = [f"{key} from {_brief(change['from'])} to {_brief(change['to'])}" for key, change in changes.items()]
    message = f"Changed {'; '.join(said[:10])}{' and more' if len(said) > 10 else ''}."
    return [Event(time, name, "config", message, {"changes": changes})] if changes else []


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _brief(value: Any) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)[:120]


def alert_events(
    time: int, name: str, before: list[Alert], versions: Sequence[VersionResult]
) -> tuple[list[Event], list[Alert]]:
    """The alerts raised and cleared since `before`, and those that now stand."""
    checks = {
        (version.version, check.kind, check.class_name, check.metric, *(check.segment or (None, None))): check
        for version in versions
        if not version.retired
        for check in version.checks
    }
    standing = [tuple(alert.values()) for alert in before]
    # Of two classes, calibration is one fact: both show it, and only one has the incident.
    drifting = {(v.version, i.class_name) for v in versions for i in v.incidents if i.metric == "calibration"}
    breached = [
        key
        for key, check in checks.items()
        if check.state == "breach" and (check.metric != "calibration" or (key[0], check.class_name) in drifting)
    ]
    cleared, raised = set(standing).difference(breached), set(breached).difference(standing)
    events = [_alert_event(time, name, key, checks.get(key)) for key in standing if key in cleared]
    events += [_alert_event(time, name, key, checks[key]) for key in breached if key in raised]
    return events, [_alert(key) for key in breached]


def _alert(key: tuple[Any, ...]) -> Alert:
    return dict(zip(("version", "kind", "class", "metric", "segment", "segment_value"), key, strict=True))


def _alert_event(time: int, name: str, key: tuple[Any, ...], check: Check | None) -> Event:
    version, kind, class_name, metric, segment, value = key
    subject = f"{kind.capitalize()} on {metric} of {class_name}"
    subject += f" where {segment} is {value}" if segment else ""
    subject += f", version {version}" if version is not None else ""
    if check is None:
        return Event(time, name, "cleared", f"{subject}: no longer checked.", _alert(key))
    details = _alert(key) | {"limit": check.limit, "value": check.value, "state": check.state}
    message = f"{subject}: {check.state}. {check.message}".rstrip()
    return Event(time, name, "raised" if check.state == "breach" else "cleared", message, details)


def revision_event(time: int, model: Model, starts: Ints, before: Windows, after: Windows) -> Event:
    """One event for all the final windows that a refresh changed, with the newest of them in detail."""
    starts = np.unique(starts)
    first, last = model.calendar.label(int(starts[0])), model.calendar.label(int(starts[-1]))
    which = (
        f"The final window {first} was"
        if len(starts) == 1
        else f"{len(starts):,} final windows, {first} to {last}, were"
    )
    windows = [
        {"start": rfc3339(start), "before": _figures(model, before, start), "after": _figures(model, after, start)}
        for start in starts[-_WINDOWS_IN_DETAIL:].tolist()
    ]
    details = {"count": len(starts), "from": rfc3339(int(starts[0])), "to": windows[-1]["start"], "windows": windows}
    return Event(time, model.name, "revised", f"{which} revised.", details)


def _figures(model: Model, summaries: Windows, start: int) -> dict[str, Any] | None:
    """Of the window over all versions and segments: its counts, and the recall of the classes that have floors."""
    for index in range(*np.searchsorted(summaries.start, (start, start + 1))):
        if summaries.version[index] is None and summaries.segment[index] is None:
            recall = ClassCounts.of(summaries.confusion[[index]]).value("recall")[0]
            by_class = zip(model.classes, recall.tolist(), strict=True)
            return {
                "rows": int(summaries.rows[index]),
                "labeled": int(summaries.labeled[index]),
                "recall": {name: value for name, value in by_class if name in model.floors and not np.isnan(value)},
            }
    return None
