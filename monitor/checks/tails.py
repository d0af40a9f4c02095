"""Whether a count is improbably far out, exactly.

The signed root of the deviance, taken at a count and at its neighbour, brackets the tail (Zubkov and Serov, 2013, for
the binomial). That nearly always settles the matter, so SciPy, which is slow to load, is asked only in between.
"""

from functools import cache
from math import log
from statistics import NormalDist

import numpy as np

from monitor.tables import Floats

RAISE_LEVEL = 1e-4
CLEAR_LEVEL = 0.05


@cache
def normal_score(level: float) -> float:
    return -NormalDist().inv_cdf(level)


def shortfall(successes: float, size: float, share: float) -> float:
    """The log likelihood ratio of the share seen to `share`; 0 unless it is lower."""
    if successes >= size * share:
        return 0.0
    failures = size - successes
    ratio = failures * log(failures / (size * (1 - share)))
    return ratio + successes * log(successes / (size * share)) if successes > 0 else ratio


def too_few(successes: float, size: float, share: float, level: float) -> bool:
    """Whether P(Binomial(size, share) <= successes) <= level."""
    needed = normal_score(level) ** 2 / 2
    if shortfall(successes, size, share) < needed:
        return False
    if shortfall(successes + 1, size, share) >= needed:
        return True
    from scipy.special import betainc

    return bool(betainc(size - successes, successes + 1, 1 - share) <= level)


def poisson_excess(count: Floats, mean: Floats) -> Floats:
    """The log likelihood ratio of a count to a mean; 0 unless it is higher."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((count > mean) & (mean > 0), count * np.log(count / mean) - count + mean, 0)


def any_too_many(count: Floats, mean: Floats, level: float) -> bool:
    """Whether P(Poisson(mean) >= count) < level for any pair."""
    needed = normal_score(level) ** 2 / 2
    possible = poisson_excess(count, mean) >= needed
    if not possible.any():
        return False
    if (poisson_excess(count - 1, mean) >= needed).any():
        return True
    from scipy.special import gammainc

    return bool((gammainc(count[possible], mean[possible]) < level).any())
