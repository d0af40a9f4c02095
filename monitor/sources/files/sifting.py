"""Finds the lines of a delimited file that are rows, and counts all the others.

The engine's own table of rejects is not used. It misses the lines after an open quote, and takes gigabytes for a line
with many fields. Instead the lines are numbered, and the engine says which numbers it could read.
"""

import csv
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.sources.casts.columns import folded, literal
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch
from monitor.sources.files.csv_sql import BACKSLASH, DOUBLED, FAULTS, cells_of, is_a_row, scan, swallows_rows
from monitor.sources.files.headers import Header
from monitor.sources.nested import SourceColumn
from monitor.tables import Bools


class _Reading(NamedTuple):
    """What became of each line. One that is neither unread nor a row is blank or a header."""

    escape: str
    is_unread: Bools
    is_row: Bools


def rows_of_clean_files(batch: FileBatch, positions: Sequence[int], header: Header) -> dict[int, int]:
    """The number of rows in each file whose rows take up every line but the first."""
    cells = cells_of(header)
    rows = scan(batch.path_list(positions), cells, header.delimiter, DOUBLED, "skip = 1, ignore_errors = true")
    whole = f"concat_ws(',', {', '.join(cell.sql for cell in cells)}, '')"
    breaks = f"len(list_filter(string_split({whole}, chr(10)), lambda line: line NOT IN ('', chr(13)))) - 1"
    try:
        found = batch.db.execute(
            f"SELECT {batch.file_column(positions)}, count(*), sum({breaks}) FROM {rows} "
            f"WHERE {is_a_row(cells, header)} AND NOT {swallows_rows(cells, header)} GROUP BY ALL"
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
    for index, line in _lines(path, is_below & ~best.is_unread & ~best.is_row):
        if line.strip(blanks) and _moves_a_column(batch, header, line):
            fault = f"has a second header on line {index + 1}, with other columns or another order."
            raise batch.refusal(position, f"{fault} Save each part as a file of its own.")
    batch.paths[position] = batch.new_path()
    with path.open("rb") as file, Path(batch.paths[position]).open("wb") as copy:
        copy.write(b"header\n")
        copy.writelines(compress(file, best.is_row.tobytes()))
    return best.escape


def _moves_a_column(batch: FileBatch, header: Header, line: bytes) -> bool:
    """Whether a later header has another name in the place of a column that is read."""
    names = next(csv.reader([line.decode("utf-8-sig", "replace")], delimiter=header.delimiter, skipinitialspace=True))
    return len(names) == len(header.names) and any(
        first != later and first and (first in batch.wanted_names or batch.request.roles or not batch.request.columns)
        for first, later in zip(map(folded, header.names), map(folded, names), strict=True)
    )


def _reading(batch: FileBatch, path: Path, header: Header, is_below: Bools, escape: str) -> _Reading:
    reading = _Reading(escape, is_unread=is_below.copy(), is_row=np.zeros_like(is_below))
    _read_lines(batch, header, _lines(path, is_below), reading)
    if any(line.count(b'"') % 2 for _, line in _lines(path, reading.is_unread)):
        # A quote that is left open takes the next lines along, so each of them gets a turn by itself.
        others = ((index, line) for index, line in _lines(path, reading.is_unread) if not line.count(b'"') % 2)
        _read_lines(batch, header, others, reading, singly=True)
    return reading


def _read_lines(
    batch: FileBatch, header: Header, lines: Iterator[tuple[int, bytes]], reading: _Reading, *, singly: bool = False
) -> None:
    """Notes in `reading` those that the engine can read."""
    numbered, cells = batch.new_path(), cells_of(header)
    pattern = b"%d" + header.delimiter.replace("%", "%%").encode() + b"%b"
    with Path(numbered).open("wb") as file:
        while batch.seconds_left() and (block := b"".join(map(pattern.__mod__, islice(lines, 10_000)))):
            file.write(block.decode(errors="replace").encode())  # other bytes matter only in a column that is used
    columns, options = [SourceColumn("first", "first"), *cells], "ignore_errors = true, parallel = false"
    found = batch.db.execute(
        "SELECT first::BIGINT + unnest(range(span)) AS line, is_row FROM ("
        f"SELECT first, len(string_split(concat(*COLUMNS(*)), chr(10))) AS span, {is_a_row(cells, header)} AS is_row "
        f"FROM {scan(literal(numbered), columns, header.delimiter, reading.escape, options)}"
        f" WHERE NOT {swallows_rows(cells, header, numbered=True)}) WHERE {'span = 1' if singly else 'true'}"
    ).fetchnumpy()
    Path(numbered).unlink()
    reading.is_unread[found["line"]], reading.is_row[found["line"]] = False, found["is_row"]


def _lines(path: Path, is_chosen: Bools) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        yield from compress(enumerate(file), is_chosen.tobytes())
