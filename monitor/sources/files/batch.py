"""One opening of some files: what the readers of each format share, and what they report."""

import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from monitor.config import SourceConfig
from monitor.errors import InputError, SourceError
from monitor.sources.casts.columns import find_column, folded, literal, match_columns, unique_name
from monitor.sources.casts.typed import Prunable, cast_columns
from monitor.sources.connection import Connection
from monitor.sources.files.folders import FOLDER_TIME, PATH, folder_time
from monitor.sources.files.names import partitions
from monitor.sources.inputs import with_spare_columns
from monitor.sources.nested import PathSearch, SourceColumn, unpack
from monitor.sources.paths import readings
from monitor.sources.relation import File, Kind, Request, Wanted
from monitor.sources.source import Portion
from monitor.sources.storage.archive import Archived, aged_out
from monitor.windows import MINUTE, SECOND, clock, format_duration

FRESH = 10 * MINUTE  # a file that was modified within this may still be being written


@dataclass
class FileBatch:
    db: Connection
    source: SourceConfig
    request: Request  # without columns, every column is read
    portion: Portion
    after_query: tuple[Wanted, ...] = ()  # of the result of `query`
    paths: dict[int, str] = field(default_factory=dict)  # where each file's content is, by position
    malformed: Counter[int] = field(default_factory=Counter)
    example: str = ""
    unsettled: set[int] = field(default_factory=set)
    skipped: set[int] = field(default_factory=set)  # the unsettled files of which nothing was read
    growing: set[int] = field(default_factory=set)  # changed since they were listed
    archived: set[int] = field(default_factory=set)  # left out, since they are in an archive tier
    every_column: dict[str, Wanted] = field(default_factory=dict)
    path_search: PathSearch = field(default_factory=PathSearch)
    json_layouts: dict[tuple[str, ...], list[int]] = field(default_factory=dict)  # by keys met: files not yet read
    started: float = field(default_factory=time.monotonic)

    @property
    def files(self) -> Sequence[File]:
        return self.portion.files

    @cached_property
    def folder(self) -> str:
        """For copies. It is removed with the connection's own."""
        [(spill,)] = self.db.execute("SELECT current_setting('temp_directory')").fetchall()
        return tempfile.mkdtemp(dir=str(spill))

    @cached_property
    def wanted_names(self) -> frozenset[str]:
        """The names that a wanted column may have. A path may start at one of several."""
        return frozenset(folded(path.column) for wanted in self.request.columns for path in readings(wanted.column))

    @cached_property
    def mentions(self) -> set[str]:
        """The words of the query, and the columns that are wanted of the files or of its result."""
        columns = (wanted.column for wanted in (*self.request.columns, *self.after_query))
        return set(map(folded, (*columns, *re.findall(r"\w+", self.source.query or ""))))

    def new_path(self) -> str:
        return f"{self.folder}/{unique_name()}"

    def seconds_left(self) -> float:
        """Raises when there are none: the engine's time limit does not reach work done in Python."""
        left = self.request.timeout / SECOND - (time.monotonic() - self.started)
        if left <= 0:
            raise self.too_slow()
        return left

    def too_slow(self) -> SourceError:
        allowed = format_duration(self.request.timeout)
        return SourceError(f"{self.request.place}: reading was stopped. `timeout` allows {allowed}.")

    def age(self, position: int) -> int:
        return 0 if position in self.growing else abs(clock() - self.files[position].modified)

    def refusal(self, position: int, fault: str, example: str = "") -> InputError:
        return InputError(f"{self.request.place}: {self.files[position].name} {fault}", example)

    def skip(self, position: int) -> None:
        self.unsettled.add(position)
        self.skipped.add(position)

    def skip_unreadable(self, position: int, kind: str) -> None:
        """Leaves the file for later if it may be half written, and refuses it otherwise."""
        if self.age(position) >= FRESH:
            raise self.refusal(position, f"is damaged, cut short or not {kind}. Write it again, or remove it.")
        self.skip(position)

    @contextmanager
    def leaving_out_archived(self) -> Iterator[None]:
        """Around a fetch. It still fails for an archived object that the portion cannot do without."""
        try:
            yield
        except Archived as error:
            archived = {file for file in self.files if file.name in error.names}
            needed = archived.difference(self.portion.dispensable)
            if self.portion.may_lack_oldest:
                needed -= aged_out(archived, [file for file in self.files if file not in archived])
            if len(archived) == len(self.files) and not self.portion.continues:
                raise
            if needed:
                raise Archived(self.request.place, [file.name for file in needed]) from None
            self.archived |= {position for position, file in enumerate(self.files) if file in archived}

    def count_malformed(self, position: int, count: int, line_number: int, line: str) -> None:
        self.malformed[position] += count
        self.example = self.example or f"{self.files[position].name}, line {line_number}: {line.strip()[:200]!r}"

    def file_column(self, positions: Sequence[int], index: str = "file_index") -> str:
        """SQL from the index of a file in one scan to its position in the batch."""
        if positions[-1] - positions[0] == len(positions) - 1:
            return f"{index}::INTEGER + {positions[0]}"
        return f"{list(positions)}[{index}::INTEGER + 1]"

    def path_list(self, positions: Sequence[int]) -> str:
        """One text parses much faster than a list of thousands. No path has a star, which would make it a glob."""
        return f"string_split({literal('*'.join(self.paths[position] for position in positions))}, '*')"

    def relation(
        self,
        scan: str,
        columns: Sequence[SourceColumn],
        positions: Sequence[int],
        *,
        index: str = "file_index",
        keep: Callable[[Mapping[Wanted, SourceColumn]], str] | None = None,
        regional: bool = False,
        is_table: bool = False,
    ) -> Prunable:
        """The wanted columns of files that share a layout. A scan with rows to `keep` is run now, and never later.

        Unless it `is_table`, it is also run only once.
        """
        found = self._match(columns, positions, index)
        own = {wanted: column for wanted, column in found.items() if column in columns}
        rows = f"{scan} AS scan WHERE {keep(own)}" if keep else f"{scan} AS scan"
        file, holder = self.file_column(positions, index), self.files[positions[0]].name
        flat = unpack(self.db, rows, file, found, self.request, holder, once=keep is not None and not is_table)
        self.path_search.add(flat.paths)
        relation = cast_columns(
            self.db,
            flat.select,
            flat.types,
            self.source,
            self.request,
            lambda position: self.files[position].name,
            once=keep is not None or flat.parses_text,
            regional=positions if regional else (),
        )
        if flat.copy:
            self.db.execute(f"DROP TABLE {flat.copy}")
        return relation

    def _match(
        self, columns: Sequence[SourceColumn], positions: Sequence[int], index: str
    ) -> dict[Wanted, SourceColumn]:
        types = {column.name: column.type for column in columns}
        request = with_spare_columns(self.request, [column.name for column in columns], types)
        columns = [*columns, *self._whereabouts([column.name for column in columns], positions, index)]
        names = [column.name for column in columns]
        folders = [partitions(self.files[position].name) for position in positions]
        keys = [key for key in {key: None for found in folders for key in found} if not find_column(key, names)]
        for keys_of_one, position in {tuple(found): at for found, at in zip(folders, positions, strict=True)}.items():
            own = [key for key in keys if key in keys_of_one]
            match_columns(names + own, self.request, self.files[position].name)
        for key in keys:
            values = ", ".join(literal(found.get(key)) for found in folders)
            columns.append(SourceColumn(key, f"[{values}][{index}::INTEGER + 1]"))
        if self.request.columns:
            found = match_columns(names + keys, request, self.files[positions[0]].name)
            return {wanted: columns[position] for wanted, position in found.items()}
        return self._all(columns)

    def _whereabouts(self, names: Sequence[str], positions: Sequence[int], index: str) -> Iterator[SourceColumn]:
        """`_path` and `_folder_time` are there only if they are named, so that `SELECT *` gives the files' own."""
        paths = [self.files[position].name for position in positions]
        if PATH in self.mentions and not find_column(PATH, names):
            yield SourceColumn(PATH, f"[{', '.join(map(literal, paths))}][{index}::INTEGER + 1]")
        is_survey = not self.mentions  # of what a source has to offer
        if (FOLDER_TIME in self.mentions or is_survey) and not find_column(FOLDER_TIME, names):
            times = [folder_time(path, self.request.zone) for path in paths]
            if None not in times:
                micros = f"{times}[{index}::INTEGER + 1]::BIGINT"
                yield SourceColumn(FOLDER_TIME, f"make_timestamptz({micros})", "TIMESTAMP WITH TIME ZONE")
            elif not is_survey:
                fault = f"is in no folder that gives `{FOLDER_TIME}`, as 2026/03/01/13/ or 2026-03-01T13:05:00Z/ do."
                raise self.refusal(positions[times.index(None)], fault)

    def _all(self, columns: Sequence[SourceColumn]) -> dict[Wanted, SourceColumn]:
        found: dict[Wanted, SourceColumn] = {}
        taken: set[str] = set()
        for column in columns:
            name = column.name.strip()
            while folded(name) in taken:
                name += "_1"
            if folded(name):
                taken.add(folded(name))
                new = Wanted(f"column_{len(self.every_column)}", name, Kind.KEY, name)
                found[self.every_column.setdefault(folded(name), new)] = column
        return found

    def again(self, growing: set[int]) -> "FileBatch":
        """A fresh start, knowing that these files are being written."""
        return replace(
            self,
            malformed=Counter(),
            example="",
            unsettled=set(),
            skipped=set(),
            every_column={},
            path_search=PathSearch(),
            json_layouts={},
            growing=growing,
        )
