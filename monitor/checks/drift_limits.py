"""How far a metric may fall from the baseline's value before it counts as drift.

These limits allow for noise in the baseline. `Evidence` allows for noise in the windows that are judged.
"""

from math import log

import numpy as np

from monitor.checks.areas import binned_area
from monitor.checks.batch import Steps
from monitor.stats.kernels import MetricInputs, independent_cases
from monitor.stats.ragged import Runs, ratio
from monitor.tables import Floats
from monitor.windows import Calendar

# A smaller shift opens no ticket. For scale, FiveThirtyEight's NBA forecasts for home teams went from 3 to 8 points too
# high over seven seasons, which is a factor of 1.23 in the odds.
SMALLEST_ODDS_SHIFT = log(1.25)
_SMALLEST_DROP = 0.02
_BASELINE_ERRORS = 2.5


def drift_floors(calendar: Calendar, total: Steps, windows: Steps, metric: str) -> tuple[Floats, Floats]:
    """(K,) baseline values of recall or PR-AUC, and their drift limits. NaN where the baseline has no value."""
    inputs = MetricInputs(total.batch.windows)
    [value] = inputs.outcomes.value(metric) if metric == "recall" else inputs.windows.pr_auc
    [size] = independent_cases(inputs, metric)
    smoothed = (value * size + 1) / (size + 2)  # catching 20 of 20 does not prove a recall of 1
    days = Runs.of_equal(calendar.day_numbers(windows.start))
    variance = np.maximum(ratio(smoothed * (1 - smoothed), size), _by_leaving_out(days, windows, metric))
    return value, np.maximum(value - np.maximum(_BASELINE_ERRORS * np.sqrt(variance), _SMALLEST_DROP), 0)


def _by_leaving_out(days: Runs, windows: Steps, metric: str) -> Floats:
    """(K,) jackknife variances, leaving out one day at a time. They are large if one day dominates the baseline."""
    outcomes, classes = windows.batch.outcomes, windows.batch.windows.classes
    if len(days) < 2:
        return np.zeros(classes)

    def without_each(terms: Floats) -> Floats:
        return np.asarray(np.maximum(terms.sum(axis=0) - days.sum(terms), 0))

    if metric == "recall":
        values = ratio(without_each(outcomes.true_positive), without_each(outcomes.positives))
    else:
        values = np.column_stack([binned_area(metric, without_each(windows.binned(index))) for index in range(classes)])
    mean = ratio(np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0))
    return np.asarray(np.nansum(np.square(values - mean), axis=0) * (1 - 1 / len(days)))
