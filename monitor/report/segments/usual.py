"""A segment's usual level, as the time outside a stretch shows it."""

from dataclasses import dataclass

import numpy as np

from monitor.report.segments.evidence import Evidence, Tries
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Ints
from monitor.windows import Span

FEWEST_FOR_A_LEVEL = 20  # independent trials
_BASELINE_DIFFERS = 3  # standard errors
_AMPLE = 300  # independent trials
_BRIEF = 8  # times as many trials lie outside a brief stretch as in it


class RunningTries:
    """Gives the sums over any stretches of steps at once, as (segments, stretches)."""

    def __init__(self, tries: Tries) -> None:
        self._before = tries.map(lambda column: np.pad(np.cumsum(column, axis=1), ((0, 0), (1, 0))))
        self.total = self._before.map(lambda column: column[:, -1:])

    def before(self, steps: Ints) -> Tries:
        return self._before.map(lambda column: column[:, steps])

    def between(self, firsts: Ints, stops: Ints) -> Tries:
        return self.before(stops) - self.before(firsts)


@dataclass(frozen=True, eq=False)
class Outside:
    """(segments, stretches) sums over the settled steps outside each stretch."""

    everything: Tries
    baseline: Tries
    by_baseline: Bools  # it is ample, or clearly differs from the rest. Otherwise all steps show its level more surely

    @property
    def usual(self) -> Tries:
        return self.everything.replaced(self.by_baseline, self.baseline)


class History:
    def __init__(self, evidence: Evidence, baseline: Span) -> None:
        in_baseline = baseline.holds(evidence.steps.start) & ~evidence.steps.provisional
        self._steps = len(evidence.steps)
        self._settled = RunningTries(evidence.settled)
        self._baseline = RunningTries(evidence.settled.map(lambda column: column * in_baseline))

    def outside(self, firsts: Ints, stops: Ints) -> Outside:
        everything, baseline = (sums.total - sums.between(firsts, stops) for sums in (self._settled, self._baseline))
        rate, size, baseline_size = everything.rate, everything.size, baseline.size
        is_enough = (baseline_size >= FEWEST_FOR_A_LEVEL) & (2 * baseline.trials >= self._baseline.total.trials)
        variance = rate * (1 - rate) * ratio(np.abs(size - baseline_size), size * baseline_size)
        differs = np.square(baseline.rate - rate) > _BASELINE_DIFFERS**2 * variance
        return Outside(everything, baseline, is_enough & (differs | (baseline_size >= _AMPLE)))

    def can_have_fallen(self, firsts: Ints, stops: Ints, seen: Tries, outside: Outside) -> Bools:
        """Whether there was a higher level to fall from. A segment that began weak and then got better had none."""
        earlier, everything = self._settled.before(firsts), outside.everything
        just_after = self._settled.between(stops, np.minimum(2 * stops - firsts, self._steps))
        halfway = (everything.rate + seen.rate) / 2
        is_brief_dip = (everything.trials >= _BRIEF * seen.trials) & (just_after.rate >= halfway)
        was_higher = np.where(earlier.size >= FEWEST_FOR_A_LEVEL, earlier.rate >= halfway, is_brief_dip)
        return np.asarray((everything.size >= FEWEST_FOR_A_LEVEL) & (outside.by_baseline | was_higher))

    def usual(self, apart_from: slice = slice(0, 0)) -> Tries:
        """(segments, 1)"""
        return self.outside(np.array([apart_from.start]), np.array([apart_from.stop])).usual
