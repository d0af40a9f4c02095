"""Whether the rows that got a label were picked in a way that bends a metric."""

import numpy as np

from monitor.stats.counts import effective_size
from monitor.stats.intervals import proportion_interval
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Windows

TERMS = 6
SUPPORT, PREDICTED, LABELED, PENDING, ASSUMED, SQUARES = range(TERMS)
_APART = 2
_Z = 2.5  # two intervals this wide fail to overlap by chance less than once in 1,000 times


def coverage_terms(windows: Windows) -> Floats:
    """(N, K, TERMS) sums. All but the support are by predicted class."""
    labeled, pending = windows.confusion[:, :-1].sum(axis=1), windows.confusion[:, -1]
    terms = (windows.support, windows.predicted, labeled, pending, windows.assumed, windows.squares.sum(axis=1))
    return np.stack(terms, axis=-1)


def unevenly_labeled(terms: Floats) -> Bools:
    """(N, K): the coverage of rows predicted as the class is twofold apart from another's, and not by chance.

    Weights on outcomes that make up for a sampled review even it out.
    """
    predicted, labeled, pending = terms[..., PREDICTED], terms[..., LABELED], terms[..., PENDING]
    share, weighted = np.clip(1 - ratio(pending, predicted), 0, 1), ratio(labeled, predicted)
    lower, upper = proportion_interval(share, effective_size(labeled + pending, terms[..., SQUARES]), _Z)
    above = lower[:, :, None] > upper[:, None]
    for coverage in (share, weighted):
        above &= coverage[:, :, None] >= _APART * coverage[:, None]
    return np.asarray(above.any(axis=2) | above.any(axis=1))


def only_flagged_labeled(terms: Floats) -> bool:
    """Whether several classes were predicted, but the source has labelled the rows of only one."""
    sourced = terms[:, LABELED] - terms[:, ASSUMED] > 1e-12 * terms[:, LABELED]
    return bool(np.count_nonzero(sourced) == 1 and np.count_nonzero(terms[:, PREDICTED]) > 1)


def only_one_class_labeled(terms: Floats) -> bool:
    return bool(np.count_nonzero(terms[:, SUPPORT]) == 1 and terms[:, PENDING].any())
