"""Change points and the trend of a proportion across windows."""

from typing import Any

import numpy as np

from monitor.stats.ragged import Runs, ratio
from monitor.tables import Floats, Ints
from monitor.windows import MONTH

_MOST_BLOCKS = 600  # the search for change points is quadratic, so longer series are pooled first
_TREND_BLOCKS = 16  # few enough that a run of similar days does not pass for a trend


def change_points(share: Floats, size: Floats) -> Ints:
    """Where the level of a proportion changes: the partition of least binomial deviance, at a price per change."""
    runs = _blocks(len(share), _MOST_BLOCKS)
    share, size = runs.sum(share * size) / runs.sum(size), runs.sum(size)
    size = size / (1 + np.maximum(size - 1, 0) * _clustering(share, size))
    hits, trials = (np.concatenate(([0], np.cumsum(values))) for values in (share * size, size))
    price = 2 * np.log(len(share)) + 8
    best, previous = np.zeros(len(hits)), np.zeros(len(hits), int)
    for end in range(1, len(hits)):
        count = trials[end] - trials[:end]
        level = np.clip((hits[end] - hits[:end]) / count, 1e-12, 1 - 1e-12)
        total = best[:end] + price - 2 * count * (level * np.log(level) + (1 - level) * np.log(1 - level))
        previous[end], best[end] = total.argmin(), total.min()
    points = [len(share)]
    while previous[points[-1]]:
        points.append(previous[points[-1]])
    return runs.bounds[points[:0:-1]]


def trend(start: Ints, recall: Floats, cases: Floats) -> dict[str, Any] | None:
    """The Theil-Sen slope of recall per 30 days."""
    from scipy.stats import theilslopes

    runs = _blocks(len(start), _TREND_BLOCKS)
    if len(runs) < 5:
        return None
    months = runs.sum((start - start[0]) / MONTH) / runs.sizes
    fit = theilslopes(runs.sum(recall * cases) / runs.sum(cases), months)
    low, high = np.nan_to_num((fit.low_slope, fit.high_slope)).tolist()
    direction = "falling" if high < 0 else "rising" if low > 0 else "none"
    return {"per_30_days": float(fit.slope), "interval": [low, high], "direction": direction}


def _clustering(share: Floats, size: Floats) -> float:
    """The correlation of cases within a window, from how far neighbours differ beyond what sampling explains."""
    both = size[1:] + size[:-1]
    level = (share[1:] * size[1:] + share[:-1] * size[:-1]) / both
    harmonic = 2 * size[1:] * size[:-1] / both
    squares = ratio(np.diff(share) ** 2 * harmonic / 2, level * (1 - level))
    # The two largest steps are left out: in a short series, one real dip would otherwise pass for noise.
    used = np.argsort(squares)[: max(np.isfinite(squares).sum() - 2, 0)]
    # The least value keeps a shift of a point or so from counting, however many cases there are.
    return float(np.clip((squares[used] - 1).sum() / max((harmonic[used] - 1).sum(), 1), 1e-3, 1))


def _blocks(count: int, most: int) -> Runs:
    return Runs(np.linspace(0, count, min(count, most) + 1).round().astype(int))
