"""When a source's rows happened, coarsely and by file. It plans a read, and tells what a refresh may skip."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from monitor import limits
from monitor.config import Model
from monitor.engine.interface import Engine, WindowPlan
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
    def take_of(cls, engine: Engine, events: str, serials: Ints | None, bucket: int) -> "TimeIndex":
        """`events` selects `file` and `time`, and `serials` may give each of its files a lasting number."""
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
        file, *rest = (np.asarray(found[name], np.int64) for name in ("file", "bucket", "oldest", "newest", "n"))
        return cls(file if serials is None else serials[file], *rest)

    def take(self, selection: Selection) -> "TimeIndex":
        return TimeIndex(*(column[selection] for column in vars(self).values()))

    def of_files(self, serials: Collection[int]) -> "TimeIndex":
        return self.take(np.isin(self.file, list(serials)))

    def merged(self, other: "TimeIndex") -> "TimeIndex":
        """Both together. A bucket in both is the same rows, counted twice."""
        both = TimeIndex(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))
        both = both.take(np.lexsort((both.file, both.bucket)))
        firsts = np.flatnonzero((np.diff(both.bucket, prepend=-3) != 0) | (np.diff(both.file, prepend=-1) != 0))
        runs = Runs(np.append(firsts, len(both.file)))
        spans = runs.reduce(np.minimum, both.first), runs.reduce(np.maximum, both.last)
        return TimeIndex(both.file[firsts], both.bucket[firsts], *spans, runs.reduce(np.maximum, both.rows))

    @property
    def untimed(self) -> Bools:
        return self.bucket == _UNTIMED  # type: ignore[no-any-return]

    def seen(self) -> "TimeIndex":
        """The entries with times, by their first."""
        timed = np.flatnonzero(self.bucket >= 0)
        return self.take(timed[np.argsort(self.first[timed], kind="stable")])

    def files_due(self, now: int) -> set[int]:
        """Files with rows that were still to come, and no longer are."""
        return set(self.file[(self.bucket == _UNSEEN) & (self.first < now)].tolist())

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
        """The windows from `since` on that may have rows."""
        seen = self.seen()
        seen = seen.take(seen.last >= since)
        firsts = np.maximum(seen.first, since).astype(np.int64)
        starts, ends = model.calendar.spanning(firsts, seen.last.astype(np.int64))
        if len(starts) > limits.WINDOWS:
            raise _too_many_windows(model)
        rows = np.bincount(starts.searchsorted(firsts, "right") - 1, seen.rows, len(starts)).astype(np.int64)
        if not len(starts):
            return WindowPlan(starts, ends, rows, final_before)
        # The newest window may still be open, so the one with rows before it gets an outlook too.
        earlier = np.concatenate((firsts, seen.last))
        second_newest = earlier[earlier < starts[-1]].max(initial=starts[0])
        return WindowPlan(starts, ends, rows, final_before, model.calendar.window_of(int(second_newest))[0])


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
