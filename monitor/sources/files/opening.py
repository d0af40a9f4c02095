"""Sorting files by format, reading them, and noticing those that are still being written."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from monitor.config import SourceConfig
from monitor.errors import InputError, SourceError
from monitor.sources.casts.typed import Prunable
from monitor.sources.connection import Connection
from monitor.sources.files import names, text
from monitor.sources.files.batch import FRESH, FileBatch
from monitor.sources.files.compression import decompress
from monitor.sources.files.delimited import read_delimited
from monitor.sources.files.frames import read_frame
from monitor.sources.files.json_lines import read_json, read_remaining_json
from monitor.sources.files.listing import has_changed
from monitor.sources.files.parquet import is_parquet, read_parquet
from monitor.sources.files.union import union
from monitor.sources.files.user_query import run_query
from monitor.sources.files.workbooks import convert_workbook
from monitor.sources.relation import Relation, Request, quoted
from monitor.sources.source import Portion
from monitor.sources.storage import is_remote, storage_of

_Reader = Callable[[FileBatch, Sequence[int]], Iterator[Prunable]]
_LOT_BYTES = 32_000_000  # of compressed files
_MOST_LOTS = 100  # each gives tables of its own, which every query names


class StillWriting(SourceError):
    """None of the files can be read yet."""


def open_files(db: Connection, source: SourceConfig, portion: Portion, request: Request) -> Relation:
    files = portion.files
    batch = FileBatch(db, source, request, portion)
    if source.query:
        batch = replace(batch, request=replace(request, columns=(), roles=None), after_query=request.columns)
    if source.frame:
        parts = [read_frame(batch, source.frame.table)]
    else:
        batch, parts = _read_steadily(batch)
    if len(batch.skipped | batch.archived) == len(files) and not portion.continues:
        name = files[min(batch.skipped, default=0)].name
        raise StillWriting(
            f"{request.place}: {name} is empty, cut short or still being written. It is read once it is whole."
        )
    if not portion.continues:
        batch.path_search.refuse_missing()
    relation: Relation = union(parts, batch.request.columns or list(batch.every_column.values()))
    if source.query and batch.every_column:
        relation = run_query(batch, relation, source.query, request)
    elif source.query:
        relation = union([], request.columns)
    elif not request.columns:
        relation = _under_own_names(batch, relation)
    return replace(
        relation,
        malformed=dict(batch.malformed),
        example=batch.example,
        unsettled=frozenset(batch.unsettled | batch.growing),
        archived=frozenset(batch.archived),
    )


def _read_steadily(batch: FileBatch) -> tuple[FileBatch, list[Prunable]]:
    """Starts again if a file changes during the read, now from a copy of that file."""

    def changed() -> set[int]:
        return {position for position, file in enumerate(batch.files) if has_changed(file)}

    while True:
        try:
            parts = _read(batch) + _read_tables(batch)
            if not changed() - batch.growing:
                return batch, parts
        except (InputError, OSError, duckdb.Error) as error:
            if isinstance(error, duckdb.InterruptException | SourceError) or not changed() - batch.growing:
                if isinstance(error, OSError):
                    name = error.filename or "a temporary copy"
                    raise SourceError(f"{batch.request.place}: {name} cannot be used: {error.strerror}.") from None
                raise
        batch = batch.again(batch.growing | changed())


def _read_tables(batch: FileBatch) -> list[Prunable]:
    if not any(file.part for file in batch.files):
        return []
    from monitor.sources.tables.reading import read_tables

    return list(read_tables(batch))


def _read(batch: FileBatch) -> list[Prunable]:
    """The files that are of no table."""
    plain = {position: file.name for position, file in enumerate(batch.files) if not file.part}
    batch.paths = {position: batch.new_path() if is_remote(name) else name for position, name in plain.items()}
    if copies := {batch.files[position]: batch.paths[position] for position, name in plain.items() if is_remote(name)}:
        bucket = storage_of(next(iter(copies)).name, batch.request.place, time.monotonic() + batch.seconds_left())
        with batch.leaving_out_archived():
            bucket.fetch(copies)
    compressions = {position: _locate(batch, position) for position in sorted(plain.keys() - batch.archived)}
    parts: list[Prunable] = []
    json_files, text_copies = set[int](), set[int]()
    try:
        for lot in _lots(batch, compressions):
            loaded = text_copies.difference(*batch.json_layouts.values())  # unlike Parquet, text is read into tables
            for position in loaded:
                Path(batch.paths[position]).unlink()
            packed = {position: extension for position in lot if (extension := compressions[position])}
            decompress(batch, packed)
            by_reader = _by_reader(batch, lot)
            json_files = (json_files - loaded).union(by_reader[read_json])
            text_copies = (text_copies - loaded) | (packed.keys() & {*by_reader[read_json], *by_reader[read_delimited]})
            parts += (part for reader, positions in by_reader.items() if positions for part in reader(batch, positions))
        return [*parts, *read_remaining_json(batch)]
    except duckdb.InvalidInputException:  # for a long line, the engine advises a setting that users do not have
        for position in sorted(json_files):
            if not text.start_of(batch, position).lstrip().startswith("["):  # an array may be one line
                text.refuse_long_lines(batch, position)
        raise


def _lots(batch: FileBatch, compressions: Mapping[int, str | None]) -> Iterator[list[int]]:
    """Compressed files are unpacked and read some at a time, so that their copies take little room."""
    sizes = {position: batch.files[position].size for position, extension in compressions.items() if extension}
    most = max(_LOT_BYTES, sum(sizes.values()) // _MOST_LOTS)
    lot, size = list[int](), 0
    for position in compressions:
        if size >= most:
            yield lot
            lot, size = [], 0
        lot.append(position)
        size += sizes.get(position, 0)
    yield lot


def _by_reader(batch: FileBatch, positions: Sequence[int]) -> dict[_Reader, list[int]]:
    by_reader: dict[_Reader, list[int]] = {read_parquet: [], read_json: [], read_delimited: []}
    for position in positions:
        batch.seconds_left()
        reader = None if position in batch.skipped else _prepare(batch, position)
        if reader and position not in batch.skipped:
            by_reader[reader].append(position)
    return by_reader


def _locate(batch: FileBatch, position: int) -> str | None:
    """Gives the file a path that the engine can take. Returns the extension of its compression, if it has any."""
    batch.seconds_left()
    path = batch.paths[position]
    extension, compression = names.extensions(batch.files[position].name)
    if names.is_unsupported(batch.files[position].name):
        fix = "Save it as Parquet or gzip, or leave it out with a glob in `path`."
        raise batch.refusal(position, f"is a .{extension} file, which cannot be read. {fix}")
    if position in batch.growing and not Path(path).exists():
        batch.skip(position)
        return None
    if names.WILDCARD.search(path) or not path.isascii() or "\\" in path:  # the engine would take it for a glob
        batch.paths[position] = batch.new_path()
        Path(batch.paths[position]).symlink_to(path)
    # x.parquet.snappy is compressed inside, but x.parquet.gz may be either.
    return compression if compression and not (_may_be_parquet(extension) and is_parquet(batch, position)) else None


def _may_be_parquet(extension: str) -> bool:
    return extension not in names.JSON + names.DELIMITED + names.WORKBOOKS


def _prepare(batch: FileBatch, position: int) -> _Reader:
    """Makes the plain file readable by the engine, and returns its reader. It may skip the file instead."""
    extension = names.extensions(batch.files[position].name)[0]
    may_be_parquet = _may_be_parquet(extension)
    if extension in names.PARQUET or (may_be_parquet and is_parquet(batch, position)):
        return read_parquet
    if extension in names.WORKBOOKS:
        convert_workbook(batch, position)
        return read_delimited
    encoding = None if batch.source.encoding == "utf-8" else batch.source.encoding
    start = text.start_of(batch, position)
    if encoding or start.startswith("\0" * 4):  # as logrotate's copytruncate leaves. UTF-32 has 3
        text.rewrite(batch, position, encoding=encoding)
        start = text.start_of(batch, position)
    if may_be_parquet and "\0" in start:  # so it is not text either
        if extension:
            raise batch.refusal(position, "is not Parquet or UTF-8 text. Save it as one of them, or set `encoding`.")
        batch.skip_unreadable(position, "Parquet or UTF-8 text")
    if not start and batch.age(position) < FRESH:
        batch.skip(position)
    return read_json if extension in names.JSON or start.lstrip().startswith('{"') else read_delimited


def _under_own_names(batch: FileBatch, rows: Relation) -> Relation:
    """A column that is itself called `file` takes the place of the file's position."""
    columns = batch.every_column
    values = [f"{wanted.alias} AS {quoted(wanted.column)}" for wanted in columns.values()]
    types = {wanted.column: rows.types[wanted.alias] for wanted in columns.values()}
    return Relation(f"SELECT {', '.join(values if 'file' in columns else [*values, 'file'])} FROM ({rows.sql})", types)
