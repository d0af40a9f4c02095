"""Finding the header of a table, under any title, and its delimiter."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise

from monitor.sources.casts.columns import folded

DELIMITERS = ",;\t|"
_SEARCHED_ROWS = 50


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    delimiter: str
    last_line: int  # counted from 0


def split(text: str, delimiter: str, most: int | None = None) -> list[tuple[list[str], int]]:
    """Each row, with the number of lines read by its end."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    rows = []
    with suppress(csv.Error):  # a huge field, under the wrong delimiter or far below the header
        for row in islice(reader, most):
            rows.append(([_unquoted(cell) for cell in row], reader.line_num))
    return rows


def _unquoted(cell: str) -> str:
    """A quote after the space that follows a delimiter is no quote to the csv module."""
    return " " + cell[2:-1] if len(cell) > 2 and cell.startswith(' "') and cell.endswith('"') else cell


def find_header(text: str, delimiters: str, wanted: frozenset[str]) -> Header | None:
    """The first of the rows that look most like one. None if the text is blank."""
    candidates = [header for delimiter in delimiters for header in _candidates(text, delimiter)]
    return max(candidates, key=lambda header: likeness(header, wanted), default=None)


def likeness(header: Header, wanted: frozenset[str]) -> tuple[int, int]:
    """The wanted names in a row, then its words. The first cell is not counted, as an index column has no name."""
    cells = [folded(name[:300]) for name in header.names]
    return len(wanted.intersection(cells)), sum(cell[0] not in "0123456789+-." for cell in cells[1:] if cell)


def _candidates(text: str, delimiter: str) -> Iterator[Header]:
    for (row, end), (below, _) in pairwise([*split(text, delimiter, _SEARCHED_ROWS), ([], 0)]):
        if any(cell.strip() for cell in row):
            width = max(index for index, cell in enumerate(row, 1) if cell.strip())
            yield Header(tuple(row[: max(width, len(below))]), delimiter, end - 1)
