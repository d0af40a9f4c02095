"""Whole columns of values as JSON or CSV text. One library call formats a column, which is what makes output quick."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

_CELLS_AT_ONCE = 200_000
_LARGEST_INTEGER = 1e15  # not far above, floats are written with an exponent


class _Counts(np.ndarray[Any, np.dtype[np.float64]]):
    """Floats that are written as integers when whole, so that a value's text does not depend on its column."""


def counts(weights: NDArray[np.float64]) -> NDArray[Any]:
    """Sums of weights, as integers if all are whole, as they are without weights."""
    whole = (weights == np.floor(weights)).all() and weights.max(initial=0) < _LARGEST_INTEGER
    return weights.astype(np.int64) if whole else weights.view(_Counts)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of the rows that are small enough to encode at once."""
    step = max(1, _CELLS_AT_ONCE // columns)
    return (slice(first, first + step) for first in range(0, rows, step))


def encode(column: NDArray[Any]) -> list[bytes]:
    """The JSON of each number, truth value, time, or row of numbers."""
    values = np.datetime_as_string(column, "s", "UTC") if column.dtype.kind == "M" else column
    text = to_json(values.tolist(), inf_nan_mode="null")
    if isinstance(column, _Counts):
        text = text.replace(b".0,", b",").replace(b".0]", b"]")
    text = text[1:-1]
    if column.ndim == 1:
        return text.split(b",")
    return text.replace(b"],[", b"] [").replace(b"[null,null]", b"null").split()


def json_rows(shape: dict[str, Any], count: int) -> list[bytes]:
    """One JSON object per row, from nested dicts whose leaves are columns."""
    template, columns = _template(shape), list(_leaves(shape))
    return [
        template % row
        for block in blocks(count, len(columns))
        for row in zip(*(encode(column[block]) for column in columns), strict=True)
    ]


def _template(part: Any) -> bytes:
    if not isinstance(part, dict):
        return b"%b"
    members = (to_json(name).replace(b"%", b"%%") + b":" + _template(inner) for name, inner in part.items())
    return b"{%b}" % b",".join(members)


def _leaves(shape: dict[str, Any]) -> Iterator[NDArray[Any]]:
    for part in shape.values():
        yield from _leaves(part) if isinstance(part, dict) else (part,)


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def csv_rows(columns: list[NDArray[Any]]) -> Iterator[bytes]:
    """Blocks of CSV lines. Objects are users' text or None."""
    for block in blocks(len(columns[0]), len(columns)):
        cells = (_csv_cells(column[block]) for column in columns)
        yield b"\n".join(map(b",".join, zip(*cells, strict=True))) + b"\n"


def _csv_cells(column: NDArray[Any]) -> list[bytes]:
    if column.dtype != object:
        return b",".join(encode(column)).replace(b"null", b"").replace(b'"', b"").split(b",")
    texts = column.tolist()
    quoted = {
        text: b"" if text is None else b'"%b"' % spreadsheet_text(text).replace('"', '""').encode()
        for text in set(texts)
    }
    return [quoted[text] for text in texts]
