"""Values in SQL, with their types, and the layers of SELECT in which each is worked out once."""

from dataclasses import dataclass, field
from typing import cast

import duckdb
from duckdb.sqltypes import DuckDBPyType


@dataclass(frozen=True)
class Value:
    sql: str
    type: DuckDBPyType

    @property
    def is_text(self) -> bool:
        """Whether it may spell a nested value. JSON is text too."""
        return self.type.id in ("varchar", "enum", "blob", "variant")

    @property
    def is_list(self) -> bool:
        return self.type.id in ("list", "array")

    @property
    def parts(self) -> dict[str, DuckDBPyType]:
        """The types of a struct's fields, a list's `child`, or a map's `key` and `value`."""
        return cast(dict[str, DuckDBPyType], dict(self.type.children))

    @property
    def fields(self) -> dict[str, DuckDBPyType]:
        return self.parts if self.type.id == "struct" else {}


def text(sql: str) -> Value:
    return Value(sql, duckdb.sqltypes.VARCHAR)


@dataclass
class Layers:
    """The engine repeats an expression for each use within CASE, but not a column of an inner SELECT."""

    names: dict[str, str] = field(default_factory=dict)  # by expression
    parses_text: bool = False

    def name(self, sql: str) -> str:
        return self.names.setdefault(sql, f"inner_{len(self.names)}")

    def over(self, select: str) -> str:
        for sql, name in self.names.items():
            select = f"SELECT *, {sql} AS {name} FROM ({select})"
        return select
