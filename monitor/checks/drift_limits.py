"""How far a metric may stray from the baseline: further than ordinary days do."""

from math import log, sqrt

import numpy as np

from monitor.checks.batch import SIDES, Steps
from monitor.checks.calibration import compare_odds
from monitor.results import Baseline
from monitor.stats.counts import ClassCounts, effective_size
from monitor.stats.pooling import pool
from monitor.stats.ragged import ratio
from monitor.tables import Floats, Ints, Windows
from monitor.windows import HOUR

_SMALLEST_DROP = 0.02
_DEVIATIONS = 3.5
_SMALLEST_ODDS_SHIFT = log(1.25)
_ODDS_DEVIATIONS = 3
_LUCK = 1.5  # standard errors of a variance; without it, a rare class often gets a limit too loose to find anything
_FEWEST_DAYS = 3  # to tell how days vary; a shorter baseline is taken by the hour


class DriftLimits:
    """Limits by class; NaN where the baseline has nothing to measure."""

    def __init__(self, baseline: Baseline) -> None:
        self._total, windows = baseline.total, baseline.windows
        # The extra hour keeps long windows on their own days when the clock changes.
        hour = (windows.start - windows.start[:1]) // HOUR + (windows.end - windows.start > 2 * HOUR)
        days = hour // 24 if hour.max() >= 24 * (_FEWEST_DAYS - 1) else hour
        self._days = _pooled_by(windows, days)
        # Windows shorter than a day also vary with the time of day.
        self._cycles = [self._days]
        if days is not hour and len(self._days) < len(windows):
            self._cycles.append(_pooled_by(windows, hour % 24))
        self._steps = [Steps.each_of(summaries) for summaries in (self._total, *self._cycles)]

    def floors(self, metric: str) -> Floats:
        """(K,) for recall or PR-AUC."""
        (value,), (size,), (own_variance,) = _measured(self._total, metric)
        measured = [_measured(cycle, metric) for cycle in self._cycles]
        spread = sum(
            _real_variance(values, np.fmax(ratio(value * (1 - value), sizes), variances))
            for values, sizes, variances in measured
        )
        smoothed = (value * size + 1) / (size + 2)  # catching 20 of 20 does not prove a recall of 1
        error = np.fmax(ratio(smoothed * (1 - smoothed), size), own_variance) + spread / len(self._days)
        margin = np.maximum(_DEVIATIONS * np.sqrt(spread + error), _SMALLEST_DROP)
        return np.maximum(value - margin, 0)  # type: ignore[no-any-return]

    def odds(self, class_index: int) -> tuple[float, Floats]:
        """The limit on the size of the log odds ratio, and the bins to compare with."""
        total, *cycles = (steps.binned(class_index) for steps in self._steps)
        if not (total[0, 1:3].all() and total[0, SIDES:].any()):
            return np.nan, total
        spread = 0.0
        for bins in cycles:
            comparison = compare_odds(bins, np.maximum(total - bins, 0))
            information = comparison.variance.sum(axis=1)
            usable = information > 1
            spread += float(_real_variance(comparison.log_odds_ratio()[usable], 1 / information[usable]))
        return _SMALLEST_ODDS_SHIFT + _ODDS_DEVIATIONS * sqrt(spread), total


def _pooled_by(windows: Windows, keys: Ints) -> Windows:
    groups = np.unique(keys)
    return windows if len(groups) == len(keys) else pool(windows, [np.flatnonzero(keys == key) for key in groups])


def _measured(windows: Windows, metric: str) -> tuple[Floats, Floats, Floats]:
    """(N, K) values, effective cases, and variances where they are not binomial."""
    outcomes = ClassCounts.of(windows.confusion)
    sizes = effective_size(outcomes.positives, ClassCounts.of_squares(windows.confusion).positives)
    if metric == "recall":
        return ratio(outcomes.true_positive, outcomes.positives), sizes, np.full(sizes.shape, np.nan)
    return windows.pr_auc, sizes, windows.pr_auc_variance


def _real_variance(values: Floats, sampling: Floats) -> Floats:
    """By column, how much values vary beyond their sampling variances, and beyond the luck of those."""
    count = (~np.isnan(values)).sum(axis=0)
    seen = ratio(np.nansum(np.square(values - ratio(np.nansum(values, axis=0), count)), axis=0), count - 1)
    luck = _LUCK * np.sqrt(2 / np.maximum(count - 1, 1))
    return np.fmax(seen - (1 + luck) * ratio(np.nansum(sampling, axis=0), count), 0)  # type: ignore[no-any-return]
