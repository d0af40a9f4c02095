"""The `query` of a file source: one SELECT that sees the files as `source`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import duckdb

from monitor.errors import InputError
from monitor.sources.casts.columns import describe, folded, literal, match_columns, unique_name
from monitor.sources.casts.guessing import NUMBER_TYPES, TIME_TYPES, WHOLE_TYPES, type_of
from monitor.sources.casts.tables import typed_relation
from monitor.sources.casts.typed import cast_columns
from monitor.sources.files.batch import FileBatch
from monitor.sources.inputs import with_spare_columns
from monitor.sources.nested.structures import spells_nested, with_structures
from monitor.sources.nested.usage import taken_apart
from monitor.sources.relation import Kind, Relation, Request, quoted


def run_query(batch: FileBatch, rows: Relation, query: str, request: Request) -> Relation:
    """`rows` has every column of the files, under the aliases of `batch.every_column`."""
    db, holder = batch.db, "the result of `query`"
    try:
        statements = db.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise InputError(f"{request.place}: `query` must be one SELECT. It sees the files as `source`.")
        result = _result(batch, rows, query, request)
        types = describe(db, f"FROM {result}")
        names, request = list(types), with_spare_columns(request, types, types)
        used = {names[position]: None for position in match_columns(names, request, holder).values()} or names
        table = unique_name()
        db.execute(f"CREATE TEMP TABLE {table} AS SELECT {', '.join(map(quoted, used))} FROM {result}")
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
        cause = str(error).split("\n\n")[0][:500]
        raise InputError(f"{request.place}: `query` failed. It is DuckDB SQL over `source`.", cause) from None
    return typed_relation(db, table, batch.source, request, holder)


def _result(batch: FileBatch, rows: Relation, query: str, request: Request) -> str:
    """Text that spells lists or objects stays text for `->>` and the like, unless the query takes it apart."""
    names = {wanted.alias: wanted.column for wanted in batch.every_column.values()}
    texts = [
        alias
        for alias, name in names.items()
        if rows.types[alias] == "VARCHAR"
        and (folded(name).replace('"', '""') in folded(query) or "columns" in folded(query))
    ]
    typed = _with_types(batch, rows, texts, request)

    def over(nested: Mapping[str, str]) -> str:
        columns = ", ".join(f"{alias} AS {quoted(name)}" for alias, name in names.items())
        source = f"SELECT {columns} FROM ({with_structures(batch.db, typed, nested, query)})"
        result = f"(WITH source AS ({source}) FROM query({literal(query)}))"
        describe(batch.db, f"FROM {result}")
        return result

    spelled = {alias: names[alias] for alias in texts if spells_nested(batch.db, rows.sql, alias)}
    opened = taken_apart(batch.db, query) if spelled else set()
    try:
        return over({alias: name for alias, name in spelled.items() if folded(name) in opened})
    except duckdb.BinderException:
        with suppress(duckdb.BinderException):  # a function that takes no text says that the value is meant nested
            return over(spelled)
        raise


def _with_types(batch: FileBatch, rows: Relation, texts: Sequence[str], request: Request) -> str:
    """Gives text columns the type that all their values have. A key may only become whole numbers: 1.10 is not 1.1."""
    columns = {wanted.alias: wanted for wanted in batch.every_column.values()}
    keys = {folded(wanted.column) for wanted in request.columns if wanted.kind is Kind.KEY}
    types = {}
    for alias in texts:
        is_key = folded(columns[alias].column) in keys
        allowed = WHOLE_TYPES if is_key else NUMBER_TYPES + TIME_TYPES
        types[alias] = type_of(batch.db, alias, rows.sql, allowed, is_key=is_key)
    stored = {
        replace(wanted, kind=Kind.NUMBER) if types.get(alias) == "DOUBLE" else wanted: rows.types[alias]
        for alias, wanted in columns.items()
    }
    numbers = cast_columns(batch.db, rows.sql, stored, batch.source, request, lambda at: batch.files[at].name)
    values = (f"{_cast(alias, types)} AS {alias}" for alias in columns)
    return f"SELECT {', '.join(values)} FROM ({numbers.sql})"


def _cast(alias: str, types: Mapping[str, str]) -> str:
    type_name = types.get(alias, "VARCHAR")
    return alias if type_name in ("VARCHAR", "DOUBLE") else f"TRY_CAST({alias} AS {type_name})"
