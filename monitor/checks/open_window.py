"""The window that is still open. It cannot page, but a clear fault in it turns a check from `ok` to `below`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.checks import sentences
from monitor.checks.batch import Batch, Part
from monitor.checks.evidence import Target
from monitor.checks.proportions import ProportionEvidence
from monitor.config import Model
from monitor.results import Check
from monitor.segments import Segments
from monitor.tables import AREAS, Windows
from monitor.windows import HOUR
from monitor.wording import moment

ENOUGH_OF_A_WINDOW = 0.5  # the `progress` from which a window holds more than just night-time rows

_RECENT_WINDOWS = 28


@dataclass(frozen=True, eq=False)
class OpenWindow:
    summary: Windows
    progress: float  # from 0 to 1: the share of its time that has passed, or of a usual window's rows if that is less
    words: str

    @classmethod
    def of(cls, model: Model, windows: Windows, now: int) -> "OpenWindow | None":
        """For the checks without labels. None for windows of an hour or less, which close soon enough."""
        summary = _open_among(model, windows, now)
        if not len(summary) or model.window.nominal <= HOUR:
            return None
        rows = (windows.rows + windows.unscored)[: windows.end.searchsorted(summary.end[0], "right")]
        if len(rows) < 2:
            return None
        start, end = int(summary.start[0]), int(summary.end[0])
        of_rows = rows[-1] / max(np.median(rows[:-1][-_RECENT_WINDOWS:]), 1)
        of_time = (max(int(summary.newest[0]), start) - start) / (end - start)
        return cls(summary, float(min(of_rows, of_time)), _so_far(model, start))

    @property
    def start(self) -> int:
        return int(self.summary.start[0])

    def warning(self, check: Check, message: str, value: float | None = None) -> Check:
        return _warning(check, self.summary, message, value)


def _open_among(model: Model, windows: Windows, now: int) -> Windows:
    """The open window. Empty if there is none, or if a fix has gone live during it."""
    window = windows.take(slice(*(int(edges.searchsorted(now, "right")) for edges in (windows.end, windows.start))))
    return window.take(slice(0)) if len(window) and any(window.start[0] < fix <= now for fix in model.fixes) else window


def _so_far(model: Model, start: int) -> str:
    return f"so far in the open window of {moment(model.calendar, start)}"


def _warning(check: Check, window: Windows | Part, message: str, value: float | None) -> Check:
    seen = replace(check, value=value, message=message, since=int(window.start[0]), until=int(window.end[0]))
    return replace(seen, state="below", reason=None, provisional=True, is_warning=True)


def with_open_window(
    model: Model, checks: Sequence[Check], windows: Windows, segments: Segments, now: int
) -> tuple[Check, ...]:
    """Turns a floor from `ok` to `below` if the open window fails it, whatever labels are still to come."""
    window = _open_among(model, windows, now)
    if not window.labeled.any():
        return tuple(checks)
    if model.segment_floors:
        window = Windows.concat([window, segments.between(window.start[0], window.end[0]).load()])
    batch = Batch(window, outcome_weights=bool(model.outcomes and model.outcomes.weight))
    positions = window.indexes_by("segment", "value")

    def seen(check: Check) -> Check:
        position = positions.get(check.segment or (None, None))
        if (check.kind, check.state) != ("floor", "ok") or check.metric in AREAS or position is None:
            return check
        return _dip(model, check, Part(batch, position)) or check

    return tuple(map(seen, checks))


def _dip(model: Model, floor: Check, window: Part) -> Check | None:
    assert floor.limit is not None
    index = 0 if floor.class_name is None else model.classes.index(floor.class_name)
    evidence = ProportionEvidence(Target(model, index, floor.metric, floor.limit, is_blind=True))
    evidence.extend(window)
    if not (len(evidence.entries) and evidence.raises(0, 1)):
        return None
    reading = evidence.read(0, 1)
    message = (
        f"{reading.words} {_so_far(model, int(window.start[0]))}"
        f"{sentences.bound(floor, floor.limit)}. A window can page only once it has closed"
    )
    return _warning(floor, window, message, reading.value)
