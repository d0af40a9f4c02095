"""The search for the stretch in which each segment fell furthest below its usual level."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from monitor.report.segments.evidence import Evidence, Tries, divergence, surprise
from monitor.stats.intervals import proportion_interval
from monitor.stats.ragged import Runs, ratio
from monitor.tables import Bools, Floats, Ints
from monitor.windows import Span

FEWEST_FOR_A_LEVEL = 20  # independent trials
_FALSE_RATE = 0.01  # of a whole search, over all its segments and stretches
_SMALLEST_DROP = 0.05
_TIMES_THE_REST = 1.5
_REST_DOUBT = 2.5  # standard errors by which the other segments may have fallen further than they seem to
_CELLS_AT_ONCE = 40_000  # segments times stretches, which keeps the work in the processor's cache


@dataclass(frozen=True)
class Find:
    row: int
    steps: slice
    rate: float
    usual: float


def threshold(searched: int) -> float:
    """The surprise that chance alone seldom reaches in so many tries."""
    return -NormalDist().inv_cdf(_FALSE_RATE / max(searched, 1))


def is_material(rate: Floats, usual: Floats) -> Bools:
    """Five points lower, or half the successes, or twice the errors."""
    return np.asarray(usual - rate > np.minimum(_SMALLEST_DROP, np.minimum(1 - usual, usual / 2)))


class Search:
    """`columns` groups the segments that divide the same rows among them. Without it, each stands alone."""

    def __init__(self, evidence: Evidence, baseline: Span, columns: Runs | None = None) -> None:
        self._evidence, steps = evidence, evidence.steps
        in_baseline = evidence.settled.map(lambda column: column * (baseline.holds(steps.start) & ~steps.provisional))
        self._seen, self._settled, self._baseline = map(_running, (evidence.tries, evidence.settled, in_baseline))
        self._rest = None if columns is None else _running(self._of_the_rest(columns))
        self._rest_expected = None if columns is None else _running(self._of_the_rest(columns, at_usual_levels=True))

    def usual(self, steps: slice = slice(0, 0)) -> Tries:
        """(segments, 1): the baseline apart from these steps or, if too little of it remains, all other steps."""
        return self._usual(np.array([steps.start]), np.array([steps.stop]))[0]

    def finds(self, steps: slice) -> list[Find]:
        """At most one for each segment."""
        firsts, stops = _stretches(steps)
        count = len(self._seen.trials)
        best, place = np.zeros(count), np.zeros(count, np.int64)
        needed, lot = threshold(count * len(firsts)), max(_CELLS_AT_ONCE // max(count, 1), 1)
        for offset in range(0, len(firsts), lot):
            scores = self._scores(firsts[offset : offset + lot], stops[offset : offset + lot], needed)
            place = np.where(scores.max(axis=1) > best, offset + scores.argmax(axis=1), place)
            best = np.maximum(best, scores.max(axis=1))
        return [
            self._find(row, slice(firsts[place[row]], stops[place[row]]), steps)
            for row in np.flatnonzero(best).tolist()
        ]

    def _find(self, row: int, rough: slice, within: slice) -> Find:
        """Only some stretches were tried, so its ends may lie a little off."""
        slack = (rough.stop - rough.start) // 2 + 1
        near = slice(max(rough.start - slack, within.start), min(rough.stop + slack, within.stop))
        tries, usual = self._evidence.tries, float(self.usual(rough).rate[row, 0])
        inner = likeliest_stretch(
            tries.map(lambda column: column[row, near]),
            self._evidence.steps.day[near],
            float(tries.map(lambda column: column[row, rough]).total().rate[0]),
            usual,
        )
        steps = slice(near.start + inner.start, near.start + inner.stop)
        return Find(row, steps, float(tries.map(lambda column: column[row, steps]).total().rate[0]), usual)

    def _scores(self, firsts: Ints, stops: Ints, needed: float) -> Floats:
        """(segments, stretches): the surprise of each clear fall, and otherwise 0."""
        steps, scores = self._evidence.steps, np.zeros((len(self._seen.trials), len(firsts)))
        seen = self._evidence.lasting(_between(self._seen, firsts, stops), steps.end[stops - 1] - steps.start[firsts])
        usual, is_known = self._usual(firsts, stops)
        rate, level = seen.rate, usual.rate
        # Chi-squared is at least half the deviance and much quicker, so it weeds out nearly all.
        is_far = 2 * seen.size * np.square(level - rate) >= needed**2 * level * (1 - level)
        rows, places = cells = np.nonzero(is_known & is_far & is_material(rate, level))
        seen, rate, level, size = seen.map(lambda column: column[cells]), rate[cells], level[cells], usual.size[cells]
        if self._rest is not None and self._rest_expected is not None:
            rest, expected = (
                sums.map(lambda column: column[rows, stops[places]] - column[rows, firsts[places]])
                for sums in (self._rest, self._rest_expected)
            )
            level = _lowered_with_the_rest(rate, level, rest, expected.rate)
        found = surprise(seen, level, size)
        scores[cells] = found * (found >= needed)
        return scores

    def _usual(self, firsts: Ints, stops: Ints) -> tuple[Tries, Bools]:
        """With whether that shows a level from which the stretch can have fallen."""
        baseline, others = (_last(sums) - _between(sums, firsts, stops) for sums in (self._baseline, self._settled))
        is_enough = (baseline.size >= FEWEST_FOR_A_LEVEL) & (2 * baseline.trials >= _last(self._baseline).trials)
        usual = Tries(
            *(np.where(is_enough, *pair) for pair in zip(vars(baseline).values(), vars(others).values(), strict=True))
        )
        # A segment that began weak and then got better has not fallen.
        before, seen = self._settled.map(lambda column: column[:, firsts]), _between(self._seen, firsts, stops)
        was_higher = (before.size >= FEWEST_FOR_A_LEVEL) & (2 * before.rate >= others.rate + seen.rate)
        is_brief = others.trials >= 5 * seen.trials
        return usual, (usual.size >= FEWEST_FOR_A_LEVEL) & (is_enough | was_higher | is_brief)

    def _of_the_rest(self, columns: Runs, *, at_usual_levels: bool = False) -> Tries:
        """For each segment, the sums over the others of its column."""
        tries = self._evidence.tries
        if at_usual_levels:
            level = self.usual().rate
            tries = Tries(np.where(np.isnan(level), tries.successes, level * tries.trials), tries.trials, tries.squares)
        return tries.map(lambda column: columns.spread(columns.sum(column)) - column)


def _lowered_with_the_rest(rate: Floats, usual: Floats, rest: Tries, rest_usual: Floats) -> Floats:
    """The level to expect, given how far the other segments fell at that time. NaN if they may have fallen as far."""

    def lowered(rest_rate: Floats) -> Floats:
        """By as many points, by the same share or by the same odds: whichever is lowest."""
        rest_rate = np.minimum(rest_rate, rest_usual)
        odds = usual * rest_rate * (1 - rest_usual)
        by_odds = ratio(odds, odds + (1 - usual) * (1 - rest_rate) * rest_usual)
        return np.fmin(np.fmin(usual - (rest_usual - rest_rate), usual * ratio(rest_rate, rest_usual)), by_odds)

    at_worst = proportion_interval(rest.rate, rest.size, _REST_DOUBT)[0]
    stands_out = (usual - rate >= _TIMES_THE_REST * (rest_usual - rest.rate)) & (rate < lowered(at_worst))
    return np.where(stands_out & (rest.size >= 1), lowered(rest.rate), np.nan)


def likeliest_stretch(tries: Tries, day: Ints, low: float, usual: float) -> slice:
    """Of one series: the steps that the rate `low` explains best. It ends inside a day only on clear evidence."""
    low, usual = np.clip([low, usual], 0.01, 0.99)
    gain = np.nan_to_num(tries.size * (divergence(tries.rate, usual) - divergence(tries.rate, low)))
    sums, cost = np.append(0, np.cumsum(gain)), np.concatenate(([0], 3.0 * (np.diff(day) == 0), [0]))
    as_first, as_stop = (sums + cost)[:-1], (sums - cost)[1:]
    stop = int(np.argmax(as_stop - np.minimum.accumulate(as_first))) + 1
    return slice(stop - 1 - int(np.argmin(as_first[:stop][::-1])), stop)


def _stretches(steps: slice) -> tuple[Ints, Ints]:
    """Firsts and stops. Long stretches that differ by a step say the same, so they are tried more sparsely."""

    def all_tried() -> Iterator[tuple[int, int]]:
        length, most = 1, steps.stop - steps.start
        while length < most:
            firsts = {*range(steps.start, steps.stop - length, max(length // 4, 1)), steps.stop - length}
            yield from ((first, first + length) for first in sorted(firsts))
            length += max(length // 2, 1)
        if most:
            yield steps.start, steps.stop

    firsts, stops = np.array(list(all_tried()), np.int64).reshape(-1, 2).T
    return firsts, stops


def _running(tries: Tries) -> Tries:
    """The sums before each step, and after the last."""
    return tries.map(lambda column: np.pad(np.cumsum(column, axis=1), ((0, 0), (1, 0))))


def _between(sums: Tries, firsts: Ints, stops: Ints) -> Tries:
    return sums.map(lambda column: column[:, stops] - column[:, firsts])


def _last(sums: Tries) -> Tries:
    return sums.map(lambda column: column[:, -1:])
