"""From the columns that a source stores to one plain value for each wanted column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

from monitor.errors import InputError
from monitor.sources.casts.columns import EMPTY_TYPES, find_path, unique_name
from monitor.sources.connection import Connection
from monitor.sources.nested.json_text import text_of
from monitor.sources.nested.labels import names_in
from monitor.sources.nested.scores import class_scores, number_in
from monitor.sources.nested.values import Layers, Value, text
from monitor.sources.nested.walking import Member, steps_in, walk
from monitor.sources.paths import Steps, spelled
from monitor.sources.relation import Kind, Request, Wanted, quoted

_SAMPLE = 1000  # rows from which a suggestion is drawn


class SourceColumn(NamedTuple):
    name: str
    sql: str
    type: str = "VARCHAR"
    is_member: bool = False  # the reader has taken it out of a nested value, and named it by its path


@dataclass
class PathSearch:
    """Writers leave nulls out, so a path is wrong only if no part of the source has it."""

    found: set[Wanted] = field(default_factory=set)
    missing: dict[Wanted, InputError] = field(default_factory=dict)

    def add(self, other: "PathSearch") -> None:
        self.found |= other.found
        self.missing = other.missing | self.missing

    def refuse_missing(self) -> None:
        for wanted, error in self.missing.items():
            if wanted not in self.found:
                raise error


@dataclass(frozen=True)
class Unpacked:
    select: str  # gives `file` and each alias
    types: dict[Wanted, str]
    paths: PathSearch = field(default_factory=PathSearch)
    parses_text: bool = False  # which is worth doing only once
    copy: str = ""  # the table that `select` reads in place of rows that may be scanned only once


def steps_of(wanted: Wanted, column: str) -> Steps:
    return find_path(wanted.column, [column])[1]


def is_nested(wanted: Wanted, column: str) -> bool:
    """Whether what is wanted lies inside this column, and is not the column as it is."""
    return bool(wanted.slot or wanted.kind is Kind.NAMES or steps_of(wanted, column))


def read_together(columns: Sequence[Wanted]) -> list[list[Wanted]]:
    """The scores of all classes that share a column, and each other column by itself."""
    groups = [[wanted] for wanted in columns if not wanted.slot]
    for path in dict.fromkeys(wanted.column for wanted in columns if wanted.slot):
        groups.append([wanted for wanted in columns if wanted.slot and wanted.column == path])
    return groups


def unpack(
    db: Connection,
    rows: str,
    file: str,
    columns: Mapping[Wanted, SourceColumn],
    request: Request,
    holder: str,
    *,
    once: bool = False,
) -> Unpacked:
    """`rows` follows FROM, and `file` is SQL over it. With `once`, the rows may be scanned only one time in all."""
    if not any(column.is_member or is_nested(wanted, column.name) for wanted, column in columns.items()):
        values = "".join(f", {column.sql} AS {quoted(wanted.alias)}" for wanted, column in columns.items())
        types = {wanted: column.type for wanted, column in columns.items()}
        return Unpacked(f"SELECT {file} AS file{values} FROM {rows}", types)
    aliases = {column: f"stored_{index}" for index, column in enumerate(dict.fromkeys(columns.values()))}
    stored = "".join(f", {column.sql} AS {alias}" for column, alias in aliases.items())
    select = f"SELECT {file} AS file{stored} FROM {rows}"
    if copy := unique_name() if once else "":
        db.execute(f"CREATE TEMP TABLE {copy} AS {select}")
        select = f"FROM {copy}"
    layers, search = Layers(), PathSearch()
    found: dict[Wanted, Value] = {}
    for column, alias in aliases.items():
        own = [wanted for wanted in columns if columns[wanted] == column]
        inside = _Inside(db, select, layers, column.name, column.is_member, f"{request.place}: {holder}")
        found |= inside.read(Value(alias, db.sqltype(column.type)), own, search)
    found = {wanted: found[wanted] for wanted in columns if wanted in found}
    values = "".join(f", {value.sql} AS {quoted(wanted.alias)}" for wanted, value in found.items())
    types = {wanted: str(value.type) for wanted, value in found.items()}
    return Unpacked(f"SELECT file{values} FROM ({layers.over(select)})", types, search, layers.parses_text, copy)


@dataclass
class _Inside:
    """Looks into one stored column."""

    db: Connection
    select: str
    layers: Layers
    column: str
    is_member: bool
    subject: str  # of messages
    members: dict[Steps, Member] = field(default_factory=dict)
    answers: dict[str, bool] = field(default_factory=dict)  # by condition: whether a row meets it

    def read(self, stored: Value, columns: Sequence[Wanted], search: PathSearch) -> dict[Wanted, Value]:
        paths = {wanted: steps_of(wanted, self.column) for wanted in columns}
        self.members = {(): Member(stored), **dict(walk(self.layers, stored, paths.values()))}
        found: dict[Wanted, Value] = {}
        for group in read_together(columns):
            found |= self._read_group(group, paths[group[0]], search)
        return found

    def _read_group(self, group: Sequence[Wanted], steps: Steps, search: PathSearch) -> dict[Wanted, Value]:
        """One wanted column, or the scores of all classes. What a type rules out is refused, as a missing column is."""
        first = group[0]
        values = self._values(group, steps) if steps in self.members else None
        if values is None:
            if first.optional:
                return {}
            reached = self._reached(steps)
            if self.members[reached].value.fields or self._has(self._is_filled(reached)):
                raise self._unfit(group, steps) if reached == steps else self._absent(first, steps, reached)
            nothing = self.db.sqltype(EMPTY_TYPES[first.kind])  # a writer gives a column of nothing any type
            return dict.fromkeys(group, Value(f"NULL::{nothing}", nothing))
        error = None
        if (dead_end := self._dead_end(steps)) is not None:
            error = self._absent(first, steps, dead_end)
        elif self._has(_has_a_number(values) if first.slot else self._test(steps)):
            search.found.update(group)
        elif first.slot and self._has(self._is_filled(steps)):
            error = self._unfit(group, steps)
        if error and first.optional:
            return {}
        if error:
            search.missing[first] = error
        return dict(zip(group, values, strict=True))

    def _values(self, group: Sequence[Wanted], steps: Steps) -> list[Value] | None:
        first, value = group[0], self.members[steps].value
        if first.slot:
            return class_scores(self.layers, value, [wanted.slot for wanted in group if wanted.slot])
        if first.kind is Kind.NAMES:
            names = names_in(self.layers, value)
            return [names] if names else None
        if steps and value.type.id in ("struct", "map", "list", "array") and first.kind in (Kind.TIME, Kind.NUMBER):
            return None
        if steps and (str(value.type) == "JSON" or value.type.id == "variant"):
            value = text(text_of(self.layers, value))
        is_inside = bool(steps) or self.is_member
        return [(number_in(value) if is_inside and first.kind is Kind.NUMBER else None) or value]

    def _reached(self, steps: Steps) -> Steps:
        """The longest start of a path that the types allow."""
        return steps if steps in self.members else self._reached(steps[:-1])

    def _dead_end(self, steps: Steps) -> Steps | None:
        """The start of a path at which some rows have a value, and none has the next step."""
        while steps and not (self.members[steps].is_there and self._has(self._test(steps))):
            if self.members[steps].is_there and self._has(self._is_filled(steps[:-1])):
                return steps[:-1]
            steps = steps[:-1]
        return None

    def _test(self, steps: Steps) -> str:
        """SQL for whether a row has the path. Empty if the types say that all do."""
        return self.members[steps].is_there or (self._test(steps[:-1]) if steps else "")

    def _is_filled(self, steps: Steps) -> str:
        value = self.members[steps].value
        return f"{text_of(self.layers, value) if value.is_text else value.sql} IS NOT NULL"

    def _has(self, condition: str) -> bool:
        if condition and condition not in self.answers:
            self.answers[condition] = bool(self._first("1", condition, 1))
        return self.answers.get(condition, True)

    def _first(self, value: str, condition: str, count: int) -> list[Any]:
        # A filter that was pushed down through the layers would repeat each of their expressions many times.
        rows = f"SELECT {value} AS value, {condition} AS fits FROM ({self.layers.over(self.select)}) OFFSET 0"
        return [
            found for (found,) in self.db.execute(f"SELECT value FROM ({rows}) WHERE fits LIMIT {count}").fetchall()
        ]

    def _absent(self, wanted: Wanted, steps: Steps, reached: Steps) -> InputError:
        """Keys may be a row's values, so they count as an example."""
        holder, step = spelled(self.column, reached), steps[len(reached)]
        known = self._steps_at(reached)
        if not known:
            advice = f"{holder!r} holds no list and no object."
        elif known == [str(index) for index in range(len(known))]:
            advice = f"{holder!r} is a list of {len(known)}, and indexes start at 0."
        else:
            by_folded = {other.casefold(): other for other in known}
            close = get_close_matches(step.casefold(), by_folded, n=1)
            rest = steps[len(reached) + 1 :]
            advice = (
                f"Did you mean {spelled(holder, (by_folded[close[0]], *rest))!r}?"
                if close
                else f"{holder!r} has: {', '.join(other[:60] for other in known[:20])}."
            )
        return InputError(f"{self.subject} has nothing at {wanted.column!r} (`{wanted.key}`).", advice)

    def _steps_at(self, steps: Steps) -> list[str]:
        value = self.members[steps].value
        lists = self._first(steps_in(self.layers, value), "true" if value.fields else self._is_filled(steps), _SAMPLE)
        return list(dict.fromkeys([step for found in lists for step in found or ()] or value.fields))

    def _unfit(self, group: Sequence[Wanted], steps: Steps) -> InputError:
        first = group[0]
        if first.slot:
            needed = (
                f"scores of the {first.slot.count} classes. It takes a list of that length in the order of `classes`, "
                "an object by class, a list of {label, score}, or a Spark ML vector"
            )
        else:
            needed = "list of labels" if first.kind is Kind.NAMES else "single value. Name a part of it"
        examples = self._first(f"left(({self.members[steps].value.sql})::VARCHAR, 200)", self._is_filled(steps), 1)
        message = f"{self.subject}: {first.column!r} (`{first.key}`) holds no {needed}."
        return InputError(message, f"One value is {examples[0]!r}." if examples else "")


def _has_a_number(values: Sequence[Value]) -> str:
    """`least` skips NULL, and NaN is the greatest number."""
    return f"NOT isnan(least({', '.join(value.sql for value in values)}))"
