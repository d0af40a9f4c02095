"""Runs SQL on the embedded engine, and hands the results to NumPy."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray

from monitor.sources.connection import Connection
from monitor.tables import Bools, Columns

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_ROWS = 500_000
_BATCH_VALUES = 8_000_000  # so that a batch of many columns has fewer rows
_THREADS = min(os.cpu_count() or 1, 8)

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Runner:
    db: Connection
    parameters: Mapping[str, Any]

    def fetch(self, sql: str) -> Columns:
        """Any columns, with NULL masked."""
        return self.db.execute(sql, self._named_in(sql)).fetchnumpy()

    def number(self, sql: str) -> int:
        """The one value of a result, or 0 for NULL."""
        return int(self.db.execute(sql, self._named_in(sql)).fetchall()[0][0] or 0)

    def batches(self, sql: str) -> Iterator[Columns]:
        """Columns of numbers, at half the cost of `fetch`, since nothing is copied. NULL reads as any number."""
        for batch in self.arrow_batches(sql):
            yield {name: numbers_in(batch[name]) for name in batch.schema.names}

    def arrow_batches(self, sql: str, columns: int = 1) -> Iterator["pa.RecordBatch"]:
        """`columns` is about how many the result has."""
        try:
            yield from self.db.sql(sql, params=self._named_in(sql)).to_arrow_reader(_rows_in_a_batch(columns))
        except OSError as error:  # how Arrow passes on the engine's errors
            kind = duckdb.InterruptException if "INTERRUPT" in str(error).upper() else duckdb.IOException
            raise kind(str(error)) from None

    def table_of(self, name: str, columns: Columns) -> str:
        """A SELECT of NumPy columns."""
        self.db.register(name, dict(columns))
        return f"SELECT * FROM {name}"

    def _named_in(self, sql: str) -> dict[str, Any]:
        named = set(re.findall(r"\$(\w+)", sql))
        return {name: value for name, value in self.parameters.items() if name in named}


def _rows_in_a_batch(columns: int) -> int:
    return min(_BATCH_ROWS, _BATCH_VALUES // columns)


def numbers_in(column: "pa.Array") -> NDArray[Any]:
    """Not through to_numpy, which imports pandas."""
    kind = str(column.type)
    return np.frombuffer(column.buffers()[1], np.float32 if kind == "float" else kind, len(column))


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
    """Like `map`. NumPy lets go of the interpreter's lock while it works."""
    if len(items) < 2:
        yield from map(work, items)
        return
    # Once it has freed a block this large, glibc reuses smaller ones and stops mapping fresh pages for each array.
    np.empty(32_000_000, np.uint8)
    threads = ThreadPoolExecutor(_THREADS)
    try:
        yield from threads.map(work, items)
    finally:
        threads.shutdown(cancel_futures=True)


def read_ahead(batches: Iterator[Columns]) -> Iterator[Columns]:
    """Another thread gets the next batch while the caller works on one."""
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(next, batches, None)
        while (batch := pending.result()) is not None:
            pending = thread.submit(next, batches, None)
            yield batch


def row_count(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def in_larger_batches(batches: Iterable[Columns]) -> Iterator[Columns]:
    """Small neighbours joined, since each batch costs some time whatever its size."""
    lot, rows = [], 0
    for batch in batches:
        lot.append(batch)
        if (rows := rows + row_count(batch)) >= _rows_in_a_batch(len(batch)):
            yield concat(lot)
            lot, rows = [], 0
    if lot:
        yield concat(lot)


def take(columns: Columns, selection: Any) -> Columns:
    return {name: column[selection] for name, column in columns.items()}


def where(columns: Columns, chosen: Bools) -> Columns:
    return columns if chosen.all() else take(columns, np.flatnonzero(chosen))


def concat(batches: list[Columns]) -> Columns:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
