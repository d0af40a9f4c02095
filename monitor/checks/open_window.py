"""The window that is still open. It cannot page, but a floor that it is plainly under is not called ok."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.checks import sentences
from monitor.checks.batch import Batch, Part
from monitor.checks.evidence import Target
from monitor.checks.proportions import ProportionEvidence
from monitor.config import Model
from monitor.results import Check
from monitor.segments import Segments
from monitor.tables import AREAS, Windows
from monitor.wording import moment


def with_open_window(
    model: Model, checks: Sequence[Check], windows: Windows, segments: Segments, now: int
) -> tuple[Check, ...]:
    """A floor that is ok becomes `below` if the open window is a dip, whatever labels are still to come."""
    window = windows.take(slice(*(int(edges.searchsorted(now, "right")) for edges in (windows.end, windows.start))))
    if not window.labeled.any() or any(window.start[0] < fix <= now for fix in model.fixes):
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
    start, end, reading = int(window.start[0]), int(window.end[0]), evidence.read(0, 1)
    message = (
        f"{reading.words} so far in the open window of {moment(model.calendar, start)}"
        f"{sentences.bound(floor, floor.limit)}. A window can page only once it has closed"
    )
    return replace(floor, state="below", value=reading.value, message=message, since=start, until=end, provisional=True)
