"""Confusion matrices seen one class against the rest."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from monitor.confusion import Confusion
from monitor.stats.ragged import ratio
from monitor.tables import PROPORTIONS, Bools, Floats, Windows

COUNTED = (*PROPORTIONS, "accuracy")  # the metrics that have `trials`

_SAMPLED = 3  # weights that are amounts differ by less than this between flagged and unflagged rows
_SAMPLED_IF_WEIGHTS_ADD_UP = 1.25
_BEYOND_CHANCE = 3.5  # standard errors
_UNSEEN_MISSES = 0.25
_MOST_DILUTED = 10  # labels that add less than a tenth to their own rows may be no sample at all
_Share = TypeVar("_Share", float, Floats)


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """(N, K) sums of weights, or of squared weights."""

    true_positive: Floats
    false_negative: Floats
    false_positive: Floats
    true_negative: Floats
    pending_flagged: Floats  # unlabelled, and predicted as the class
    pending_unflagged: Floats

    @classmethod
    def of(cls, confusion: Confusion) -> "ClassCounts":
        return cls._summing(confusion, confusion.weight)

    @classmethod
    def of_two_sides(cls, caught: Floats, missed: Floats, alarms: Floats, passed: Floats) -> "ClassCounts":
        """(N, 2) for the rest and then for one class, from that class's four cells."""
        unlabeled = np.zeros((len(caught), 2))
        cells = (passed, caught), (alarms, missed), (missed, alarms), (caught, passed)
        true_positive, false_negative, false_positive, true_negative = (np.stack(pair).T for pair in cells)
        return cls(true_positive, false_negative, false_positive, true_negative, unlabeled, unlabeled)

    @classmethod
    def of_plain_squares(cls, confusion: Confusion) -> "ClassCounts":
        return cls._summing(confusion, confusion.squares)

    @classmethod
    def of_squares(cls, windows: Windows, miss_weight: Floats | None = None) -> "ClassCounts":
        """Where unflagged rows are a heavily weighted sample, it allows for the misses that the sample may lack.

        `miss_weight` is that of `Sampling`. Where it says nothing, a summary goes by its own rows.
        """
        cells = windows.confusion
        squares = cls.of_plain_squares(cells)
        if miss_weight is None and (cells.squares is cells.weight or np.array_equal(cells.squares, cells.weight)):
            return squares
        weights = cls.of(cells)
        of_a_hit = np.nan_to_num(ratio(squares.true_positive, weights.true_positive))
        flagged = np.where(weights.false_positive > 0, ratio(squares.false_positive, weights.false_positive), of_a_hit)
        # How much heavier a miss would be than a hit. Mean weights bound it, since squares also grow with clusters.
        by_squares = ratio(ratio(squares.true_negative, weights.true_negative), flagged)
        heavier = np.fmin(
            by_squares,
            ratio(
                ratio(weights.negatives, cells.others(windows.support)),
                ratio(weights.positives, windows.support),
            ),
        )
        is_sample = np.nan_to_num(heavier) >= _SAMPLED
        expected = np.where(is_sample, of_a_hit * (weights.true_positive * (heavier - 1) + weights.false_negative), 0)
        _, unflagged = Unlabelled.by_side(windows, weights, squares)
        is_reviewed = unflagged.has_reviews & ~(by_squares < _SAMPLED_IF_WEIGHTS_ADD_UP)
        of_a_miss = weight_of_a_miss(weights.false_negative, squares.false_negative, unflagged.review_weight)
        of_a_miss = np.where(is_reviewed, of_a_miss, 0)
        if miss_weight is not None:
            of_a_miss = np.where(miss_weight > 0, miss_weight, of_a_miss)
        # Recall is known no better than if all cases had been sampled as thinly as the misses.
        expected = np.where(of_a_miss > 0, weights.positives * of_a_miss - squares.true_positive, expected)
        return replace(squares, false_negative=np.maximum(squares.false_negative, expected))

    @classmethod
    def _summing(cls, confusion: Confusion, values: Floats) -> "ClassCounts":
        classes = confusion.classes
        # One pass sums three blocks by predicted class: hits, then errors, then unlabelled rows.
        block = np.add(confusion.true != confusion.predicted, ~confusion.is_labeled, dtype=np.int16)
        sums = confusion.sum_by(block * classes + confusion.predicted, 3 * classes, values)
        hits, false_positive, pending = sums.reshape(-1, 3, classes).swapaxes(0, 1)
        actual = confusion.sum_by_true(values)
        true_negative = np.maximum(confusion.others(actual) - false_positive, 0)
        return cls(hits, actual - hits, false_positive, true_negative, pending, confusion.others(pending))

    @property
    def positives(self) -> Floats:
        return self.true_positive + self.false_negative

    @property
    def negatives(self) -> Floats:
        return self.false_positive + self.true_negative

    @property
    def flagged(self) -> Floats:
        return self.true_positive + self.false_positive

    @property
    def unflagged(self) -> Floats:
        return self.true_negative + self.false_negative

    def trials(self, metric: str) -> tuple[Floats, Floats]:
        """Successes and failures behind one of PROPORTIONS. For F1 their share is F1 / (2 - F1).

        Or behind accuracy, which is the same for every class.
        """
        if metric == "accuracy":
            return for_every_class(self.true_positive), for_every_class(self.false_negative)
        if metric == "specificity":
            return self.true_negative, self.false_positive
        if metric == "f1":
            return self.true_positive, self.false_negative + self.false_positive
        return self.true_positive, self.false_negative if metric == "recall" else self.false_positive

    def value(self, metric: str) -> Floats:
        """One of PROPORTIONS; NaN without trials."""
        successes, failures = self.trials(metric)
        successes = 2 * successes if metric == "f1" else successes
        return ratio(successes, successes + failures)

    def pending(self, metric: str) -> tuple[Floats, Floats]:
        """The unlabelled rows that a label could make successes of `trials`, and those that it could make failures."""
        flagged, unflagged = self.pending_flagged, self.pending_unflagged
        if metric == "accuracy":
            return flagged + unflagged, flagged + unflagged
        if metric == "specificity":
            return unflagged, flagged
        if metric == "f1":
            return flagged, flagged + unflagged
        return flagged, unflagged if metric == "recall" else flagged

    def left_open(self, metric: str) -> tuple[Floats, Floats]:
        """The lowest and the highest value that a metric of `trials` can have once every row is labelled."""
        (successes, failures), (may_succeed, may_fail) = self.trials(metric), self.pending(metric)
        lowest = ratio(successes, successes + failures + may_fail)
        highest = ratio(successes + may_succeed, successes + may_succeed + failures)
        return from_share(metric, np.fmin(lowest, highest)), from_share(metric, np.fmax(lowest, highest))


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """(N, K) weights of the rows that are predicted as each class, or of the others."""

    total: Floats  # labelled or not, at the predictions' own weights
    rows: Floats  # those that the source has not labelled
    stood_for: Floats  # what the weights of the labels add to their own rows
    review_weight: Floats  # of the labelled row that stands for a typical row

    @classmethod
    def by_side(cls, windows: Windows, weights: ClassCounts, squares: ClassCounts) -> tuple["Unlabelled", "Unlabelled"]:
        """The flagged rows and the others."""
        others = windows.confusion.others

        def side(total: Floats, pending: Floats, assumed: Floats, labeled: Floats, squared: Floats) -> "Unlabelled":
            stood_for = labeled + pending - total
            return cls(total, pending + assumed, stood_for, np.nan_to_num(ratio(squared, labeled - assumed)))

        flagged = (weights.pending_flagged, windows.assumed, weights.flagged, squares.flagged)
        unflagged = (weights.pending_unflagged, others(windows.assumed), weights.unflagged, squares.unflagged)
        return side(windows.predicted, *flagged), side(others(windows.predicted), *unflagged)

    @property
    def spacing(self) -> Floats:
        """The unlabelled rows from one review to the next: `review_weight` without the labels that weigh 1."""
        labeled = self.total - self.rows + self.stood_for
        return np.asarray(self.review_weight * np.fmin(ratio(labeled, np.abs(self.stood_for)), _MOST_DILUTED))

    @property
    def has_reviews(self) -> Bools:
        """Weights that are amounts stand for far more rows than there are."""
        surplus = np.maximum(self.stood_for - self.rows, 0)
        variance = np.maximum(self.rows, self.spacing) * self.spacing
        return (self.stood_for > 1e-9 * self.total) & (self.rows > 0) & self.is_chance(surplus, variance)

    @staticmethod
    def is_chance(difference: Floats, variance: Floats) -> Bools:
        return np.asarray(np.square(difference) <= _BEYOND_CHANCE**2 * variance)


def weight_of_a_miss(missed: Floats, squares: Floats, review_weight: Floats) -> Floats:
    """From the misses that a sample has found. While they are few, the next may weigh as much as any review."""
    unseen = _UNSEEN_MISSES * review_weight
    return np.nan_to_num(ratio(squares + unseen * review_weight, missed + unseen))


def for_every_class(by_class: Floats) -> Floats:
    """(N, K) the sum over all classes, in the place of each."""
    return np.broadcast_to(by_class.sum(axis=1, keepdims=True), by_class.shape)


def from_share(metric: str, share: _Share) -> _Share:
    """The value of a metric whose trials have this share of successes."""
    return 2 * share / (1 + share) if metric == "f1" else share


def as_share(metric: str, value: float) -> float:
    """The share of successes that a value of the metric means."""
    return value / (2 - value) if metric == "f1" else value


def effective_size(weight: Floats, squares: Floats) -> Floats:
    """Kish's effective sample size: the number of rows, if all weigh the same."""
    return np.nan_to_num(ratio(np.square(weight), squares))


def row_units(windows: Windows) -> tuple[Floats, Floats]:
    """(N, K) weights of one effective positive and of one effective negative."""
    if windows.confusion.squares is windows.confusion.weight:
        return np.ones(windows.support.shape), np.ones(windows.support.shape)
    weights, squares = ClassCounts.of(windows.confusion), ClassCounts.of_squares(windows)
    return (
        np.nan_to_num(ratio(squares.positives, weights.positives), nan=1),
        np.nan_to_num(ratio(squares.negatives, weights.negatives), nan=1),
    )
