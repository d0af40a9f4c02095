"""The chance that the next period, as it is measured, falls under a floor."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtri, stdtrit

from monitor.analysis.sample import Sample
from monitor.analysis.stability.series import change_points
from monitor.analysis.threshold.sweep import SweptTrials
from monitor.stats.ragged import Runs, ratio
from monitor.tables import NO_CLUSTER, Floats, Ints
from monitor.windows import DAY, HOUR, MINUTE, WEEK, Span

RISK = 0.05  # of all floors together
RISK_TO_KEEP = 2 * RISK  # today's threshold, or last month's advice would be overturned every other month
_AHEAD = ((21 * DAY, 1 / 6), (91 * DAY, 1))  # the longest that a next period is, and its largest share of the past
_FEWEST_AHEAD = 20  # trials: on fewer, no floor is said to hold or not
_BLOCKS = 8
_FEWEST_BURSTS = 100  # that fit into the period: in a short one they last less than an hour
_SHORTEST_SEASON = 3  # days
_FULL_SEASON = 0.25  # of the days. A shorter one counts for less, since it is less likely to come next.


@dataclass(frozen=True)
class NextPeriod:
    """What the margin is for. A shorter period is noisier, and a longer one safer."""

    length: int
    share: float  # of the past's rows

    @classmethod
    def after(cls, sample: Sample) -> list["NextPeriod"]:
        """A short one and a long one. Weeks without rows, as between two seasons of a sport, do not count."""
        (start, end), week = sample.span, max(WEEK, sample.model.window.nominal)
        past = min(end - start, week * len(Runs.of_equal(sample.rows.time // week)))
        lengths = (min(longest, round(share * past)) for longest, share in _AHEAD)
        return [cls(length, length / past) for length in lengths]


@dataclass(frozen=True, eq=False)
class Margin:
    seasons: list[Span]  # oldest first, from the first trial of each to its last
    risks: Floats  # by season and step: if the next period is like that season

    @classmethod
    def of(cls, trials: SweptTrials, floor: float, next_period: NextPeriod) -> "Margin":
        """`floor` is a share of successes."""
        if not len(trials):
            return cls([], np.ones((1, trials.steps)))
        [successes], [failures] = trials.sums()
        row_weight = 1 if trials.weight is None else trials.weight.mean()
        ahead = np.maximum(next_period.share * (successes + failures), _FEWEST_AHEAD * row_weight)
        days = _days(trials.time)
        bounds = [0, *_season_starts(trials, days, _step_nearest(floor, successes, failures)), len(days)]
        seasons = [trials.take(slice(*days.bounds[[first, stop]])) for first, stop in pairwise(bounds)]
        chances = np.append(np.minimum(np.diff(bounds)[:-1] / (_FULL_SEASON * len(days)), 1), 1)
        return cls(
            [Span(int(season.time[0]), int(season.time[-1]) + 1) for season in seasons],
            chances[:, None] * [_risk(season, floor, ahead) for season in seasons],
        )


def _step_nearest(floor: float, successes: Floats, failures: Floats) -> int:
    """Where the floor is at stake. Variation is measured there, since a few misses show little of it."""
    return int(np.nan_to_num(np.abs(ratio(successes, successes + failures) - floor), nan=1).argmin())


def _risk(trials: SweptTrials, floor: float, ahead: Floats) -> Floats:
    """By a beta distribution with the mean and variance of the next period's share, given this season's."""
    [successes], [failures] = trials.sums()
    past = successes + failures
    units = _units(trials, _step_nearest(floor, successes, failures))
    # What shifts a whole block of days shifts a shorter period by as much, and by no more.
    slow = (units.of_blocks - units.of_days) * np.fmin(ratio(_BLOCKS * ahead, past), 1)
    seen, coming = past / units.of_blocks, np.maximum(ahead / (units.of_days + slow), 2)
    mean = ratio(successes, past) * seen / (seen + 1)  # a threshold just under k of n cases catches k of n + 1 later
    size = coming * (seen + 2) / (seen + 1 + coming) - 1
    limit = floor if floor < 1 else 1 - 0.5 / coming  # a beta distribution never reaches 1: under it by one failure
    return np.where(successes > 0, betainc(mean * size, (1 - mean) * size, limit), 1)


class _Units(NamedTuple):
    """The weight of one independent trial. Each allows for all that the one before does."""

    of_cases: float  # given their weights, their clusters and their bursts within an hour
    of_days: float
    of_blocks: float  # of days


def _units(trials: SweptTrials, step: int) -> _Units:
    successes, weight = trials.at(step)
    total, caught = weight.sum(), successes.sum()
    unit = float(weight @ weight / total) if total else 1
    if not 0 < caught < total:
        return _Units(unit, unit, unit)
    share = caught / total
    errors = successes - share * weight

    def raised(unit: float, group: Ints) -> float:
        error, size = np.bincount(group, errors), np.bincount(group, weight)
        if (count := np.count_nonzero(size)) < 2:
            return unit
        # A large group pulls the share towards itself, which hides some of its error. Few groups may show too little.
        shown = np.nansum(ratio(np.square(error), total - size)) / (share * (1 - share))
        return float(unit + max(shown - unit, 0) * (stdtrit(count - 1, RISK) / ndtri(RISK)) ** 2)

    if trials.weight is not None:
        unit = raised(unit, np.arange(len(trials)))
    since_first = trials.time - trials.time[0]
    unit = raised(unit, since_first // min(HOUR, since_first[-1] // _FEWEST_BURSTS + 1))
    if trials.cluster is not None:
        cluster = len(trials) + np.unique(trials.cluster, return_inverse=True)[1]
        unit = raised(unit, np.where(trials.cluster == NO_CLUSTER, np.arange(len(trials)), cluster))
    days = _days(trials.time)
    day = days.spread(np.arange(len(days)))
    of_days = raised(unit, day)
    return _Units(unit, of_days, raised(of_days, day * _BLOCKS // len(days)))


def _days(time: Ints) -> Runs:
    """Hours or minutes stand in where the rows span only one or two."""
    length = next((length for length in (DAY, HOUR) if time[-1] - time[0] > 2 * length), MINUTE)
    return Runs.of_equal(time // length)


def _season_starts(trials: SweptTrials, days: Runs, step: int) -> list[int]:
    """The days on which the level changes. An odd day or two is no season, unless they are the newest."""
    successes, weight = trials.at(step)
    totals = days.sum(weight)
    share, kept = ratio(days.sum(successes), totals), np.flatnonzero(totals)
    # A day with a ring or a storm is still one day.
    size = np.minimum(totals, totals.sum() / max(len(kept), 1)) / _units(trials, step).of_cases
    while len(kept) > 1:
        starts = change_points(share[kept], size[kept])
        lengths = np.diff([0, *starts, len(kept)])
        if (lasts := np.append(lengths[:-1] >= _SHORTEST_SEASON, True)).all():
            return list(kept[starts])
        kept = kept[lasts.repeat(lengths)]
    return []
