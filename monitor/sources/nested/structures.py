"""From text that spells lists or objects to the lists and structs that Parquet would hold."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from monitor.sources.casts.columns import folded, literal, unique_name
from monitor.sources.casts.guessing import NUMBER_TYPES, TIME_TYPES, type_of
from monitor.sources.connection import Connection
from monitor.sources.nested.json_text import json_of, looks_nested, text_of
from monitor.sources.nested.values import Layers, text

_MOST_FIELDS = 1000  # with more, an object's keys are data
_SAMPLE = 1000


def spells_nested(db: Connection, rows: str, alias: str) -> bool:
    """Whether most of a text column's first values do."""
    given = f"SELECT {alias} FROM ({rows}) WHERE {alias} <> '' LIMIT {_SAMPLE}"
    [(is_nested,)] = db.execute(f"SELECT avg({looks_nested(alias)}::INTEGER) > 0.5 FROM ({given})").fetchall()
    return bool(is_nested)


def with_structures(db: Connection, rows: str, names: Mapping[str, str], query: str) -> str:
    """The rows, with each text column in `names` (by alias) nested. Strings that the query names may become times."""
    if not names:
        return rows
    layers, table = Layers(), unique_name()
    texts = ", ".join(f"{json_of(layers, text_of(layers, text(alias)))} AS {alias}" for alias in names)
    inner = ", ".join(layers.names.values())
    db.execute(f"CREATE TEMP TABLE {table} AS SELECT * EXCLUDE ({inner}) REPLACE ({texts}) FROM ({layers.over(rows)})")
    values = []
    for alias, name in names.items():
        [(found, has_long_numbers)] = db.execute(
            f"SELECT json_group_structure({alias}::JSON), "
            f"bool_or(regexp_matches({alias}, '[^.\\d]\\d{{16}}')) FROM {table}"
        ).fetchall()
        leaves = _Leaves(db, table, alias, folded(query), bool(has_long_numbers))
        structure = leaves.typed(json.loads(found or '"NULL"'), "$", name)
        values.append(f"json_transform({alias}, {literal(json.dumps(structure))}) AS {alias}")
    return f"SELECT * REPLACE ({', '.join(values)}) FROM {table}"


@dataclass(frozen=True)
class _Leaves:
    """Corrects the types that the engine finds in one column of JSON."""

    db: Connection
    table: str
    alias: str
    query: str
    has_long_numbers: bool  # which a DOUBLE would round

    def typed(self, structure: Any, path: str, name: str) -> Any:
        if isinstance(structure, list):
            return [self.typed(structure[0], f"{path}[*]", name)]
        if isinstance(structure, dict):
            if len(structure) > _MOST_FIELDS or len({key.lower() for key in structure if key}) < len(structure):
                return "MAP(VARCHAR, VARCHAR)"
            return {key: self.typed(inner, f"{path}.{_quoted(key)}", key) for key, inner in structure.items()}
        if structure == "VARCHAR" and folded(name) in self.query:
            return self._type_at(path, TIME_TYPES)
        if structure in ("UBIGINT", "BIGINT", "HUGEINT", "DOUBLE"):
            if self.has_long_numbers:
                return self._type_at(path, NUMBER_TYPES)
            return "DOUBLE" if structure == "DOUBLE" else "BIGINT"
        return "BOOLEAN" if structure == "BOOLEAN" else "VARCHAR"

    def _type_at(self, path: str, types: tuple[str, ...]) -> str:
        found = f"json_extract_string({self.alias}, {literal(path)})"
        rows = f"SELECT {f'unnest({found})' if '[*]' in path else found} AS leaf FROM {self.table}"
        return type_of(self.db, "leaf", rows, types)


def _quoted(key: str) -> str:
    return '"' + key.replace("\\", "\\\\").replace('"', '\\"') + '"'
