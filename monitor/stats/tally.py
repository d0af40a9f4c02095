"""Adding entries up into the cells of confusion matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.confusion import Confusion, bounds_of
from monitor.stats.ragged import Runs
from monitor.tables import NO_CLUSTER, Floats, Ints

_CELLS_PER_ENTRY = 8  # up to here, counting into every possible cell is quicker than sorting the entries
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that one cluster gets another number in every cell


class Tally:
    """One matrix per run of entries. An entry is a row, or several that are already counted."""

    def __init__(self, runs: Runs, classes: int, true: Ints, predicted: Ints, questions: int = 1) -> None:
        per_matrix = (classes + 1) * classes
        cells = np.multiply(true, classes, dtype=np.intp)
        cells += predicted
        if len(runs) > 1:
            cells += runs.spread(np.arange(len(runs)) * per_matrix)
        self._filled: Ints | slice
        if len(runs) * per_matrix <= _CELLS_PER_ENTRY * len(cells):
            counts = np.bincount(cells)
            filled = np.flatnonzero(counts > 0)
            self._slots, self._filled, counts = cells, filled, counts[filled]
        else:
            filled, self._slots, counts = np.unique(cells, return_inverse=True, return_counts=True)
            self._filled = slice(None)
        line = filled // classes
        matrix = line // (classes + 1)
        entries = counts.astype(np.float64)
        # As if each entry weighed 1.
        self.counts = Confusion(
            classes=classes,
            bounds=bounds_of(np.bincount(matrix, minlength=len(runs))),
            true=(line - matrix * (classes + 1)).astype(np.int16),
            predicted=(filled - line * classes).astype(np.int16),
            weight=entries,
            squares=entries,
            questions=questions,
        )

    def by_cell(self, values: NDArray[Any]) -> Floats:
        """The sums of a value per entry, for each cell of `counts`."""
        return np.bincount(self._slots, values).astype(np.float64, copy=False)[self._filled]

    def by_predicted(self, values: NDArray[Any]) -> Floats:
        """(N, K) sums of a value per entry."""
        return self.counts.sum_by_predicted(self.by_cell(values))

    def squares_of_clusters(self, cluster: Ints, weight: Floats) -> Floats:
        """Each entry's part of the squared weight of its cluster. A cluster's entries in one cell count as one row."""
        mixed = cluster.astype(np.uint64) + self._slots.astype(np.uint64) * _MIXER
        _, group = np.unique(mixed, return_inverse=True)
        return weight * np.where(cluster == NO_CLUSTER, weight, np.bincount(group, weight)[group])

    def weighted(self, weight: NDArray[Any], squares: NDArray[Any]) -> Confusion:
        """The matrices, given each entry's weight and its sum of squared weights."""
        counts, weight = self.counts, self.by_cell(weight)
        kept = np.flatnonzero(weight > 0)
        return Confusion(
            classes=counts.classes,
            bounds=counts.bounds if len(kept) == len(weight) else kept.searchsorted(counts.bounds),
            true=counts.true[kept],
            predicted=counts.predicted[kept],
            weight=weight[kept],
            squares=self.by_cell(squares)[kept],
            questions=counts.questions,
        )
