"""Following a path through a server's own nested types, so that the rest of a column stays on the server."""

from dataclasses import replace

from monitor.sources.casts.columns import find_column, find_path
from monitor.sources.databases.database import Container, Database, ServerColumn
from monitor.sources.paths import Steps, readings
from monitor.sources.relation import Wanted


def narrowed(database: Database, column: ServerColumn, wanted: Wanted) -> ServerColumn:
    """The innermost field of structs on the path. It is named by that part of the path, so the rest starts at it."""
    steps = find_path(wanted.column, [column.name])[1]
    while steps and (inner := field_in(database, column, steps[0])):
        steps = steps[1:]
        column = replace(inner, name=_start(wanted.column, steps))
    return column


def field_in(database: Database, struct: ServerColumn, name: str) -> ServerColumn | None:
    if struct.container is not Container.STRUCT or not (found := find_column(name, struct.part_names)):
        return None
    field = struct.parts[found[0]]
    return replace(field, sql=f"({struct.opened.format(database.reference(struct))}).{database.quote(field.name)}")


def _start(path: str, rest: Steps) -> str:
    return next(column for column, steps in readings(path) if steps == rest)
