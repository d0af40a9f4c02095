"""Sparse confusion matrices. With many classes nearly all cells are empty, so only the filled ones are stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Confusion:
    """N matrices of K + 1 true classes by K predicted ones. The last true class is "unlabelled".

    The cells of matrix i lie at `bounds[i]:bounds[i + 1]`, ordered by true and then by predicted class.

    Mostly a row answers one question: which class? A multi-label row answers a yes-or-no question for each of its
    model's classes, and counts once for each. The classes here are then every yes followed by every no.
    """

    classes: int
    bounds: NDArray[np.int64]
    true: NDArray[np.int16]
    predicted: NDArray[np.int16]
    weight: NDArray[np.float64]  # never 0
    squares: NDArray[np.float64]  # sums of squared weights, of rows or of clusters, for effective sample sizes
    questions: int = 1

    @classmethod
    def blank(cls, count: int, classes: int) -> "Confusion":
        no_classes, no_weights = np.empty(0, np.int16), np.empty(0)
        return cls(classes, np.zeros(count + 1, np.int64), no_classes, no_classes, no_weights, no_weights)

    @classmethod
    def from_dense(cls, weight: NDArray[Any], squares: NDArray[Any]) -> "Confusion":
        """From two (N, K + 1, K) arrays."""
        filled = matrix, true, predicted = np.nonzero(weight)
        return cls(
            classes=weight.shape[2],
            bounds=matrix.searchsorted(np.arange(len(weight) + 1)),
            true=true.astype(np.int16),
            predicted=predicted.astype(np.int16),
            weight=weight[filled].astype(np.float64),
            squares=squares[filled].astype(np.float64),
        )

    @classmethod
    def concat(cls, parts: Sequence["Confusion"]) -> "Confusion":
        return cls(
            classes=parts[0].classes,
            bounds=bounds_of(np.concatenate([part.sizes for part in parts])),
            true=np.concatenate([part.true for part in parts]),
            predicted=np.concatenate([part.predicted for part in parts]),
            weight=np.concatenate([part.weight for part in parts]),
            squares=np.concatenate([part.squares for part in parts]),
            questions=max(part.questions for part in parts),
        )

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, selection: NDArray[Any] | slice | Sequence[int]) -> "Confusion":
        """Some of the matrices, chosen as from an array."""
        cells: slice | NDArray[np.int64]
        if isinstance(selection, slice) and selection.step is None:
            first, stop, _ = selection.indices(len(self))
            bounds = self.bounds[first : max(first, stop) + 1]
            cells, bounds = slice(bounds[0], bounds[-1]), bounds - bounds[0]
        else:
            firsts = self.bounds[:-1][selection]
            sizes = self.bounds[1:][selection] - firsts
            bounds = bounds_of(sizes)
            cells = (firsts - bounds[:-1]).repeat(sizes) + np.arange(bounds[-1])
        true, predicted = self.true[cells], self.predicted[cells]
        return Confusion(self.classes, bounds, true, predicted, self.weight[cells], self.squares[cells], self.questions)

    @property
    def named(self) -> slice:
        """The classes that the config names."""
        return slice(self.questions if self.questions > 1 else self.classes)

    def total(self, by_class: NDArray[Any]) -> NDArray[Any]:
        """From (N, K) values, the sum over all answers to each class's question. It broadcasts to (N, K)."""
        if self.questions == 1:
            return np.asarray(by_class.sum(axis=1, keepdims=True))
        return np.asarray(by_class + np.roll(by_class, self.questions, axis=1))

    def others(self, by_class: NDArray[Any]) -> NDArray[Any]:
        """(N, K) like `total`, without the class's own value."""
        return np.asarray(self.total(by_class) - by_class)

    @property
    def sizes(self) -> NDArray[np.int64]:
        """(N,) numbers of filled cells."""
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def is_labeled(self) -> NDArray[np.bool_]:
        """For each cell."""
        return self.true < self.classes

    def sum(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """(N,) sums of a value per cell."""
        return self.sum_by(0, 1, values).ravel()

    def sum_by_true(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """(N, K) sums of a value per cell, without the unlabelled ones."""
        return self.sum_by(self.true, self.classes + 1, values)[:, :-1]

    def sum_by_predicted(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """(N, K) sums of a value per cell."""
        return self.sum_by(self.predicted, self.classes, values)

    def sum_by(self, group: NDArray[Any] | int, groups: int, values: NDArray[Any]) -> NDArray[np.float64]:
        """(N, groups) sums of a value per cell, given each cell's group."""
        size = len(self) * groups
        places = np.arange(0, size, groups).repeat(self.sizes)
        places += group
        return np.bincount(places, values, size).astype(np.float64, copy=False).reshape(-1, groups)

    def labeled_weight(self) -> NDArray[np.float64]:
        """(N,) the mean of all questions."""
        return self.sum(self.weight * self.is_labeled) / self.questions

    def dense(self) -> NDArray[np.float64]:
        """(N, K + 1, K) weights, as [true][predicted]. One matrix of 1,000 classes takes 8 MB, so choose few."""
        matrices = np.zeros((len(self), self.classes + 1, self.classes))
        matrices[np.arange(len(self)).repeat(self.sizes), self.true, self.predicted] = self.weight
        return matrices


def opposite(class_index: int, classes: int) -> int:
    """The other answer to a yes-or-no question."""
    return (class_index + classes // 2) % classes


def bounds_of(sizes: NDArray[Any]) -> NDArray[np.int64]:
    """The offsets of consecutive runs with these sizes, followed by the end of the last one."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=bounds[1:])
    return bounds
