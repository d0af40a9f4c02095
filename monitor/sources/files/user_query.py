"""The `query` of a file source: one SELECT that sees the files as `source`."""

from collections.abc import Mapping
from dataclasses import replace

import duckdb

from monitor.errors import InputError
from monitor.sources.casts import times
from monitor.sources.casts.columns import NOTHING, describe, folded, literal, match_columns, unique_name
from monitor.sources.casts.spellings import NUMBER
from monitor.sources.casts.tables import typed_relation
from monitor.sources.casts.typed import cast_columns
from monitor.sources.files.batch import FileBatch
from monitor.sources.relation import Kind, Relation, Request, quoted

# A text column takes the first of these types whose pattern all its values match. None matches 007.
_PATTERNS = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "HUGEINT": r"0|-?[1-9]\d{0,36}",
    "DOUBLE": NUMBER,
    "DATE": times.ISO_DATE,
    "TIMESTAMP": f"{times.ISO_DATE}({times.ISO_CLOCK})?",
    "TIMESTAMPTZ": times.ISO_DATE + times.ISO_CLOCK + times.ISO_OFFSET,
}
_NOT_A_FLOAT = r"^[+-]?(0\d|\d{16})|^\D*$"


def run_query(batch: FileBatch, rows: Relation, query: str, request: Request) -> Relation:
    """`rows` has every column of the files, under the aliases of `batch.every_column`."""
    db, holder = batch.db, "the result of `query`"
    try:
        statements = db.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise InputError(f"{request.place}: `query` must be one SELECT. It sees the files as `source`.")
        result = f"(WITH source AS ({_with_types(batch, rows, query, request)}) FROM query({literal(query)}))"
        names = list(describe(db, f"FROM {result}"))
        used = {names[position]: None for position in match_columns(names, request, holder).values()} or names
        table = unique_name()
        db.execute(f"CREATE TEMP TABLE {table} AS SELECT {', '.join(map(quoted, used))} FROM {result}")
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
        cause = str(error).split("\n\n")[0][:500]
        raise InputError(f"{request.place}: `query` failed. It is DuckDB SQL over `source`.", cause) from None
    return typed_relation(db, table, batch.source, request, holder, continues=batch.portion.continues)


def _with_types(batch: FileBatch, rows: Relation, query: str, request: Request) -> str:
    """Gives text columns the type that all their values have, so that the query can compare and add them."""
    columns = {wanted.alias: wanted for wanted in batch.every_column.values()}
    keys = {folded(wanted.column) for wanted in request.columns if wanted.kind is Kind.KEY}
    texts = [
        alias
        for alias, wanted in columns.items()
        if rows.types[alias] == "VARCHAR"
        and (folded(wanted.column).replace('"', '""') in folded(query) or "columns" in folded(query))
    ]
    types = {alias: _type_of(batch, rows, alias, folded(columns[alias].column) in keys) for alias in texts}
    stored = {
        replace(wanted, kind=Kind.NUMBER) if types.get(alias) == "DOUBLE" else wanted: rows.types[alias]
        for alias, wanted in columns.items()
    }
    numbers = cast_columns(batch.db, rows.sql, stored, batch.source, request, lambda at: batch.files[at].name)
    values = (f"{_cast(alias, types)} AS {quoted(wanted.column)}" for alias, wanted in columns.items())
    return f"SELECT {', '.join(values)} FROM ({numbers.sql})"


def _cast(alias: str, types: Mapping[str, str]) -> str:
    type_name = types.get(alias, "VARCHAR")
    return alias if type_name in ("VARCHAR", "DOUBLE") else f"TRY_CAST({alias} AS {type_name})"


def _type_of(batch: FileBatch, rows: Relation, alias: str, is_key: bool) -> str:
    """A column that the config uses as a key may only become whole numbers: version 1.10 is not 1.1."""
    is_given = "text <> ''" if is_key else f"upper(text) NOT IN {NOTHING}"
    values = f"SELECT 1 FROM (SELECT trim({alias}) AS text FROM ({rows.sql})) WHERE {is_given}"
    for type_name, pattern in list(_PATTERNS.items())[: 2 if is_key else None]:
        fits = f"NOT regexp_matches(text, '{_NOT_A_FLOAT}')"
        if type_name != "DOUBLE":
            fits = f"TRY_CAST(text AS {type_name}) IS NOT NULL"
        misfit = f"{values} AND NOT (regexp_full_match(text, '(?i){pattern}') AND {fits}) LIMIT 1"
        if not batch.db.execute(misfit).fetchall():
            return type_name if batch.db.execute(f"{values} LIMIT 1").fetchall() else "VARCHAR"
    return "VARCHAR"
