"""A Relation from a table whose columns have the source's own names."""

from monitor.config import SourceConfig
from monitor.sources.casts.columns import describe, match_columns
from monitor.sources.casts.typed import cast_columns
from monitor.sources.connection import Connection
from monitor.sources.relation import Relation, Request, quoted


def typed_relation(db: Connection, table: str, source: SourceConfig, request: Request, holder: str = "") -> Relation:
    """The wanted columns of `table` (a name, or a SELECT in brackets), whose columns have the source's own names."""
    stored = describe(db, f"SELECT * FROM {table}")
    if not request.columns:
        return Relation(f"SELECT *{'' if 'file' in map(str.lower, stored) else ', 0 AS file'} FROM {table}", stored)
    holder = holder or (f"the table {source.table}" if source.table else "the result of `query`")
    names = list(stored)
    found = {wanted: names[position] for wanted, position in match_columns(names, request, holder).items()}
    columns = "".join(f", {quoted(name)} AS {quoted(wanted.alias)}" for wanted, name in found.items())
    types = {wanted: stored[name] for wanted, name in found.items()}
    return cast_columns(db, f"SELECT 0 AS file{columns} FROM {table}", types, source, request, lambda _: holder)
