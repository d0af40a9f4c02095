"""Windows whose unlabelled rows have a weighted sample of reviews standing for them.

A window may hold only a few reviews, or by chance none, so earlier windows help to say what it is worth.
"""

from dataclasses import dataclass

import numpy as np

from monitor.stats.counts import ClassCounts, Unlabelled, weight_of_a_miss
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Ints, Windows

_REVIEWS_THAT_SHOW_A_WEIGHT = 20
_REVIEWS_THAT_SHOW_A_SHORTFALL = 200
_MISSES_THAT_SHOW_A_WEIGHT = 100
_LONGEST_GAP = 4  # times the usual one: a longer run of rows without a review was not sampled
_STRAYS = 0.05  # of the flagged rows, or of the others


@dataclass(frozen=True, eq=False)
class Sampling:
    """Of one series of windows. Each window's values depend on none after it."""

    start: Ints
    is_covered: Bools  # (N, K): the weights make up for the unlabelled rows, flagged and not, but for chance
    miss_weight: Floats  # (N, K): what a miss is expected to weigh; 0 where no sample says
    seen_miss_weight: Floats  # the same by the misses that were found alone, if that is less

    def at(self, windows: Windows) -> "Sampling":
        """For some of the series' windows, or for their segment values."""
        positions = np.minimum(self.start.searchsorted(windows.start), len(self.start) - 1)
        return Sampling(
            windows.start, self.is_covered[positions], self.miss_weight[positions], self.seen_miss_weight[positions]
        )


def miss_weight(sampling: Sampling | None, windows: Windows) -> Floats | None:
    return None if sampling is None else sampling.at(windows).miss_weight


def sampling_of(windows: Windows) -> Sampling | None:
    """None if no label stands for other rows."""
    cells = windows.confusion
    if cells.squares is cells.weight or not len(windows):
        return None
    weights, squares = ClassCounts.of(cells), ClassCounts.of_plain_squares(cells)
    flagged, unflagged = Unlabelled.by_side(windows, weights, squares)
    if not (flagged.has_reviews.any() or unflagged.has_reviews.any()):
        return None
    of_flagged, of_unflagged = _spacing(flagged), _spacing(unflagged)
    is_covered = _adds_up(flagged, of_flagged) & _adds_up(unflagged, of_unflagged) & (of_flagged + of_unflagged > 0)
    if not is_covered.any():
        return None
    review_weight = _lately(unflagged, unflagged.review_weight) * is_covered * (of_unflagged > 0)
    # In units of a review's weight, so that a change in the number of reviews needs no relearning.
    per_review = np.nan_to_num(ratio(np.ones(review_weight.shape), review_weight))
    missed, missed_squares = weights.false_negative * per_review, squares.false_negative * np.square(per_review)
    misses = np.nan_to_num(ratio(np.square(missed), missed_squares))
    missed, missed_squares = _trailing(misses, _MISSES_THAT_SHOW_A_WEIGHT, missed, missed_squares)
    relative = weight_of_a_miss(missed, missed_squares, np.ones(1))
    seen = np.fmin(ratio(missed_squares, missed), relative)
    return Sampling(windows.start, is_covered, relative * review_weight, seen * review_weight)


def falls_short(summary: Windows) -> bool:
    """Whether one summary has reviews that stand for clearly fewer rows than lack a label."""
    cells = summary.confusion
    sides = Unlabelled.by_side(summary, ClassCounts.of(cells), ClassCounts.of_plain_squares(cells))
    return any((side.has_reviews & ~_adds_up(side, _spacing(side))).any() for side in sides)


def _lately(side: Unlabelled, values: Floats) -> Floats:
    """(N, K) the mean over the newest reviews; 0 before the first."""
    stood_for = side.stood_for * side.has_reviews
    reviews = np.nan_to_num(ratio(stood_for, side.spacing))
    return np.nan_to_num(ratio(*_trailing(reviews, _REVIEWS_THAT_SHOW_A_WEIGHT, stood_for * values, stood_for)))


def _spacing(side: Unlabelled) -> Floats:
    """(N, K) of the newest reviews; 0 where too many rows have passed since the last."""
    spacing, passed = _lately(side, side.spacing), np.cumsum(side.rows, axis=0)
    gap = passed - np.maximum.accumulate(passed * side.has_reviews, axis=0)
    return np.asarray(spacing * (gap <= _LONGEST_GAP * spacing))


def _adds_up(side: Unlabelled, spacing: Floats) -> Bools:
    """Whether the weights have lately come to the rows, as they do not when a list was left half done."""
    is_sampled, shortfall = spacing > 0, side.rows - side.stood_for
    reviews = np.nan_to_num(ratio(side.rows, spacing))
    lately, variance = _trailing(reviews, _REVIEWS_THAT_SHOW_A_SHORTFALL, shortfall * is_sampled, side.rows * spacing)
    return np.asarray((is_sampled & Unlabelled.is_chance(lately, variance)) | (abs(shortfall) <= _STRAYS * side.total))


def _trailing(counts: Floats, enough: float, *columns: Floats) -> list[Floats]:
    """(N, K) sums of each column, over each window and as many before it as it takes to have enough."""
    so_far = np.cumsum(counts, axis=0)
    first = np.column_stack([column.searchsorted(column - enough, "right") for column in so_far.T])
    sums = (np.cumsum(np.vstack((0 * column[:1], column)), axis=0) for column in columns)
    return [total[1:] - np.take_along_axis(total, first, axis=0) for total in sums]
