"""Streams the needed columns of a table into DuckDB, a batch at a time."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa

from monitor.config import Source
from monitor.sources.casts.columns import match_columns, unique_name
from monitor.sources.casts.typed import cast_columns, typed_relation
from monitor.sources.databases.database import NUMERAL, OPAQUE, UNTYPED, Column, Database
from monitor.sources.databases.recent import recent_rows
from monitor.sources.databases.session import describe, from_clause, with_session
from monitor.sources.embedded import Connection
from monitor.sources.relation import Kind, Relation, Request, Wanted, quoted

_AS_TEXT = (NUMERAL, OPAQUE, UNTYPED)
_NUMBERS = {pa.int64(), pa.float64(), pa.large_string()}


def open_table(db: Connection, source: Source, request: Request, since: int | None = None) -> Relation:
    """The source's rows, as of one moment. With `since`, those whose `time` is earlier may be left out."""

    def read(database: Database) -> Relation:
        columns = describe(database, source, request)
        wanted = find_columns(columns, source, request)
        columns = list(dict.fromkeys(wanted.values())) or columns
        where, values = where_recent(database, source, wanted, since)
        exports = (column.export.format(database.quote(column.name)) for column in columns)
        selected = ", ".join(f"{export} AS f{index}" for index, export in enumerate(exports))
        table, types = _load(
            db, database, columns, f"SELECT {selected} FROM {from_clause(database, source)}{where}", values
        )
        if not request.columns:
            named = ", ".join(f"f{index} AS {quoted(column.name)}" for index, column in enumerate(columns))
            return typed_relation(db, f"(SELECT {named} FROM {table})", source, request)
        position = {want: columns.index(column) for want, column in wanted.items()}
        aliased = "".join(f", f{index} AS {quoted(want.alias)}" for want, index in position.items())
        stored = {want: types[index] for want, index in position.items()}
        select = f"SELECT 0 AS file{aliased} FROM {table}"
        return cast_columns(db, select, stored, source, request, lambda _: _holder(source))

    return with_session(source, request, read)


def find_columns(columns: Sequence[Column], source: Source, request: Request) -> dict[Wanted, Column]:
    positions = match_columns([column.name for column in columns], request, _holder(source))
    return {wanted: columns[position] for wanted, position in positions.items()}


def where_recent(
    database: Database, source: Source, wanted: dict[Wanted, Column], since: int | None
) -> tuple[str, list[Any]]:
    time = next((column for want, column in wanted.items() if want.alias == "time" and want.kind is Kind.TIME), None)
    return ("", []) if since is None or time is None else recent_rows(database, source, time, since)


def _holder(source: Source) -> str:
    return f"the table {source.table}" if source.table else "the result of `query`"


def _load(
    db: Connection, database: Database, columns: Sequence[Column], sql: str, values: Sequence[Any]
) -> tuple[str, list[str]]:
    """The name of a new table with the columns f0, f1..., and their types."""
    table = unique_name()
    types = ["VARCHAR" if column.type in _AS_TEXT else column.type for column in columns]
    db.execute(f"CREATE TEMP TABLE {table} ({', '.join(f'f{index} {kind}' for index, kind in enumerate(types))})")
    casts = ", ".join(_restored(f"f{index}", column, types[index]) for index, column in enumerate(columns))
    arrived: list[set[pa.DataType]] = [set() for _ in columns]
    with closing(database.batches(sql, values)) as batches:
        for batch in batches:
            db.register("batch", batch)
            db.execute(f"INSERT INTO {table} SELECT {casts} FROM batch")
            db.unregister("batch")
            for seen, kind in zip(arrived, batch.schema.types, strict=True):
                seen |= {kind} - {pa.null()}
    for index, (column, seen) in enumerate(zip(columns, arrived, strict=True)):
        if column.type == NUMERAL or (column.type == UNTYPED and seen and seen <= _NUMBERS):
            types[index] = _settle(db, table, f"f{index}")
    return table, types


def _restored(field: str, column: Column, kind: str) -> str:
    value = field if column.restore == "{}" else column.restore.format(f"{field}::VARCHAR")
    if kind == "DATE" or kind.startswith("TIMESTAMP"):  # such as MySQL's 2026-02-00: kept as a time that is rejected
        return f"coalesce(TRY_CAST({value} AS {kind}), CASE WHEN {value} IS NOT NULL THEN '0001-01-01'::{kind} END)"
    return f"CAST({value} AS {kind})"


def _settle(db: Connection, table: str, field: str) -> str:
    """Gives a column of numerals the type that holds them all. Long ids stay text, rather than lose digits."""
    ((is_whole, is_short),) = db.execute(
        f"SELECT bool_and(TRY_CAST({field} AS BIGINT)::VARCHAR IS NOT DISTINCT FROM {field}), "
        f"NOT bool_or(regexp_matches({field}, '^-?\\d{{16}}')) FROM {table}"
    ).fetchall()
    kind = "BIGINT" if is_whole else "DOUBLE" if is_short else "VARCHAR"
    if kind != "VARCHAR":
        db.execute(f"ALTER TABLE {table} ALTER {field} TYPE {kind}")
    return kind
