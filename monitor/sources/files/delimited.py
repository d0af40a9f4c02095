"""CSV and its kin. Each line below the header is blank, repeats the header, is a row, or is counted as malformed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from monitor.sources.casts.typed import Prunable
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch
from monitor.sources.files.csv_sql import DOUBLED, FAULTS, cells_of, is_a_row, scan
from monitor.sources.files.headers import Header, check_header, read_header
from monitor.sources.files.last_line import hold_cut_row
from monitor.sources.files.sifting import rows_of_clean_files, sift
from monitor.sources.nested import SourceColumn
from monitor.sources.relation import Wanted


def read_delimited(batch: FileBatch, positions: Sequence[int]) -> Iterator[Prunable]:
    groups: dict[Header, list[int]] = {}
    for position in positions:
        header = read_header(batch, position)
        if header is not None and hold_cut_row(batch, position, header):
            check_header(batch, position, header)
            groups.setdefault(header, []).append(position)
    for header, group in groups.items():
        yield from _read(batch, header, group)


def _read(batch: FileBatch, header: Header, positions: Sequence[int]) -> Iterable[Prunable]:
    """Clean files are read once, at full speed. Others are sifted first."""
    if header.lines > 1:
        return _read_sifted(batch, header, positions, clean=())
    cells = cells_of(header)
    rows = scan(batch.path_list(positions), cells, header.delimiter, DOUBLED, "skip = 1")
    try:
        relation = _relation(batch, header, positions, rows, lambda own: is_a_row(list(own.values()) or cells, header))
    except FAULTS:
        return _read_sifted(batch, header, positions, rows_of_clean_files(batch, positions, header))
    # The engine mostly stops at a bad line. Where two threads meet, it may drop the rest of the file instead.
    [(count,)] = batch.db.execute(f"SELECT count(*) FROM ({relation.sql})").fetchall()
    if count == sum(text.count_lines(batch.paths[position]) - 1 for position in positions):
        return [relation]
    clean = rows_of_clean_files(batch, positions, header)  # a value in quotes may span lines
    if len(clean) == len(positions) and sum(clean.values()) == count:
        return [relation]
    return _read_sifted(batch, header, positions, clean)


def _read_sifted(
    batch: FileBatch, header: Header, positions: Sequence[int], clean: Collection[int]
) -> Iterator[Prunable]:
    groups: dict[str, list[int]] = {}
    unsifted = {position: batch.paths[position] for position in positions}
    for position in positions:
        groups.setdefault(DOUBLED if position in clean else sift(batch, position, header), []).append(position)
    for escape, group in groups.items():
        rows = scan(batch.path_list(group), cells_of(header), header.delimiter, escape, "skip = 1, parallel = false")
        try:
            yield _relation(batch, header, group, rows, lambda _: "true")
        except FAULTS:
            batch.paths |= unsifted  # for the right line numbers
            for position in group:
                text.refuse_other_encodings(batch, position)
            raise


def _relation(
    batch: FileBatch,
    header: Header,
    positions: Sequence[int],
    rows: str,
    keep: Callable[[Mapping[Wanted, SourceColumn]], str],
) -> Prunable:
    is_padded = any(name != name.strip() for name in header.names)
    columns = [cell._replace(sql=f"trim({cell.sql})") if is_padded else cell for cell in cells_of(header)]
    return batch.relation(rows, columns, positions, keep=keep, regional=header.delimiter == ";")
