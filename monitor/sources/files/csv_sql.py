"""SQL over delimited text."""

from collections.abc import Iterable, Sequence

import duckdb

from monitor import limits
from monitor.sources.casts.columns import literal
from monitor.sources.files.headers import Header
from monitor.sources.nested import Column

FAULTS = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException, UnicodeError)
_UNNAMED = "Unnamed: "
DOUBLED, BACKSLASH = '"', "\\"  # what may come before a quote inside quotes


def scan(paths: str, columns: Sequence[Column], delimiter: str, escape: str, options: str) -> str:
    """Every column is text, since the engine's guesses at types lose data."""
    types = ", ".join(f"{column.sql}: 'VARCHAR'" for column in columns)
    return (
        f"read_csv({paths}, columns = {{{types}}}, delim = {literal(delimiter)}, quote = '\"', "
        f"escape = {literal(escape)}, auto_detect = false, header = false, compression = 'none', "
        f"hive_partitioning = false, max_line_size = {limits.LINE_BYTES}, {options})"
    )


def cells_of(header: Header) -> list[Column]:
    """An index of pandas, or row names of R, get the name that pandas would give them."""
    return [
        Column(name if name.strip() else f"{_UNNAMED}{index}", f"c{index}") for index, name in enumerate(header.names)
    ]


def is_a_row(cells: Sequence[Column]) -> str:
    """SQL that is false where these cells are all blank, or repeat the header."""
    is_filled = _any(f"trim({cell.sql}) <> ''" for cell in cells)
    is_no_header = _any(
        f"replace(replace(trim(coalesce({cell.sql}, '')), '\ufeff', ''), '\"', '') "
        f"NOT IN ({literal(cell.name.strip())}, {literal(_as_written(cell))})"
        for cell in cells
    )
    # A short cut for most rows: a cell starts with a digit, unlike the name of its column.
    has_a_digit = [f"{cell.sql} >= '0' AND {cell.sql} < ':'" for cell in cells if not cell.name[0].isdigit()]
    return _any([*has_a_digit, f"{is_filled} AND {is_no_header}"])


def _as_written(cell: Column) -> str:
    """A name that we gave, pandas may have written too."""
    return "" if cell.name.startswith(_UNNAMED) else cell.name.strip()


def _any(conditions: Iterable[str]) -> str:
    """Unlike OR, this stops at the first that holds."""
    return f"CASE {' '.join(f'WHEN {condition} THEN true' for condition in conditions)} ELSE false END"
