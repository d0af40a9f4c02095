"""Holds a read's rows in memory, by time. Of a log that is too large for that, it holds a random sample.

Every id has the same chance, so no row needs a weight and every rate is unbiased. Keeping all cases and weighing the
other rows would gain little: the intervals would have to allow that a row with such a weight is a miss.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.engine.keys import NO_ID
from monitor.engine.runner import row_count, take
from monitor.tables import Columns

MEMORY = 1_500_000_000  # bytes, for the rows and the work on them
_BYTES_OF_A_ROW, _BYTES_OF_A_FURTHER_SCORE, _BYTES_OF_AN_EXTRA = 145, 20, 16
_ROOM_FOR_CHANCE = 1.05


def share_that_fits(aliases: Collection[str], rows: int) -> float:
    """Extra columns make a sample smaller, but never call for one, so all analyses agree on whether a log fits."""
    scores, extras = (sum(alias.startswith(family) for alias in aliases) for family in ("score_", "extra_"))
    size = _BYTES_OF_A_ROW + _BYTES_OF_A_FURTHER_SCORE * max(scores - 2, 0)
    return 1 if rows * size <= MEMORY else MEMORY / (rows * (size + _BYTES_OF_AN_EXTRA * extras))


def sampled_by_time(rows: Columns, share: float) -> Columns:
    """The same rows on every run. An id's versions and retries stay together."""
    if share == 1:
        return by_time(rows)
    if "key" in rows:
        # By the low bits. `sample` draws reviews by the high ones, and those must not be likelier than other rows.
        is_drawn = rows["key"].astype(np.uint32) < int(share * 2**32)
        rows = take(rows, np.flatnonzero(is_drawn | (rows["key"] == NO_ID)))
    rows = by_time(rows)
    has_no_id = rows["key"] == NO_ID if "key" in rows else np.ones(row_count(rows), bool)
    if not has_no_id.any():
        return rows
    lot = np.random.default_rng(abs(int(rows["time"][0]))).random(row_count(rows))
    return take(rows, np.flatnonzero(~has_no_id | (lot < share)))


def by_time(rows: Columns) -> Columns:
    """A join returns rows in no fixed order, so those of one instant are put in one, and results repeat exactly."""
    time, order = rows["time"], None
    if descents := np.count_nonzero(time[1:] < time[:-1]):
        order = np.argsort(time, kind="stable" if descents < len(time) / 100 else "quicksort")
        time = time[order]
    is_tied = np.zeros(len(time), bool)
    is_tied[1:] = time[1:] == time[:-1]
    is_tied[:-1] |= is_tied[1:]
    if is_tied.any():
        order = np.arange(len(time)) if order is None else order
        tied = order[is_tied]
        names = [name for name in rows if name.startswith(("version", "segment_"))] + ["mark", "label", "predicted"]
        if "key" not in rows or (rows["key"][tied] == NO_ID).any():
            names += [name for name in rows if name.startswith("score_")]
        order[is_tied] = tied[np.lexsort([rows[name][tied] for name in (*names, "key", "time") if name in rows])]
    return rows if order is None else take(rows, order)


class Pile:
    """Rows end to end, each copied once. Joining a list of them at the end would hold them all twice."""

    def __init__(self, expected: float = 0) -> None:
        self._room, self._count = round(expected * _ROOM_FOR_CHANCE), 0
        self._columns: dict[str, NDArray[Any]] = {}

    def __len__(self) -> int:
        return self._count

    @property
    def columns(self) -> Columns:
        """Empty if nothing was ever added."""
        return take(self._columns, slice(self._count))

    def add(self, rows: Columns) -> None:
        first, self._count = self._count, self._count + row_count(rows)
        if self._count > self._room:
            self._room = 2 * self._count
        for name, column in rows.items():
            held = self._columns.get(name, column[:0])
            if name not in self._columns or len(held) < self._room:
                self._columns[name] = np.empty(self._room, column.dtype)
                self._columns[name][:first] = held[:first]
            self._columns[name][first : self._count] = column
