"""Paths, scores in one column and lists of labels, in a cluster's own SQL.

It covers typed values and plain JSON. For anything else it raises `Unsupported`, or notes a doubt for the cluster to
look for. Either way the rows are then streamed, and the embedded engine reads them or names the fault.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from monitor.engine.cluster.syntax import SYNTAXES, Syntax
from monitor.sources.databases.database import NUMERAL, OPAQUE, Container, Database, ServerColumn
from monitor.sources.databases.members import field_in
from monitor.sources.nested import scores, vectors
from monitor.sources.nested.labels import SEPARATORS
from monitor.sources.paths import Steps, as_index
from monitor.sources.relation import ClassSlot

NAMES = "VARCHAR[]"
_TEXT, _DOUBLE, _WHOLE = (ServerColumn("", type_name) for type_name in ("VARCHAR", "DOUBLE", "BIGINT"))
_NUMBERS = ("DOUBLE", "FLOAT", "BIGINT", NUMERAL)


class Unsupported(Exception):
    """Only the embedded engine can read this."""


@dataclass
class Inside:
    """Reads inside the columns of one source."""

    database: Database
    rows: str  # follows FROM
    parsed: dict[str, str] = field(default_factory=dict)  # by name: JSON text as a typed value, to be worked out once
    doubts: list[str] = field(default_factory=list)  # conditions for rows that may be misread

    @property
    def syntax(self) -> Syntax:
        return SYNTAXES[self.database.dialect]

    def follow(self, column: ServerColumn, steps: Steps) -> ServerColumn:
        for step in steps:
            column = field_in(self.database, column, step) or self._member(column, step)
        return column

    def first_value(self, column: ServerColumn) -> str | None:
        """Of a text column."""
        text = self._text(column)
        found = self.database.rows(f"SELECT {text} FROM {self.rows} WHERE {text} NOT IN ('', 'null') LIMIT 1")
        return found[0][0] if found else None

    def has(self, condition: str) -> bool:
        return bool(self.database.rows(f"SELECT 1 FROM {self.with_parsed()} WHERE {condition} LIMIT 1"))

    def with_parsed(self, where: str = "") -> str:
        """The rows, to follow FROM, with the columns in `parsed`."""
        values = "".join(f", {sql} AS {name}" for name, sql in self.parsed.items())
        return f"(SELECT *{values} FROM {self.rows}{where}) AS with_parsed" if values else self.rows + where

    def names(self, column: ServerColumn) -> ServerColumn:
        syntax, texts = self.syntax, self.syntax.array_type(self.syntax.text_type)
        if column.container is Container.LIST and column.parts[0].type in ("VARCHAR", "BIGINT", "BOOLEAN"):
            names = f"filter(CAST({self._sql(column)} AS {texts}), name -> name IS NOT NULL)"
            return ServerColumn(column.name, NAMES, sql=names)
        text = f"nullif(nullif(trim({self._text(column)}), ''), 'null')"
        listed = self._named(f"CASE WHEN {text} LIKE '[%' THEN {syntax.parsed(text, texts)} END")
        is_bracketed = f"(substr({text}, 1, 1) IN ('[', '{{', '(', '\"') OR {text} LIKE '%(%)')"
        self.doubts.append(f"{listed} IS NULL AND {is_bracketed}")
        names = f"coalesce({listed}, {syntax.split}({text}, '{SEPARATORS}'))"
        return ServerColumn(
            column.name, NAMES, sql=f"filter(transform({names}, name -> trim(name)), name -> name <> '')"
        )

    def class_scores(self, column: ServerColumn, slots: Sequence[ClassSlot]) -> list[ServerColumn]:
        if column.container in (Container.STRUCT, Container.LIST, Container.MAP):
            return self._scores(column, slots)
        text, shape = self._text(column), _shape_of(self.first_value(column))
        found = self._scores(
            replace(shape, sql=self._named(self.syntax.parsed(text, self.syntax.type_of(shape)))), slots
        )
        self.doubts.append(f"{text} NOT IN ('', 'null') AND {' AND '.join(f'({one.sql}) IS NULL' for one in found)}")
        return found

    def _sql(self, column: ServerColumn) -> str:
        return column.opened.format(self.database.reference(column))

    def _named(self, sql: str) -> str:
        name = f"parsed_json_{len(self.parsed)}"
        self.parsed[name] = sql
        return name

    def _text(self, column: ServerColumn) -> str:
        if column.type != "VARCHAR" and column.container is not Container.JSON:
            raise Unsupported
        return column.export.format(self.database.reference(column))

    def _field(self, struct: ServerColumn, name: str | None) -> ServerColumn:
        if name is None or not (found := field_in(self.database, struct, name)):
            raise Unsupported
        return found

    def _member(self, holder: ServerColumn, step: str) -> ServerColumn:
        syntax, index, sql = self.syntax, as_index(step), self._sql(holder)
        if holder.container is Container.LIST and index is not None:
            return replace(holder.parts[0], sql=f"{syntax.element}({sql}, {index + 1})")
        if holder.container is Container.MAP:
            key, value = holder.parts
            if key.type != "VARCHAR" and (key.type != "BIGINT" or index is None):
                raise Unsupported
            return replace(
                value, sql=f"{syntax.element}({sql}, {syntax.literal(step) if key.type == 'VARCHAR' else index})"
            )
        if vectors.is_vector(holder.part_names) and index is not None:
            return replace(_DOUBLE, sql=self._in_vector(holder, index))
        if not re.fullmatch(r"[\w .:/-]+", step):
            raise Unsupported
        text = self._text(holder)
        self.doubts.append(f"{text} NOT IN ('', 'null') AND NOT {syntax.is_json(text, array=index is not None)}")
        return replace(self.database.text_column, sql=syntax.in_json(text, step if index is None else index))

    def _in_vector(self, vector: ServerColumn, index: int) -> str:
        kind, size, indices, values = (self._field(vector, name).sql for name in vectors.FIELDS)
        return (
            f"CASE WHEN {kind} = 1 THEN {self.syntax.element}({values}, {index + 1}) "
            f"WHEN {index} < {size} THEN coalesce({self._beside(values, indices, str(index))}, 0e0) END"
        )

    def _beside(self, values: str, keys: str, key: str) -> str:
        return f"{self.syntax.element}({values}, CAST(nullif(array_position({keys}, {key}), 0) AS integer))"

    def _scores(self, holder: ServerColumn, slots: Sequence[ClassSlot]) -> list[ServerColumn]:
        syntax, sql, count = self.syntax, self._sql(holder), slots[0].count
        if holder.container is Container.MAP:
            return self._by_label(f"map_keys({sql})", f"map_values({sql})", holder.parts[1], slots)
        if holder.container is Container.LIST and holder.parts[0].container is Container.STRUCT:
            entry = replace(holder.parts[0], sql="entry")
            label = self._field(entry, scores.first_of(scores.ENTRY_LABELS, entry.part_names))
            score = self._field(entry, scores.first_of(scores.ENTRY_SCORES, entry.part_names))
            labels, numbers = (f"transform({sql}, entry -> {part.sql})" for part in (label, score))
            return self._by_label(labels, numbers, score, slots)
        if holder.container is Container.LIST:
            is_whole = f"{syntax.length}({sql}) = {count}"
            return [_checked(self._member(holder, str(slot.index)), is_whole) for slot in slots]
        if vectors.is_vector(holder.part_names):
            kind, size, _, values = (self._field(holder, name).sql for name in vectors.FIELDS)
            is_whole = f"CASE WHEN {kind} = 0 THEN {size} ELSE {syntax.length}({values}) END = {count}"
            return [_checked(self._member(holder, str(slot.index)), is_whole) for slot in slots]
        lists = [part.name for part in holder.parts if part.container is Container.LIST]
        with suppress(Unsupported):
            label = self._field(holder, scores.first_of(scores.LISTED_LABELS, lists))
            score = self._field(holder, scores.first_of(scores.LISTED_SCORES, lists))
            return self._by_label(label.sql, score.sql, score.parts[0], slots)
        return [self._field(holder, scores.field_of(slot, slots, holder.part_names)) for slot in slots]

    def _by_label(
        self, labels: str, numbers: str, item: ServerColumn, slots: Sequence[ClassSlot]
    ) -> list[ServerColumn]:
        """Only outer spaces and case are set aside here. A class that is not found may be spelt in some other way."""
        syntax = self.syntax
        names = [syntax.literal(slot.name.strip().lower()) for slot in slots]
        if len(set(names)) < len(names):
            raise Unsupported
        keys = f"transform({labels}, label -> lower(trim(CAST(label AS {syntax.text_type}))))"
        has_others = f"{syntax.any_match}({keys}, label -> label NOT IN ({', '.join(names)}))"
        lacks_some = f"{syntax.length}(array_except({syntax.array(names)}, {keys})) > 0"
        self.doubts.append(f"{has_others} AND {lacks_some}")
        is_whole = f"{syntax.length}({labels}) = {syntax.length}({numbers})"
        return [_checked(replace(item, sql=self._beside(numbers, keys, name)), is_whole) for name in names]


def _checked(number: ServerColumn, is_whole: str) -> ServerColumn:
    """NaN in a list of the wrong length."""
    if number.type not in _NUMBERS:
        raise Unsupported
    native = "real" if number.type == "FLOAT" else "double"
    sql = f"CASE {is_whole} WHEN true THEN CAST({number.sql} AS {native}) WHEN false THEN CAST('NaN' AS {native}) END"
    return ServerColumn("", "FLOAT" if number.type == "FLOAT" else "DOUBLE", sql=sql)


def _shape_of(sample: str | None) -> ServerColumn:
    """The type that scores in JSON are parsed as, going by one of them."""
    try:
        value = json.loads(sample or "")
    except (ValueError, RecursionError):
        raise Unsupported from None
    if isinstance(value, list) and value and isinstance(value[0], dict):
        label, score = (scores.first_of(keys, value[0]) for keys in (scores.ENTRY_LABELS, scores.ENTRY_SCORES))
        if label and score:
            return _list(_struct({label: _TEXT, score: _DOUBLE}))
    if isinstance(value, list):
        return _list(_DOUBLE)
    if not isinstance(value, dict):
        raise Unsupported
    if vectors.is_vector(value) or vectors.is_dense_vector(value):
        return _struct({"type": _WHOLE, "size": _WHOLE, "indices": _list(_WHOLE), "values": _list(_DOUBLE)})
    label, score = (scores.first_of(keys, value) for keys in (scores.LISTED_LABELS, scores.LISTED_SCORES))
    if label and score:
        return _struct({label: _list(_TEXT), score: _list(_DOUBLE)})
    parts = replace(_TEXT, name="key"), replace(_DOUBLE, name="value")
    return ServerColumn("", OPAQUE, container=Container.MAP, parts=parts)


def _list(item: ServerColumn) -> ServerColumn:
    return ServerColumn("", OPAQUE, container=Container.LIST, parts=(replace(item, name="item"),))


def _struct(fields: dict[str, ServerColumn]) -> ServerColumn:
    parts = tuple(replace(part, name=name) for name, part in fields.items())
    return ServerColumn("", OPAQUE, container=Container.STRUCT, parts=parts)
