"""Evidence that scores no longer mean what they meant (drift), or never meant what they say (a ceiling on ECE)."""

import numpy as np

from monitor.checks import wording
from monitor.checks.batch import BINS, Part
from monitor.checks.replay import Evidence, Reading
from monitor.checks.tails import CLEAR_LEVEL, RAISE_LEVEL, any_too_many, normal_score, poisson_excess
from monitor.stats.calibration import OddsBins, OddsComparison, Reliability, log_ratio
from monitor.stats.ragged import ratio
from monitor.stats.sketch import RELIABILITY_BINS
from monitor.tables import Bools, Floats, Ints

_TESTS = 10  # five contrasts, two directions each


def compare_odds(sums: Floats, reference: Floats) -> OddsComparison:
    """Of rows of `Steps.binned`, at their effective sizes."""
    positives, negatives = slice(5, 5 + BINS), slice(5 + BINS, None)
    both = sums + reference
    rate = both[:, positives] / np.maximum(both[:, positives] + both[:, negatives], 1e-300)

    def effective(side: Floats) -> OddsBins:
        units = np.divide(
            side[:, 3:5], side[:, 1:3], out=np.ones((len(side), 2)), where=side[:, 3:5] * side[:, 1:3] > 0
        )
        # Where positives are rare their weights make the noise, and the other way round.
        unit = units[:, :1] + rate * (units[:, 1:] - units[:, :1])
        return OddsBins((side[:, positives] + side[:, negatives]) / unit, side[:, positives] / unit)

    return OddsComparison.of(effective(sums), effective(reference))


class CalibrationDrift(Evidence):
    """At the same score, are the odds of the outcome what they were? The limit is on the log odds ratio."""

    longest = 32

    def __init__(self, class_index: int, limit: float, reference: Floats) -> None:
        super().__init__(class_index, limit, reference.shape[1])
        self._reference = reference

    def extend(self, part: Part) -> None:
        self.ledger.extend(part.steps.start, part.steps.end, part.steps.binned(self.class_index))

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        excess, variance, shift = self._contrasts(self.ledger.over(first, stop))
        unlikely = poisson_excess(variance + excess, variance) >= normal_score(RAISE_LEVEL / _TESTS) ** 2 / 2
        return (unlikely & (np.abs(shift) > self.limit)).any(axis=1)

    def raises(self, first: int, stop: int) -> bool:
        return self._differs(first, stop, RAISE_LEVEL)

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        return not self._differs(firsts[-1], stop, CLEAR_LEVEL)

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        excess, variance, shift = (row[0] for row in self._contrasts(self.ledger.over(first, stop)[None]))
        strength = poisson_excess(variance + excess, variance) * (np.abs(shift) > self.limit)
        contrast = 0 if settled else int(np.argmax(strength))
        return Reading(float(shift[0]), False, wording.odds(contrast, float(shift[contrast])))

    def _differs(self, first: int, stop: int, level: float) -> bool:
        excess, variance, shift = self._contrasts(self.ledger.over(first, stop)[None])
        large = np.abs(shift) > self.limit
        return any_too_many((variance + excess)[large], variance[large], level / _TESTS)

    def _contrasts(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """(N, 5) sizes of the excess, its variances and log odds ratios: all scores, the tilt, and the thirds."""
        comparison = compare_odds(sums, self._reference)
        position = comparison.position()
        low, high = position < 1 / 3, position >= 2 / 3
        up = np.stack((np.ones_like(low), position >= 0.5, low, ~(low | high), high), axis=1)
        terms = np.stack((comparison.excess, comparison.variance, comparison.higher, comparison.lower), axis=-1)
        totals = up.astype(float) @ terms
        excess, variance, higher, lower = np.moveaxis(totals, -1, 0)
        rest = np.maximum(totals[:, 0] - totals[:, 1], [-np.inf, 0, 0, 0])  # the lower half, which the tilt inverts
        totals[:, 1] += rest[:, [0, 1, 3, 2]] * [-1, 1, 1, 1]
        return np.abs(excess), variance, log_ratio(higher, lower)


class EceCeiling(Evidence):
    """ECE adds up the sizes of ten noisy gaps, so it reads high on few rows. That bias is taken off first."""

    def __init__(self, class_index: int, limit: float) -> None:
        super().__init__(class_index, limit, 5 + 3 * RELIABILITY_BINS)

    def extend(self, part: Part) -> None:
        steps = part.steps
        bins = Reliability.of(steps.tables(self.class_index))
        terms = np.hstack((steps.sides[:, self.class_index], bins.weight, bins.expected, bins.observed))
        self.ledger.extend(steps.start, steps.end, terms)

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        ece, bias, error = self._estimate(first, stop)
        return ece - bias - normal_score(RAISE_LEVEL) * error > self.limit

    def raises(self, first: int, stop: int) -> bool:
        return bool(self.suspects(np.array([first]), np.array([stop]))[0])

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        ece, _, error = self._estimate(np.array([first for first in firsts if stop - first >= quiet]), stop)
        return bool((ece + normal_score(CLEAR_LEVEL) * error < self.limit).any())

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        ece, bias, error = (float(column[0]) for column in self._estimate(np.array([first]), stop))
        return Reading(ece, ece - bias - error > self.limit, wording.ece(ece, bias))

    def _estimate(self, first: Ints, stop: Ints | int) -> tuple[Floats, Floats, Floats]:
        """ECE, the most that noise adds to it on average, and its standard error."""
        sums = self.ledger.over(first, stop)
        weight, expected, observed = np.split(sums[:, 5:], 3, axis=1)
        units = np.nan_to_num(ratio(sums[:, 3:5], sums[:, 1:3]))
        units = np.where(units > 0, units, units[:, ::-1])
        variance = np.zeros_like(weight)
        for positives in (expected, observed):  # whichever of the promised and the seen rate is noisier
            rate = np.clip(positives / np.maximum(weight, 1e-300), 0, 1)
            unit = units[:, :1] + rate * (units[:, 1:] - units[:, :1])
            variance = np.maximum(variance, weight * rate * (1 - rate) * unit)
        total = weight.sum(axis=1)
        bias = ratio(np.sqrt(2 / np.pi * variance).sum(axis=1), total)
        return Reliability(weight, expected, observed).ece(), bias, ratio(np.sqrt(variance.sum(axis=1)), total)
