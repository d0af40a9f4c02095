"""Whether the newest rows show that a cause has been undone, or that it has outlasted a fix."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.analysis.explain.breaks import broken_inputs
from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.causes import BrokenInput, Cause, DeadScores
from monitor.analysis.explain.changed_inputs import distance_between, profiles_by_column, times_in
from monitor.analysis.explain.falls import FAIRLY_SURE, Fall, finest_calendar
from monitor.analysis.explain.ground import Ground, to_the_newest
from monitor.analysis.explain.rates import model_output
from monitor.analysis.sample import Sample
from monitor.refresh.cases import Column
from monitor.tables import Ints
from monitor.windows import DAY, WEEK

_FEWEST_ROWS = 50
_ROWS_TO_TELL = 16  # over the square of the distance: half of that is then four standard errors


def newest_fix(rows: Sample, since: int) -> int | None:
    """Of those after a time. It may be so new that no row has come since."""
    newest = rows.cases.rows.time[-1] + DAY
    return max((time for time in rows.model.fixes if since < time <= newest), default=None)


def with_the_newest_rows(brief: Brief, ground: Ground, cause: DeadScores | BrokenInput) -> DeadScores | BrokenInput:
    """They may be too new for its check to clear, or come after the period."""
    if cause.until is not None:
        return cause
    rows = to_the_newest(ground.rows)
    values: Column
    if isinstance(cause, DeadScores):
        time = times_in([rows, *brief.unscored(ground, to_the_newest=True)])
        output = np.pad(model_output(rows, 0), (0, len(time) - len(rows)), constant_values=np.nan)
        order = np.argsort(time, kind="stable")
        time, values = time[order], output[order]
    else:
        if cause.input.segment is not None:
            rows = replace(ground, rows=rows).within(cause.input.segment).rows
        time, values = rows.time, rows.column(cause.input.column)
    newest = _Newest.of(time, values, cause.since)
    if (newest and newest.is_back) or (
        isinstance(cause, BrokenInput) and brief.inquiry.is_past and _cleared_later(brief, rows, cause)
    ):
        return replace(cause, looks_undone=True)
    fix = newest_fix(rows, cause.since)
    return replace(cause, failed_fix=fix) if fix and newest and newest.is_broken and newest.since >= fix else cause


def with_the_rate_since_a_fix(part: Ground, fall: Fall, cause: Cause) -> Cause:
    """A version, a threshold or a fall may be mended in many ways, so the fix is judged by the rate that fell."""
    fix = newest_fix(part.rows, max(cause.since, fall.since))
    if isinstance(cause, DeadScores | BrokenInput) or not cause.is_fault:
        return cause
    if fix is None or not cause.lasts or fall.until is not None:
        return cause
    history = part.so_far(fall.rate) if fall.rate.needs_labels else part.history(fall.rate)
    since = replace(fall.contrast, after=history.between(fix))
    has_failed = since.has_enough and since.sureness >= FAIRLY_SURE and since.drop > fall.contrast.drop / 2
    return replace(cause, failed_fix=fix) if has_failed else cause


@dataclass(frozen=True)
class _Newest:
    """As few of the newest values as can tell those from before a break from its first ones."""

    since: int
    is_back: bool
    is_broken: bool  # they may be like neither

    @classmethod
    def of(cls, time: Ints, values: Column, since: int) -> "_Newest | None":
        start, first, second_week = time.searchsorted((since - 4 * WEEK, since, since + WEEK)).tolist()
        usual, broken = values[start:first], values[first:second_week]
        broken = broken[: len(broken) // 2]
        if min(len(usual), len(broken)) < _FEWEST_ROWS:
            return None
        gap = distance_between(usual, broken)
        count = max(round(_ROWS_TO_TELL / max(gap, 0.01) ** 2), _FEWEST_ROWS)
        if count >= len(values) - first:
            return None
        from_usual, from_broken = (distance_between(side, values[-count:]) for side in (usual, broken))
        return cls(int(time[-count]), is_back=from_usual < gap / 2, is_broken=from_broken < from_usual)


def _cleared_later(brief: Brief, rows: Sample, cause: BrokenInput) -> bool:
    """Seasons may have moved the values on since, which the check allows for."""
    model, profiles = rows.model, profiles_by_column([rows], [cause.input.column])
    breaks = broken_inputs(profiles, finest_calendar(model), model, brief.inquiry.result.as_of)
    ends = [one.until for one in breaks if one.span.end > cause.since]
    return bool(ends) and None not in ends
