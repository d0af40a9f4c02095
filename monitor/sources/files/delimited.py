"""CSV and its kin, read as explicit text columns: the engine's own guesses lose data."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

import duckdb

from monitor import limits
from monitor.sources.casts.columns import folded, literal
from monitor.sources.casts.typed import Prunable
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch, FileColumn
from monitor.sources.files.headers import DELIMITERS, Header, find_header
from monitor.sources.files.last_line import hold_cut_row
from monitor.sources.files.sifting import TOTAL, sift
from monitor.sources.relation import Kind, Wanted


def read_delimited(batch: FileBatch, positions: Sequence[int]) -> Iterator[Prunable]:
    groups: dict[Header, list[int]] = {}
    for position in positions:
        header = _header(batch, position)
        if header is not None and hold_cut_row(batch, position, header):
            if header.last_line:
                text.rewrite(batch, position, skip=header.last_line)
            groups.setdefault(header, []).append(position)
    for header, group in groups.items():
        yield from _read(batch, header, group)


def _header(batch: FileBatch, position: int) -> Header | None:
    delimiters, wanted = batch.source.delimiter or DELIMITERS, batch.wanted_names
    with Path(batch.paths[position]).open("rb") as file:
        first = file.readline(limits.LINE_BYTES + 1)
        if header := _plain_header(first, delimiters, wanted) if len(first) < text.GLANCE else None:
            return header
        if len(first) > limits.LINE_BYTES and b"\r" not in first:
            raise text.too_long(batch, position)
        start = (first + file.read(text.GLANCE)).decode("utf-8-sig", "replace")
    header = find_header(start, delimiters, wanted)
    names = "".join(header.names) if header else ""
    lacks_some = header is not None and not (wanted and wanted <= set(map(folded, header.names)))
    if "\0" in names or ("\ufffd" in names and lacks_some):
        raise text.wrong_encoding(batch, position)
    return header


@lru_cache(maxsize=64)
def _plain_header(line: bytes, delimiters: str, wanted: frozenset[str]) -> Header | None:
    """Most files start with the same complete header, and need no search."""
    header = find_header(line.decode("utf-8-sig", "replace"), delimiters, wanted) if wanted else None
    if (
        header is None
        or b"\r" in line.rstrip()
        or line.count(b'"') % 2
        or line.rstrip(b'\r\n "').endswith(header.delimiter.encode())
    ):
        return None
    return header if wanted <= set(map(folded, header.names)) else None


def _read(batch: FileBatch, header: Header, positions: Sequence[int], *, sifted: bool = False) -> Iterator[Prunable]:
    """The engine reads clean files at full speed, and stops at the first line that is no row."""
    if len(header.names) > limits.CSV_COLUMNS:
        raise batch.refusal(positions[0], f"has over {limits.CSV_COLUMNS:,} columns, which is the limit.")
    types = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(header.names)))
    scan = (
        f"read_csv({batch.path_list(positions)}, columns = {{{types}}}, auto_detect = false, header = false, skip = 1, "
        f"delim = {literal(header.delimiter)}, quote = '\"', escape = '\"', compression = 'none', "
        f"hive_partitioning = false, max_line_size = {limits.LINE_BYTES})"
    )
    is_padded = any(name != name.strip() for name in header.names)
    columns = [
        FileColumn(name, f"trim(c{index})" if is_padded else f"c{index}") for index, name in enumerate(header.names)
    ]
    try:
        relation = batch.relation(
            scan, columns, positions, keep=partial(_is_a_row, columns[0]), regional=header.delimiter == ";"
        )
    except (duckdb.InvalidInputException, duckdb.ConversionException, UnicodeError) as error:
        if not sifted:
            for position in positions:
                sift(batch, position, header)
            yield from _read(batch, header, positions, sifted=True)
        elif len(positions) > 1:  # to name the file at fault
            half = len(positions) // 2
            yield from _read(batch, header, positions[:half], sifted=True)
            yield from _read(batch, header, positions[half:], sifted=True)
        elif "Invalid unicode" in str(error) or isinstance(error, UnicodeError):
            raise text.wrong_encoding(batch, positions[0]) from None
        elif "line size" in str(error).lower():
            raise text.too_long(batch, positions[0]) from None
        else:
            fault = "is not a valid table. Check its quotes, or set `delimiter`."
            raise batch.refusal(positions[0], fault, str(error).split("\n")[0][:200]) from None
    else:
        yield relation


def _is_a_row(first: FileColumn, own: Mapping[Wanted, FileColumn]) -> str:
    """SQL that is false for blank rows, totals and repeats of the header."""
    cells = list(dict.fromkeys(column.sql for column in (first, *own.values())))
    time = next((column.sql for wanted, column in own.items() if wanted.kind is Kind.TIME), None)
    empty = [f"coalesce(trim({cell}), '') = ''" for cell in cells]
    is_named_total = " OR ".join(
        f"regexp_matches({cell}, {literal(f'(?i)^{TOTAL}')})" for cell in cells[: None if time else 1]
    )
    # A real row may start with "Total" too, but it has a time, or at least no gaps.
    has_gaps = f"NOT regexp_matches(coalesce({time}, ''), '\\d')" if time else " OR ".join(empty)
    if not time and any(column == first and wanted.key.endswith("id") for wanted, column in own.items()):
        has_gaps = f"{has_gaps} OR NOT regexp_matches({first.sql}, '\\d')"
    is_header = " AND ".join(
        f"trim({column.sql}, ' \ufeff') = {literal(column.name.strip())}" for column in own.values() or [first]
    )
    return (
        f"CASE WHEN {time or first.sql} >= '0' AND {time or first.sql} < ':' THEN true ELSE "
        f"(({' AND '.join(empty)}) OR (({is_named_total}) AND ({has_gaps})) OR ({is_header})) IS NOT TRUE END"
    )
