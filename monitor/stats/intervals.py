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


def area_interval(area: Floats, variance: Floats, size: Floats, z: float | Floats = Z_95) -> tuple[Floats, Floats]:
    """An interval on the logit scale, never narrower than that of a proportion of `size` cases.

    With few cases the estimated variance is itself too small now and then, which the binomial floor makes up for.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        half_case = 0.5 / np.maximum(size, 1)
        inner = np.where(area > 1 - 1e-12, 1 - half_case, np.where(area < 1e-12, half_case, area))
        slope = inner * (1 - inner)
        error = np.maximum(1 / np.sqrt(size * slope), np.sqrt(variance) / slope)
        logit = np.log(inner / (1 - inner))
        lower, upper = 1 / (1 + np.exp(z * error - logit)), 1 / (1 + np.exp(-z * error - logit))
    return np.minimum(lower, area), np.maximum(upper, area)
