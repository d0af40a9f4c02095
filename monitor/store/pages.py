"""Summaries as pages of bytes, exact to the bit. A page holds the windows that start on one UTC day."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.confusion import Confusion
from monitor.stats.ragged import Runs
from monitor.tables import NO_SCORES, Ints, Windows
from monitor.windows import DAY

_MIRROR = -1  # in place of a sketch's length


class Page(NamedTuple):
    day: int
    header: str  # JSON: the distinct [version, segment, value] of its summaries
    numbers: bytes  # a row of `layout` per summary
    sketches: bytes  # (3, n) float64: all its sketches, end to end
    checksum: int


class DamagedPage(ValueError):
    pass


@lru_cache
def layout(classes: int) -> np.dtype[np.void]:
    """A change to the numeric columns of `Windows` changes this, and needs a migration."""
    columns = [
        (name, column.dtype.newbyteorder("<"), column.shape[1:])
        for name, column in _dense_columns(Windows.blank(0, classes)).items()
        if column.dtype != object
    ]
    return np.dtype([*columns, ("group", "<i4"), ("sketch", "<i4", (classes,))])


def days_of(starts: Ints) -> set[int]:
    return set((np.asarray(starts, np.int64) // DAY).tolist())


def pages_of(summaries: Windows, days: set[int] | None) -> Iterator[Page]:
    """The pages of these days, or of all, from summaries ordered by start. A day without summaries has none."""
    ordered = np.array(sorted(days_of(summaries.start) if days is None else days), np.int64)
    lows, highs = (np.searchsorted(summaries.start, edges * DAY).tolist() for edges in (ordered, ordered + 1))
    for day, low, high in zip(ordered.tolist(), lows, highs, strict=True):
        if low < high:
            yield encode(day, summaries.take(slice(low, high)))


def encode(day: int, summaries: Windows) -> Page:
    numbers = np.empty(len(summaries), layout(summaries.classes))
    columns = _dense_columns(summaries)
    for name in _plain_columns(numbers):
        numbers[name] = columns[name]
    groups: dict[tuple[Any, ...], int] = {}
    keys = zip(summaries.version.tolist(), summaries.segment.tolist(), summaries.value.tolist(), strict=True)
    numbers["group"] = [groups.setdefault(key, len(groups)) for key in keys]
    sketches = summaries.sketch.ravel().tolist()
    lengths = [_MIRROR if sketch is None else sketch.shape[1] for sketch in sketches]
    numbers["sketch"] = np.reshape(lengths, summaries.sketch.shape)
    entries = np.concatenate([NO_SCORES, *(sketch for sketch in sketches if sketch is not None)], axis=1, dtype="<f8")
    content = json.dumps(list(groups)), numbers.tobytes(), entries.tobytes()
    return Page(day, *content, _checksum(*content))


def decode(pages: Sequence[Page], classes: int) -> Windows:
    for page in pages:
        if page.checksum != _checksum(page.header, page.numbers, page.sketches):
            raise DamagedPage("a stored page does not match its checksum")
    row = layout(classes)
    numbers = np.frombuffer(b"".join(page.numbers for page in pages), row)
    groups: list[Any] = []
    sketches: list[Any] = []
    for page, part in zip(pages, Runs.of_sizes([len(p.numbers) // row.itemsize for p in pages]).slices(), strict=True):
        groups += map(json.loads(page.header).__getitem__, numbers["group"][part].tolist())
        entries, end = np.frombuffer(page.sketches, "<f8").reshape(3, -1), 0
        for length in numbers["sketch"][part].ravel().tolist():
            sketches.append(None if length == _MIRROR else entries[:, end : (end := end + length)])
    version, segment, value = np.array(groups, object).reshape(-1, 3).T
    return Windows.blank(len(numbers), classes).replace(
        **{name: numbers[name].copy() for name in _plain_columns(numbers) if name not in ("confusion", "squares")},
        confusion=Confusion.from_dense(numbers["confusion"], numbers["squares"]),
        version=version,
        segment=segment,
        value=value,
        sketch=np.fromiter(sketches, object, len(sketches)).reshape(-1, classes),
    )


def _dense_columns(summaries: Windows) -> dict[str, NDArray[Any]]:
    columns: dict[str, NDArray[Any]] = {}
    for name, column in vars(summaries).items():
        if isinstance(column, Confusion):
            columns |= {"confusion": column.dense(), "squares": replace(column, weight=column.squares).dense()}
        else:
            columns[name] = column
    return columns


def _plain_columns(numbers: NDArray[np.void]) -> tuple[str, ...]:
    return (numbers.dtype.names or ())[:-2]


def _checksum(header: str, numbers: bytes, sketches: bytes) -> int:
    """SQLite does not notice damage inside a value, and a flipped bit would be a wrong result."""
    return zlib.crc32(sketches, zlib.crc32(numbers, zlib.crc32(header.encode(errors="replace"))))
