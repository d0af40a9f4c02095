"""Versions that no longer get rows."""

from dataclasses import replace

import numpy as np

from monitor.checks.judging import Results
from monitor.config import Model
from monitor.engine.time_index import first_settled
from monitor.results import Check, Incident
from monitor.tables import Windows

_MISSED_ROWS = 20


def stopped_at(own: Windows, whole: Windows, now: int) -> int | None:
    """When it became plain that a version gets no more rows: the end of the window by which it would have had some."""
    if not len(whole):
        return None
    rows, last = whole.rows + whole.unscored, int(whole.start.searchsorted(own.start[-1], "right"))
    share = (own.rows[-1] + own.unscored[-1]) / max(rows[last - 1], 1)
    ends = whole.end[last:][np.cumsum(rows[last:]) * share >= _MISSED_ROWS]
    return int(ends[0]) if len(ends) and ends[0] <= now else None


def without_outputs(checks: tuple[Check, ...], incidents: tuple[Incident, ...], stopped: int) -> Results:
    """A version that has been rolled back puts nothing out, so its output checks could never clear."""
    return tuple(check for check in checks if check.kind != "output"), tuple(
        replace(one, cleared=stopped) if one.kind == "output" and one.cleared is None else one for one in incidents
    )


def is_retired(model: Model, own: Windows, whole: Windows) -> bool:
    """Whether the live versions have gone on without it, and all its windows are final, strays aside."""
    if not len(whole) or own.start[-1] >= whole.start[-1]:
        return False
    own = own.with_rows()
    return bool(own.final[first_settled(own.start, own.end, own.rows, model.window.nominal) :].all())
