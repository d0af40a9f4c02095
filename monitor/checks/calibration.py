"""Evidence that scores no longer mean what they meant (drift), or never meant what they say (a ceiling on ECE)."""

import numpy as np

from monitor.checks import sentences
from monitor.checks.batch import BINS, SIDES, Part, Steps
from monitor.checks.replay import Evidence, Reading
from monitor.checks.tails import CLEAR_LEVEL, RAISE_LEVEL, any_too_many, normal_score, poisson_excess
from monitor.stats.calibration import OddsBins, OddsComparison, Reliability, log_ratio
from monitor.stats.ragged import ratio
from monitor.stats.sketch import RELIABILITY_BINS
from monitor.tables import Bools, Floats, Ints

# The share of the level that each direction of each contrast gets: most to a shift at all scores, the usual kind.
_SHARES = (0.1, 0.04, 0.01, 0.01, 0.01)
_QUIET_LEVEL = 0.25  # with the shares above, a shift at all scores must no longer be significant at 5%


def compare_odds(sums: Floats, reference: Floats) -> OddsComparison:
    """Of rows of `Steps.binned`, at their effective sizes."""
    shared = np.flatnonzero(reference[:, SIDES:].reshape(-1, BINS).any(axis=0))  # other bins compare nothing
    bins = [(side[:, SIDES + shared], side[:, SIDES + BINS + shared]) for side in (sums, reference)]
    positives, negatives = (one + other for one, other in zip(*bins, strict=True))
    rate = positives / np.maximum(positives + negatives, 1e-300)
    own, usual = _units(sums), _units(reference)
    # A few cases can by luck hold no heavy one, and would then look more certain than they are.
    own[:, 0] = np.maximum(own[:, 0], own[:, 1] * usual[:, 0] / usual[:, 1])
    units = _blend(own, rate), _blend(usual, rate)
    return OddsComparison.of(*(OddsBins((a + c) / unit, a / unit) for (a, c), unit in zip(bins, units, strict=True)))


def _units(sums: Floats) -> Floats:
    """(N, 2) weights of one effective positive and negative. A side without rows takes the other's."""
    units = ratio(sums[:, 3:SIDES], sums[:, 1:3])
    return np.where(units > 0, units, np.where(units[:, ::-1] > 0, units[:, ::-1], 1))


def _blend(units: Floats, rate: Floats) -> Floats:
    """The weight of one effective row in each bin. The rarer side's weights make the noise there."""
    return units[:, :1] + rate * (units[:, 1:] - units[:, :1])


def reliability_terms(steps: Steps, class_index: int) -> Floats:
    bins = Reliability.of(steps.tables(class_index))
    return np.hstack((steps.sides[:, class_index], bins.weight, bins.expected, bins.observed))


def ece_with_noise(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """From rows of `reliability_terms`: ECE, the most that noise adds to it on average, and its standard error."""
    weight, expected, observed = np.split(sums[:, SIDES:], 3, axis=1)
    rates = np.clip(np.stack((expected, observed)) / np.maximum(weight, 1e-300), 0, 1)
    # Whichever of the promised and the seen rate is noisier.
    variance = (weight * rates * (1 - rates) * _blend(_units(sums), rates)).max(axis=0)
    total = weight.sum(axis=1)
    bias = ratio(np.sqrt(2 / np.pi * variance).sum(axis=1), total)
    return Reliability(weight, expected, observed).ece(), bias, ratio(np.sqrt(variance.sum(axis=1)), total)


def surely_over(sums: Floats, limit: float) -> Bools:
    ece, bias, error = ece_with_noise(sums)
    return ece - bias - normal_score(RAISE_LEVEL) * error > limit


class CalibrationDrift(Evidence):
    """At the same score, are the odds of the outcome what they were? The limit is on the log odds ratio."""

    longest = 32

    def __init__(self, class_index: int, limit: float, reference: Floats) -> None:
        super().__init__(class_index, limit, reference.shape[1])
        self._reference = reference
        self._verdicts: dict[tuple[int, int, float], bool] = {}

    def rewind(self, time: int) -> None:
        super().rewind(time)
        self._verdicts.clear()

    def extend(self, part: Part) -> None:
        self.totals.extend(part.steps.start, part.steps.end, part.steps.binned(self.class_index))

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        return self._differ(first, stop, RAISE_LEVEL)

    def raises(self, first: int, stop: int) -> bool:
        return self._differs(first, stop, RAISE_LEVEL)

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        return not self._differs(firsts[-1], stop, _QUIET_LEVEL)

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        excess, variance, shift = (row[0] for row in self._contrasts(np.array([first]), np.array([stop])))
        strength = poisson_excess(variance + excess, variance) * (np.abs(shift) > self.limit) * (not settled)
        clearest = int(strength.argmax())
        chance = " (perhaps by chance)" if settled and abs(shift[0]) > self.limit else ""
        return Reading(float(shift[0]), bool(strength.any()), sentences.odds(clearest, shift[clearest]) + chance)

    def _differs(self, first: int, stop: int, level: float) -> bool:
        if (first, stop, level) not in self._verdicts:  # the next ones of this length are often needed, and cost little
            stops = np.arange(stop, min(stop + self.longest, len(self.totals) + 1))
            verdicts = self._differ(stops - (stop - first), stops, level).tolist()
            self._verdicts.update({(first + ahead, stop + ahead, level): one for ahead, one in enumerate(verdicts)})
        return self._verdicts[first, stop, level]

    def _differ(self, first: Ints, stop: Ints, level: float) -> Bools:
        excess, variance, shift = self._contrasts(first, stop)
        # Half the limit keeps an incident open, so that a shift close to the limit is one ticket.
        large = np.abs(shift) > (self.limit / 2 if level == _QUIET_LEVEL else self.limit)
        return any_too_many(variance + excess * large, variance, [level * share for share in _SHARES])

    def _contrasts(self, first: Ints, stop: Ints) -> tuple[Floats, Floats, Floats]:
        """(N, 5) excesses, their variances and log odds ratios: over all scores, the tilt, and the three thirds."""
        comparison = compare_odds(self.totals.over(first, stop), self._reference)
        position = comparison.position()
        low, high, upper = position < 1 / 3, position >= 2 / 3, position >= 0.5
        groups = np.stack((np.ones_like(low), upper, low, ~(low | high), high, ~upper), axis=1, dtype=float)
        terms = np.stack((comparison.excess, comparison.variance, comparison.higher, comparison.lower), axis=-1)
        totals = groups @ terms
        totals[:, 1] += totals[:, -1, [0, 1, 3, 2]] * [-1, 1, 1, 1]  # the tilt is the upper half against the lower
        excess, variance, higher, lower = np.moveaxis(totals[:, :-1], -1, 0)
        return np.abs(excess), variance, log_ratio(higher, lower)


class EceCeiling(Evidence):
    """ECE adds up the sizes of ten noisy gaps, so it reads high on few rows. That bias is taken off first."""

    def __init__(self, class_index: int, limit: float) -> None:
        super().__init__(class_index, limit, SIDES + 3 * RELIABILITY_BINS)

    def extend(self, part: Part) -> None:
        self.totals.extend(part.steps.start, part.steps.end, reliability_terms(part.steps, self.class_index))

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        return surely_over(self.totals.over(first, stop), self.limit)

    def raises(self, first: int, stop: int) -> bool:
        return bool(self.suspects(np.array([first]), np.array([stop]))[0])

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        long = np.array([first for first in firsts if stop - first >= quiet])
        ece, _, error = ece_with_noise(self.totals.over(long, stop))
        return bool((ece + normal_score(CLEAR_LEVEL) * error < self.limit).any())

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        ece, bias, error = (column.item() for column in ece_with_noise(self.totals.over(first, stop)[None]))
        return Reading(ece, ece - bias - error > self.limit, sentences.ece(ece, bias))
