"""SQL over delimited text."""

import re
from collections.abc import Iterable, Sequence

import duckdb

from monitor import limits
from monitor.sources.casts.columns import literal
from monitor.sources.files.headers import Header
from monitor.sources.nested import SourceColumn

FAULTS = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException, UnicodeError)
_UNNAMED = "Unnamed: "
DOUBLED, BACKSLASH = '"', "\\"  # what may come before a quote inside quotes


def scan(paths: str, columns: Sequence[SourceColumn], delimiter: str, escape: str, options: str) -> str:
    """Every column is text, since the engine's guesses at types lose data."""
    types = ", ".join(f"{column.sql}: 'VARCHAR'" for column in columns)
    return (
        f"read_csv({paths}, columns = {{{types}}}, delim = {literal(delimiter)}, quote = '\"', "
        f"escape = {literal(escape)}, auto_detect = false, header = false, compression = 'none', "
        f"hive_partitioning = false, max_line_size = {limits.LINE_BYTES}, {options})"
    )


def cells_of(header: Header) -> list[SourceColumn]:
    """An index of pandas, or row names of R, get the name that pandas would give them."""
    return [
        SourceColumn(name if name.strip() else f"{_UNNAMED}{index}", f"c{index}")
        for index, name in enumerate(header.names)
    ]


def is_a_row(cells: Sequence[SourceColumn], header: Header) -> str:
    """SQL that is false where these cells are all blank, or are those of a header, in whatever order."""
    is_filled = _any(f"trim({cell.sql}) <> ''" for cell in cells)
    is_no_header = _any(
        f"{_bare(cell)} NOT IN ({literal(cell.name.strip())}, {literal(_as_written(cell))})" for cell in cells
    )
    # A short cut for most rows: a cell starts with a digit, unlike the name of its column.
    has_a_digit = [f"{cell.sql} >= '0' AND {cell.sql} < ':'" for cell in cells if not cell.name[0].isdigit()]
    return _any([*has_a_digit, f"{is_filled} AND {is_no_header} AND NOT {_are_mostly_names(cells, header)}"])


def swallows_rows(cells: Sequence[SourceColumn], header: Header, *, numbered: bool = False) -> str:
    """SQL for whether a record's further lines are mostly rows themselves, as they are between two stray quotes."""
    values = ", ".join(f"coalesce({cell.sql}, '')" for cell in cells)
    record = f"concat_ws({literal(header.delimiter)}, {values})"
    lines = f"string_split({record}, chr(10))[2:]"
    fields = f"string_split(line, {literal(header.delimiter)})[{1 + numbered}:]"
    looks = [f"regexp_full_match({fields}[{index + 1}], '{shape}')" for index, shape in _shapes(header)[:2]]
    is_like_a_row = " AND ".join([f"len({fields}) = {len(cells)}", *looks])
    return (
        f"CASE WHEN contains({record}, chr(10)) "
        f"THEN 2 * len(list_filter({lines}, lambda line: {is_like_a_row})) >= len({lines}) ELSE false END"
    )


def _shapes(header: Header) -> list[tuple[int, str]]:
    """Patterns for the columns that always have a digit, such as the id and the time. They tell a row from prose."""
    columns = zip(*(row for row in header.below if len(row) == len(header.names)), strict=True)
    return [
        (index, r".*\d.*" if any(" " in value.strip() for value in values) else r"\s*\S*\d\S*\s*")
        for index, values in enumerate(columns)
        if all(re.search("[0-9]", value) and "\n" not in value for value in values)
    ]


def _are_mostly_names(cells: Sequence[SourceColumn], header: Header) -> str:
    """Names that are numbers do not count, since values are numbers too."""
    words = {name for name in map(str.strip, header.names) if name and not name[0].isdigit()}
    names = f"[{', '.join(literal(word.lower()) for word in sorted(words))}]::VARCHAR[]"
    values = [f"lower({_bare(cell)})" for cell in cells]
    half = max(sum(cell.name.strip() in words for cell in cells) // 2, 1)
    # A short cut for most rows: their first cells do not start as any name does.
    starts = literal(f'(?i)^[ "\ufeff]*(?:{"|".join(sorted({re.escape(word[:3]) for word in words}))})')
    may_be = _any(f"regexp_matches({cell.sql}, {starts})" for cell in cells[:2])
    count = f"len(list_intersect({names}, [{', '.join(values)}]))"
    return f"CASE WHEN {may_be} THEN {count} > {half} ELSE false END"


def _bare(cell: SourceColumn) -> str:
    return f"replace(replace(trim(coalesce({cell.sql}, '')), '\ufeff', ''), '\"', '')"


def _as_written(cell: SourceColumn) -> str:
    """A name that we gave, pandas may have written too."""
    return "" if cell.name.startswith(_UNNAMED) else cell.name.strip()


def _any(conditions: Iterable[str]) -> str:
    """Unlike OR, this stops at the first that holds."""
    return f"CASE {' '.join(f'WHEN {condition} THEN true' for condition in conditions)} ELSE false END"
