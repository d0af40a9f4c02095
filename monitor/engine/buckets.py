"""Rows filed under whole numbers, in memory or in a temporary file, so that any range of them can be had quickly."""

import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.engine.grouping import runs_of
from monitor.engine.runner import row_count, take
from monitor.sources.exhaustion import explaining_full_scratch
from monitor.stats.ragged import Runs
from monitor.tables import Columns, Ints


@dataclass(frozen=True, eq=False)
class Filed:
    """A batch ordered by bucket."""

    columns: Columns
    buckets: Ints  # those that it has, ascending
    bounds: Ints  # where the rows of each begin, and where the last end

    @classmethod
    def of(cls, batch: Columns, bucket: Ints) -> "Filed":
        if (bucket[1:] >= bucket[:-1]).all():
            runs = Runs.of_equal(bucket)
            return cls(batch, bucket[runs.bounds[:-1]], runs.bounds)
        order, runs = runs_of(bucket - bucket.min())
        return cls(take(batch, order), bucket[order[runs.bounds[:-1]]], runs.bounds)

    def rows_of(self, first: int, last: int) -> slice:
        return slice(*self.bounds[self.buckets.searchsorted((first, last + 1))].tolist())


class BucketsInMemory:
    def __init__(self) -> None:
        self._batches: list[Filed] = []

    def add(self, batch: Filed) -> None:
        self._batches.append(batch)

    def between(self, first: int, last: int) -> Iterator[Columns]:
        """The rows of these buckets and those between them."""
        return filter(row_count, (take(batch.columns, batch.rows_of(first, last)) for batch in self._batches))


class BucketsOnDisk:
    """The file has no name, so it goes when this object or the process does."""

    def __init__(self) -> None:
        with explaining_full_scratch():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._batches: list[tuple[Filed, dict[str, int]]] = []  # without their rows, and where each column begins
        self._size = 0

    def add(self, batch: Filed) -> None:
        offsets = {}
        with explaining_full_scratch():
            self._file.seek(self._size)
            for name, column in batch.columns.items():
                offsets[name] = self._size
                self._size += self._file.write(np.ascontiguousarray(column).data)
            self._file.flush()
        no_rows = {name: np.empty(0, column.dtype) for name, column in batch.columns.items()}
        self._batches.append((Filed(no_rows, batch.buckets, batch.bounds), offsets))

    def between(self, first: int, last: int) -> Iterator[Columns]:
        for batch, offsets in self._batches:
            rows = batch.rows_of(first, last)
            if rows.stop > rows.start:
                columns = {name: np.empty(rows.stop - rows.start, own.dtype) for name, own in batch.columns.items()}
                for name, column in columns.items():
                    self._file.seek(offsets[name] + rows.start * column.itemsize)
                    self._file.readinto(column.data)
                yield columns


Buckets = BucketsInMemory | BucketsOnDisk
