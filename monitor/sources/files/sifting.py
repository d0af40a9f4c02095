"""Finds the lines of a delimited file that are rows, and counts all the others.

The engine's own table of rejects is not used. It misses the lines after an open quote, and takes gigabytes for a line
with many fields. Instead the lines are numbered, and the engine says which numbers it could read.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

from monitor import limits
from monitor.sources.casts.columns import literal
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch, FileColumn
from monitor.sources.files.headers import Header
from monitor.tables import Bools

FAULTS = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException, UnicodeError)
DOUBLED, BACKSLASH = '"', "\\"  # what may come before a quote inside quotes


class _Reading(NamedTuple):
    """What became of each line. One that is neither unread nor a row is blank or a header."""

    escape: str
    is_unread: Bools
    is_row: Bools


def scan(paths: str, columns: Sequence[FileColumn], delimiter: str, escape: str, options: str) -> str:
    """Every column is text, since the engine's guesses at types lose data."""
    types = ", ".join(f"{column.sql}: 'VARCHAR'" for column in columns)
    return (
        f"read_csv({paths}, columns = {{{types}}}, delim = {literal(delimiter)}, quote = '\"', "
        f"escape = {literal(escape)}, auto_detect = false, header = false, compression = 'none', "
        f"hive_partitioning = false, max_line_size = {limits.LINE_BYTES}, {options})"
    )


def cells_of(header: Header) -> list[FileColumn]:
    return [FileColumn(name, f"c{index}") for index, name in enumerate(header.names)]


def is_a_row(cells: Sequence[FileColumn]) -> str:
    """SQL that is false where these cells are all blank, or repeat the header."""
    is_filled = _any(f"trim({sql}) <> ''" for _, sql, _ in cells)
    is_no_header = _any(
        f"replace(replace(trim(coalesce({sql}, '')), '\ufeff', ''), '\"', '') <> {literal(name.strip())}"
        for name, sql, _ in cells
    )
    return f"{is_filled} AND {is_no_header}"


def _any(conditions: Iterable[str]) -> str:
    """Unlike OR, this stops at the first that holds."""
    return f"CASE {' '.join(f'WHEN {condition} THEN true' for condition in conditions)} ELSE false END"


def rows_of_clean_files(batch: FileBatch, positions: Sequence[int], header: Header) -> dict[int, int]:
    """The number of rows in each file whose rows take up every line but the first."""
    cells = cells_of(header)
    rows = scan(batch.path_list(positions), cells, header.delimiter, DOUBLED, "skip = 1, ignore_errors = true")
    whole = f"concat_ws(',', {', '.join(cell.sql for cell in cells)}, '')"
    breaks = f"len(list_filter(string_split({whole}, chr(10)), lambda line: line NOT IN ('', chr(13)))) - 1"
    try:
        found = batch.db.execute(
            f"SELECT {batch.file_column(positions)}, count(*), sum({breaks}) FROM {rows} "
            f"WHERE {is_a_row(cells)} GROUP BY ALL"
        ).fetchall()
    except FAULTS:
        return {}
    return {at: count for at, count, more in found if 1 + count + more == text.count_lines(batch.paths[at])}


def sift(batch: FileBatch, position: int, header: Header) -> str:
    """Leaves the file with nothing but a header and its rows. Returns the escape with which to read it."""
    text.refuse_long_lines(batch, position)
    text.rewrite(batch, position)
    path = Path(batch.paths[position])
    with path.open("rb") as file:
        is_below = np.arange(sum(1 for _ in file)) >= header.lines
    readings = [_reading(batch, path, header, is_below, DOUBLED)]
    if any(b'\\"' in line for _, line in _lines(path, readings[0].is_unread)):  # as Spark and R write
        readings.append(_reading(batch, path, header, is_below, BACKSLASH))
    best = min(readings, key=lambda reading: int(reading.is_unread.sum()))
    blanks = f' \t\n"\x1a{header.delimiter}'.encode()
    for index, line in _lines(path, best.is_unread):
        if line.strip(blanks):
            batch.count_malformed(position, 1, index + 1, line.decode(errors="replace"))
    batch.paths[position] = batch.new_path()
    with path.open("rb") as file, Path(batch.paths[position]).open("wb") as copy:
        copy.write(b"header\n")
        copy.writelines(compress(file, best.is_row.tobytes()))
    path.unlink()
    return best.escape


def _reading(batch: FileBatch, path: Path, header: Header, is_below: Bools, escape: str) -> _Reading:
    is_unread, is_row = is_below.copy(), np.zeros_like(is_below)

    def read(lines: Iterator[tuple[int, bytes]], condition: str = "true") -> None:
        found = batch.db.execute(
            f"SELECT unnest(range(first, first + breaks + 1)) AS line, is_row "
            f"FROM ({_records(batch, lines, header, escape)}) WHERE {condition}"
        ).fetchnumpy()
        is_unread[found["line"]], is_row[found["line"]] = False, found["is_row"]

    read(_lines(path, is_below))
    if any(line.count(b'"') % 2 for _, line in _lines(path, is_unread)):
        # A quote that is left open takes the next lines along, so each of them gets a turn by itself.
        read((numbered for numbered in _lines(path, is_unread) if not numbered[1].count(b'"') % 2), "breaks = 0")
    return _Reading(escape, is_unread, is_row)


def _records(batch: FileBatch, lines: Iterator[tuple[int, bytes]], header: Header, escape: str) -> str:
    """SQL for the records in these lines: the index of the first line of each, and the line breaks inside it."""
    numbered, cells = batch.new_path(), cells_of(header)
    pattern = b"%d" + header.delimiter.replace("%", "%%").encode() + b"%b"
    with Path(numbered).open("wb") as file:
        while batch.seconds_left() and (block := b"".join(map(pattern.__mod__, islice(lines, 10_000)))):
            file.write(block.decode(errors="replace").encode())  # other bytes matter only in a column that is used
    columns = [FileColumn("line", "line"), *cells]
    records = scan(literal(numbered), columns, header.delimiter, escape, "ignore_errors = true, parallel = false")
    return (
        "SELECT line::BIGINT AS first, len(string_split(concat(*COLUMNS(*)), chr(10))) - 1 AS breaks, "
        f"{is_a_row(cells)} AS is_row FROM {records}"
    )


def _lines(path: Path, is_chosen: Bools) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        yield from compress(enumerate(file), is_chosen.tobytes())
