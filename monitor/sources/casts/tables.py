"""A Relation from a table whose columns have the source's own names."""

from collections.abc import Mapping

from monitor.config import SourceConfig
from monitor.sources.casts.columns import describe, match_columns
from monitor.sources.casts.typed import cast_columns
from monitor.sources.connection import Connection
from monitor.sources.inputs import with_spare_columns
from monitor.sources.nested import SourceColumn, unpack
from monitor.sources.relation import Relation, Request, Wanted, quoted


def typed_relation(db: Connection, table: str, source: SourceConfig, request: Request, holder: str = "") -> Relation:
    """The wanted columns of `table` (a name, or a SELECT in brackets), whose columns have the source's own names."""
    stored = describe(db, f"SELECT * FROM {table}")
    if not request.columns:
        return Relation(f"SELECT *{'' if 'file' in map(str.lower, stored) else ', 0 AS file'} FROM {table}", stored)
    holder = holder or (f"the table {source.table}" if source.table else "the result of `query`")
    names, request = list(stored), with_spare_columns(request, stored, stored)
    columns = [SourceColumn(name, quoted(name), type_name) for name, type_name in stored.items()]
    found = {wanted: columns[position] for wanted, position in match_columns(names, request, holder).items()}
    return relation_of(db, table, found, source, request, holder)


def relation_of(
    db: Connection,
    table: str,
    columns: Mapping[Wanted, SourceColumn],
    source: SourceConfig,
    request: Request,
    holder: str,
    *,
    is_part: bool = False,
) -> Relation:
    """If the table `is_part` of a source only, a path may be missing from all of its rows."""
    flat = unpack(db, table, "0", columns, request, holder)
    if not is_part:
        flat.paths.refuse_missing()
    return cast_columns(db, flat.select, flat.types, source, request, lambda _: holder, once=flat.parses_text)
