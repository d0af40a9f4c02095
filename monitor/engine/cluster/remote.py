"""A source as the query sees it on a cluster, if the cluster can read its columns just as the embedded engine does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from monitor.config import SourceConfig
from monitor.engine.cluster.nested import NAMES, Inside, Unsupported
from monitor.sources.casts import times
from monitor.sources.databases.database import NUMERAL, Database, ServerColumn
from monitor.sources.databases.session import describe, from_clause
from monitor.sources.databases.streaming import find_columns, is_name, where_recent
from monitor.sources.nested import is_nested, read_together, steps_of
from monitor.sources.relation import BAD_TIME, Kind, Relation, Request, Wanted, inputs_among, quoted
from monitor.sources.source import Portion

_ISO = f"^({times.ISO_DATE}({times.ISO_CLOCK}{times.ISO_OFFSET}?)?)?$"
_PLAIN_NUMBER = r"^(-?\d+(\.\d+)?([eE][+-]?\d+)?)?$"


@dataclass(frozen=True)
class Remote:
    relation: Relation
    definition: str  # in the cluster's dialect, for a WITH clause: the rows that the relation selects from
    values: list[Any]  # bound in the definition
    probes: dict[str, str]  # by column: a query that finds a value which only the embedded engine can read


class MustStream(Exception):
    """Why a cluster cannot run the query."""

    @classmethod
    def for_column(cls, name: str) -> "MustStream":
        return cls(f"may read the column {name!r} differently. To compute on the cluster, cast it in `query`")


@dataclass(frozen=True)
class _Read:
    type: str
    value: str
    doubt: str = ""  # holds for values that `value` may misread


def open_remote(database: Database, source: SourceConfig, request: Request, portion: Portion, name: str) -> Remote:
    found = find_columns(database, describe(database, source, request), source, request)
    inside = Inside(database, from_clause(database, source))
    columns: dict[Wanted, ServerColumn] = {}
    stored, reads = [], {}
    doubts: dict[str, list[str]] = {}  # by column
    for group in read_together(list(found)):
        first = group[0]
        columns |= _unpacked(inside, group, found[first], is_part=portion.since is not None)
        if inside.doubts and not first.optional:  # no input is worth fetching every row for
            stored.append(f"({') OR ('.join(inside.doubts)}) AS doubt_{first.alias}")
            doubts.setdefault(first.column, []).append(f"doubt_{first.alias}")
        inside.doubts.clear()
    for wanted in (one for one in found if one in columns):
        column = columns[wanted]
        native = database.reference(column)
        stored.append(f"{column.export.format(native)} AS raw_{wanted.alias}")
        if wanted.kind is Kind.TIME and column.micros:
            stored.append(f"{column.micros.format(native)} AS micros_{wanted.alias}")
        reader = {Kind.TIME: _time, Kind.NUMBER: _number, Kind.INPUT: _input}.get(wanted.kind, _key)
        read = reader(wanted, column, source)
        if read is None:
            raise MustStream.for_column(wanted.column)
        reads[wanted] = read
        if read.doubt:
            doubts.setdefault(wanted.column, []).append(read.doubt)
    where, values = where_recent(database, source, columns, portion)
    selected = "".join(f", {read.value} AS {quoted(wanted.alias)}" for wanted, read in reads.items())
    types = {wanted.alias: read.type for wanted, read in reads.items()}
    return Remote(
        Relation(f"SELECT 0 AS file{selected} FROM {name}", types, inputs=inputs_among(reads)),
        f"{name} AS (SELECT {', '.join(stored)} FROM {inside.with_parsed(where)})",
        values,
        {
            column: f"SELECT 1 AS found FROM {name} WHERE {' OR '.join(conditions)} LIMIT 1"
            for column, conditions in doubts.items()
        },
    )


def _unpacked(
    inside: Inside, group: Sequence[Wanted], column: ServerColumn, *, is_part: bool
) -> dict[Wanted, ServerColumn]:
    """A path that no row has is left to the embedded engine, which tells a misspelling from a column of nulls.

    An input is left out instead, and counts as empty.
    """
    first = group[0]
    if not is_nested(first, column.name):
        return {first: column}
    steps = steps_of(first, column.name)
    try:
        values = [inside.follow(column, steps)]
        is_found = f"{inside.database.reference(values[0])} IS NOT NULL" if steps else ""
        if first.slot:
            values = inside.class_scores(values[0], [wanted.slot for wanted in group if wanted.slot])
            is_found = " OR ".join(f"CAST({value.sql} AS {inside.syntax.text_type}) <> 'NaN'" for value in values)
        elif first.kind is Kind.NAMES:
            values = [inside.names(values[0])]
    except Unsupported:
        if first.optional:
            return {}
        raise MustStream.for_column(first.column) from None
    if is_found and not is_part and not inside.has(is_found):
        if first.optional:
            return {}
        raise MustStream(f"finds no value at {first.column!r}")
    return {wanted: replace(value, name=wanted.column) for wanted, value in zip(group, values, strict=True)}


def _time(wanted: Wanted, column: ServerColumn, source: SourceConfig) -> _Read | None:
    raw, micros = f"raw_{wanted.alias}", f"micros_{wanted.alias}"
    if column.micros and column.type != "VARCHAR":
        return _Read("BIGINT", f"CASE WHEN {raw} IS NOT NULL THEN coalesce({micros}, {BAD_TIME}) END")
    if times.is_pattern(source.time_format) or source.time_format == "excel":
        return None
    if column.micros:
        return _Read("BIGINT", micros, f"NOT regexp_matches({raw}, '{_ISO}') OR ({micros} IS NULL AND {raw} <> '')")
    if column.type != "BIGINT":
        return None
    instant = times.read_count(raw, True, source.time_format).instant
    return _Read("BIGINT", instant, f"{raw} IS NOT NULL AND ({instant}) IS NULL")


def _number(wanted: Wanted, column: ServerColumn, source: SourceConfig) -> _Read | None:
    raw = f"raw_{wanted.alias}"
    if column.type == "FLOAT":
        return _Read("FLOAT", raw)
    if column.type in ("DOUBLE", "BIGINT", "BOOLEAN", NUMERAL):
        return _Read("DOUBLE", f"CAST({raw} AS DOUBLE)")
    if column.type == "VARCHAR" and source.decimal != ",":
        return _Read("DOUBLE", f"TRY_CAST({raw} AS DOUBLE)", f"NOT regexp_matches({raw}, '{_PLAIN_NUMBER}')")
    return None


def _input(wanted: Wanted, column: ServerColumn, _: SourceConfig) -> _Read:
    kind = "DOUBLE" if column.type in ("DOUBLE", "FLOAT", "BIGINT", NUMERAL) else "VARCHAR"
    value = f"hex(raw_{wanted.alias})" if column.type == "BLOB" else f"raw_{wanted.alias}"
    return _Read(kind, f"CAST({value} AS {kind})")


def _key(wanted: Wanted, column: ServerColumn, _: SourceConfig) -> _Read | None:
    """Engines spell floats differently, which matters for a name but not for an id or a label."""
    raw = f"raw_{wanted.alias}"
    if column.type in ("VARCHAR", "BIGINT", "BOOLEAN", "DATE", NAMES):
        return _Read(column.type, raw)
    if column.type == NUMERAL:
        return _Read("VARCHAR", f"CAST({raw} AS VARCHAR)")
    return _Read(column.type, raw) if column.type in ("FLOAT", "DOUBLE") and not is_name(wanted) else None
