"""Profiles: what one input column held in each window, in a few hundred bytes.

A value is empty, a number or a text. Profiles need no baseline, and `pool` adds them up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.tables import Floats, Ints, Objects, Selection

BINS = 16
COMMON_NUMBERS = 8
CATEGORIES = 32

Singles = NDArray[np.float32]
_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True, eq=False)
class Profiles:
    """Of one column, in N windows, oldest first. Counts are of the rows that were profiled, which may be a sample.

    The lists of common numbers and of categories are commonest first, and as wide as the longest needs.
    """

    start: Ints
    end: Ints
    rows: Ints
    numbers: Ints  # rows that hold a finite number
    texts: Ints  # rows that hold a text
    edges: Singles  # (N, BINS + 1) a histogram whose bins hold equally many numbers; NaN without any
    common: Singles  # (N, up to COMMON_NUMBERS), padded with NaN
    common_rows: Ints  # padded with 0
    categories: Objects  # (N, up to CATEGORIES), padded with None
    category_rows: Ints  # padded with 0

    def __len__(self) -> int:
        return len(self.start)

    @property
    def empty(self) -> Ints:
        return self.rows - self.numbers - self.texts

    def take(self, selection: Selection) -> "Profiles":
        return Profiles(**{name: column[selection] for name, column in vars(self).items()})

    def starting_between(self, start: int, end: int) -> "Profiles":
        return self.take(slice(*self.start.searchsorted((start, end)).tolist()))

    @classmethod
    def concat(cls, parts: Sequence["Profiles"]) -> "Profiles":
        padding = {"common": np.nan, "common_rows": 0, "categories": None, "category_rows": 0}
        columns = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
        for name, filler in padding.items():
            width = max(one.shape[1] for one in columns[name])
            columns[name] = [_padded(one, width, filler) for one in columns[name]]
        return cls(**{name: np.concatenate(arrays) for name, arrays in columns.items()})


@dataclass(frozen=True, eq=False)
class Values:
    """A column's numbers, or its texts, each with the position of its window. They may come in any order."""

    window: Ints
    value: NDArray[Any]  # numbers, or positions in `names`
    count: Ints | None = None  # of rows, where they come grouped. A window may list a value more than once
    names: Objects | None = None  # of texts, each once


NO_NUMBERS = Values(np.empty(0, np.int64), np.empty(0))
NO_TEXTS = Values(np.empty(0, np.int64), np.empty(0, np.int64), names=np.empty(0, object))


def profile(start: Ints, end: Ints, rows: Ints, numbers: Values = NO_NUMBERS, texts: Values = NO_TEXTS) -> Profiles:
    """The profiles of windows with so many rows each. Rows with neither a finite number nor a text are empty."""
    size, counted_numbers, counted_texts = len(start), _count_numbers(numbers), _count_texts(texts)
    common, common_rows = _commonest(counted_numbers, size, COMMON_NUMBERS)
    categories, category_rows = _commonest(counted_texts, size, CATEGORIES)
    return Profiles(
        start=start,
        end=end,
        rows=rows,
        numbers=counted_numbers.totals(size),
        texts=counted_texts.totals(size),
        edges=_edges(counted_numbers, size),
        common=common,
        common_rows=common_rows,
        categories=categories,
        category_rows=category_rows,
    )


def pool(profiles: Profiles, firsts: Ints) -> Profiles:
    """Adds up runs of neighbours, which begin at these ascending positions. The first is 0.

    Counts of rows are exact. Edges are right to within a bin, and a value's count lacks the windows that did not
    list it.
    """
    size = len(firsts)
    if size == len(profiles):
        return profiles
    run = np.repeat(np.arange(size), np.diff(firsts, append=len(profiles)))

    def listed(values: NDArray[Any], counts: Ints) -> Values:
        is_listed = counts > 0
        return Values(np.repeat(run, is_listed.sum(axis=1)), values[is_listed], counts[is_listed])

    halves_of_bins = np.array([1, *[2] * (BINS - 1), 1])
    points = listed(profiles.edges, profiles.numbers[:, None] * halves_of_bins)
    named = listed(profiles.categories, profiles.category_rows)
    names, codes = coded(named.value)
    numbers = _count_numbers(listed(profiles.common, profiles.common_rows))
    common, common_rows = _commonest(numbers, size, COMMON_NUMBERS)
    texts = _count_texts(Values(named.window, codes, named.count, names))
    categories, category_rows = _commonest(texts, size, CATEGORIES)
    return Profiles(
        start=profiles.start[firsts],
        end=np.maximum.reduceat(profiles.end, firsts),
        rows=np.add.reduceat(profiles.rows, firsts),
        numbers=np.add.reduceat(profiles.numbers, firsts),
        texts=np.add.reduceat(profiles.texts, firsts),
        edges=_edges(_count_numbers(points), size),
        common=common,
        common_rows=common_rows,
        categories=categories,
        category_rows=category_rows,
    )


def coded(texts: Objects) -> tuple[Objects, Ints]:
    """The distinct texts, and each text's position among them."""
    listed = texts.tolist()
    places = {name: place for place, name in enumerate(dict.fromkeys(listed))}
    return np.array(list(places), object), np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))


@dataclass(frozen=True, eq=False)
class _Counted:
    """Each distinct value of each window, ordered by window and value."""

    window: Ints
    value: NDArray[Any]
    count: Ints
    names: Objects | None = None

    def totals(self, size: int) -> Ints:
        return np.diff(np.append(0, self.count.cumsum())[self.bounds(size)])

    def bounds(self, size: int) -> Ints:
        return self.window.searchsorted(np.arange(size + 1))


def _count_numbers(numbers: Values) -> _Counted:
    window, value, count = numbers.window, numbers.value, numbers.count
    if not (finite := np.isfinite(value)).all():
        window, value, count = window[finite], value[finite], None if count is None else count[finite]
    singles = np.clip(value, -_LARGEST, _LARGEST).astype(np.float32) + np.float32(0)  # -0 becomes 0
    window, bits, count = _count(window, _in_order(singles.view(np.int32)), count)
    return _Counted(window, _in_order(bits).view(np.float32), count)


def _in_order(bits: NDArray[np.int32]) -> NDArray[np.int32]:
    """Makes the bits of floats sort as the floats do, and turns them back."""
    return bits ^ ((bits >> 31) & np.int32(2**31 - 1))


def _count_texts(texts: Values) -> _Counted:
    return _Counted(*_count(texts.window, texts.value, texts.count), texts.names)


def _count(window: Ints, code: Ints, count: Ints | None) -> tuple[Ints, NDArray[np.int32], Ints]:
    """One sort serves all windows, since a window and a 32-bit code fit in one key."""
    keys = (window.astype(np.int64) << 32) + code
    if count is None:
        keys, count = np.unique(keys, return_counts=True)
    else:
        keys, place = np.unique(keys, return_inverse=True)
        count = np.bincount(place, count, len(keys)).astype(np.int64)
    return (keys + 2**31) >> 32, keys.astype(np.int32), count


def _edges(counted: _Counted, size: int) -> Singles:
    """Each edge is a number that some row held."""
    before = np.append(0, counted.count.cumsum())
    reached = before[counted.bounds(size)]
    totals = np.diff(reached)
    ranks: Floats = np.maximum(np.ceil(totals[:, None] * np.linspace(0, 1, BINS + 1)), 1)
    edges = np.full((size, BINS + 1), np.nan, np.float32)
    filled = totals > 0
    edges[filled] = counted.value[before.searchsorted((reached[:-1, None] + ranks.astype(np.int64))[filled]) - 1]
    return edges


def _commonest(counted: _Counted, size: int, most: int) -> tuple[NDArray[Any], Ints]:
    """A text that occurs once is never listed, so ids and free text are not kept."""
    lists_all = (np.diff(counted.bounds(size)) <= most) & (counted.names is None)
    kept = np.flatnonzero((counted.count > 1) | lists_all[counted.window])
    window, value, count = counted.window[kept], counted.value[kept], counted.count[kept]
    if counted.names is None:
        order = np.argsort((window << 40) - count, kind="stable")
    else:
        used, place = np.unique(value, return_inverse=True)
        alphabetical = np.argsort(np.argsort(counted.names[used]))
        order, value = np.lexsort((alphabetical[place], -count, window)), counted.names[value]
    rank = np.arange(len(window)) - window.searchsorted(np.arange(size))[window]
    shown = rank < most
    shape = (size, min(int(rank.max(initial=-1)) + 1, most))
    values = np.full(shape, np.nan if counted.names is None else None, value.dtype)
    counts = np.zeros(shape, np.int32)
    values[window[shown], rank[shown]], counts[window[shown], rank[shown]] = value[order[shown]], count[order[shown]]
    return values, counts


def _padded(table: NDArray[Any], width: int, filler: float | None) -> NDArray[Any]:
    if table.shape[1] == width:
        return table
    return np.hstack((table, np.full((len(table), width - table.shape[1]), filler, table.dtype)))
