"""A condition that skips old rows, in the time column's own type so that an index or a partition can serve it.

It names ranges of stored values that are certainly old, and keeps all else: empty and unreadable times too.
"""

import re
from datetime import UTC, date, datetime
from typing import Any

from monitor.config import SourceConfig
from monitor.sources.casts.times import ISO_DATE, is_pattern
from monitor.sources.databases.database import NUMERAL, UNTYPED, ZONED, Database, ServerColumn
from monitor.sources.databases.session import from_clause
from monitor.windows import DAY, SECOND, to_datetime

Range = tuple[Any, Any]  # from, and up to but not including

_OLDEST = datetime(2002, 1, 1)  # epoch counts have had their present number of digits since then


def recent_rows(database: Database, source: SourceConfig, column: ServerColumn, since: int) -> tuple[str, list[Any]]:
    """A condition, or nothing, and the values to bind."""
    name, mark = database.reference(column), database.placeholder
    ranges = [(low, high) for low, high in _old_ranges(database, source, column, since) if low < high]
    if not ranges:
        return "", []
    between = [f"({name} >= {mark} AND {name} < {mark})"] * (len(ranges) - 1)
    conditions = [f"{name} IS NULL", f"{name} < {mark}", *between, f"{name} >= {mark}"]
    return " OR ".join(conditions), [bound for old in ranges for bound in old]


def _old_ranges(database: Database, source: SourceConfig, column: ServerColumn, since: int) -> list[Range]:
    if column.type == ZONED:
        return [(_OLDEST.replace(tzinfo=UTC), to_datetime(since))]
    # Clocks may have changed nearby, so the wall time is taken at the smaller offset.
    offsets = (to_datetime(since + shift, database.zone).utcoffset() for shift in (-DAY, DAY))
    wall = to_datetime(since).replace(tzinfo=None) + min(offset for offset in offsets if offset is not None)
    if column.type == "TIMESTAMP":
        return [(_OLDEST, wall)]
    if column.type == "DATE":
        return [(_OLDEST.date(), wall.date())]

    is_count = column.type in ("BIGINT", "DOUBLE", NUMERAL)
    if column.type in ("VARCHAR", UNTYPED):
        name = database.reference(column)
        given = f"SELECT {name} FROM {from_clause(database, source)} WHERE {name} IS NOT NULL"
        found = database.rows(database.first_rows(given, 1))
        sample, time_format = found[0][0] if found else None, source.time_format or "%Y-%m-%d"
        if isinstance(sample, str) and re.match(ISO_DATE, sample) and time_format.startswith("%Y-%m-%d"):
            # ISO text sorts by its date, which no offset moves by more than a day.
            return [(str(_OLDEST.date()), str(to_datetime(since - DAY).date()))]
        is_count = isinstance(sample, int | float)
    if not is_count or is_pattern(source.time_format) or source.time_format == "excel":
        return []
    seconds = int(_OLDEST.replace(tzinfo=UTC).timestamp()), since // SECOND - 1
    counts = [(seconds[0] * unit, seconds[1] * unit) for unit in (1, 10**3, 10**6, 10**9)]
    days = [(_digits(_OLDEST) * unit, _digits(wall) * unit) for unit in (1, 10**6) if not source.time_format]
    return sorted(counts + days)


def _digits(day: date) -> int:
    return int(f"{day:%Y%m%d}")
