"""Why final windows were revised: for late or corrected data, by a changed config, or by a rebuild."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from monitor.config.definition import ONLY_FOR_JUDGING
from monitor.results import Event, RevisionCause
from monitor.windows import HOUR
from monitor.wording import listing

_CHANGE_NO_WINDOW = {*ONLY_FOR_JUDGING, "inputs"} - {"segment_floors"}
# Keys that do not change how many rows or labels a window has.
_CHANGE_NO_COUNT = {"threshold", "segments", "max_segment_values", "segment_floors", "baseline"}
_ONE_REFRESH = HOUR


def with_causes(events: Iterable[Event]) -> Iterator[Event]:
    """One model's log, in which each `revised` event and each of its windows names its cause."""
    changes: list[Event] = []  # config changes since the last revision, which may have caused the next
    for event in events:
        if event.kind == "config" and (event.details.get("rebuild") or _keys([event])):
            changes.append(event)
        if event.kind == "revised":
            yield _with_cause(event, changes)
            changes = []
        else:
            yield event


def cause_in_words(cause: RevisionCause, keys: list[str]) -> str:
    if cause == "config":
        return f"a change of {listing(keys) or 'the config'}"
    return "a rebuild" if cause == "rebuild" else "late or corrected data"


def _with_cause(event: Event, changes: list[Event]) -> Event:
    cause, keys = event.details.get("cause") or _guess(event, changes), _keys(changes)
    spares_counts = cause == "config" and bool(keys) and set(keys) <= _CHANGE_NO_COUNT
    # The refresh that applies a new config also reads the labels that have arrived.
    windows = [
        window | {"cause": "data" if spares_counts and _has_other_counts(window) else cause}
        for window in event.details["windows"]
    ]
    late = sum(window["cause"] == "data" for window in windows)
    if late == event.details["count"]:
        cause = "data"
    reason = f"by {cause_in_words(cause, keys)}"
    if late and cause == "config":
        reason += f", and {late:,} of them by late or corrected data"
    details = {**event.details, "cause": cause, "keys": keys if cause == "config" else [], "windows": windows}
    return replace(event, message=f"{event.message.removesuffix('.')} {reason}.", details=details)


def _guess(event: Event, changes: list[Event]) -> RevisionCause:
    """Earlier releases stored no cause, but they logged a change just before the refresh that applied it."""
    if changes and changes[-1].details.get("rebuild") and event.time <= changes[-1].time:
        return "rebuild"  # a rebuild is logged at the end of its refresh, and a revision at the start
    if _keys([change for change in changes if event.time - change.time <= _ONE_REFRESH]):
        return "config"
    # The change may be older if the source was down. Several revised windows with unchanged counts point to the config,
    # since late data would change them.
    unchanged = sum(not _has_other_counts(window) for window in event.details["windows"])
    return "config" if _keys(changes) and unchanged > 1 else "data"


def _keys(changes: list[Event]) -> list[str]:
    """The model's keys that were changed, and that bear on its windows."""
    keys = (key.partition(".")[0] for change in changes for key in change.details.get("changes", ()))
    return [key for key in dict.fromkeys(keys) if key not in _CHANGE_NO_WINDOW]


def _has_other_counts(window: Mapping[str, Any]) -> bool:
    before, after = window["before"], window["after"]
    return not (before and after) or any(before[count] != after[count] for count in ("rows", "labeled"))
