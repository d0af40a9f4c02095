"""Which files a source names."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.config import SourceConfig
from monitor.errors import SourceError
from monitor.sources.files.names import PARQUET, extensions
from monitor.sources.files.search import FileSearch
from monitor.sources.relation import File
from monitor.sources.storage import is_remote, storage_of
from monitor.sources.storage.local import Disk
from monitor.sources.tables.formats import catalog_files
from monitor.windows import MINUTE, SECOND, clock


@dataclass(frozen=True)
class Listing:
    files: list[File]  # sorted by name
    warnings: Sequence[str] = ()  # they name the files that were left out


def list_source(source: SourceConfig, place: str, timeout: int, *, may_be_empty: bool = False) -> Listing:
    """A folder or table that is not there is an error, even if it `may_be_empty`."""
    deadline = time.monotonic() + timeout / SECOND
    if source.catalog and source.table:
        files = catalog_files(source.catalog, source.table, place, deadline)
        if not (files or may_be_empty):
            raise SourceError(f"{place}: the table {source.table} has no rows.")
        return Listing(files)
    if source.path is None:  # a DataFrame may be changed in place, so it never counts as read
        return Listing([File("the DataFrame", 0, 0, str(clock()))])
    search = FileSearch(storage_of(source.path, place, deadline), place, deadline)
    try:
        is_there = search.run(source.path)
    except OSError as error:
        raise SourceError(f"{place}: {error.filename or source.path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise SourceError(f"{place}: {source.path!r} is not a valid path.") from None
    if not (search.files or (is_there and may_be_empty)):
        advice = search.warnings() or [
            "`path` takes a file, a glob, a Delta or Iceberg table, or a folder of Parquet, CSV, JSON Lines or Excel "
            "files, and starts at the config's folder."
        ]
        raise SourceError(f"{place}: no data files were found at {source.path}. {' '.join(advice)}")
    files = [search.files[name] for name in sorted(search.files)]
    return Listing(files, [f"{place}: {warning}" for warning in search.warnings()])


def list_files(source: SourceConfig, place: str, timeout: int = 2 * MINUTE) -> list[File]:
    """Sorted by name, and never empty."""
    return list_source(source, place, timeout).files


def has_changed(file: File) -> bool:
    """Objects are read from a copy, and a table never rewrites a file."""
    if file.part or is_remote(file.name):
        return False
    try:
        return Disk().file(file.name) != file
    except OSError:
        return True


def changed_under_a_view(file: File) -> bool:
    """Local Parquet is scanned anew by each query, so a rewrite between two would mix its versions."""
    return extensions(file.name)[0] in PARQUET and has_changed(file)
