"""Running totals over time, which give the sums of any stretch at once and can be rewound."""

from bisect import bisect_left

import numpy as np

from monitor.tables import Floats, Ints


class RunningTotals:
    """Entries oldest first, each with a row of terms. A stretch is the entries `first:stop`."""

    def __init__(self, width: int) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        self._totals = np.zeros((1, width))  # row i sums the first i entries; there is room to grow past the last

    def __len__(self) -> int:
        return len(self.starts)

    def position(self, time: int) -> int:
        """How many entries start before a time."""
        return bisect_left(self.starts, time)

    def rewind(self, time: int) -> None:
        kept = self.position(time)
        del self.starts[kept:], self.ends[kept:]

    def extend(self, starts: Ints, ends: Ints, terms: Floats) -> None:
        old, new = len(self), len(self) + len(starts)
        if new >= len(self._totals):
            spare = np.empty((new - old + old // 2, self._totals.shape[1]))
            self._totals = np.concatenate((self._totals[: old + 1], spare))
        # Continuing from the last total gives identical floats, however the entries were split between calls.
        tail = self._totals[old : new + 1]
        tail[1:] = terms
        np.cumsum(tail, axis=0, out=tail)
        self.starts += starts.tolist()
        self.ends += ends.tolist()

    def over(self, first: int | Ints, stop: int | Ints, columns: slice = slice(None)) -> Floats:
        return self._totals[stop, columns] - self._totals[first, columns]

    def newest_with(self, column: int) -> int:
        """The newest entry whose term is not 0, or -1."""
        totals = self._totals[: len(self) + 1, column]
        return bisect_left(totals, totals[-1]) - 1
