"""The walk from a `path` to its data files, which hands each table that it meets to the table's own format."""

import glob
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from enum import Enum
from functools import cache, partial

from monitor.sources.files.names import WILDCARD, is_bookkeeping, is_data
from monitor.sources.files.patterns import EVERYTHING, Pattern
from monitor.sources.files.spark_jobs import STREAM_LOG, streamed_parts, void_parts
from monitor.sources.files.table_folders import may_own, select_files, table_around, table_at
from monitor.sources.relation import File
from monitor.sources.storage import Denied, Folder, Storage, base_name, is_remote, parents
from monitor.sources.tables.formats import ICEBERG_METADATA, TableFolder, TableFormat, pinned_files, present_files

_MOST_NAMED = 20


class Omission(Enum):
    UNKNOWN = "Not read, since the name is not that of a data file (a glob in `path` takes any name)"
    UNCOMMITTED = "Not read, since no Spark job has committed it"
    FORBIDDEN = "Not searched, for lack of permission"
    PINNED = "Later changes to the table are not seen, since `path` names one version of its metadata"


class FileSearch:
    def __init__(self, storage: Storage, place: str, deadline: float, *, sees_tables: bool = True) -> None:
        self.files: dict[str, File] = {}
        self._storage, self._place, self._deadline, self._sees_tables = storage, place, deadline, sees_tables
        self._omitted: defaultdict[Omission, set[str]] = defaultdict(set)
        self._visited: set[tuple[str, Pattern]] = set()
        self._table_around = cache(partial(table_around, storage))

    def run(self, path: str) -> bool:
        """Returns whether the path leads anywhere."""
        path = path.rstrip("/")
        if file := self._storage.file(path):
            self._take_named(file)
            return True
        # What exists is taken as it is spelt, so that a folder may be called "logs [old]".
        folder = next(
            name for name in (path, *parents(path)) if not WILDCARD.search(name) or self._storage.has_folder(name)
        )
        self._enter(folder, path.removeprefix(folder))
        return is_remote(folder) or self._storage.has_folder(folder)

    def warnings(self) -> list[str]:
        def named(names: Collection[str]) -> str:
            more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
            return ", ".join(sorted(names)[:_MOST_NAMED]) + more

        return [f"{omission.value}: {named(names)}." for omission, names in self._omitted.items()]

    def _take_named(self, file: File) -> None:
        if ICEBERG_METADATA.fullmatch(file.name):
            self._add(pinned_files(self._storage, file, self._place, self._deadline))
            self._omitted[Omission.PINNED].add(file.name)
        else:
            self._refuse_if_in_a_table(file.name)
            self._add([file])

    def _enter(self, name: str, wildcards: str) -> None:
        """Starts at a folder of which nothing is known, such as whether it lies in a table."""
        real = self._storage.resolved(name)
        if table := self._table_around(real):
            if table.format is TableFormat.HUDI:
                raise table.refusal(self._place)
            within = glob.escape(real.removeprefix(table.name))
            self._take_table(table, Pattern.of(within + (wildcards or "/**")))
        else:
            self._walk(name, real, Pattern.of(wildcards), self._streamed_above(real))

    def _walk(self, name: str, real: str, pattern: Pattern, streamed: set[str] | None) -> None:
        """`real` is the folder's name without links. `streamed` are the committed parts, if a stream writes here."""
        visit = (real, EVERYTHING if pattern.is_met else pattern)
        if visit in self._visited:  # through a link
            return
        self._visited.add(visit)
        folder = self._storage.folder(name, deep=pattern.reaches_down)
        formats = [format for format in TableFormat if self._sees_tables and format.value in folder.folders]
        if table := table_at(self._storage, real, formats):
            self._take_table(table, pattern)
            return
        if STREAM_LOG in folder.folders:
            streamed = streamed_parts(self._storage, name, self._place)
        self._take_files(name, folder, pattern, streamed)
        for child in sorted(folder.folders, key=lambda child: (child in folder.links, child)):
            if not (inside := pattern.inside(child)):
                continue
            target = f"{real}/{child}"
            try:
                if child in folder.links:
                    target = self._storage.resolved(target)
                    self._refuse_if_linked_into_a_table(target)
                self._walk(f"{name}/{child}", target, inside, streamed)
            except PermissionError:
                if inside.is_met:
                    raise
                self._omitted[Omission.FORBIDDEN].add(f"{name}/{child}")

    def _take_files(self, name: str, folder: Folder, pattern: Pattern, streamed: set[str] | None) -> None:
        wanted = []
        for child in folder.files:
            is_matched = pattern.matches(child)
            if not (is_matched or pattern.is_met):
                continue
            if is_data(child, matched=is_matched):
                wanted.append(child)
            elif not is_bookkeeping(child):
                self._omitted[Omission.UNKNOWN].add(f"{name}/{child}")
        if not wanted:
            return
        void = void_parts(self._storage, name, folder, self._place)
        for child in wanted:
            is_unstreamed = streamed is not None and child.startswith("part-") and child not in streamed
            if is_unstreamed or child in void.uncommitted:
                self._omitted[Omission.UNCOMMITTED].add(f"{name}/{child}")
            elif child not in void.replaced and (file := self._storage.file(f"{name}/{child}")):
                if child in folder.links:
                    self._refuse_if_in_a_table(file.name)
                self.files[file.name] = file

    def _take_table(self, table: TableFolder, pattern: Pattern) -> None:
        if pattern.takes_all:
            self._add(present_files(self._storage, table, self._place, self._deadline))
            return
        plain = FileSearch(self._storage, self._place, self._deadline, sees_tables=False)
        plain._walk(table.name, table.name, pattern, None)
        if any(may_own(table, name) for name in plain.files):
            files = present_files(self._storage, table, self._place, self._deadline)
            self._add(select_files(table, files, pattern, self._place))
        self._add([file for file in plain.files.values() if not may_own(table, file.name)])

    def _add(self, files: Collection[File]) -> None:
        self.files |= {file.name: file for file in files}

    def _streamed_above(self, name: str) -> set[str] | None:
        """A stream keeps its log above its partitions."""
        for child, parent in zip((name, *parents(name)), parents(name), strict=False):
            if "=" not in base_name(child):
                break
            with suppress(Denied):
                if self._storage.has_folder(f"{parent}/{STREAM_LOG}"):
                    return streamed_parts(self._storage, parent, self._place)
        return None

    def _refuse_if_in_a_table(self, name: str) -> None:
        real = self._storage.resolved(name)
        table = self._table_around(next(parents(real)))
        if table and may_own(table, real):
            raise table.refusal(self._place)

    def _refuse_if_linked_into_a_table(self, target: str) -> None:
        table = self._table_around(target)
        if table and table.name != target:
            raise table.refusal(self._place)
