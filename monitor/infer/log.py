"""A source as `init` works on it: where it is, and the steps of the `query` that gives it a row per prediction."""

import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from monitor.config import SourceConfig
from monitor.errors import InputError
from monitor.infer import column_profile
from monitor.infer.column_profile import ColumnProfile
from monitor.infer.profile import Profile
from monitor.infer.sql import identifier, select
from monitor.sources.casts.columns import folded
from monitor.sources.connection import Connection
from monitor.sources.files.folders import FOLDER_TIME
from monitor.sources.kinds import source_at
from monitor.sources.relation import Kind, Request, Wanted, quoted
from monitor.sources.source import Portion
from monitor.windows import HOUR

UTC = ZoneInfo("UTC")


@dataclass(frozen=True)
class Step:
    name: str  # the name by which the next step selects from this one
    sql: str
    note: str


@dataclass(frozen=True)
class _Dialect:
    rows: str  # what the first step selects from
    quote: Callable[[str], str]


class Log:
    def __init__(self, db: Connection, key: str, settings: Mapping[str, str]) -> None:
        self.db, self.key = db, key
        self.source = self._validate(settings)
        self.steps: list[Step] = []
        self.position: str | None = None  # the column that numbers the predictions of a request, once unnested
        self.caution = ""  # a warning about a limit of the config, printed as a comment
        self._settings = dict(settings)
        if self.source.path:
            self._settings["path"] = self.source.path
        elif self.source.url and self.source.url.startswith("sqlite"):  # made absolute, as a path is
            self._settings["url"] = self.source.url
        self._hidden: set[column_profile.Path] = set()
        self._added: set[str] = set()
        self.profile = self._read(self.settings)

    @property
    def settings(self) -> dict[str, str]:
        """Those of the source, as a config has them."""
        if not self.steps:
            return self._settings
        return {key: value for key, value in self._settings.items() if key != "table"} | {"query": self._query()}

    @property
    def rows(self) -> str:
        """What the next step selects from."""
        return self.steps[-1].name if self.steps else self._dialect.rows

    def quote(self, name: str) -> str:
        return self._dialect.quote(name)

    def refer(self, column: ColumnProfile) -> str:
        """SQL for the column, in the next step."""
        if column.parent:
            self.require_files(f"{column.name!r} must be taken out of its column")
        return column.value if column.parent else self.quote(column.name)

    def as_text(self, column: ColumnProfile) -> str:
        if not self.source.url:
            return f"{self.refer(column)}::VARCHAR"
        is_mysql = self.source.url.startswith(("mysql", "mariadb"))
        return f"CAST({self.refer(column)} AS {'CHAR' if is_mysql else 'VARCHAR(1000)'})"

    def require_files(self, because: str) -> None:
        if self.source.url:
            raise InputError(
                f"{self.profile.place}: {because}, and `init` writes such SQL only over files. Make a view with a row "
                "for each prediction and plain columns, and name it with --table."
            )

    def new_name(self, name: str) -> str:
        """For a column that a step adds."""
        taken = {folded(column.name) for column in self.profile.top} | self._added
        while folded(name) in taken:
            name += "_"
        self._added.add(folded(name))
        return name

    def add_step(self, name: str, sql: str, note: str, *, hide: Collection[ColumnProfile] = ()) -> None:
        while any(step.name == name for step in self.steps):
            name += "_again"
        self.steps.append(Step(name, sql, note))
        self._hidden |= {column.path for column in hide}

    def add_column(self, name: str, value: str, note: str, *, hide: Collection[ColumnProfile] = ()) -> str:
        """Returns the name that it got."""
        name = self.new_name(name)
        sql = select(["*", f"{value} AS {self.quote(name)}"], f"FROM {self.rows}")
        self.add_step(identifier(f"with_{name}"), sql, note, hide=hide)
        return name

    def read_again(self) -> None:
        """Makes `profile` show the rows that the steps give."""
        # A query is given the folder's time column only if its text mentions that column.
        mention = f"\n-- {FOLDER_TIME}" if self.profile.find(FOLDER_TIME) else ""
        self.profile = self._read(self.settings | {"query": self._query() + mention})

    @cached_property
    def _dialect(self) -> _Dialect:
        if not self.source.url:
            return _Dialect("source", identifier)
        from monitor.sources.databases.session import from_clause, with_session

        return with_session(
            self.source, self._request, lambda database: _Dialect(from_clause(database, self.source), database.quote)
        )

    @property
    def _request(self) -> Request:
        return Request(self.key, (), UTC, HOUR)

    def _query(self) -> str:
        *earlier, last = self.steps
        named = ", ".join(f"{step.name} AS (\n{textwrap.indent(step.sql, '  ')}\n)" for step in earlier)
        return f"WITH {named}\n{last.sql}" if earlier else last.sql

    def _validate(self, settings: Mapping[str, str]) -> SourceConfig:
        try:
            return SourceConfig.model_validate(settings, context={"folder": Path.cwd()})
        except ValidationError as invalid:
            raise InputError(f"{self.key}: {invalid.errors()[0]['msg'].removeprefix('Value error, ')}") from None

    def _read(self, settings: Mapping[str, str]) -> Profile:
        source = source_at(self._validate(settings), self.key, HOUR)
        portion = Portion(source.changes(known=()).files)
        relation = source.open(self.db, self._request, portion)
        sql, types = relation.sql, dict(relation.types)
        if self.source.url:  # a database gives only a few rows until the columns are named
            wanted = [Wanted(f"column_{index}", name, Kind.KEY, name) for index, name in enumerate(types)]
            relation = source.open(self.db, replace(self._request, columns=tuple(wanted)), portion)
            sql = f"SELECT {', '.join(f'{one.alias} AS {quoted(one.column)}' for one in wanted)} FROM ({relation.sql})"
            types = {one.column: relation.types[one.alias] for one in wanted}
        place = f"{self.key}: {self.source.path or f'the table {self.source.table}'}"
        profile = Profile(self.db, place, sql, types, self._hidden) if types else None
        if not profile or not profile.rows:
            raise InputError(f"{place} has no rows.", relation.example)
        return profile
