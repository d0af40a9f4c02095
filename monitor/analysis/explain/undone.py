"""Whether the newest rows show that a cause has been undone: too lately for its check to clear, or after the period."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.causes import BrokenInput, DeadScores
from monitor.analysis.explain.changed_inputs import broken_inputs, distance_between, profiles_by_column
from monitor.analysis.explain.falls import finest_calendar
from monitor.analysis.explain.ground import Ground, to_the_newest
from monitor.analysis.explain.rates import model_output
from monitor.analysis.sample import Sample
from monitor.tables import Ints
from monitor.windows import WEEK

_FEWEST_ROWS = 50
_ROWS_TO_TELL = 16  # over the square of the distance: half of that is then four standard errors


def with_the_newest_rows(brief: Brief, ground: Ground, cause: DeadScores | BrokenInput) -> DeadScores | BrokenInput:
    if cause.until is not None:
        return cause
    rows = to_the_newest(ground.rows)
    if isinstance(cause, DeadScores):
        parts = [rows, *brief.unscored(ground, to_the_newest=True)]
        time = np.concatenate([part.pick(part.cases.rows.time) for part in parts])
        output = np.pad(model_output(rows, 0), (0, len(time) - len(rows)), constant_values=np.nan)
        order = np.argsort(time, kind="stable")
        return replace(cause, looks_undone=_is_back(time[order], output[order], cause.since))
    broken = cause.input
    if broken.segment is not None:
        rows = replace(ground, rows=rows).within(broken.segment).rows
    is_back = _is_back(rows.pick(rows.cases.rows.time), rows.pick(rows.cases.columns[broken.column]), cause.since)
    return replace(cause, looks_undone=is_back or (brief.inquiry.is_past and _cleared_later(brief, rows, cause)))


def _is_back(time: Ints, values: NDArray[Any], since: int) -> bool:
    """Whether the newest values are much more like those from before the break than its first ones were."""
    start, first, second_week = time.searchsorted((since - 4 * WEEK, since, since + WEEK)).tolist()
    usual, broken = values[start:first], values[first:second_week]
    broken = broken[: len(broken) // 2]
    if min(len(usual), len(broken)) < _FEWEST_ROWS:
        return False
    gap = distance_between(usual, broken)
    newest = max(round(_ROWS_TO_TELL / max(gap, 0.01) ** 2), _FEWEST_ROWS)
    return newest < len(values) - first and distance_between(usual, values[-newest:]) < gap / 2


def _cleared_later(brief: Brief, rows: Sample, cause: BrokenInput) -> bool:
    """Seasons may have moved the values on since, which the check allows for."""
    model, profiles = rows.model, profiles_by_column([rows], [cause.input.column])
    breaks = broken_inputs(profiles, finest_calendar(model), model, brief.inquiry.result.as_of)
    ends = [one.until for one in breaks if one.span.end > cause.since]
    is_accepted = any(time > cause.since for time in model.accepted_inputs.get(cause.input.column, ()))
    return bool(ends) and None not in ends and not is_accepted
