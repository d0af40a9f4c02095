"""What columns say of a fall: a segment that fell while the rest held, or more rows of a kind that was always hard."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from monitor.analysis.explain.falls import SURE
from monitor.analysis.explain.rates import FEWEST_TRIALS, Contrast, Observed, Rate, model_output
from monitor.analysis.explain.weak_spots import Errors, Where, describe, tried, weak_spots
from monitor.analysis.features import Condition, Feature, stacked
from monitor.analysis.sample import FEWEST_CASES
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats

_CANDIDATES = 8
_SURPLUS = 2.0  # of evidence, beyond what pays for having tried so many segments
_STANDS_OUT = 2.0  # a segment fell at least this many times as far as the rest
_SURE_OF_A_MIX = 3.0  # standard errors
_ABOUT_AS_MUCH = 2 / 3
_NEIGHBOURS = 100
_LEAST_LEFT = 0.01  # of its weight, for a kind of row that has gone


class Cells:
    """The rows before and after, end to end, with their columns cut into bins. `later` ones are only sorted."""

    def __init__(self, contrast: Contrast, columns: Sequence[str], later: Observed | None = None) -> None:
        self.contrast, before, after = contrast, contrast.before, contrast.after
        later = later or after.take(slice(0))
        self._later = _errors(later, len(before) + len(after))
        shared = stacked(before.sample, after.followed_by(later).sample, columns)
        self.features = [Feature.of(name, shared[name]) for name in columns if name in shared]
        self.before, self.after = _errors(before, 0), _errors(after, len(before))

    def sums(self, feature: Feature) -> Floats:
        """By side, then weight, failures and squared weights, then condition."""
        return np.array([feature.sums(side.members, side.columns) for side in (self.before, self.after)])

    def segment(self, where: Where) -> "Segment":
        return Segment(*describe(where), *(side.meeting(where) for side in (self.before, self.after, self._later)))

    def at_the_new(self, mix: "Mix") -> "Cells":
        """With the rows before weighted as if that mix had always been so."""
        cells, before = copy(self), replace(self.contrast.before, weight=self.contrast.before.weight * mix.growth)
        cells.contrast, cells.before = replace(self.contrast, before=before), _errors(before, 0)
        return cells


def _errors(side: Observed, first: int) -> Errors:
    return Errors(first + np.arange(len(side)), side.weight, side.weight * ~side.success)


@dataclass(frozen=True, eq=False)
class Segment:
    where: dict[str, str]
    description: str
    in_before: Bools
    in_after: Bools
    in_later: Bools


def fallen_segment(cells: Cells, rate: Rate) -> Segment | None:
    """The one that most surely fell further than the rest, if any did."""
    if not cells.features:
        return None
    singles = [pair for feature in cells.features for pair in _most_fallen(cells, feature)]
    candidates = [where for _, where in sorted(singles, key=lambda pair: -pair[0])[:_CANDIDATES]]
    candidates += weak_spots(cells.after, cells.features, 1)
    surplus = {
        where: _sureness(cells, where, rate) ** 2 / 2 - tried(where, len(cells.features)) for where in candidates
    }
    best = max(surplus, key=surplus.__getitem__, default=None)
    if best is None or surplus[best] < _SURPLUS:
        return None
    return cells.segment(_widened(cells, best, rate))


def _widened(cells: Cells, where: Where, rate: Rate) -> Where:
    """Without a condition that only picks the rows nearest to the threshold, of a segment whose scores all sank."""
    own = _within(cells, where)
    for wider in combinations(where, len(where) - 1) if where[1:] else ():
        rest = _within(cells, wider, without=where)
        if min(len(own.before), len(rest.before), len(rest.after)) < FEWEST_CASES or not _sureness(cells, wider, rate):
            continue
        if _STANDS_OUT * rest.score_shift(rate.class_index) / (own.score_shift(rate.class_index) or math.inf) > 1:
            return _widened(cells, wider, rate)
    return where


def _within(cells: Cells, where: Where, without: Where = ()) -> Contrast:
    before, after = (
        side.meeting(where) & ~side.meeting(without) if without else side.meeting(where)
        for side in (cells.before, cells.after)
    )
    return Contrast(cells.contrast.before.take(before), cells.contrast.after.take(after))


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


def _sureness(cells: Cells, where: Where, rate: Rate) -> float:
    """In standard errors, how much further it fell than the rest. A new kind of row is set against all before."""
    before, after = cells.contrast.before, cells.contrast.after
    was, now = cells.before.meeting(where), cells.after.meeting(where)
    inside = Contrast(before.take(was) if was.sum() >= FEWEST_CASES else before, after.take(now))
    outside = Contrast(before.take(~was), after.take(~now))
    if len(inside.after) < FEWEST_CASES or min(len(outside.before), len(outside.after)) < FEWEST_TRIALS:
        return 0
    # When all scores sink alike, the rows that were nearest the threshold lose the most. That is no fault of theirs.
    shifts = abs(inside.score_shift(rate.class_index)), abs(outside.score_shift(rate.class_index))
    if inside.drop < _STANDS_OUT * max(outside.drop, 0) or shifts[0] < _STANDS_OUT * shifts[1]:
        return 0
    if not _lost_rank(cells, was, now, rate):
        return 0
    return (inside.drop - outside.drop) / math.sqrt(inside.variance + outside.variance)


def _lost_rank(cells: Cells, was: Bools, now: Bools, rate: Rate) -> bool:
    """Whether its scores sank among those of their own time. Unlike a shift, that outlasts a recalibration."""
    before, after = cells.contrast.before, cells.contrast.after
    has_ranks = all(side.sample.cases.rows.ranks_every_class for side in (before, after))
    if rate.metric not in ("recall", "flag_rate") or not has_ranks or was.sum() < FEWEST_CASES:
        return True
    gaps, variance = [], 0.0
    for side, inside in ((before, was), (after, now)):
        rank = _ranks(side, rate.class_index)
        own, rest = (np.average(rank[part], weights=side.weight[part]) for part in (inside, ~inside))
        gaps.append(own - rest)
        variance += sum(rank[part].var() / part.sum() for part in (inside, ~inside))
    return bool(gaps[0] - gaps[1] >= SURE * math.sqrt(variance))


def _ranks(rows: Observed, class_index: int) -> Floats:
    """From 0 to 1, among neighbours in time."""
    neighbours = np.arange(len(rows)) * max(len(rows) // _NEIGHBOURS, 1) // len(rows)
    return np.asarray(pd.Series(model_output(rows.sample, class_index)).groupby(neighbours).rank(pct=True))


@dataclass(frozen=True, eq=False)
class Mix:
    column: str
    drop: float  # that would have come about had each of the column's values kept its rate
    is_sure: bool
    grown: Where  # the value or range that grew the most
    growth: Floats  # for each row before: how many times as common its kind has become
    distance: float  # how far the column's values moved, from 0 to 1


def mixes(cells: Cells) -> list[Mix]:
    """By column, the largest first."""
    return sorted((_mix(cells, feature) for feature in cells.features), key=lambda mix: -mix.drop)


def leading_mix(cells: Cells) -> Mix | None:
    """Other columns move along with the one that changed, but less far. So of those that account for about as much,
    it is the one that moved the furthest."""
    sure = [mix for mix in mixes(cells) if mix.is_sure]
    return max(
        (mix for mix in sure if mix.drop >= _ABOUT_AS_MUCH * sure[0].drop), key=lambda mix: mix.distance, default=None
    )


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
    times = np.maximum(1 + ratio(carried, old / old.sum()), _LEAST_LEFT)[feature.codes[cells.before.members]]
    distance = float(1 - np.sqrt(old / old.sum() * new / new.sum()).sum())  # Hellinger's, squared
    return Mix(feature.name, drop, is_sure, (Condition(feature, grown),), times, distance)
