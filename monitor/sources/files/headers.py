"""Finding the header of a table, under any title, and its delimiter.

The engine's sniffer cannot be told which columns are wanted, and takes a title that has commas for the header.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from monitor import limits
from monitor.sources.casts.columns import find_path, folded, nearest
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch
from monitor.sources.relation import Kind, Request

DELIMITERS = ",;\t|"
_SEARCHED_ROWS = 50
_NUMBER_OR_TIME = re.compile(r"\s*[+-]?\d[\d.,:/TZEe +-]*")
_CLASS_NUMBER = re.compile(r"\d{1,3}(\.0)?")  # may well be the name of a column of scores


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    delimiter: str
    lines: int  # from the start of the file to the end of the header
    below: list[list[str]] = field(compare=False)  # the first rows

    def has_all(self, request: Request) -> bool:
        needed = [wanted for wanted in request.columns if wanted.kind is not Kind.INPUT]
        return bool(needed) and all(find_path(wanted.column, self.names)[0] for wanted in needed)

    @property
    def fits(self) -> bool:
        """Whether at least half of the rows below are as wide."""
        return 2 * sum(len(row) == len(self.names) for row in self.below) >= max(len(self.below), 1)


def read_header(batch: FileBatch, position: int) -> Header | None:
    """None if the file is blank."""
    start = text.start_of(batch, position, text.GLANCE)
    if len(start.splitlines()) < 3:  # the lines are long, or the file is short
        text.refuse_long_lines(batch, position)
        start = text.start_of(batch, position, limits.LINE_BYTES + text.GLANCE)
    return find_header(batch, start, batch.source.delimiter or DELIMITERS)


def find_header(batch: FileBatch, start: str, delimiters: str) -> Header | None:
    """The first row that has the wanted columns, or else the one that looks most like a header."""
    wanted, likeliest = batch.wanted_names, []
    for delimiter in delimiters:
        headers = []
        for header in _candidates(start, delimiter):
            if header.has_all(batch.request):
                return header
            headers.append(header)
        if headers:
            likeliest.append(max(headers, key=lambda header: likeness(header, wanted)))

    def rank(header: Header) -> tuple[int, int, int]:
        """Commas inside a value make many words too, but seldom as many in each row."""
        matches, words = likeness(header, wanted)
        return matches, words if header.fits else 0, words

    return max(likeliest, key=rank, default=None)


def likeness(header: Header, wanted: frozenset[str]) -> tuple[int, int]:
    """The wanted names in a row, then its words. The first cell is not counted, as an index column has no name."""
    cells = [folded(name[:300]) for name in header.names]
    words = [cell for cell in cells[1:] if cell and cell[0] not in "0123456789+-." and '"' not in cell]
    return len(wanted.intersection(cells)), len(words)


def check_header(batch: FileBatch, position: int, header: Header) -> None:
    """Names the cause where a missing column, or a rejection of every line, would hide it."""
    names, wanted = header.names, batch.request.columns
    if len(names) > limits.CSV_COLUMNS:
        raise batch.refusal(position, f"has over {limits.CSV_COLUMNS:,} columns, which is the limit.")
    has_none = len(wanted) > 1 and batch.wanted_names.isdisjoint(map(folded, names))
    if has_none or (not header.has_all(batch.request) and "\ufffd" in "".join(names)):
        text.refuse_other_encodings(batch, position)
    if "\0" in "".join(names):  # as in UTF-16
        raise text.wrong_encoding(batch, position)
    no_header = "Does it lack a header row? Spark writes one only with the option header=true."
    if has_none:
        first = wanted[0]
        cause = no_header if len(names) > 1 else "Set `delimiter` to what separates them."
        fault = f"has no column {first.column!r} (`{first.key}`), nor any other that is needed. {cause}"
        raise batch.refusal(position, fault, nearest(first.column, names))
    if not wanted and _is_a_row(header):
        raise batch.refusal(position, f"starts with values, where the names of columns should be. {no_header}")
    if _lacks_a_name(header):
        raise batch.refusal(
            position,
            "has one field more in its rows than in its header. If these are row names, write it with R's write.csv "
            "or row.names = FALSE. If a number has a decimal comma, put it in quotes.",
        )


def _is_a_row(header: Header) -> bool:
    """Whether it has numbers or times, and has them wherever the row below does."""
    has_values = any(_NUMBER_OR_TIME.fullmatch(name) and not _CLASS_NUMBER.fullmatch(name) for name in header.names)
    pairs = zip(header.names, header.below[0] if header.below else (), strict=False)
    return has_values and all(
        not name or _NUMBER_OR_TIME.fullmatch(name) for name, value in pairs if _NUMBER_OR_TIME.fullmatch(value)
    )


def _lacks_a_name(header: Header) -> bool:
    """Rows with a quote in a value tell nothing, as it may be escaped in another way."""
    rows = header.below
    is_each_wider = all(len(row) == len(header.names) + 1 and '"' not in "".join(row) for row in rows)
    return len(rows) > 2 and is_each_wider and any(row[-1].strip() for row in rows)


def _candidates(start: str, delimiter: str) -> Iterator[Header]:
    reader = csv.reader(io.StringIO(start, newline=None), delimiter=delimiter)
    rows, ends = [], []
    with suppress(csv.Error):  # a huge field, under the wrong delimiter or far below the header
        for row in islice(reader, _SEARCHED_ROWS):
            if "".join(row).strip():
                rows.append(row)
                ends.append(reader.line_num)
    for index, row in enumerate(rows):
        below = rows[index + 1 :]
        named = max(number for number, cell in enumerate(row, 1) if cell.strip())
        names = row[: max(named, len(below[0]) if below else 0)]  # without a delimiter that ends the header alone
        yield Header(tuple(map(_unquoted, names)), delimiter, ends[index], below)


def _unquoted(cell: str) -> str:
    """A quote after the space that follows a delimiter is no quote to the csv module."""
    return " " + cell[2:-1] if len(cell) > 2 and cell.startswith(' "') and cell.endswith('"') else cell
