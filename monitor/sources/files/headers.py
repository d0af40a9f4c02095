"""Finding the header of a table, under any title, and its delimiter."""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from monitor.sources.casts.columns import folded

DELIMITERS = ",;\t|"
SEARCHED_ROWS = 50


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    delimiter: str
    first_line: int  # counted from 0
    last_line: int


def split(text: str, delimiter: str, most: int | None = None) -> list[tuple[list[str], int]]:
    """Each row, with the number of lines read by its end."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=False)
    rows = []
    with suppress(csv.Error):  # a huge field, under the wrong delimiter or far below the header
        for row in islice(reader, most):
            rows.append(([_unquoted(cell) for cell in row], reader.line_num))
    return rows


def _unquoted(cell: str) -> str:
    """A quote after the space that follows a delimiter is no quote to the csv module."""
    return " " + cell[2:-1] if len(cell) > 2 and cell.startswith(' "') and cell.endswith('"') else cell


def likeness(row: Sequence[str], wanted: frozenset[str]) -> tuple[int, int]:
    """How much a row looks like the header: by the wanted names that it has, then by its words."""
    cells = {folded(cell[:300]) for cell in row}
    return len(cells & wanted), sum(cell[0] not in "0123456789+-." for cell in cells if cell)


def find_header(text: str, delimiters: str, wanted: frozenset[str]) -> Header | None:
    """None if the text is blank."""
    best, header = (0, 0, False), None
    for delimiter in delimiters:
        rows = split(text, delimiter, SEARCHED_ROWS)
        for index, (row, end) in enumerate(rows):
            if not any(cell.strip() for cell in row):
                continue
            has_rows = index + 1 < len(rows) and len(rows[index + 1][0]) == len(row)
            score = (*likeness(row, wanted), has_rows)
            if (
                header is None
                or score > best
                and (score[0] > best[0] or not best[2] or delimiter != header.delimiter or _is_fuller(row, header))
            ):
                while not row[-1].strip():
                    row = row[:-1]
                best, header = score, Header(tuple(row), delimiter, rows[index - 1][1] if index else 0, end - 1)
    return header


def _is_fuller(row: Sequence[str], header: Header) -> bool:
    """A row below a complete one is data, however many words it has."""
    return sum(bool(cell.strip()) for cell in row) > sum(bool(name.strip()) for name in header.names) + (
        not header.names[0].strip()
    )
