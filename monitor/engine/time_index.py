"""When a source's rows happened, coarsely and by file. It tells which windows there are, and how fresh the data is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monitor import limits
from monitor.config import Model
from monitor.engine.buckets import Filed
from monitor.engine.day_counts import DayCounts, count_days
from monitor.engine.interface import Engine, WindowPlan
from monitor.engine.runner import take
from monitor.errors import InputError
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Ints, Selection
from monitor.windows import DAY, EARLIEST, HOUR, LATEST, SECOND, WEEK

_UNTIMED, _UNSEEN = -1, -2
BASELINE_SPAN = 28 * DAY - HOUR  # 28 days are an hour shorter when the clock goes forward


def _nothing() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class TimeIndex:
    """One entry per file and bucket of time. Untimed rows, and those still to come, have a bucket each."""

    file: Ints = field(default_factory=_nothing)
    bucket: Ints = field(default_factory=_nothing)
    first: Ints = field(default_factory=_nothing)
    last: Ints = field(default_factory=_nothing)
    rows: Ints = field(default_factory=_nothing)

    @classmethod
    def take_of(cls, engine: Engine, events: str, bucket: int) -> "TimeIndex":
        """`events` selects `file` and `time`."""
        query, most = engine.query, 2 * limits.WINDOWS
        placed = (
            f'CASE WHEN "time" >= {EARLIEST} AND "time" < {query.now} THEN ("time" - ({EARLIEST})) // {bucket} '
            f'WHEN "time" >= {EARLIEST} AND "time" < {LATEST} THEN {_UNSEEN} ELSE {_UNTIMED} END'
        )
        found = engine.fetch(
            'SELECT file, bucket, coalesce(min("time"), 0) AS oldest, coalesce(max("time"), 0) AS newest, '
            f'count(*) AS n FROM (SELECT file, "time", {placed} AS bucket FROM ({events}) AS events) AS placed '
            f"GROUP BY file, bucket LIMIT {most}"
        )
        if len(found["n"]) == most:
            raise _too_many_windows(query.model)
        return cls(*(np.asarray(found[name], np.int64) for name in ("file", "bucket", "oldest", "newest", "n")))

    @classmethod
    def of_rows(cls, file: Ints, time: Ints, now: int, bucket: int) -> "TimeIndex":
        """Like `take_of`, for rows that have been fetched."""
        if not len(time):
            return cls()
        placed = (time - EARLIEST) // bucket
        if time.min() < EARLIEST or time.max() >= now:
            placed[time >= now] = _UNSEEN
            placed[(time < EARLIEST) | (time >= LATEST)] = _UNTIMED
        key = placed
        if file.min() < file.max():
            key = (file - file.min()).astype(np.int64) * (placed.max() - placed.min() + 1) + placed
        filed = Filed.of({"file": file, "bucket": placed, "time": time}, key)
        runs, firsts = Runs(filed.bounds), take(filed.columns, filed.bounds[:-1])
        first, last = (runs.reduce(end, filed.columns["time"]) for end in (np.minimum, np.maximum))
        return cls(firsts["file"].astype(np.int64), firsts["bucket"], first, last, runs.sizes)

    @classmethod
    def concat(cls, parts: Sequence["TimeIndex"]) -> "TimeIndex":
        return cls(*map(np.concatenate, zip(*(vars(index).values() for index in parts), strict=True)))

    def take(self, selection: Selection) -> "TimeIndex":
        return TimeIndex(*(column[selection] for column in vars(self).values()))

    def with_serials(self, serials: Ints) -> "TimeIndex":
        """With a lasting number for each file, in place of its position."""
        return replace(self, file=serials[self.file])

    def merged(self, *others: "TimeIndex", counts: np.ufunc = np.maximum) -> "TimeIndex":
        """All together. By default, a bucket that several have is the same rows, counted again."""
        both = TimeIndex.concat([self, *others])
        both = both.take(np.lexsort((both.file, both.bucket)))
        firsts = np.flatnonzero((np.diff(both.bucket, prepend=-3) != 0) | (np.diff(both.file, prepend=-1) != 0))
        runs = Runs(np.append(firsts, len(both.file)))
        spans = runs.reduce(np.minimum, both.first), runs.reduce(np.maximum, both.last)
        return TimeIndex(both.file[firsts], both.bucket[firsts], *spans, runs.reduce(counts, both.rows))

    @property
    def untimed(self) -> Bools:
        return self.bucket == _UNTIMED  # type: ignore[no-any-return]

    def unseen(self) -> "TimeIndex":
        """The entries of rows that are still to come."""
        return self.take(self.bucket == _UNSEEN)

    def seen(self) -> "TimeIndex":
        """The entries with times, by their first."""
        timed = np.flatnonzero(self.bucket >= 0)
        return self.take(timed[np.argsort(self.first[timed], kind="stable")])

    def files_due(self, now: int) -> set[int]:
        """Files with rows that were still to come, and no longer are."""
        return set(self.file[(self.bucket == _UNSEEN) & (self.first < now)].tolist())

    def is_before(self, time: int) -> Bools:
        return (self.bucket >= 0) & (self.first < time)

    def first_from(self, times: Ints) -> Ints:
        """For each time, that of the first row from then on, as far as the buckets tell."""
        firsts = np.append(self.seen().first, LATEST)
        return firsts[firsts.searchsorted(times)]

    def by_day(self) -> DayCounts:
        seen = self.take(self.bucket >= 0)
        return count_days(seen.first // DAY, seen.first, seen.last, seen.rows)

    def rows_by_file(self) -> Counter[int]:
        counts = np.bincount(self.file, self.rows).astype(np.int64)
        return Counter({file: int(counts[file]) for file in np.flatnonzero(counts).tolist()})

    def count(self) -> int:
        return int(self.rows[self.bucket != _UNSEEN].sum())

    def newest(self) -> int | None:
        last = self.last[self.bucket >= 0]
        return int(last.max()) if len(last) else None

    def longest_gap(self, width: int) -> int:
        seen = self.seen()
        reached = np.maximum.accumulate(seen.last)
        settled = first_settled(seen.first, reached, seen.rows, width)
        return int((seen.first[settled + 1 :] - reached[settled:-1]).max(initial=0))

    def plan(self, model: Model, since: int, final_before: int) -> WindowPlan:
        """The windows that start from `since` on and may have rows."""
        seen = self.seen()
        seen = seen.take(seen.last >= since)
        firsts = np.maximum(seen.first, since).astype(np.int64)
        starts, ends = model.calendar.spanning(firsts, seen.last.astype(np.int64))
        if len(starts) > limits.WINDOWS:
            raise _too_many_windows(model)
        rows = np.bincount(starts.searchsorted(firsts, "right") - 1, seen.rows, len(starts)).astype(np.int64)
        later = starts >= since
        return WindowPlan(starts[later], ends[later], rows[later], final_before)


def bucket_of(model: Model) -> int:
    """No longer than a window, and short enough to show every gap between labels that bears on staleness."""
    return max(SECOND, min(model.window.nominal, DAY, model.patience // 2))


def first_settled(firsts: Ints, lasts: Ints, rows: Ints, width: int) -> int:
    """The position of the first of some stretches, oldest first, that is no stray. Strays are few rows, too short for
    a baseline, before a long silence."""
    gaps = firsts[1:] - lasts[:-1]
    long = gaps > max(WEEK, 3 * width)
    before = np.cumsum(rows)[:-1]
    after = np.cumsum(rows)[firsts.searchsorted(firsts[1:] + BASELINE_SPAN) - 1] - before
    covered = lasts[:-1] - firsts[:1] - (np.cumsum(gaps * long) - gaps * long)
    few = np.where(gaps > 52 * WEEK, before <= after, 10 * before <= after)
    strays = np.flatnonzero(long & few & ((covered < BASELINE_SPAN) | (before <= 10)))
    return int(strays[-1]) + 1 if len(strays) else 0


def _too_many_windows(model: Model) -> InputError:
    return InputError(
        f"models.{model.name}.window: the rows fall into more than {limits.WINDOWS:,} windows, which is the limit. "
        "Use a longer window."
    )
