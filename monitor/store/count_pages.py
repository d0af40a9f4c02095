"""The stored format of a segment page's counts. They repeat a small part of the page, so that it need not be read."""

import json
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from monitor.confusion import bounds_of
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
    checksum: int
    summaries: int
    header: str  # JSON: the distinct groups
    # Parts compressed with Zstandard, after their number and where each starts and the last ends, as int64. The first
    # part holds the summaries' groups and then their starts, as int64. Each class then has its _COUNTS, as float64.
    content: bytes

    @classmethod
    def of(cls, summaries: Windows) -> "CountPage":
        (groups, group), counts = _grouped(summaries), CaseCounts.of(summaries)
        parts = [_compressed(np.array([group, summaries.start], "<i8").tobytes())]
        for index in range(summaries.classes):
            parts.append(_compressed(np.array([getattr(counts, name)[:, index] for name in _COUNTS], "<f8").tobytes()))
        bounds = np.array([len(parts), *bounds_of(np.array(list(map(len, parts))))], "<i8")
        header, content = json.dumps(groups), b"".join((bounds.tobytes(), *parts))
        return cls(
            checksum=_checksum(len(summaries), header, content),
            summaries=len(summaries),
            header=header,
            content=content,
        )

    @property
    def is_intact(self) -> bool:
        return self.checksum == _checksum(self.summaries, self.header, self.content)

    def counts(self, class_index: int) -> DayCounts:
        group, start = np.frombuffer(self._part(0, columns=2), "<i8").reshape(2, -1)
        columns = np.frombuffer(self._part(1 + class_index, len(_COUNTS)), "<f8").reshape(len(_COUNTS), -1)
        return DayCounts(_groups_in(self.header), group, start, CaseCounts(**dict(zip(_COUNTS, columns, strict=True))))

    def _part(self, index: int, columns: int) -> bytes:
        parts = int.from_bytes(self.content[:8], "little")
        bounds = np.frombuffer(self.content, "<i8", parts + 1, offset=8)
        packed = memoryview(self.content)[8 + bounds.nbytes :][bounds[index] : bounds[index + 1]]
        return bytes(pa.decompress(packed, 8 * columns * self.summaries, "zstd", asbytes=True))


def _grouped(summaries: Windows) -> tuple[tuple[Group, ...], Ints]:
    groups: dict[Group, int] = {}
    keys = zip(summaries.version.tolist(), summaries.segment.tolist(), summaries.value.tolist(), strict=True)
    positions = np.array([groups.setdefault(key, len(groups)) for key in keys], np.int64)
    return tuple(groups), positions


@lru_cache(maxsize=4)  # most days have the groups of the day before
def _groups_in(header: str) -> tuple[Group, ...]:
    return tuple((version, column, value) for version, column, value in json.loads(header))


def _compressed(content: bytes) -> bytes:
    return bytes(pa.compress(content, "zstd", asbytes=True))


def _checksum(summaries: int, header: str, content: bytes) -> int:
    return checksum_of(f"{summaries} {header}".encode(errors="replace"), content)
