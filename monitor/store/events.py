"""What a refresh adds to the event log."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.config import Model
from monitor.config.values import segment_value
from monitor.results import Check, Event, RevisionCause, VersionResult
from monitor.stats.counts import ClassCounts
from monitor.tables import Ints, Windows
from monitor.windows import rfc3339

_WINDOWS_IN_DETAIL = 100
# As stored, and as named in AlertKey.
_ALERT_KEYS = {
    "version": "version",
    "kind": "kind",
    "class": "class_name",
    "metric": "metric",
    "segment": "segment",
    "segment_value": "segment_value",
}


@dataclass(frozen=True, kw_only=True)
class AlertKey:
    """Which check of which version an alert is about."""

    version: str | None
    kind: str
    class_name: str | None
    metric: str
    segment: str | None
    segment_value: str | None
    column: str | None = None

    @classmethod
    def of(cls, version: str | None, check: Check) -> "AlertKey":
        segment, value = check.segment or (None, None)
        return cls(
            version=version,
            kind=check.kind,
            class_name=check.class_name,
            metric="" if check.column else check.metric,  # an input may break in one way and then in another
            segment=segment,
            segment_value=value,
            column=check.column,
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "AlertKey":
        key = cls(**{name: stored[key] for key, name in _ALERT_KEYS.items()}, column=stored.get("column"))
        # Earlier releases kept a segment value as it was written.
        return replace(key, segment_value=key.segment_value and segment_value(key.segment_value))

    def as_json(self) -> dict[str, Any]:
        stored = {key: getattr(self, name) for key, name in _ALERT_KEYS.items()}
        return stored | {"column": self.column} if self.column else stored


def config_events(time: int, name: str, before: dict[str, Any] | None, after: dict[str, Any] | None) -> list[Event]:
    if before == after:
        return []
    if before is None or after is None:
        message = "Removed from the config." if after is None else "Monitoring began."
        return [Event(time, name, "config", message, {"settings": after})]
    old, new = _flat(before), _flat(after)
    changes = {key: {"from": old.get(key), "to": new.get(key)} for key in old | new if old.get(key) != new.get(key)}
    said = [describe_change(key, change) for key, change in changes.items()]
    message = f"Changed {'; '.join(said[:10])}{' and more' if len(said) > 10 else ''}."
    return [Event(time, name, "config", message, {"changes": changes})] if changes else []


def describe_change(key: str, change: dict[str, Any]) -> str:
    return f"{key} from {_brief(change['from'])} to {_brief(change['to'])}"


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _brief(value: Any) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)[:120]


def alert_events(
    time: int, name: str, standing: Sequence[AlertKey], versions: Sequence[VersionResult]
) -> tuple[list[Event], list[AlertKey]]:
    """The events since the alerts that were `standing`, and the alerts that are open now."""
    checks = {
        AlertKey.of(version.version, check): check
        for version in versions
        if not (version.retired or version.shadow)
        for check in version.checks
    }
    # In a binary model both classes show calibration drift, but only one has the incident. Log only that one.
    drifting = {(v.version, i.class_name) for v in versions for i in v.incidents if i.metric == "calibration"}
    breached = [
        key
        for key, check in checks.items()
        if _is_raised(check) and (key.metric != "calibration" or (key.version, key.class_name) in drifting)
    ]
    cleared, raised = set(standing).difference(breached), set(breached).difference(standing)
    events = [_alert_event(time, name, key, checks.get(key)) for key in standing if key in cleared]
    events += [_alert_event(time, name, key, checks[key]) for key in breached if key in raised]
    return events, breached


def _is_raised(check: Check) -> bool:
    return check.state == "breach" or check.kind == "dips"


def _alert_event(time: int, name: str, key: AlertKey, check: Check | None) -> Event:
    subject = f"Input {key.column}" if key.column else f"{key.kind.capitalize()} on {key.metric}"
    subject += "" if key.class_name is None else f" of {key.class_name}"
    subject += f" where {key.segment} is {key.segment_value}" if key.segment else ""
    subject += f", version {key.version}" if key.version is not None else ""
    if check is None:
        ending = "they have stopped" if key.kind == "dips" else "no longer checked"
        return Event(time, name, "cleared", f"{subject}: {ending}.", key.as_json())
    details = key.as_json() | {"limit": check.limit, "value": check.value, "state": check.state}
    message = f"{subject}: {check.state}. {check.message}".rstrip()
    return Event(time, name, "raised" if _is_raised(check) else "cleared", message, details)


def revision_event(
    time: int, model: Model, starts: Ints, before: Windows, after: Windows, cause: RevisionCause
) -> Event:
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
    return Event(time, model.name, "revised", f"{which} revised.", details | {"cause": cause})


def _figures(model: Model, summaries: Windows, start: int) -> dict[str, Any] | None:
    """Of the window over all versions and segments: its counts, and the recall of the classes that have floors."""
    for index in range(*np.searchsorted(summaries.start, (start, start + 1))):
        if summaries.version[index] is None and summaries.segment[index] is None:
            recall = ClassCounts.of(summaries.confusion[[index]]).value("recall")[0]
            by_class = zip(model.answers, recall.tolist(), strict=True)
            return {
                "rows": int(summaries.rows[index]),
                "labeled": int(summaries.labeled[index]),
                "recall": {name: value for name, value in by_class if name in model.floors and not np.isnan(value)},
            }
    return None
