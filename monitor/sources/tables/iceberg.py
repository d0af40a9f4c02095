"""Iceberg tables, by their folder or a metadata file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, Table
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import IcebergType, ListType, MapType, NestedField, StructType

from monitor.errors import InputError, SourceError
from monitor.sources.relation import File
from monitor.sources.storage import Storage, reader
from monitor.sources.tables.formats import ICEBERG_METADATA, TableFormat
from monitor.sources.tables.iceberg_io import StoredFile, StoredFiles
from monitor.sources.tables.snapshot import TableColumn, TablePart, TableSnapshot, as_text, name_of, remembered

_VERSION = re.compile(r"v?(\d+)[-.]")
_ELSEWHERE = "Read it through Trino or Spark, with `url` and `table`."


class DeleteFile(NamedTuple):
    name: str
    is_vector: bool
    target: str  # the data file, as the delete file spells it


@dataclass(frozen=True, eq=False)
class IcebergSnapshot(TableSnapshot):
    def deleted_rows(self, parts: Sequence[TablePart], place: str, deadline: float) -> list[pa.ChunkedArray]:
        read = self.reader(place, deadline)

        @cache
        def by_target(name: str, is_vector: bool) -> Mapping[str, list[pa.Array]]:
            return (_vectors if is_vector else _position_deletes)(read(name))

        def positions(deletes: Iterable[DeleteFile]) -> pa.ChunkedArray:
            chunks = [chunk for one in deletes for chunk in by_target(one.name, one.is_vector).get(one.target, ())]
            return pa.chunked_array(chunks, pa.int64())

        return [positions(part.deletes) for part in parts]

    def reader(self, place: str, deadline: float) -> Callable[[str], bytes]:
        return reader(place, deadline)


def newest_metadata(storage: Storage, root: str, place: str) -> File:
    """Only a catalog knows for sure, so a folder that leaves any doubt is refused."""
    folder = f"{root}/{TableFormat.ICEBERG.value}"
    names = storage.folder(folder).files
    by_version = defaultdict(list)
    for name in sorted(filter(ICEBERG_METADATA.fullmatch, names)):
        if version := _VERSION.match(name):
            by_version[int(version[1])].append(name)
    newest = by_version[max(by_version)] if by_version else []
    # A name like v3 is claimed by one writer alone, so it is committed even before the hint says so.
    if "version-hint.text" in names and not any(name.startswith("v") for name in newest):
        hint = storage.read([f"{folder}/version-hint.text"])[0].decode().strip()
        newest = [name for name in (hint, f"{hint}.metadata.json") if name in names] or newest
    file = storage.file(f"{folder}/{newest[0]}") if len(newest) == 1 else None
    if file is None or _holds_several_tables(storage, folder, {*newest, *by_version[min(by_version, default=0)]}):
        raise SourceError(
            f"{place}: the folder of the Iceberg table {root} does not show which metadata file is current, as after "
            "a failed commit, or when a table was dropped and made again. Name the table by `catalog` and `table`."
        )
    return file


def files_of(storage: Storage, metadata: File, place: str, deadline: float) -> list[File]:
    def load() -> list[File]:
        read = reader(place, deadline)
        described = _metadata(metadata.name, read)
        locate = partial(_relocated, name_of(described.location).rstrip("/"), root or None)
        table = Table(
            ("table",), described, metadata.name, StoredFiles(lambda name: read(locate(name))), NoopCatalog("")
        )
        snapshot = IcebergSnapshot(TableFormat.ICEBERG, f"the Iceberg table {root or metadata.name}", *layout_of(table))
        return data_files(table, snapshot, locate, place)

    root = storage.resolved(metadata.name).rpartition(f"/{TableFormat.ICEBERG.value}/")[0]
    return remembered(root or metadata.name, metadata, load)


def layout_of(table: Table) -> tuple[pa.Schema, Sequence[TableColumn]]:
    schema, mapping = table.schema(), table.name_mapping()
    stored_names = dict(_mapped_names(mapping.root)) if mapping else {}
    return schema_to_pyarrow(schema, include_field_ids=False), _children(schema.as_struct(), stored_names)


def data_files(table: Table, snapshot: TableSnapshot, locate: Callable[[str], str], place: str) -> list[File]:
    """`locate` gives the name of the file at a location in the metadata."""
    try:
        tasks = list(table.scan().plan_files())
    except (ValueError, NotImplementedError):
        if _has_equality_deletes(table):
            raise InputError(
                f"{place}: {snapshot.subject} has equality deletes, which pyiceberg cannot apply. {_ELSEWHERE}"
            ) from None
        raise
    for file in (file for task in tasks for file in (task.file, *task.delete_files)):
        if file.file_format not in (FileFormat.PARQUET, FileFormat.PUFFIN):
            raise InputError(f"{place}: {snapshot.subject} has {file.file_format.name} files. {_ELSEWHERE}")
    specs = table.specs()
    names = {field.field_id: field for field in table.schema().fields}

    def partition_of(file: DataFile) -> dict[str, str | None]:
        return {
            column.name: IdentityTransform().to_human_string(column.field_type, file.partition[index])
            for index, field in enumerate(specs[file.spec_id].fields)
            if isinstance(field.transform, IdentityTransform) and file.partition[index] is not None
            if (column := names.get(field.source_id))
        }

    def part_of(task: FileScanTask) -> TablePart:
        file = task.file
        deletes = sorted(
            DeleteFile(locate(one.file_path), one.file_format == FileFormat.PUFFIN, file.file_path)
            for one in task.delete_files
        )
        return TablePart(snapshot, locate(file.file_path), file.file_size_in_bytes, partition_of(file), deletes)

    return snapshot.files([part_of(task) for task in tasks])


def _has_equality_deletes(table: Table) -> bool:
    current = table.current_snapshot()
    manifests = current.manifests(table.io) if current else ()
    entries = (entry for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io))
    return any(entry.data_file.content == DataFileContent.EQUALITY_DELETES for entry in entries)


def _holds_several_tables(storage: Storage, folder: str, names: Iterable[str]) -> bool:
    """A table that was dropped leaves its metadata behind, which may have the higher version."""

    def table_id(file: File) -> UUID:
        return _metadata(file.name, lambda name: storage.read([name])[0]).table_uuid

    files = {file for name in names if (file := storage.file(f"{folder}/{name}"))}
    return remembered(folder, files, lambda: len(set(map(table_id, files))) > 1)


def _metadata(name: str, read: Callable[[str], bytes]) -> TableMetadata:
    return FromInputFile.table_metadata(StoredFile(name, read))


def _relocated(written_at: str, root: str | None, location: str) -> str:
    """Locations are absolute, and a table may have been copied, or be mounted under another name."""
    name = name_of(location)
    return root + name.removeprefix(written_at) if root and name.startswith(f"{written_at}/") else name


def _children(kind: IcebergType, stored_names: Mapping[int, tuple[str, ...]]) -> tuple[TableColumn, ...]:
    fields: Sequence[NestedField] = ()
    if isinstance(kind, StructType):
        fields = kind.fields
    elif isinstance(kind, ListType):
        fields = [kind.element_field]
    elif isinstance(kind, MapType):
        fields = [kind.key_field, kind.value_field]
    return tuple(
        TableColumn(
            field.name,
            field.field_id,
            stored_names.get(field.field_id, ()),
            _children(field.field_type, stored_names),
            as_text(field.initial_default),
        )
        for field in fields
    )


def _mapped_names(fields: Iterable[Any]) -> Iterable[tuple[int, tuple[str, ...]]]:
    for field in fields:
        yield field.field_id, tuple(field.names)
        yield from _mapped_names(field.fields)


def _vectors(content: bytes) -> dict[str, list[pa.Array]]:
    vectors = deletion_vectors_from_puffin_file(PuffinFile(content))
    return {vector.referenced_data_file: vector.to_vector().cast(pa.int64()).chunks for vector in vectors}


def _position_deletes(content: bytes) -> dict[str, list[pa.Array]]:
    rows = pq.read_table(pa.BufferReader(content), columns=["file_path", "pos"])
    grouped = rows.group_by("file_path").aggregate([("pos", "list")])
    return {path.as_py(): [some.values] for path, some in zip(grouped["file_path"], grouped["pos_list"], strict=True)}
