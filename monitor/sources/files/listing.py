"""Which files a source names."""

import glob
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from monitor.config import SourceConfig
from monitor.errors import SourceError
from monitor.sources.files import objects
from monitor.sources.files.names import PARQUET, WILDCARD, extensions, is_data, is_hidden
from monitor.sources.files.table_folders import refuse_delta_table
from monitor.sources.relation import File
from monitor.windows import MINUTE, SECOND, clock


class NoFiles(SourceError):
    """The folder is there, and holds no data file."""


def list_files(source: SourceConfig, place: str, timeout: int = 2 * MINUTE) -> list[File]:
    """Sorted by name, and never empty. `timeout` is for S3."""
    if source.path is None:
        return [File("the DataFrame", 0, 0, str(clock()))]  # it may be changed in place, so it never counts as read
    try:
        if Path(source.path, "_delta_log").is_dir():
            refuse_delta_table(source.path, place)
        is_remote = source.path.startswith("s3://")
        found = objects.list_objects(source.path, place, timeout / SECOND) if is_remote else _local(Path(source.path))
        files = {file.name: file for file in found}
    except OSError as error:
        raise SourceError(f"{place}: {error.filename or source.path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise SourceError(f"{place}: {source.path!r} is not a valid path.") from None
    if not files:
        folder = os.path.dirname(WILDCARD.split(source.path)[0])  # noqa: PTH120 (Path drops a last slash)
        is_there = is_remote or Path(folder if WILDCARD.search(source.path) else source.path).is_dir()
        raise (NoFiles if is_there else SourceError)(
            f"{place}: no data files were found at {source.path}. `path` takes a file, a glob, or a folder of "
            "Parquet, CSV, JSON Lines or Excel files, and starts at the config's folder."
        )
    return [files[name] for name in sorted(files)]


def has_changed(file: File) -> bool:
    try:
        return _file(file.name, os.stat(file.name)) != file  # noqa: PTH116 (pathlib triples the cost)
    except OSError:
        return True


def changed_under_a_view(file: File) -> bool:
    """Local Parquet is scanned anew by each query, so a rewrite between two would mix its versions."""
    return extensions(file.name)[0] in PARQUET and not file.name.startswith("s3://") and has_changed(file)


def _file(name: str, status: os.stat_result) -> File:
    return File(name, status.st_size, status.st_mtime_ns // 1000, f"{status.st_ino}:{status.st_ctime_ns}")


def _local(path: Path) -> Iterator[File]:
    if path.is_file():
        yield _file(str(path), path.stat())
    elif path.is_dir():
        yield from _walk(str(path), set())
    elif WILDCARD.search(str(path)):
        # What exists is taken as it is spelt, so that a folder may be called "logs [old]".
        root = next(parent for parent in path.parents if parent.is_dir())
        yield from _matches(root, str(path.relative_to(root)))


def _matches(root: Path, pattern: str) -> Iterator[File]:
    seen: set[tuple[int, int]] = set()
    named, prefix = pattern.split("/"), str(root).rstrip("/")
    for match in glob.iglob(pattern, root_dir=root, recursive=True):  # noqa: PTH207
        *folders, last = match.rstrip("/").split("/")
        if any(is_hidden(folder) and folder not in named for folder in folders):
            continue
        name = f"{prefix}/{match.rstrip('/')}"
        with suppress(FileNotFoundError):  # renamed or expired since it was listed
            status = os.stat(name)  # noqa: PTH116
            if stat.S_ISDIR(status.st_mode) and not is_hidden(last):
                yield from _walk(name, seen)
            elif stat.S_ISREG(status.st_mode) and is_data(last, matched=True):
                yield _file(name, status)


def _walk(folder: str, seen: set[tuple[int, int]]) -> Iterator[File]:
    status = Path(folder).stat()
    if (status.st_dev, status.st_ino) in seen:  # through a link
        return
    seen.add((status.st_dev, status.st_ino))
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    for entry in entries:
        with suppress(FileNotFoundError):
            if entry.is_dir() and not is_hidden(entry.name):
                yield from _walk(entry.path, seen)
            elif entry.is_file() and is_data(entry.name, matched=False):
                yield _file(entry.path, entry.stat())
