"""SQL from wall-clock microseconds to instants. Searching the zone's clock changes is much faster than ICU."""

from bisect import bisect_left
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from monitor.sources.casts.columns import literal
from monitor.windows import DAY, EARLIEST, LATEST, SECOND, WEEK

_FIRST, _LAST = 14_610 * DAY, 25_567 * DAY  # 2010 to 2039; ICU converts the rest


def instant(wall: str, zone: ZoneInfo) -> str:
    """`wall` is repeated many times, so it should be a column. A time that happens twice is the first of the two."""
    if zone.key in ("UTC", "Etc/UTC"):
        return wall
    return (
        f"CASE WHEN {wall} >= {_FIRST} AND {wall} < {_LAST} THEN {wall} - {_search(wall, _offsets(zone))} "
        f"WHEN {wall} BETWEEN {EARLIEST} AND {LATEST} "
        f"THEN epoch_us(timezone({literal(zone.key)}, make_timestamp({wall}))) ELSE {wall} END"
    )


@lru_cache
def _offsets(zone: ZoneInfo) -> tuple[tuple[int, int], ...]:
    """Each offset from UTC, after the wall time at which it starts."""

    def offset(wall: int) -> int:
        moment = datetime(1970, 1, 1) + timedelta(microseconds=wall)
        return (zone.utcoffset(moment) or timedelta()) // timedelta(microseconds=1)

    steps = [(_FIRST, offset(_FIRST))]
    for start, end in pairwise(range(_FIRST, _LAST + WEEK, WEEK)):
        if offset(end) != steps[-1][1]:
            seconds = range(start, end + 1, SECOND)
            change = seconds[bisect_left(seconds, True, key=lambda wall: offset(wall) != steps[-1][1])]
            steps.append((change, offset(change)))
    return tuple(steps)


def _search(wall: str, steps: tuple[tuple[int, int], ...]) -> str:
    if len(steps) == 1:
        return f"({steps[0][1]})::BIGINT"
    half = len(steps) // 2
    before, after = _search(wall, steps[:half]), _search(wall, steps[half:])
    return f"CASE WHEN {wall} < {steps[half][0]} THEN {before} ELSE {after} END"
