"""A source's columns, with a sample of its rows and a way to ask about all of them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from monitor import limits
from monitor.engine.expressions import text_hash
from monitor.errors import InputError, suggest
from monitor.infer.column_profile import ColumnProfile, Path, column_of
from monitor.sources.casts.columns import find_column, unique_name
from monitor.sources.connection import Connection
from monitor.sources.nested.json_text import json_of, text_of
from monitor.sources.nested.values import Layers
from monitor.sources.nested.values import text as text_value
from monitor.sources.relation import quoted

_SAMPLE_CHARACTERS = 6_000_000
_NESTED_TYPE = re.compile(r"\]$|^(STRUCT|MAP)")


class Profile:
    """`sql` gives the source's rows, with the columns in `types`. Columns at or under a `hidden` path are ignored."""

    def __init__(self, db: Connection, place: str, sql: str, types: dict[str, str], hidden: Collection[Path]) -> None:
        self.db, self.place, self.sql = db, place, sql
        self._distinct: dict[str, int] = {}  # by expression, since each count scans the source
        self.rows = self.count("count(*)")
        self.printed = self._printed([name for name, kind in types.items() if kind == "VARCHAR"])
        if self.printed:
            self.sql = self._with_printed_as_json()
        texts = [
            f"to_json({quoted(name)})::VARCHAR" if _NESTED_TYPE.search(kind) else f"{quoted(name)}::VARCHAR"
            for name, kind in types.items()
        ]
        sample = self._sample(", ".join(texts)) if self.rows else []
        self.top = [column_of(self, (name,), [row[index] for row in sample]) for index, name in enumerate(types)]
        self.everything = list(_with_descendants(self.top, hidden))
        self.columns = [column for column in self.everything if not column.is_nested]
        self.lists = [column for column in self.everything if column.is_list]

    def _printed(self, texts: Sequence[str]) -> list[str]:
        """The columns with lists or objects as Python and others print them, which is not JSON."""
        signs = (
            f"2 * count(*) FILTER (regexp_matches({text}, '^(array)?[\\[{{(]')) > count(nullif({text}, '')) "
            f"AND bool_or({text} <> '' AND NOT json_valid({text}))"
            for text in map(quoted, texts)
        )
        [found] = self.fetch(f"SELECT {', '.join(signs)} FROM (FROM ({self.sql}) LIMIT 1000)") if texts else [()]
        return [name for name, is_printed in zip(texts, found, strict=True) if is_printed]

    def _with_printed_as_json(self) -> str:
        layers, table = Layers(), unique_name()
        values = ", ".join(
            f"coalesce({json_of(layers, text_of(layers, text_value(name)))}, {name}) AS {name}"
            for name in map(quoted, self.printed)
        )
        rows = (
            f"SELECT * EXCLUDE ({', '.join(layers.names.values())}) REPLACE ({values}) FROM ({layers.over(self.sql)})"
        )
        self.fetch(f"CREATE TEMP TABLE {table} AS {rows}")
        return f"FROM {table}"

    def _sample(self, texts: str) -> list[tuple[Any, ...]]:
        first = self.fetch(f"SELECT {texts} FROM ({self.sql}) LIMIT 20")
        width = sum(len(cell or "") + 4 for row in first for cell in row) // len(first)
        step = max(1, self.rows // max(500, min(20_000, _SAMPLE_CHARACTERS // width)))
        return self.fetch(f"SELECT {texts} FROM ({self.sql}) QUALIFY hash(row_number() OVER ()) % {step} = 0")

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.db.execute(sql).fetchall()

    def count(self, aggregate: str) -> int:
        return int(self.fetch(f"SELECT {aggregate} FROM ({self.sql})")[0][0] or 0)

    def counts_of(self, value: str) -> dict[str, int]:
        rows = self.fetch(
            f"SELECT text, count(*) FROM (SELECT {value} AS text FROM ({self.sql})) WHERE text <> '' "
            f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limits.CLASSES + 1}"
        )
        return dict(rows) if len(rows) <= limits.CLASSES else {}

    def unique_share(self, columns: Sequence[ColumnProfile | None]) -> float:
        hashed = text_hash(*(f"({column.value})::VARCHAR" for column in columns if column))
        if hashed not in self._distinct:
            self._distinct[hashed] = self.count(f"count(DISTINCT {hashed})")
        return self._distinct[hashed] / self.rows

    def find(self, name: str) -> ColumnProfile | None:
        found = find_column(name, [column.name for column in self.everything])
        return self.everything[found[0]] if found else None

    def named(self, name: str, option: str) -> ColumnProfile:
        if not (found := self.find(name)):
            names = [column.name for column in self.everything]
            raise InputError(f"{self.place} has no column {name!r} ({option}). {suggest(name, names)}")
        return found

    def lacks(self, what: str, option: str) -> InputError:
        names = ", ".join(column.name[:60] for column in self.columns[:30])
        return InputError(
            f"{self.place} has no column that looks like {what}. Name one with {option}.", f"It has: {names}."
        )


def _with_descendants(columns: Sequence[ColumnProfile], hidden: Collection[Path]) -> Iterator[ColumnProfile]:
    for column in columns:
        if column.path not in hidden:
            yield column
            yield from _with_descendants(column.children, hidden)
