"""Streams the needed columns of a table into DuckDB, a batch at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from monitor.config import SourceConfig
from monitor.sources.casts.columns import match_columns, unique_name
from monitor.sources.casts.tables import relation_of, typed_relation
from monitor.sources.connection import Connection
from monitor.sources.databases.database import NUMERAL, OPAQUE, UNTYPED, UUID, Batches, Database, ServerColumn
from monitor.sources.databases.members import narrowed
from monitor.sources.databases.recent import recent_rows
from monitor.sources.databases.session import describe, from_clause, with_session
from monitor.sources.inputs import with_spare_columns
from monitor.sources.nested import SourceColumn, is_nested
from monitor.sources.relation import File, Kind, Relation, Request, Wanted, quoted
from monitor.sources.source import Changes, Portion, Unit

_SAMPLE = 1000
_INSERT_BYTES = 16_000_000
_NUMBERS = {pa.int64(), pa.float64(), pa.large_string()}
# SQLite's julianday(), for the years 1900 to 2199, as epoch seconds.
_FROM_JULIAN = "CASE WHEN {0} BETWEEN 2415020.5 AND 2524593.5 THEN round(({0} - 2440587.5) * 86400, 3) ELSE {0} END"


@dataclass(frozen=True)
class DatabaseSource:
    config: SourceConfig

    def changes(self, known: Collection[File]) -> Changes:
        return Changes(Unit.TIME_RANGE)

    def open(self, db: Connection, request: Request, portion: Portion) -> Relation:
        """The rows as of one moment. A request that names no column is for learning them, and gets a few rows."""
        return with_session(self.config, request, partial(_stream, db, self.config, request, portion))


def find_columns(
    database: Database, columns: Sequence[ServerColumn], source: SourceConfig, request: Request
) -> dict[Wanted, ServerColumn]:
    """Each wanted column, or the value that holds it."""
    found, names = {}, [column.name for column in columns]
    request = with_spare_columns(request, names, {column.name: column.type for column in columns})
    for wanted, position in match_columns(names, request, _holder(source)).items():
        column = narrowed(database, columns[position], wanted)
        is_hidden = column.as_json and is_nested(wanted, column.name)
        found[wanted] = replace(column, export=column.as_json) if is_hidden else column
    return found


def where_recent(
    database: Database, source: SourceConfig, columns: Mapping[Wanted, ServerColumn], portion: Portion
) -> tuple[str, list[Any]]:
    """A WHERE clause that keeps at least the portion's rows, or nothing, and the values to bind."""
    by_alias = {wanted.alias: column for wanted, column in columns.items() if not is_nested(wanted, column.name)}
    if portion.since is None or "time" not in by_alias or (portion.labelled_since and "label_time" not in by_alias):
        return "", []
    condition, values = recent_rows(database, source, by_alias["time"], portion.since)
    if condition and portion.labelled_since is not None:
        label_time = by_alias["label_time"]
        recent, more = recent_rows(database, source, label_time, portion.labelled_since)
        condition += f" OR ({database.reference(label_time)} IS NOT NULL AND ({recent or '1 = 1'}))"
        values += more
    return condition and f" WHERE {condition}", values


def is_name(wanted: Wanted) -> bool:
    """Whether the column's values are shown as they are spelt."""
    return wanted.alias.startswith(("version", "segment_", "where_"))


def _holder(source: SourceConfig) -> str:
    return f"the table {source.table}" if source.table else "the result of `query`"


def _stream(db: Connection, source: SourceConfig, request: Request, portion: Portion, database: Database) -> Relation:
    described = describe(database, source, request)
    found = find_columns(database, described, source, request)
    fields = {column: f"f{index}" for index, column in enumerate(dict.fromkeys(found.values() or described))}
    rest, values = where_recent(database, source, found, portion)
    exports = ", ".join(f"{column.export.format(database.reference(column))} AS {fields[column]}" for column in fields)
    table = unique_name()
    sql = f"SELECT {exports} FROM {from_clause(database, source)}{rest}"
    with closing(database.batches(sql if request.columns else database.first_rows(sql, _SAMPLE), values)) as batches:
        numerals = _load(db, table, fields, batches)
    # A name must be spelt the same whichever other values a read happens to see.
    names = {column for wanted, column in found.items() if is_name(wanted)}
    types = {column: _stored(column) for column in fields}
    types |= {column: _settle(db, table, fields[column]) for column in numerals - names}
    uuids = [column for column in fields if column.type == UUID]
    fields |= {column: f"{fields[column]}::VARCHAR" for column in uuids}
    types |= dict.fromkeys(uuids, "VARCHAR")
    if not request.columns:
        named = ", ".join(f"{field} AS {quoted(column.name)}" for column, field in fields.items())
        return typed_relation(db, f"(SELECT {named} FROM {table})", source, request)

    def stored(wanted: Wanted, column: ServerColumn) -> SourceColumn:
        may_be_julian = wanted.kind is Kind.TIME and (column.type, types[column]) == (UNTYPED, "DOUBLE")
        return SourceColumn(
            column.name, (_FROM_JULIAN if may_be_julian else "{}").format(fields[column]), types[column]
        )

    columns = {wanted: stored(wanted, column) for wanted, column in found.items()}
    return relation_of(db, table, columns, source, request, _holder(source), is_part=portion.since is not None)


def _load(db: Connection, table: str, fields: Mapping[ServerColumn, str], batches: Batches) -> set[ServerColumn]:
    """Creates and fills the table. Returns the columns that are stored as text, but hold only numbers."""
    db.execute(f"CREATE TEMP TABLE {table} ({', '.join(f'{fields[column]} {_stored(column)}' for column in fields)})")
    casts = ", ".join(_restored(column, field) for column, field in fields.items())
    arrived: dict[ServerColumn, set[pa.DataType]] = {column: set() for column in fields}

    def insert(rows: pa.Table) -> None:
        db.register("batch", rows)
        db.execute(f"INSERT INTO {table} SELECT {casts} FROM batch")
        db.unregister("batch")
        for column, kind in zip(fields, rows.schema.types, strict=True):
            arrived[column] |= {kind} - {pa.null()}

    with ThreadPoolExecutor(1) as inserter:  # so that the next rows arrive meanwhile
        inserting = None
        for rows in _gathered(batches):
            if inserting:
                inserting.result()
            inserting = inserter.submit(insert, rows)
        if inserting:
            inserting.result()
    return {
        column
        for column, kinds in arrived.items()
        if column.type == NUMERAL or (column.type == UNTYPED and kinds and kinds <= _NUMBERS)
    }


def _gathered(batches: Batches) -> Iterator[pa.Table]:
    """Batches of one schema put together, since the engine takes a few large ones much faster than many small ones."""
    held: list[pa.Table] = []
    size = 0
    for batch in batches:
        if held and (size >= _INSERT_BYTES or batch.schema != held[0].schema):
            yield pa.concat_tables(held)
            held, size = [], 0
        held.append(batch)
        size += batch.get_total_buffer_size()
    if held:
        yield pa.concat_tables(held)


def _stored(column: ServerColumn) -> str:
    return "VARCHAR" if column.type in (NUMERAL, OPAQUE, UNTYPED) else column.type


def _restored(column: ServerColumn, field: str) -> str:
    kind, value = _stored(column), field if column.restore == "{}" else column.restore.format(f"{field}::VARCHAR")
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
