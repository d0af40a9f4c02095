"""The stored format of a segment page's counts. They copy a small part of the page, to save reading all of it."""

import json
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from monitor.stats.case_counts import CaseCounts
from monitor.store.pages import checksum_of
from monitor.tables import Ints, Windows

_COUNTS = (
    "rows",
    "labeled",
    "caught",
    "missed",
    "false_alarms",
    "passed",
    "pending_flagged",
    "pending_unflagged",
    "caught_squares",
    "missed_squares",
    "false_alarm_squares",
)

Group = tuple[str | None, str, str]  # a version, a segment column and its value


@dataclass(frozen=True, eq=False)
class DayCounts:
    """One class's counts in each of a day's segment summaries."""

    groups: tuple[Group, ...]
    group: Ints  # positions in `groups`
    start: Ints
    counts: CaseCounts

    @classmethod
    def of(cls, summaries: Windows, class_index: int) -> "DayCounts":
        counts = CaseCounts.of(summaries).map(lambda column: column[:, class_index])
        return cls(*_grouped(summaries), summaries.start, counts)


@dataclass(frozen=True, kw_only=True)
class CountPage:
    """Of one class."""

    checksum: int
    summaries: int
    size: int  # of `content` before Zstandard compressed it
    # A column each of the summaries' groups and starts (int64) and of their _COUNTS (float64), then the groups as JSON.
    content: bytes

    @property
    def is_intact(self) -> bool:
        return self.checksum == _checksum(self.summaries, self.size, self.content)

    def decode(self) -> DayCounts:
        content = pa.decompress(self.content, self.size, "zstd", asbytes=True)
        keys = np.frombuffer(content, "<i8", 2 * self.summaries)
        numbers = np.frombuffer(content, "<f8", len(_COUNTS) * self.summaries, offset=keys.nbytes)
        counts = CaseCounts(**dict(zip(_COUNTS, numbers.reshape(len(_COUNTS), -1), strict=True)))
        group, start = keys.reshape(2, -1)
        return DayCounts(_groups_in(content[keys.nbytes + numbers.nbytes :]), group, start, counts)


def encode_counts(summaries: Windows) -> list[CountPage]:
    """A page for each class that the config names."""
    (groups, group), counts = _grouped(summaries), CaseCounts.of(summaries)
    keys, header = np.array([group, summaries.start], "<i8").tobytes(), json.dumps(groups).encode()
    pages = []
    for index in range(summaries.classes)[summaries.confusion.named]:
        plain = keys + np.array([getattr(counts, name)[:, index] for name in _COUNTS], "<f8").tobytes() + header
        content = pa.compress(plain, "zstd", asbytes=True)
        checksum = _checksum(len(summaries), len(plain), content)
        pages.append(CountPage(checksum=checksum, summaries=len(summaries), size=len(plain), content=content))
    return pages


def _grouped(summaries: Windows) -> tuple[tuple[Group, ...], Ints]:
    """The groups are sorted, so that most days have the very same ones as the day before."""
    keys = list(zip(summaries.version.tolist(), summaries.segment.tolist(), summaries.value.tolist(), strict=True))
    positions = {group: position for position, group in enumerate(sorted(set(keys), key=repr))}
    return tuple(positions), np.array([positions[key] for key in keys], np.int64)


@lru_cache(maxsize=4)
def _groups_in(header: bytes) -> tuple[Group, ...]:
    return tuple((version, column, value) for version, column, value in json.loads(header))


def _checksum(summaries: int, size: int, content: bytes) -> int:
    return checksum_of(f"{summaries} {size}".encode(), content)
