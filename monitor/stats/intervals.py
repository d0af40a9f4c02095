"""Confidence intervals. Each function returns the lower and the upper limit."""

import numpy as np

from monitor.stats.ragged import ratio
from monitor.tables import Floats

Z_95 = 1.959963984540054


def proportion_interval(share: Floats, size: Floats, z: float = Z_95) -> tuple[Floats, Floats]:
    """Wilson's interval, for an effective sample size."""
    shrink = ratio(np.full_like(size, z * z), size)
    centre = (share + shrink / 2) / (1 + shrink)
    half = np.sqrt(share * (1 - share) * shrink + shrink**2 / 4) / (1 + shrink)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def area_size(area: Floats, variance: Floats, cases: Floats) -> Floats:
    """The size of a proportion that is as uncertain as an area, and never more than its cases.

    With few cases the estimated variance is itself too small now and then, which that cap makes up for.
    """
    spread = area * (1 - area)
    return np.fmin(cases, ratio(spread, variance * (spread > 1e-12)))


def area_interval(area: Floats, size: Floats, z: float = Z_95) -> tuple[Floats, Floats]:
    """Wilson's interval, a quarter of a case wider on each side because an area reads high on few cases."""
    slack = ratio(np.full_like(size, 0.25), size)
    lower = proportion_interval(np.maximum(area - slack, 0), size, z)[0]
    return lower, proportion_interval(np.minimum(area + slack, 1), size, z)[1]
