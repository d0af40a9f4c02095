"""What columns say of a fall: a segment that fell while the rest held, or more rows of a kind that was always hard."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.analysis.explain.rates import FEWEST_TRIALS, Contrast, Observed
from monitor.analysis.explain.weak_spots import Errors, Where, describe, tried, weak_spots
from monitor.analysis.features import Condition, Feature, stacked
from monitor.analysis.sample import FEWEST_CASES
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats

_CANDIDATES = 8
_SURPLUS = 2.0  # of evidence, beyond what pays for having tried so many segments
_STANDS_OUT = 2.0  # a segment fell at least this many times as far as the rest
_SURE_OF_A_MIX = 3.0  # standard errors


class Cells:
    """The rows before and after, end to end, with their columns cut into bins."""

    def __init__(self, contrast: Contrast, columns: Sequence[str]) -> None:
        self.contrast, before, after = contrast, contrast.before, contrast.after
        shared = stacked(before.sample, after.sample)
        self.features = [Feature.of(name, shared[name]) for name in columns if name in shared]
        self.before, self.after = _errors(before, 0), _errors(after, len(before))

    def sums(self, feature: Feature) -> Floats:
        """By side, then weight, failures and squared weights, then condition."""
        return np.array([feature.sums(side.members, side.columns) for side in (self.before, self.after)])

    def segment(self, where: Where) -> "Segment":
        return Segment(*describe(where), self.before.meeting(where), self.after.meeting(where))


def _errors(side: Observed, first: int) -> Errors:
    return Errors(first + np.arange(len(side)), side.weight, side.weight * ~side.success)


@dataclass(frozen=True, eq=False)
class Segment:
    where: dict[str, str]
    description: str
    in_before: Bools
    in_after: Bools


def fallen_segment(cells: Cells, class_index: int) -> Segment | None:
    """The one that most surely fell further than the rest, if any did."""
    if not cells.features:
        return None
    singles = [pair for feature in cells.features for pair in _most_fallen(cells, feature)]
    candidates = [where for _, where in sorted(singles, key=lambda pair: -pair[0])[:_CANDIDATES]]
    candidates += weak_spots(cells.after, cells.features, 1)
    surplus = {
        where: _sureness(cells, where, class_index) ** 2 / 2 - tried(where, len(cells.features)) for where in candidates
    }
    best = max(surplus, key=surplus.__getitem__, default=None)
    if best is None or surplus[best] < _SURPLUS:
        return None
    return cells.segment(best)


def _most_fallen(cells: Cells, feature: Feature) -> list[tuple[float, Where]]:
    """Its two best conditions, judged roughly: as if rows were independent."""
    inside = cells.sums(feature)
    totals = np.array([cells.before.totals, cells.after.totals])[:, :, None]
    outside = np.maximum(totals - inside, 0)  # which rounding may take under 0
    weight, failures, squares = np.moveaxis(np.array([inside, outside]), 2, 0)
    failing = ratio(failures, weight)
    rise = failing[:, 1] - failing[:, 0]
    sureness = np.nan_to_num((rise[0] - rise[1]) / np.sqrt(ratio(squares, weight**2).sum(axis=(0, 1))))
    best = np.argsort(-sureness)[:2].tolist()
    return [(sureness[index], (Condition(feature, index),)) for index in best if sureness[index] > 0]


def _sureness(cells: Cells, where: Where, class_index: int) -> float:
    """In standard errors, how much further it fell than the rest. A new kind of row is set against all before."""
    before, after = cells.contrast.before, cells.contrast.after
    was, now = cells.before.meeting(where), cells.after.meeting(where)
    inside = Contrast(before.take(was) if was.sum() >= FEWEST_CASES else before, after.take(now))
    outside = Contrast(before.take(~was), after.take(~now))
    if len(inside.after) < FEWEST_CASES or min(len(outside.before), len(outside.after)) < FEWEST_TRIALS:
        return 0
    # When all scores sink alike, the rows that were nearest the threshold lose the most. That is no fault of theirs.
    shifts = abs(inside.score_shift(class_index)), abs(outside.score_shift(class_index))
    if inside.drop < _STANDS_OUT * max(outside.drop, 0) or shifts[0] < _STANDS_OUT * shifts[1]:
        return 0
    return (inside.drop - outside.drop) / math.sqrt(inside.variance + outside.variance)


@dataclass(frozen=True, eq=False)
class Mix:
    column: str
    drop: float  # that would have come about had each of the column's values kept its rate
    is_sure: bool
    grown: Where  # the value or range that grew the most


def mixes(cells: Cells) -> list[Mix]:
    """By column, the largest first."""
    return sorted((_mix(cells, feature) for feature in cells.features), key=lambda mix: -mix.drop)


def _mix(cells: Cells, feature: Feature) -> Mix:
    """A value that was too rare to have a rate has the usual one, or in a range its neighbours'. So a column that says
    nothing of the rate accounts for nothing, however it changes."""
    before, bins = cells.contrast.before, len(feature.labels) + 1
    (old, failures, squares), (new, _, _) = (
        [np.bincount(feature.codes[side.members], column, bins) for column in side.columns]
        for side in (cells.before, cells.after)
    )
    is_known = ratio(old**2, squares) >= FEWEST_CASES
    known = np.flatnonzero(is_known)
    growth = new / new.sum() - old / old.sum()
    carried = np.where(is_known, growth, 0)
    if feature.ordered and len(ranges := known[known < bins - 1]):
        unknown = np.flatnonzero(~is_known[:-1])
        nearest = ranges[np.abs(unknown[:, None] - ranges).argmin(axis=1)]
        np.add.at(carried, nearest, growth[unknown])
    usual = 1 - before.value
    hardness = np.where(is_known, ratio(failures, old) - usual, 0)
    drop = float(carried @ hardness)
    clustering = before.total**2 / before.squares / before.size(before)
    variance = usual * (1 - usual) * clustering * float(np.square(carried[known]) @ (squares[known] / old[known] ** 2))
    first, after = feature.stretches
    grown_by = np.append(0, np.cumsum(growth))
    grown = int(np.argmax(grown_by[after] - grown_by[first]))
    is_sure = drop > _SURE_OF_A_MIX * math.sqrt(variance)
    return Mix(feature.name, drop, is_sure, (Condition(feature, grown),))
