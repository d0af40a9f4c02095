"""CSV and its kin. Each line below the header is blank, repeats the header, is a row, or is counted as malformed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from monitor.sources.casts.typed import Prunable
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch, FileColumn
from monitor.sources.files.headers import Header, check_header, read_header
from monitor.sources.files.last_line import hold_cut_row
from monitor.sources.files.sifting import DOUBLED, FAULTS, cells_of, is_a_row, scan, sift
from monitor.sources.relation import Wanted

UNNAMED = "Unnamed: 0"  # as pandas calls it


def read_delimited(batch: FileBatch, positions: Sequence[int]) -> Iterator[Prunable]:
    groups: dict[Header, list[int]] = {}
    for position in positions:
        header = read_header(batch, position)
        if header is not None and hold_cut_row(batch, position, header):
            check_header(batch, position, header)
            groups.setdefault(header, []).append(position)
    for header, group in groups.items():
        if header.lines == 1 and (relation := _read_clean(batch, header, group)):
            yield relation
        else:
            yield from _read_sifted(batch, header, group)


def _read_clean(batch: FileBatch, header: Header, positions: Sequence[int]) -> Prunable | None:
    """At full speed. None unless every line is a row."""
    cells = cells_of(header)
    rows = scan(batch.path_list(positions), cells, header.delimiter, DOUBLED, "skip = 1")
    with suppress(*FAULTS):
        relation = _relation(batch, header, positions, rows, lambda own: is_a_row(list(own.values()) or cells))
        # The engine mostly stops at a bad line. Where two threads meet, it may drop the rest of the file instead.
        [(count,)] = batch.db.execute(f"SELECT count(*) FROM ({relation.sql})").fetchall()
        if count == sum(text.count_lines(batch.paths[position]) - 1 for position in positions):
            return relation
    return None


def _read_sifted(batch: FileBatch, header: Header, positions: Sequence[int]) -> Iterator[Prunable]:
    groups: dict[str, list[int]] = {}
    for position in positions:
        groups.setdefault(sift(batch, position, header), []).append(position)
    for escape, group in groups.items():
        rows = scan(batch.path_list(group), cells_of(header), header.delimiter, escape, "skip = 1, parallel = false")
        try:
            yield _relation(batch, header, group, rows, lambda _: "true")
        except FAULTS:
            for position in group:
                text.refuse_other_encodings(batch, position)
            raise


def _relation(
    batch: FileBatch,
    header: Header,
    positions: Sequence[int],
    rows: str,
    keep: Callable[[Mapping[Wanted, FileColumn]], str],
) -> Prunable:
    is_padded = any(name != name.strip() for name in header.names)
    columns = [FileColumn(name, f"trim({sql})" if is_padded else sql) for name, sql, _ in cells_of(header)]
    if not columns[0].name.strip():  # an index of pandas, or row names of R
        columns[0] = columns[0]._replace(name=UNNAMED)
    return batch.relation(rows, columns, positions, keep=keep, regional=header.delimiter == ";")
