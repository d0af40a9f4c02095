"""Closed windows, pooled until they hold enough rows to judge."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.stats.ragged import Runs
from monitor.tables import Bools, Floats, Ints, Windows
from monitor.windows import DAY, WEEK

FEWEST_ROWS = 100
_LONG_SILENCE = 2 * WEEK


@dataclass(frozen=True, eq=False)
class Blocks:
    """Oldest first. A window with enough rows is a block by itself, and no block spans a fix or a long silence."""

    members: Ints  # positions of the windows
    runs: Runs  # of `members`
    start: Ints
    end: Ints
    rows: Floats  # including rows without a score
    final: Bools
    era: Ints  # how many fixes came before

    @classmethod
    def of(cls, windows: Windows, fixes: Sequence[int], among: Bools | bool = True) -> "Blocks":
        rows, era = windows.rows + windows.unscored, np.searchsorted(fixes, windows.start, "right")
        usable = np.flatnonzero(among & (era == np.searchsorted(fixes, windows.end, "left")))
        starts_afresh = np.ones(len(usable), bool)
        starts_afresh[1:] = (np.diff(era[usable]) > 0) | (
            windows.start[usable[1:]] - windows.end[usable[:-1]] > _LONG_SILENCE
        )
        members, runs = _pooled(rows[usable], starts_afresh)
        members = usable[members]
        firsts, lasts = members[runs.bounds[:-1]], members[runs.bounds[1:] - 1]
        final = runs.sum(windows.final[members]) == runs.sizes
        pooled_rows = runs.sum(rows[members].astype(np.float64))
        return cls(members, runs, windows.start[firsts], windows.end[lasts], pooled_rows, final, era[firsts])

    def __len__(self) -> int:
        return len(self.start)

    def before(self, time: int) -> int:
        """How many start before a time."""
        return int(self.start.searchsorted(time))

    def sum(self, by_window: Floats) -> Floats:
        return self.runs.sum(by_window[self.members])

    def run_starts(self, is_suspect: Bools) -> Ints:
        """For each suspect block, the first block of its unbroken suspect run. For any other block, its own index."""
        continues = np.zeros(len(self), bool)
        continues[1:] = is_suspect[1:] & is_suspect[:-1] & (self.era[1:] == self.era[:-1])
        return np.maximum.accumulate(np.where(continues, 0, np.arange(len(self))))

    def days_since(self, first: Ints) -> Floats:
        """For each block, the days from the start of block `first` to its own end."""
        return np.asarray((self.end - self.start[first]) / DAY)

    def newest(self, duration: int, stop: int) -> range:
        """The blocks before `stop` that end within `duration` of the last of them, with no fix in between."""
        in_time = self.end.searchsorted(self.end[stop - 1] - duration, "right")
        return range(int(max(in_time, self.era.searchsorted(self.era[stop - 1]))), stop)


def sums_since(first: Ints, by_block: Floats) -> Floats:
    """For each block, the sum from block `first` up to and including itself."""
    total = np.append(0, np.cumsum(by_block))
    return np.asarray(total[1:] - total[first])


def _pooled(rows: Ints, starts_afresh: Bools) -> tuple[Ints, Runs]:
    """Groups small windows into blocks. Leftovers before a full window, a fresh start or the end are dropped."""
    is_full = rows >= FEWEST_ROWS
    if is_full.all():
        return np.arange(len(rows)), Runs(np.arange(len(rows) + 1))
    before = np.append(0, np.cumsum(rows)).tolist()
    cuts = [*np.flatnonzero(is_full | starts_afresh).tolist(), len(rows)]
    members: list[int] = []
    bounds, first = [0], 0
    while first < len(rows):
        stop, cut = bisect_left(before, before[first] + FEWEST_ROWS), cuts[bisect_left(cuts, first + 1)]
        if stop <= cut:
            members += range(first, stop)
            bounds.append(len(members))
        first = min(stop, cut)
    return np.array(members, np.intp), Runs(np.array(bounds))
