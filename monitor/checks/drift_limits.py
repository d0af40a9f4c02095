"""How far a metric may stray from the baseline: further than ordinary days do."""

from functools import cached_property
from math import log

import numpy as np

from monitor.checks.batch import SIDES, Steps
from monitor.checks.calibration import compare_odds
from monitor.results import Baseline
from monitor.stats.counts import Outcomes, effective_size
from monitor.stats.pooling import pool
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Windows
from monitor.windows import DAY, HOUR

_SMALLEST_DROP = 0.02
_DEVIATIONS = 3.5
_SMALLEST_ODDS_SHIFT = log(1.25)
_ODDS_DEVIATIONS = 3
_FEWEST_DAYS = 3  # to tell how days vary; a shorter baseline is taken by the hour


class DriftLimits:
    """Limits by class; NaN where the baseline has nothing to measure."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline

    @cached_property
    def _days(self) -> Windows:
        windows = self._baseline.windows
        since = windows.start - windows.start[:1] + HOUR * (windows.end - windows.start > 2 * HOUR)  # clock changes
        day = since // (DAY if since.max(initial=0) >= (_FEWEST_DAYS - 1) * DAY else HOUR)
        firsts = np.unique(day, return_index=True)[1]
        return windows if len(firsts) == len(day) else pool(windows, np.split(np.arange(len(day)), firsts[1:]))

    @cached_property
    def _total_and_days(self) -> Steps:
        return Steps.each_of(Windows.concat([self._baseline.total, self._days]))

    def floors(self, metric: str) -> Floats:
        """(K,) for recall or PR-AUC."""
        (value,), (size,), (own_variance,) = _measured(self._baseline.total, metric)
        values, sizes, variances = _measured(self._days, metric)
        days = (sizes > 0).sum(axis=0)
        seen = _variance(values, sizes > 0)
        sampling = ratio(np.nansum(np.fmax(ratio(value * (1 - value), sizes), variances), axis=0), days)
        smoothed = (value * size + 1) / (size + 2)  # catching 20 of 20 does not prove a recall of 1
        error = np.fmax(ratio(seen, days), np.fmax(ratio(smoothed * (1 - smoothed), size), own_variance))
        margin = _DEVIATIONS * np.sqrt(np.fmax(seen - sampling, 0) + error)
        return np.maximum(value - np.maximum(margin, _SMALLEST_DROP), 0)  # type: ignore[no-any-return]

    def odds(self, class_index: int) -> tuple[float, Floats]:
        """The limit on the size of the log odds ratio, and the bins to compare with."""
        bins = self._total_and_days.binned(class_index)
        total, days = bins[:1], bins[1:]
        if not (total[0, 1:3].all() and total[0, SIDES:].any()):
            return np.nan, total
        comparison = compare_odds(days, np.maximum(total - days, 0))
        information = comparison.variance.sum(axis=1)
        shift, usable = comparison.log_odds_ratio()[information > 1], information[information > 1]
        spread = np.var(shift, ddof=1) - np.mean(1 / usable) if len(usable) > 1 else 0
        return _SMALLEST_ODDS_SHIFT + _ODDS_DEVIATIONS * float(np.sqrt(np.fmax(spread, 0))), total


def _measured(windows: Windows, metric: str) -> tuple[Floats, Floats, Floats]:
    """(N, K) values, effective cases, and variances where they are not binomial."""
    outcomes = Outcomes.of(windows.confusion)
    sizes = effective_size(outcomes.positives, Outcomes.of(windows.squares).positives)
    if metric == "recall":
        return ratio(outcomes.true_positive, outcomes.positives), sizes, np.full(sizes.shape, np.nan)
    return windows.pr_auc, sizes, windows.pr_auc_variance


def _variance(values: Floats, defined: Bools) -> Floats:
    count = defined.sum(axis=0)
    return ratio(np.nansum(np.square(values - ratio(np.nansum(values, axis=0), count)), axis=0), count - 1)
