"""Typed columns stay a view. Text is parsed once into a table, and only what plain casts leave gets a closer look."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import duckdb

from monitor.config import SourceConfig
from monitor.errors import InputError
from monitor.sources.casts import times
from monitor.sources.casts.columns import is_numeric, literal, unique_name
from monitor.sources.casts.spellings import Spellings, leftover, with_decimal_point
from monitor.sources.casts.zones import instant
from monitor.sources.connection import Connection
from monitor.sources.relation import BAD_TIME, Kind, Relation, Request, Wanted, inputs_among, quoted

Bounded = Callable[[int | None, int | None], str]


@dataclass(frozen=True, eq=False)
class Prunable(Relation):
    """A relation that can skip stored rows by their time."""

    roughly: Bounded | None = field(default=None, kw_only=True)  # like `sql`, without some rows outside the range

    def between(self, start: int | None, end: int | None) -> str:
        return Relation(self.roughly(start, end) if self.roughly else self.sql, self.types).between(start, end)


def cast_columns(
    db: Connection,
    select: str,
    stored: Mapping[Wanted, str],
    source: SourceConfig,
    request: Request,
    name_of: Callable[[int], str],
    *,
    once: bool = False,
    regional: Sequence[int] = (),
) -> Prunable:
    """`select` gives `file` and each alias in its `stored` type. With `once`, it is run now and never again."""
    if times.is_pattern(source.time_format):
        _check_pattern(db, source.time_format, request.place)
    casts = {wanted: _cast(wanted, type_name, source, request) for wanted, type_name in stored.items()}
    for wanted, type_name in stored.items():
        if wanted.kind is Kind.TIME and is_numeric(type_name) and source.time_format is None:
            # Doubtful counts are settled as their text would be, so that every format reads them alike.
            column = quoted(wanted.alias)
            in_doubt = f"{times.hides_its_unit(column)} OR {times.may_be_date_and_hour(column)}"
            if once or db.execute(f"SELECT 1 FROM ({select}) WHERE {in_doubt} LIMIT 1").fetchall():
                casts[wanted] = replace(casts[wanted], leftover=f"CASE WHEN {in_doubt} THEN {column}::VARCHAR END")
    types, inputs = {wanted.alias: cast.type for wanted, cast in casts.items()}, inputs_among(stored)
    texts = [wanted for wanted, cast in casts.items() if cast.leftover]
    steps = "".join(f", {step}" for cast in casts.values() for step in cast.steps)
    values = "".join(f", {cast.value} AS {quoted(wanted.alias)}" for wanted, cast in casts.items())
    if not texts and not once:
        view = f"SELECT file{values} FROM (SELECT *{steps} FROM ({select})"
        time = next((wanted for wanted in stored if wanted.alias == "time" and wanted.kind is Kind.TIME), None)
        condition = time and partial(times.roughly_between, '"time"', stored[time], source.time_format)
        roughly = (lambda start, end: f"{view} WHERE {condition(start, end)})") if condition else None
        return Prunable(f"{view})", types, inputs=inputs, roughly=roughly)

    table = unique_name()
    values += "".join(f", {casts[wanted].leftover} AS {leftover(wanted)}" for wanted in texts)
    db.execute(f"CREATE TEMP TABLE {table} AS SELECT file{values} FROM (SELECT *{steps} FROM ({select}))")
    counts = db.execute(
        f"SELECT count(*){''.join(f', count({leftover(wanted)})' for wanted in texts)} FROM {table}"
    ).fetchall()
    unsettled = [wanted for wanted, count in zip(texts, counts[0][1:], strict=True) if count]
    spellings = Spellings(db, table, source, request, name_of)
    for wanted in unsettled:
        if wanted.kind is Kind.TIME:
            spellings.settle_times(wanted)
    numbers = [wanted for wanted in texts if wanted.kind is Kind.NUMBER]
    numbers = numbers if set(numbers) & set(unsettled) else []
    commas = spellings.has_decimal_commas(numbers, regional)
    spellings.settle_numbers(numbers, commas)
    columns = [
        f"{with_decimal_point(alias, commas)} AS {alias}" if alias in inputs and kind == "VARCHAR" else quoted(alias)
        for alias, kind in types.items()
    ]
    return Prunable(f"SELECT {', '.join(['file', *columns])} FROM {table}", types, inputs=inputs)


@dataclass(frozen=True)
class _Cast:
    type: str
    value: str
    steps: tuple[str, ...] = ()  # columns that `value` and `leftover` use
    leftover: str = ""  # for a column that is read as text: that text, where `value` may not be the last word


def _cast(wanted: Wanted, type_name: str, source: SourceConfig, request: Request) -> _Cast:
    column = quoted(wanted.alias)
    if wanted.kind in (Kind.KEY, Kind.NAMES):
        return _Cast("VARCHAR", f"{column}::VARCHAR") if type_name.startswith("ENUM") else _Cast(type_name, column)
    text = f"{column}::VARCHAR"
    if wanted.kind is Kind.INPUT:
        return _Cast("DOUBLE", f"{column}::DOUBLE") if is_numeric(type_name) else _Cast("VARCHAR", text)
    if wanted.kind is Kind.TIME:
        return _cast_time(wanted, type_name, source.time_format, request)
    if type_name == "FLOAT":
        return _Cast("FLOAT", column)
    if is_numeric(type_name) or type_name == "BOOLEAN":
        return _Cast("DOUBLE", f"{column}::DOUBLE")
    number = quoted(f"{wanted.alias} as number")
    # DuckDB reads 1_0 as 10, and 1.234 may mean 1234.
    is_open = (
        f"CASE WHEN abs({number}) < 1 THEN false ELSE regexp_matches({text}, '_|^\\W*\\d{{1,3}}\\.\\d{{3}}\\s*$') END"
    )
    step = f"TRY_CAST({text} AS DOUBLE) AS {number}"
    return _Cast("DOUBLE", number, (step,), f"CASE WHEN {number} IS NULL OR {is_open} THEN {text} END")


def _cast_time(wanted: Wanted, type_name: str, time_format: str | None, request: Request) -> _Cast:
    column, wall, utc = (quoted(wanted.alias + suffix) for suffix in ("", " on the wall", " in UTC"))
    typed = times.read_typed(column, type_name, time_format)
    text = f"{column}::VARCHAR"
    reading = typed or times.read_text(text, time_format)
    exact = typed.instant if typed else f"coalesce({reading.instant}, {times.read_epoch(text, time_format)})"
    steps = f"{reading.wall} AS {wall}", f"CASE WHEN {wall} IS NULL THEN {exact} END AS {utc}"
    value = f"coalesce({utc}, {instant(wall, request.zone)}"
    if typed:
        is_given = f"NOT isnan({column})" if type_name in ("FLOAT", "DOUBLE") else f"{column} IS NOT NULL"
        return _Cast("BIGINT", f"{value}, CASE WHEN {is_given} THEN {BAD_TIME} END)", steps)
    return _Cast("BIGINT", f"{value})", steps, f"CASE WHEN {wall} IS NULL AND {utc} IS NULL THEN {text} END")


def _check_pattern(db: Connection, pattern: str | None, place: str) -> None:
    try:
        db.execute(f"SELECT try_strptime('', {literal(pattern)})")
        if "%y" in (pattern or "").lower() or "%G" in (pattern or ""):
            return
    except (duckdb.InvalidInputException, duckdb.NotImplementedException):
        pass
    raise InputError(
        f'{place}: `time_format` is not understood. Write a pattern with a year, such as "%d/%m/%Y %H:%M", '
        "or one of epoch_s, epoch_ms, epoch_us, epoch_ns, epoch_days and excel."
    )
