"""SQL that reads times which are typed, counted from an epoch, or spelt in the ISO way or as `time_format` says."""

from typing import NamedTuple

from monitor.sources.casts.columns import INTEGERS, is_numeric, literal
from monitor.sources.relation import BAD_TIME
from monitor.windows import DAY, EARLIEST, LATEST, SECOND, to_datetime

ISO_DATE = r"\d{4}-\d\d-\d\d"
ISO_CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
ISO_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)"

_NANOSECONDS = {"epoch_s": 10**9, "%s": 10**9, "epoch_ms": 10**6, "epoch_us": 1000, "epoch_ns": 1}
_DAYS = {"excel": 25_569, "epoch_days": 0}  # the count that 1970-01-01 has
_FIRST_DAY = -25_508  # 1900-03-01. Spreadsheets count a 29 February before it
_FEWEST_SECONDS = 10**8  # March 1973. A smaller count may as well be of days, months, or seconds since a run began
_FIRST_DATE, _LAST_DATE = 19000101, 21991231
_NATIVE = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS")
_ZONED = ("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS")
_NULL = "NULL::BIGINT"
_TO_THE_SECOND = "____-__-_____:__:__"
_TO_THE_MICROSECOND = _TO_THE_SECOND + ".______"
_USUAL_CLOCKS = (_TO_THE_SECOND, _TO_THE_SECOND + ".___", _TO_THE_MICROSECOND)
_UTC_MARKS = ("Z", "+00:00")


class TimeSql(NamedTuple):
    """Microseconds, either as an instant or on the wall clock. Both are NULL for a value that this cannot read."""

    instant: str = _NULL
    wall: str = _NULL


def is_pattern(time_format: str | None) -> bool:
    return time_format is not None and time_format not in (*_NANOSECONDS, *_DAYS)


def read_typed(column: str, type_name: str, time_format: str | None) -> TimeSql | None:
    """None for a type that is read through its text."""
    if type_name == "TIMESTAMPTZ_NS":  # a cast would round the day's last nanosecond into the next day
        return TimeSql(instant=f"epoch_ns({column}) // 1000")
    if type_name in _ZONED:
        return TimeSql(instant=f"epoch_us({column})")
    if type_name in _NATIVE:
        return TimeSql(wall=f"try(epoch_us({column}))" if type_name == "DATE" else f"epoch_us({column})")
    if is_numeric(type_name) and not is_pattern(time_format):
        return read_count(column if type_name in INTEGERS else f"{column}::DOUBLE", type_name in INTEGERS, time_format)
    return None


def read_count(count: str, is_whole: bool, time_format: str | None) -> TimeSql:
    """The size of a count tells its unit, for every time from March 1973 on. 20260131 and 20260131080000 are dates."""
    if time_format in _DAYS:
        return TimeSql(wall=read_days(count, time_format))
    if is_whole:
        count = f"TRY_CAST({count} AS BIGINT)"

    def scaled(unit: int) -> str:
        if unit == 1:
            return f"TRY_CAST({count} AS BIGINT) // 1000"
        factor = unit // 1000
        within = f"{count} BETWEEN {EARLIEST // factor} AND {LATEST // factor}"
        return f"CASE WHEN {within} THEN ({count} * {factor})::BIGINT END"

    if time_format in _NANOSECONDS:
        return TimeSql(instant=scaled(_NANOSECONDS[time_format]))
    is_date = (
        f"({count} BETWEEN {_FIRST_DATE} AND {_LAST_DATE} "
        f"OR {count} BETWEEN {_FIRST_DATE}000000 AND {_LAST_DATE}235959)"
    )
    near_zero = f"WHEN {count} > {-_FEWEST_SECONDS} AND {count} < {_FEWEST_SECONDS}"
    unread = f"{near_zero} THEN CASE WHEN {count} <= 0 THEN {BAD_TIME} END"
    units = " ".join(f"WHEN {count} < {10**20 // unit} THEN {scaled(unit)}" for unit in (10**9, 10**6, 1000))
    digits = f"rpad({count}::BIGINT::VARCHAR, 14, '0')"
    return TimeSql(
        instant=f"CASE WHEN {is_date} THEN NULL {unread} {units} ELSE {scaled(1)} END",
        wall=f"CASE WHEN {is_date} THEN epoch_us(try_strptime({digits}, '%Y%m%d%H%M%S')) END",
    )


def hides_its_unit(count: str) -> str:
    """Whether a count is too small for `read_count` to tell its unit. Statistics can serve this condition."""
    return f"(({count} > 0 AND {count} < {_FIRST_DATE}) OR ({count} > {_LAST_DATE} AND {count} < {_FEWEST_SECONDS}))"


def may_be_date_and_hour(count: str) -> str:
    """Whether a count also reads as 2026122013 or 202612201305 do. Statistics can serve the ranges."""
    ranges = f"{count} BETWEEN 1970010100 AND 2099123123 OR {count} BETWEEN 197001010000 AND 209912312359"
    digits = f"rpad(TRY_CAST({count} AS BIGINT)::VARCHAR, 12, '0')"
    return f"(({ranges}) AND try_strptime({digits}, '%Y%m%d%H%M') IS NOT NULL)"


def read_days(days: str, time_format: str) -> str:
    """To the second, since the fraction of a day is rarely saved exactly."""
    epoch = _DAYS[time_format]
    within = f"{days} BETWEEN {epoch + _FIRST_DAY} AND {epoch + LATEST // DAY}"
    return f"CASE WHEN {within} THEN (({days}::DOUBLE - {epoch}) * 86400)::BIGINT * {SECOND} END"


def read_text(text: str, time_format: str | None) -> TimeSql:
    """The spellings that need no look at the rest of the file."""
    # DuckDB's casts accept too much (01/02/26 is the year 1, and PM is a zone), so the shape is checked first.
    # LIKE takes the commonest shapes, at a quarter of the cost of a regular expression.
    naive, zoned = f"epoch_us(TRY_CAST({text} AS TIMESTAMP))", f"epoch_us(TRY_CAST({text} AS TIMESTAMPTZ))"
    utc_is_no_wall = " ".join(f"WHEN suffix({text}, '{mark}') THEN NULL" for mark in _UTC_MARKS)
    # LIKE would take .123+01 for six digits.
    with_micros = f"epoch_us(try_strptime({text}, ['%Y-%m-%d %H:%M:%S.%f', '%Y-%m-%dT%H:%M:%S.%f']))"
    wall = (
        f"CASE {utc_is_no_wall} WHEN {text} LIKE '{_TO_THE_SECOND}' THEN {naive} "
        f"ELSE coalesce(CASE WHEN strlen({text}) = {len(_TO_THE_MICROSECOND)} THEN {with_micros} END, "
        f"CASE WHEN regexp_full_match({text}, '{ISO_DATE}({ISO_CLOCK})?') THEN {naive} END) END"
    )
    shapes = [clock + mark for mark in _UTC_MARKS for clock in _USUAL_CLOCKS]
    by_length = " ".join(f"WHEN {len(shape)} THEN {text} LIKE '{shape}'" for shape in shapes)
    instant = (
        f"CASE WHEN CASE strlen({text}) {by_length} END THEN {zoned} "
        f"WHEN regexp_full_match({text}, '{ISO_DATE}{ISO_CLOCK}{ISO_OFFSET}') THEN {zoned} END"
    )
    if time_format is None or not is_pattern(time_format):
        return TimeSql(instant, wall)
    spelt = f"epoch_us(try_strptime({text}, {literal(time_format)}))"
    if "%z" in time_format.lower():
        return TimeSql(f"coalesce({spelt}, {instant})", wall)
    return TimeSql(instant, f"coalesce({spelt}, {wall})")


def read_epoch(text: str, time_format: str | None) -> str:
    """The instant of a count since 1970 that is written as text, if its digits leave no doubt about the unit."""
    if time_format not in (None, *_NANOSECONDS):
        return _NULL
    fraction = read_count(f"TRY_CAST({text} AS DOUBLE)", False, time_format or "epoch_s").instant
    units = {10: "epoch_s", 13: "epoch_ms", 16: "epoch_us", 19: "epoch_ns"}
    by_digits = " ".join(
        f"WHEN strlen({text}) = {digits} THEN {read_count(text, True, time_format or unit).instant}"
        for digits, unit in units.items()
    )
    is_in_doubt = "false" if time_format else may_be_date_and_hour(f"TRY_CAST({text} AS DOUBLE)")
    return (
        f"CASE WHEN CASE WHEN {text} >= '197' THEN {is_in_doubt} END THEN NULL "
        f"WHEN regexp_full_match({text}, '[1-9]\\d+') THEN CASE {by_digits} END "
        f"WHEN regexp_full_match({text}, '\\d{{10}}\\.\\d+') THEN {fraction} END"
    )


def roughly_between(column: str, type_name: str, time_format: str | None, start: int | None, end: int | None) -> str:
    """A condition on the stored column, which statistics can serve, that holds for every time in the range."""
    if start is None or start <= EARLIEST:  # unreadable times sort first
        return "true"
    end = LATEST + 1 if end is None else min(max(end, start), LATEST + 1)
    start = min(start, LATEST)
    if type_name in _ZONED or type_name in _NATIVE:
        margin = SECOND if type_name in _ZONED else 2 * DAY
        low, high = (f"'{to_datetime(time)}'::{type_name}" for time in (start - margin, end + margin))
        return f"{column} >= {low}" + (f" AND {column} <= {high}" if end <= LATEST else "")
    if time_format in _DAYS:
        return "true"
    units = [_NANOSECONDS[time_format]] if time_format else sorted(set(_NANOSECONDS.values()))
    ranges = [((start - SECOND) * 1000 // unit, (end + SECOND) * 1000 // unit) for unit in units]
    first, last = (int(f"{to_datetime(time):%Y%m%d}") for time in (start - 2 * DAY, end + 2 * DAY))
    ranges += [(first, last), (first * 10**6, last * 10**6)]
    if end > LATEST:
        ranges.append((LATEST * 1000, 2**63 - 1))
    return " OR ".join(f"{column} BETWEEN {low} AND {high}" for low, high in ranges)
