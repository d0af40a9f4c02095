"""What every kind of database offers: the columns of a query, and its rows in Arrow batches."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from monitor.sources.relation import quoted

Batches = Generator[pa.Table, None, None]

BATCH_ROWS = 50_000
CONNECT_SECONDS = 10
ZONED = "TIMESTAMP WITH TIME ZONE"
UNTYPED = "ANY"  # each value has a type of its own, as in SQLite
NUMERAL = "NUMERAL"  # a decimal, carried as text so that no digit is lost
UUID = "UUID"  # kept in its 16 bytes, which is a third of its text, but handed on as text
OPAQUE = "OPAQUE"  # arrays, maps and the like, carried as text, which is JSON where the server can write it


class Container(Enum):
    STRUCT = auto()
    LIST = auto()
    MAP = auto()
    JSON = auto()


@dataclass(frozen=True)
class ServerColumn:
    name: str
    type: str  # as DuckDB calls it, or one of those above
    export: str = "{}"  # on the server: an expression of the column that travels without loss
    restore: str = "{}"  # in DuckDB: from what arrives to something that casts to `type`
    micros: str = ""  # on a cluster: the time that the column holds, in microseconds since 1970
    _: KW_ONLY
    as_json: str = ""  # in place of `export` if something inside the value is wanted, and that would hide it
    # On a cluster, which looks into nested values itself:
    container: Container | None = None
    parts: tuple["ServerColumn", ...] = ()  # a struct's fields, a list's item, or a map's key and value
    opened: str = "{}"  # an expression of the column whose parts can be named
    sql: str = ""  # of a value inside a column

    @property
    def part_names(self) -> list[str]:
        return [part.name for part in self.parts]


class Fault(Enum):
    UNREACHABLE = auto()  # worth another try at once
    REFUSED = auto()  # a login or a limit; trying again could lock the account
    TOO_LARGE = auto()  # for the server's memory
    NO_TABLE = auto()
    BAD_QUERY = auto()


class Database(ABC):
    """One read-only session. Statements mark their bound values with `placeholder`."""

    product: str
    dialect = ""  # sqlglot's name for it, if it is a cluster that can run the query
    text_column = ServerColumn("", "VARCHAR")  # how it reads text
    placeholder = "?"
    errors: tuple[type[Exception], ...]
    list_tables: str  # a query of schema and table names

    def __init__(self, url: str, zone: ZoneInfo, seconds: float) -> None:
        self.url = url
        self.zone = zone
        self.seconds = seconds

    def url_as(self, scheme: str) -> str:
        return f"{scheme}:{self.url.partition(':')[2]}"

    @property
    def address(self) -> str:
        """For messages: without the login and the options, which may be secret."""
        return re.sub(r"^[^:]+://([^/]*@)?|/?[?;].*", "", self.url)

    @abstractmethod
    def connect(self) -> None:
        """Takes CONNECT_SECONDS at most. From here on, `abort` works."""

    def begin(self) -> None:  # noqa: B027
        """Makes the session's settings."""

    @abstractmethod
    def describe(self, sql: str) -> list[ServerColumn]:
        """The columns of a query that has no LIMIT of its own."""

    @abstractmethod
    def batches(self, sql: str, values: Sequence[Any] = ()) -> Batches: ...

    @abstractmethod
    def fault(self, error: Exception) -> Fault: ...

    def advice(self, error: Exception) -> str | None:
        """What to do, if the error says more than its fault does. It goes over HTTP, so it quotes nothing."""
        return None

    @abstractmethod
    def abort(self) -> None:
        """From another thread: makes the call in progress fail soon, even if the server is silent."""

    @abstractmethod
    def close(self) -> None: ...

    def quote(self, name: str) -> str:
        return self.verbatim(quoted(name))

    def reference(self, column: ServerColumn) -> str:
        return column.sql or self.quote(column.name)

    def verbatim(self, sql: str) -> str:
        """Text that the driver must not search for placeholders."""
        return sql.replace("%", "%%") if self.placeholder == "%s" else sql

    def first_rows(self, select: str, count: int) -> str:
        return f"{select} LIMIT {count}"

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """A small result."""
        return [row for batch in self.batches(sql) for row in zip(*(c.to_pylist() for c in batch), strict=True)]


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def fetched(cursor: Any) -> Batches:
    """The rows of a DB-API cursor."""
    names = [name for name, *_ in cursor.description]
    while rows := cursor.fetchmany(BATCH_ROWS):
        yield pa.table([_array([row[index] for row in rows]) for index in range(len(names))], names)


def _array(values: list[Any]) -> pa.Array:
    """Values of several types become text, not floats, which would change a long id."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 and types <= {int, float, bool, str, bytes}:
        return pa.array(values)
    # The wider type of text marks a batch that holds only numbers.
    text = pa.large_string() if types == {int, float} else pa.string()
    return pa.array([as_text(value) for value in values], text)


def as_text(value: Any) -> str | None:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, default=str)
    return None if value is None else str(value)
