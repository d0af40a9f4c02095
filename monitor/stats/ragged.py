"""Arithmetic on many runs of different lengths that lie end to end in one array."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.confusion import bounds_of
from monitor.tables import Bools, Floats, Ints

_LONG_RUN = 500  # from here on, a call per run is cheaper than gathering runs of one length


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Floats:
    """The quotient, undefined where the denominator is not positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator > 0, numerator / denominator, np.nan)


class Runs:
    """Run i is `bounds[i]:bounds[i + 1]`. A run's result never depends, to the last bit, on its neighbours."""

    def __init__(self, bounds: Ints) -> None:
        self.bounds = bounds
        self.sizes: Ints = bounds[1:] - bounds[:-1]
        self._are_all_filled = bool(self.sizes.all())

    @classmethod
    def of_sizes(cls, sizes: Ints | list[int]) -> "Runs":
        return cls(bounds_of(np.asarray(sizes, np.int64)))

    @classmethod
    def of_equal(cls, values: NDArray[Any]) -> "Runs":
        """The stretches of equal neighbours."""
        return cls(np.append(np.flatnonzero(cls.of_sizes([len(values)]).changes(values)), len(values)))

    def __len__(self) -> int:
        return len(self.sizes)

    def slices(self) -> Iterator[slice]:
        return map(slice, self.bounds[:-1].tolist(), self.bounds[1:].tolist())

    @cached_property
    def batches(self) -> list[slice | Ints]:
        """Indexes that cover all runs, so that an operation along the last axis treats each run apart."""
        sizes, starts = self.sizes, self.bounds[:-1]
        long = np.flatnonzero(sizes >= _LONG_RUN)
        batches: list[slice | Ints] = [slice(starts[run], self.bounds[run + 1]) for run in long]
        short = np.flatnonzero(np.bincount(sizes[sizes < _LONG_RUN], minlength=1)[1:]) + 1
        return batches + [starts[sizes == size, None] + np.arange(size) for size in short]

    def reduce(self, operation: np.ufunc, values: NDArray[Any], empty: float = 0) -> NDArray[Any]:
        if self._are_all_filled:
            return operation.reduceat(values, self.bounds[:-1])
        filled = self.sizes > 0
        reduced = operation.reduceat(values, self.bounds[:-1][filled])
        result = np.full((len(self), *values.shape[1:]), empty, reduced.dtype)
        result[filled] = reduced
        return result

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.reduce(np.add, values)

    def cumsum(self, values: Floats, *, whole: bool = False) -> Floats:
        if whole:  # integers add up several times faster, and need no call per run
            counts = values.astype(np.int64)
            filled = self.bounds[:-1][self.sizes > 0]
            if len(filled) > 1:
                counts[filled[1:]] -= np.add.reduceat(counts, filled)[:-1]
            return np.cumsum(counts, out=counts).astype(np.float64)
        if len(self) == 1:
            return np.cumsum(values)
        result = np.empty_like(values)
        for batch in self.batches:
            result[batch] = values[batch].cumsum(axis=-1)
        return result

    def spread(self, per_run: NDArray[Any]) -> NDArray[Any]:
        """Each run's value at each of its elements."""
        return np.repeat(per_run, self.sizes, axis=0)

    def keeping(self, positions: Ints) -> "Runs":
        """The runs that remain when only these ascending positions are kept."""
        return Runs(np.searchsorted(positions, self.bounds))

    def changes(self, values: NDArray[Any]) -> Bools:
        """Where a run starts, or a value differs from the one before."""
        changed = np.empty(len(values) + 1, bool)
        np.not_equal(values[1:], values[:-1], out=changed[1:-1])
        changed[self.bounds] = True
        return changed[:-1]

    def blocks(self, size: int, most_runs: int) -> list[slice]:
        """Stretches of whole runs with about `size` elements each, which keeps the work on one in cache."""
        block = self.bounds[:-1] // size + np.arange(len(self)) // most_runs
        edges = np.append(np.flatnonzero(np.diff(block, prepend=-1)), len(self))
        return list(Runs(edges).slices())
