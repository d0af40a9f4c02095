"""CSV and its kin, read as explicit text columns: the engine's own guesses lose data."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

import duckdb

from monitor import limits
from monitor.sources.casts.columns import folded, literal, unique_name
from monitor.sources.casts.typed import Prunable
from monitor.sources.files import text
from monitor.sources.files.batch import Batch, Column
from monitor.sources.files.headers import DELIMITERS, Header, find_header
from monitor.sources.files.last_line import hold_cut_row
from monitor.sources.relation import Kind, Wanted

_TOTAL = (
    r"(?i)^\W*((grand |sub-?)?totals?|totale|totaal|sum|summe|suma|somme|gesamt(summe|ergebnis)?|average|mean|count"
    r"|合计|总计|合計|總計|итого|всего|합계)([^\w-]|$)"
)
_NO_ROW = re.compile(rf"""[\s,;|"'\x1a\ufeff-]*$|```|#|\(\d+ rows?( affected)?\)$|{_TOTAL[5:]}""", re.IGNORECASE)


def read_delimited(batch: Batch, positions: Sequence[int]) -> Iterator[Prunable]:
    groups: dict[Header, list[int]] = {}
    for position in positions:
        header = _header(batch, position)
        if header is not None and hold_cut_row(batch, position, header):
            if header.last_line:
                text.rewrite(batch, position, skip=header.last_line)
            groups.setdefault(header, []).append(position)
    for header, group in groups.items():
        yield from _read(batch, header, group)


def _header(batch: Batch, position: int) -> Header | None:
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


def _read(batch: Batch, header: Header, positions: Sequence[int], *, rewritten: bool = False) -> Iterator[Prunable]:
    rejects = unique_name()
    types = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(header.names)))
    scan = (
        f"read_csv({batch.path_list(positions)}, columns = {{{types}}}, auto_detect = false, header = false, skip = 1, "
        f"delim = {literal(header.delimiter)}, quote = '\"', escape = '\"', compression = 'none', "
        f"hive_partitioning = false, max_line_size = {limits.LINE_BYTES}, "
        f"rejects_line_size_limit = {limits.LINE_BYTES}, "
        f"store_rejects = true, rejects_table = '{rejects}', rejects_scan = '{rejects}_files')"
    )
    is_padded = any(name != name.strip() for name in header.names)
    columns = [Column(name, f"trim(c{index})" if is_padded else f"c{index}") for index, name in enumerate(header.names)]
    try:
        relation = batch.relation(
            scan, columns, positions, keep=partial(_is_a_row, columns[0]), regional=header.delimiter == ";"
        )
    except duckdb.InvalidInputException as error:
        if not rewritten:  # the engine takes only one kind of line end in a file
            for position in positions:
                text.rewrite(batch, position)
            yield from _read(batch, header, positions, rewritten=True)
        elif len(positions) > 1:
            half = len(positions) // 2
            yield from _read(batch, header, positions[:half], rewritten=True)
            yield from _read(batch, header, positions[half:], rewritten=True)
        elif "line size" in str(error).lower():
            raise text.too_long(batch, positions[0]) from None
        else:
            fault = "is not a valid table. Check its quotes, or set `delimiter`."
            raise batch.refusal(positions[0], fault, str(error).split("\n")[0][:200]) from None
        return
    _count_rejects(batch, header, positions, rejects)
    yield relation


def _is_a_row(first: Column, own: Mapping[Wanted, Column]) -> str:
    """SQL that is false for blank rows, totals and repeats of the header."""
    cells = list(dict.fromkeys(column.sql for column in (first, *own.values())))
    time = next((column.sql for wanted, column in own.items() if wanted.kind is Kind.TIME), None)
    empty = [f"coalesce(trim({cell}), '') = ''" for cell in cells]
    is_named_total = " OR ".join(f"regexp_matches({cell}, {literal(_TOTAL)})" for cell in cells[: None if time else 1])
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


def _count_rejects(batch: Batch, header: Header, positions: Sequence[int], rejects: str) -> None:
    by_path = {batch.paths[position]: position for position in positions}
    lines = batch.db.execute(
        "SELECT file_path, line, any_value(csv_line), list(DISTINCT error_type::VARCHAR) "
        f"FROM {rejects} JOIN {rejects}_files USING (scan_id, file_id) GROUP BY ALL ORDER BY ALL"
    )
    while batch.seconds_left() and (rows := lines.fetchmany(10_000)):
        for path, number, line, faults in rows:
            if "INVALID ENCODING" in faults:
                raise text.wrong_encoding(batch, by_path[path])
            if "LINE SIZE OVER MAXIMUM" in faults:
                raise text.too_long(batch, by_path[path])
            # An open quote takes the lines after it along.
            if count := sum(not _NO_ROW.match(part) for part in line.splitlines()):
                batch.count_malformed(by_path[path], count, number + header.last_line, line)
