"""Blocks: closed windows, pooled until they hold enough rows to judge."""

from collections.abc import Sequence

import numpy as np

from monitor.stats.profiles import Profiles, pool
from monitor.stats.ragged import Runs
from monitor.tables import Ints
from monitor.windows import Calendar

FEWEST_ROWS = 30


def blocks_of(profiles: Profiles, calendar: Calendar | None, fixes: Sequence[int], now: int) -> Profiles:
    """With a calendar, a block consists of whole windows of that calendar. No block spans a fix."""
    start, end = profiles.start, profiles.end
    if calendar:
        starts, ends = calendar.spanning(start.astype(np.int64), start.astype(np.int64))
        window = starts.searchsorted(start, "right") - 1
        start, end = starts[window], ends[window]
    era = np.searchsorted(fixes, start, "right")
    usable = np.flatnonzero((end <= now) & (era == np.searchsorted(fixes, end)))
    windows = Runs.of_equal(start[usable]).bounds
    firsts, stops = _long_enough(np.append(0, profiles.rows[usable].cumsum())[windows], era[usable[windows[:-1]]])
    members = Runs.of_sizes(windows[stops] - windows[firsts])
    chosen = usable[np.arange(members.bounds[-1]) + members.spread(windows[firsts] - members.bounds[:-1])]
    pooled = pool(profiles.take(chosen), members.bounds[:-1])
    edges = {"start": start[chosen[members.bounds[:-1]]], "end": end[chosen[members.bounds[1:] - 1]]}
    return Profiles(**vars(pooled) | edges)


def _long_enough(rows_before: Ints, era: Ints) -> tuple[Ints, Ints]:
    """The first and stop index of each run of windows with enough rows.

    An era is the time between two fixes. Windows left over at the end of an era are in no run.
    """
    enough = rows_before.searchsorted(rows_before[:-1] + FEWEST_ROWS).tolist()
    era_stops = era.searchsorted(era, "right").tolist()
    runs, first = [], 0
    while first < len(era):
        if enough[first] <= era_stops[first]:
            runs.append((first, enough[first]))
        first = min(enough[first], era_stops[first])
    firsts, stops = np.array(runs, np.int64).reshape(-1, 2).T
    return firsts, stops
