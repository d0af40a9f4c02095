"""How far a metric may settle from the baseline's. How far one stretch may stray is for its evidence to say."""

from math import log

import numpy as np

from monitor.stats.kernels import MetricInputs, independent_cases
from monitor.stats.ragged import ratio
from monitor.tables import Floats, Windows

SMALLEST_ODDS_SHIFT = log(1.25)
_SMALLEST_DROP = 0.02
_BASELINE_ERRORS = 2.5


def drift_floors(baseline: Windows, metric: str) -> tuple[Floats, Floats]:
    """(K,) values of recall or PR-AUC in the pooled baseline, and their limits; NaN where it has nothing to measure."""
    inputs = MetricInputs(baseline)
    [value] = inputs.outcomes.value(metric) if metric == "recall" else baseline.pr_auc
    [size] = independent_cases(inputs, metric)
    smoothed = (value * size + 1) / (size + 2)  # catching 20 of 20 does not prove a recall of 1
    margin = np.maximum(_BASELINE_ERRORS * np.sqrt(ratio(smoothed * (1 - smoothed), size)), _SMALLEST_DROP)
    return value, np.maximum(value - margin, 0)
