"""Finding the table that a path leads into. Its folder also holds replaced rows, so it is never read as plain files."""

import re
from collections.abc import Sequence
from contextlib import suppress

from monitor.sources.files.names import PARQUET, extensions
from monitor.sources.files.patterns import Pattern
from monitor.sources.relation import File
from monitor.sources.storage import Denied, Storage, parents
from monitor.sources.tables.formats import ICEBERG_METADATA, TableFolder, TableFormat

# From a table's folder to itself, and to what it holds. One that was migrated from Hive has partitions there.
_ICEBERG_STEP = re.compile(r"|data|metadata|.+=.*")


def table_at(storage: Storage, name: str, formats: Sequence[TableFormat]) -> TableFolder | None:
    """The table whose folder this is."""
    return next((TableFolder(name, format) for format in formats if _is_marked(storage, name, format)), None)


def table_around(storage: Storage, name: str) -> TableFolder | None:
    """The table that a folder lies in, or is. `name` has no symbolic links."""
    for folder in (name, *parents(name)):
        # `metadata` is a common name, and such a folder may be huge, so it is listed only where it can matter.
        first_step = name.removeprefix(folder).lstrip("/").partition("/")[0]
        formats = [
            format for format in TableFormat if format is not TableFormat.ICEBERG or _ICEBERG_STEP.fullmatch(first_step)
        ]
        with suppress(Denied, PermissionError):  # a user may have rights to a folder and none above it
            if table := table_at(storage, folder, formats):
                return table
    return None


def may_own(table: TableFolder, name: str) -> bool:
    """An export that someone saved in the table's folder is a file like any other."""
    is_record = name.startswith(f"{table.name}/{table.format.value}/")
    return is_record or table.format is TableFormat.HUDI or extensions(name)[0] in (*PARQUET, "orc", "avro", "")


def select_files(table: TableFolder, files: Sequence[File], pattern: Pattern, place: str) -> list[File]:
    """Those of a table's present files that a glob takes, if that is all of them or whole partitions."""
    paths = {file: file.name.removeprefix(f"{table.name}/") for file in files}
    taken = [file for file, path in paths.items() if pattern.takes(path)]
    layouts = {re.sub("=[^/]*", "=", path.rpartition("/")[0]) for path in paths.values()}
    has_partition_folders = len(layouts) == 1 and layouts.pop().endswith("=")
    if pattern.picks_files or (len(taken) < len(files) and not has_partition_folders):
        raise table.refusal(place)
    return taken


def _is_marked(storage: Storage, name: str, format: TableFormat) -> bool:
    marker = f"{name}/{format.value}"
    if format is TableFormat.ICEBERG:
        return any(map(ICEBERG_METADATA.fullmatch, storage.folder(marker).files))
    return storage.has_folder(marker)
