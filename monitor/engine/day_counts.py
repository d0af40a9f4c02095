"""Rows counted by day, from which expiry is told apart from a correction."""

from typing import NamedTuple

import numpy as np

from monitor.tables import Ints


class DayCount(NamedTuple):
    rows: int
    first: int  # the time of the oldest of them
    last: int


DayCounts = dict[int, DayCount]


def count_days(days: Ints, first: Ints, last: Ints, rows: Ints) -> DayCounts:
    """From lots of rows, in any order."""
    order = np.argsort(days, kind="stable")
    distinct, bounds = np.unique(days[order], return_index=True)
    sums = (np.add, rows), (np.minimum, first), (np.maximum, last)
    columns = (operation.reduceat(values[order], bounds).tolist() for operation, values in sums)
    return dict(zip(distinct.tolist(), map(DayCount, *columns), strict=True))


def count_rows(days: Ints, times: Ints) -> DayCounts:
    return count_days(days, times, times, np.ones(len(times), np.int64))


def added(counts: list[DayCounts]) -> DayCounts:
    entries = np.array([(day, *count) for some in counts for day, count in some.items()], np.int64).reshape(-1, 4)
    days, rows, first, last = entries.T
    return count_days(days, first, last, rows)
