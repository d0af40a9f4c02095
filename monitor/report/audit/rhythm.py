"""The times at which a log has no rows as a rule: nights, weekends, a season."""

import numpy as np

from monitor.stats.ragged import ratio
from monitor.tables import Bools, Ints
from monitor.windows import DAY, HOUR, WEEK, Calendar

_YEAR = round(365.2425 * DAY)
_REGULAR = 0.75  # the busiest time has rows this often, or the log has no rhythm
_QUIET = 0.5


def usually_silent(calendar: Calendar, starts: Ints, has_rows: Bools) -> Bools:
    """For each of the calendar's consecutive windows, whether its time of the day, week or year is mostly empty."""
    silent, width = np.zeros(len(starts), bool), calendar.width.nominal
    if not has_rows.any():
        return silent
    wall = calendar.wall_times(starts.astype(np.int64)) + min(width, DAY) // 2
    first, last = np.flatnonzero(has_rows)[[0, -1]]
    in_log = (starts >= starts[first]) & (starts <= starts[last])
    for cycle, finest, fewest_turns in ((DAY, HOUR, 3), (WEEK, HOUR, 3), (_YEAR, WEEK, 2)):
        if width >= cycle:
            continue
        turn, offset = np.divmod(wall, cycle)
        slot = offset // max(width, finest)
        # A week with no rows at all is an outage, and says nothing about weekends.
        teaches = in_log & np.isin(turn, turn[has_rows])
        share = ratio(np.bincount(slot, teaches & has_rows), np.bincount(slot, teaches))
        turns = np.bincount(np.unique(np.c_[slot, turn][teaches], axis=0)[:, 0], minlength=len(share))
        is_known = turns >= fewest_turns
        if (is_known & (share >= _REGULAR)).any():
            silent |= (is_known & (share < _QUIET))[slot]
    return silent
