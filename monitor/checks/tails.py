"""Exact tail tests for binomial and Poisson counts.

The signed root of the deviance at a count and at its neighbour gives bounds on the tail probability, which nearly
always decide the test. Otherwise the tail is summed here, because importing SciPy takes longer than all the checks.
"""

from functools import cache
from math import exp, lgamma, log
from statistics import NormalDist

import numpy as np

from monitor.tables import Bools, Floats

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


def may_raise(successes: Floats, size: Floats, share: Floats | float) -> Bools:
    """A fast screen for `too_few` at RAISE_LEVEL.

    It misses nothing, because Pearson's statistic is never under the log likelihood ratio.
    """
    missing = share * size - successes
    return (missing > 0) & (missing**2 >= normal_score(RAISE_LEVEL) ** 2 / 2 * size * share * (1 - share))


def too_few(successes: float, size: float, share: float, level: float) -> bool:
    """Whether P(Binomial(size, share) <= successes) <= level."""
    needed = normal_score(level) ** 2 / 2
    if shortfall(successes, size, share) < needed:
        return False
    if shortfall(successes + 1, size, share) >= needed:
        return True
    return binomial_tail(successes, size, share) <= level


def binomial_tail(successes: float, size: float, share: float) -> float:
    """P(Binomial(size, share) <= successes), for a count under the mean."""
    failures = size - successes
    ways = lgamma(size + 1) - lgamma(successes + 1) - lgamma(failures + 1)
    term, total = exp(ways + successes * log(share) + failures * log(1 - share)), 0.0
    while term > 1e-12 * total:
        total += term
        term *= successes * (1 - share) / ((failures + 1) * share)
        successes, failures = successes - 1, failures + 1
    return total


def poisson_tail(count: float, mean: float) -> float:
    """P(Poisson(mean) >= count), for a count over the mean."""
    term, total = exp(count * log(mean) - mean - lgamma(count + 1)), 0.0
    while term > 1e-12 * total:
        total += term
        count += 1
        term *= mean / count
    return total


def poisson_excess(count: Floats, mean: Floats) -> Floats:
    """The log likelihood ratio of a count to a mean; 0 unless it is higher."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((count > mean) & (mean > 0), count * np.log(count / mean) - count + mean, 0)


def any_too_many(count: Floats, mean: Floats, levels: list[float]) -> Bools:
    """For each row, whether P(Poisson(mean) >= count) is under its column's level in any column."""
    needed = np.square([normal_score(level) for level in levels]) / 2
    found = np.asarray((poisson_excess(count - 1, mean) >= needed).any(axis=1))
    for row, column in np.argwhere((poisson_excess(count, mean) >= needed) & ~found[:, None]).tolist():
        found[row] |= poisson_tail(count.item(row, column), mean.item(row, column)) < levels[column]
    return found
