"""Detects selection bias: whether the choice of which rows got a label distorts a metric."""

import numpy as np

from monitor.stats.counts import effective_size
from monitor.stats.intervals import proportion_interval
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Windows

TERMS = 8
SUPPORT, CASES, MISSED, PREDICTED, LABELED, PENDING, ASSUMED, SQUARES = range(TERMS)
_APART = 2
_PAIRS_AT_ONCE = 4_000_000
_Z = 2.5  # two intervals this wide fail to overlap by chance less than once in 1,000 times


def coverage_terms(windows: Windows) -> Floats:
    """(N, K, TERMS) sums. The first three are by true class, and the others by predicted class."""
    cells = windows.confusion
    labeled = cells.sum_by_predicted(cells.weight * cells.is_labeled)
    pending = cells.sum_by_predicted(cells.weight * ~cells.is_labeled)
    squares = cells.sum_by_predicted(cells.squares)
    cases, missed = cells.sum_by_true(cells.weight), cells.sum_by_true(cells.weight * (cells.true != cells.predicted))
    terms = (windows.support, cases, missed, windows.predicted, labeled, pending, windows.assumed, squares)
    return np.stack(terms, axis=-1)


def evened(terms: Floats, is_sampled: Bools) -> Floats:
    """Counts the rows that a review sample represents as labelled, however few of them were sampled."""
    if not is_sampled.any():
        return terms
    whole = terms.copy()
    whole[..., LABELED], whole[..., PENDING] = terms[..., PREDICTED], 0
    return np.where(is_sampled[..., None], whole, terms)


def of_question(terms: Floats, class_index: int, questions: int) -> Floats:
    """The terms of all answers to a class's question."""
    return terms[..., class_index % questions :: questions, :]


def unevenly_labeled(terms: Floats, questions: int = 1) -> Bools:
    """(N, K): whether rows predicted as the class are labelled at least twice or half as often as another class's.

    The difference must be significant. It does not count if weights on outcomes make up for it.
    """
    if questions > 1:
        each = [unevenly_labeled(of_question(terms, index, questions)) for index in range(questions)]
        return np.stack(each, axis=-1).reshape(terms.shape[:-1])
    predicted, labeled, pending = terms[..., PREDICTED], terms[..., LABELED], terms[..., PENDING]
    share, weighted = np.clip(1 - ratio(pending, predicted), 0, 1), ratio(labeled, predicted)
    lower, upper = proportion_interval(share, effective_size(labeled + pending, terms[..., SQUARES]), _Z)
    uneven = np.zeros(share.shape, bool)
    # Comparing every pair of classes is costly. Do it in chunks, and only where the extreme classes differ.
    suspects = np.flatnonzero(np.fmax.reduce(lower, axis=1) > np.fmin.reduce(upper, axis=1))
    at_once = max(1, _PAIRS_AT_ONCE // share.shape[1] ** 2)
    for first in range(0, len(suspects), at_once):
        some = suspects[first : first + at_once]
        above = lower[some, :, None] > upper[some, None]
        for coverage in (share, weighted):
            above &= coverage[some, :, None] >= _APART * coverage[some, None]
        uneven[some] = above.any(axis=2) | above.any(axis=1)
    return uneven


def only_flagged_labeled(terms: Floats) -> bool:
    """Whether several classes were predicted, but the source has labelled the rows of only one.

    Also true if the rows of the commonest predicted class, where the misses are, got all their labels from
    `unlabeled_as`.
    """
    sourced = terms[:, LABELED] - terms[:, ASSUMED] > 1e-12 * terms[:, LABELED]
    commonest = terms[:, PREDICTED].argmax()
    is_blind = sourced.any() and not sourced[commonest] and terms[commonest, ASSUMED] > 0
    return bool((np.count_nonzero(sourced) == 1 or is_blind) and np.count_nonzero(terms[:, PREDICTED]) > 1)


def only_tagged_labeled(terms: Floats, questions: int) -> bool:
    """Whether a multi-label model's rows seem to be labelled only when they have a class, as with user reports."""
    labeled = terms[:questions, SUPPORT] + terms[questions:, SUPPORT]
    return bool(terms[:questions, SUPPORT].sum() >= labeled.max() and unevenly_labeled(terms[None], questions).any())


def only_one_class_labeled(terms: Floats) -> bool:
    return bool(np.count_nonzero(terms[:, SUPPORT]) == 1 and terms[:, PENDING].any())
