"""What the sample says about how a column of classes and the scores go together."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from monitor.config.values import label_key
from monitor.infer.column_profile import ColumnProfile
from monitor.tables import Bools, Floats

_FEWEST_ROWS, _FEWEST_CASES = 30, 5
_CLEAR = 3.0  # standard errors


def spread(column: ColumnProfile, signals: Sequence[Floats]) -> float:
    """How well the column's values tell high signals from low ones: about 1 by chance, and more the better."""
    groups = np.unique(column.sample, return_inverse=True)[1]

    def of(signal: Floats) -> float:
        usable = np.isfinite(signal)
        if not usable.any():
            return 0
        centred = signal[usable] - signal[usable].mean()
        sums, sizes = np.bincount(groups[usable], centred), np.bincount(groups[usable])
        return float((sums**2 / np.maximum(sizes, 1)).sum() / (max(1, len(sizes) - 1) * (centred.var() or 1)))

    return max(map(of, signals), default=0)


def memberships(column: ColumnProfile, classes: Sequence[str]) -> Bools:
    """For each row of the sample, whether it is of each class."""
    values, codes = np.unique(column.sample, return_inverse=True)
    return np.array([[label_key(value) == label_key(name) for name in classes] for value in values])[codes]


def ranks(scores: Floats) -> Floats:
    """Unlike a mean of the scores, a mean of these is not swayed by a few such as 9999 for "no score"."""
    order = np.argsort(scores)
    ordered, found = scores[order], np.empty(len(scores))
    # Searching in order is many times quicker than searching at random.
    found[order] = (ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right")) / 2
    return np.where(np.isnan(scores), np.nan, found)


def rank_together(one: Floats, other: Floats) -> bool:
    """Whether one is all but a copy of the other on another scale, such as a logit or a percentage."""
    usable = np.isfinite(one) & np.isfinite(other)
    own, others = ranks(one[usable]), ranks(other[usable])
    if usable.sum() < _FEWEST_ROWS or not np.ptp(own) or not np.ptp(others):
        return False
    return bool(abs(np.corrcoef(own, others)[0, 1]) > 0.995)


def lifts(members: Bools, scores: Floats) -> Floats:
    """For each class and each column of scores: how far its cases score above all rows, in standard errors."""
    usable = np.isfinite(scores).all(axis=1)
    members, scores = members[usable], scores[usable]
    if not len(scores):
        return np.zeros((members.shape[1], scores.shape[1]))
    standard = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-12)
    return np.asarray(members.T @ standard / np.sqrt(np.maximum(members.sum(axis=0), 1))[:, None])


def assign(members: Bools, scores: Floats) -> dict[int, int]:
    """Matches each class to a column of scores. The given order is kept unless the rows clearly contradict it."""
    from scipy.optimize import linear_sum_assignment

    gains = lifts(members, scores)
    classes, columns = linear_sum_assignment(gains + _CLEAR * np.eye(*gains.shape), maximize=True)
    return dict(zip(classes.tolist(), columns.tolist(), strict=True))


def cuts(column: ColumnProfile, score: Floats) -> list[tuple[float, float]]:
    """If each value of the column has its own range of scores, the scores on either side of each border. Else empty."""
    usable = column.is_given & np.isfinite(score)
    groups, scores = np.unique(np.array(column.sample)[usable], return_inverse=True)[1], score[usable]
    sizes = np.bincount(groups)
    if len(scores) < _FEWEST_ROWS or len(sizes) < 2 or np.sort(sizes)[-2] < _FEWEST_CASES:
        return []
    ranges = sorted((scores[groups == group].min(), scores[groups == group].max()) for group in range(len(sizes)))
    borders = [(float(low[1]), float(high[0])) for low, high in pairwise(ranges)]
    # A score that was rounded after the decision falls on both sides.
    tied = np.isin(scores, [below for below, above in borders if below == above]).mean()
    return borders if all(below <= above for below, above in borders) and tied < 0.05 else []


def are_opposed(one: ColumnProfile, other: ColumnProfile) -> bool:
    """Whether two columns with the same two classes clearly use them the opposite way round."""
    classes = list(one.classes)
    if len(classes) != 2:
        return False
    own, others = memberships(one, classes), memberships(other, classes)
    both = own.any(axis=1) & others.any(axis=1)
    return bool(lifts(own[both], others[both].astype(float)).diagonal().min() < -_CLEAR)


def follows_the_highest(column: ColumnProfile, scores: Floats) -> bool:
    """Whether the column says no more than which score is the highest."""
    usable = column.is_given & np.isfinite(scores).all(axis=1)
    top_two = np.sort(scores[usable], axis=1)[:, -2:]
    is_clear = top_two[:, 0] < top_two[:, 1]
    highest, values = scores[usable].argmax(axis=1)[is_clear], np.array(column.sample)[usable][is_clear]
    pairs = set(zip(highest.tolist(), values.tolist(), strict=True))
    return len(values) >= _FEWEST_ROWS and 1 < len(set(values)) == len(set(highest)) == len(pairs)


def is_thresholded_confidence(score: ColumnProfile, predicted: ColumnProfile) -> bool:
    """Whether the score is the confidence in the predicted class, and a threshold chose that class.

    If so, one cut separates the two classes after the scores of one class are replaced by 1 - score.
    """
    if len(predicted.classes) != 2 or score.distinct < 10 or not score.is_mostly_within(0, 1):
        return False
    is_first = memberships(predicted, list(predicted.classes))[:, 0]
    turned = np.where(is_first, score.numbers, 1 - score.numbers).round(6)
    turned[(turned < 0) | (turned > 1)] = np.nan
    gaps, own_gaps = ([above - below for below, above in cuts(predicted, one)] for one in (turned, score.numbers))
    is_first_higher = bool(gaps) and np.nanmax(turned[is_first]) > np.nanmax(turned[~is_first & predicted.is_given])
    # Scores lie close to both sides of a real threshold, so the correct reading has by far the narrower gap.
    return bool(is_first_higher and gaps[0] < 0.1 and all(gap > 0.02 + 10 * gaps[0] for gap in own_gaps))


def could_be_confidence(score: ColumnProfile, classes: int) -> bool:
    """The probability of the likeliest class is never under 1 / classes."""
    known = score.numbers[np.isfinite(score.numbers)]
    is_above = np.mean(known >= 1 / classes - 0.005) > 0.995 and np.mean(known <= 1.001) > 0.99
    return bool(is_above and len(known) >= 10)
