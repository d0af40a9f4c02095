"""Whether scores mean what they say (reliability), and what they meant in the baseline (calibration drift)."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.ragged import ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import CALIBRATION_EDGES, RELIABILITY_BINS, bin_sums, calibration_bin, reliability_bin
from monitor.tables import Floats


@dataclass(frozen=True, eq=False)
class Reliability:
    """(N, 10) sums by tenth of the score."""

    weight: Floats
    expected: Floats  # of scores
    observed: Floats  # of positives

    @classmethod
    def of(cls, tables: ScoreTables) -> "Reliability":
        bins, weight = reliability_bin(tables.score), tables.positives + tables.negatives
        sums = (weight, weight * tables.score, tables.positives)
        return cls(*(bin_sums(tables, bins, RELIABILITY_BINS, values) for values in sums))

    def ece(self) -> Floats:
        return ratio(np.abs(self.observed - self.expected).sum(axis=1), self.weight.sum(axis=1))


@dataclass(frozen=True, eq=False)
class OddsBins:
    """(N, 50) effective rows and positives, in bins 0.5 wide in the logit of the score."""

    rows: Floats
    positives: Floats

    @classmethod
    def of(cls, tables: ScoreTables, unit: Floats) -> "OddsBins":
        """`unit` is the weight of one effective row in each table."""
        bins, count = calibration_bin(tables.score), len(CALIBRATION_EDGES) + 1
        sums = (tables.positives + tables.negatives, tables.positives)
        return cls(*(bin_sums(tables, bins, count, values) / unit[:, None] for values in sums))


@dataclass(frozen=True, eq=False)
class OddsComparison:
    """The terms of a Mantel-Haenszel comparison with the baseline, per bin."""

    excess: Floats  # positives above what the baseline and the window together expect
    variance: Floats
    higher: Floats  # evidence that the odds are higher than in the baseline
    lower: Floats

    @classmethod
    def of(cls, bins: OddsBins, baseline: OddsBins) -> "OddsComparison":
        n, a, m, k = bins.rows, bins.positives, baseline.rows, baseline.positives
        total = n + m
        used = total >= 2
        total, positives = np.where(used, total, 2), a + k
        return cls(
            excess=used * (a - n * positives / total),
            variance=used * n * m * positives * np.maximum(total - positives, 0) / (total**2 * (total - 1)),
            higher=used * a * np.maximum(m - k, 0) / total,
            lower=used * np.maximum(n - a, 0) * k / total,
        )

    def position(self) -> Floats:
        """Where each bin lies, from 0 to 1, in the information that the comparison holds."""
        return ratio(np.cumsum(self.variance, axis=1) - self.variance / 2, self.variance.sum(axis=1, keepdims=True))

    def tilt_contrast(self) -> Floats:
        return np.where(self.position() < 0.5, -1.0, 1.0)

    def log_odds_ratio(self, contrast: Floats | float = 1.0) -> Floats:
        """Over the bins where the contrast is +1 and, inverted, those where it is -1."""
        up, down = np.greater(contrast, 0), np.less(contrast, 0)
        higher = (self.higher * up + self.lower * down).sum(axis=1)
        lower = (self.lower * up + self.higher * down).sum(axis=1)
        return log_ratio(higher, lower)


def log_ratio(higher: Floats, lower: Floats) -> Floats:
    # With nothing on one side the ratio is infinite; half a case on each keeps its direction and a finite size.
    padding = 0.5 * ((higher > 0) != (lower > 0))
    return np.log(ratio(higher + padding, lower + padding))
