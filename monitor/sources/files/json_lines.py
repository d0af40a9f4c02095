"""JSON Lines, and one JSON array of records. Values are read as text, so that ids and labels keep their spelling."""

import codecs
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, product
from pathlib import Path

import duckdb

from monitor import limits
from monitor.config import Predictions
from monitor.sources import paths
from monitor.sources.casts.columns import find_path, folded, unique_name
from monitor.sources.casts.typed import Prunable
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch
from monitor.sources.files.folders import FOLDER_TIME, PATH
from monitor.sources.files.json_sql import key_column, select_keys, select_paths, value_column
from monitor.sources.files.last_line import hold_cut_record
from monitor.sources.inputs import with_spare_columns
from monitor.sources.nested import SourceColumn

_OPTIONS = f"compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {limits.LINE_BYTES}"
_LINES = f"format = 'newline_delimited', ignore_errors = true, {_OPTIONS}"
_ARRAY = f"format = 'array', {_OPTIONS}"


def read_json(batch: FileBatch, positions: Sequence[int]) -> Iterator[Prunable]:
    """While no file has had the label's keys, JSON Lines are left to a later call, or to `read_remaining_json`."""
    groups, unknown = batch.json_layouts, []
    for position in positions:
        first = _first_line(batch, position)
        if _is_by_column(batch, position, first):
            fault = 'holds one object of columns, as pandas writes by default. Write it with orient="records".'
            raise batch.refusal(position, fault)
        if first.startswith(b"["):
            yield from _read_array(batch, position)
        elif hold_cut_record(batch, position):
            if names := _wanted_keys(batch, _record(first) or {}):
                groups.setdefault(names, []).append(position)
            else:
                unknown.append(position)
    for position, keys in _keys(batch, unknown, _LINES).items():
        groups.setdefault(keys, []).append(position)
    if _labels_to_come(batch) == _labels(batch):
        yield from read_remaining_json(batch)


def read_remaining_json(batch: FileBatch) -> Iterator[Prunable]:
    to_come = _labels_to_come(batch)
    for keys, group in batch.json_layouts.items():
        if group:
            absent = [label for label in to_come if not find_path(label, keys)[0]]
            yield _read(batch, sorted(group), [*keys, *absent], _LINES)
            group.clear()


def _wanted_keys(batch: FileBatch, record: Collection[str]) -> tuple[str, ...]:
    """The keys to read, if this record has them all, which spares a search through the whole file."""
    keys = [
        next((path.column for path in paths.readings(wanted.column) if path.column in record), None)
        for wanted in batch.request.columns
        if wanted.column not in (PATH, FOLDER_TIME) or wanted.column in record
    ]
    return () if None in keys or batch.request.roles else tuple(dict.fromkeys(filter(None, keys)))


def _labels(batch: FileBatch) -> list[str]:
    source = batch.source
    if not isinstance(source, Predictions) or source.query:
        return []
    return list(filter(None, (*source.label_columns, source.label_time)))


def _labels_to_come(batch: FileBatch) -> list[str]:
    """Writers leave nulls out, so a young file may lack the label's keys. An earlier read or file vouches for them."""
    if batch.portion.continues:
        return _labels(batch)
    return [name for name in _labels(batch) if any(find_path(name, keys)[0] for keys in batch.json_layouts)]


def _first_line(batch: FileBatch, position: int) -> bytes:
    with open(batch.paths[position], "rb") as file:  # noqa: PTH123 (pathlib is slow, and files are many)
        line = file.readline(text.GLANCE)
        while line and not line.strip():
            line = file.readline(text.GLANCE)
    if b"\0" in line:
        raise text.wrong_encoding(batch, position)
    if line.startswith(codecs.BOM_UTF8) or b"\r" in line.rstrip():
        text.rewrite(batch, position)
    return line.removeprefix(codecs.BOM_UTF8).strip().partition(b"\r")[0]


def _is_by_column(batch: FileBatch, position: int, first: bytes) -> bool:
    """Whether the whole file is one object of objects with the same keys. If it is long, its start must tell."""
    if first != b"{" and not re.match(rb'\{"[^"]*":\{', first):
        return False
    if _record(first) and Path(batch.paths[position]).stat().st_size > 2 * len(first):
        return False
    start = text.start_of(batch, position, limits.LINE_BYTES)
    if (whole := _record(start)) is None:
        return bool(
            re.match(r'\s*\{\s*"[^"]*":\s*\{(?>\s*"\d+":\s*(?:"(?:[^"\\]|\\.)*+"|[^",{}]++),){100}', start)
        ) and not _record(first)
    rows = {tuple(column) if isinstance(column, dict) else () for column in whole.values()}
    return len(whole) > 1 and len(rows) == 1 and rows != {()}


def _record(line: str | bytes) -> dict[str, object] | None:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _layouts(batch: FileBatch, positions: Sequence[int], options: str) -> list[tuple[int, list[str]]]:
    """Each list of keys that a record has, with the position of its file."""
    if not positions:
        return []
    found = batch.db.execute(
        f"SELECT DISTINCT file_index, json_keys(json) AS keys FROM read_json_objects({batch.path_list(positions)}, "
        f"{options}) ORDER BY file_index, len(keys) DESC, keys"
    ).fetchall()
    return [(positions[index], keys or []) for index, keys in found]


def _keys(batch: FileBatch, positions: Sequence[int], options: str) -> dict[int, tuple[str, ...]]:
    """Every key of each file, since a record may leave some out."""
    found: dict[int, dict[str, None]] = {position: {} for position in positions}
    for position, keys in _layouts(batch, positions, options):
        found[position] |= dict.fromkeys(keys)
    for position in positions:
        if not found[position] and options == _LINES and (bad := _first_bad_line(batch, position, ())):
            raise batch.refusal(position, "is not JSON Lines, which has one {...} on each line.", f"Line {bad[0]}.")
    return {position: tuple(keys) for position, keys in found.items() if keys}


def _read_array(batch: FileBatch, position: int) -> Iterator[Prunable]:
    try:
        keys = _keys(batch, [position], _ARRAY)
    except (duckdb.InvalidInputException, UnicodeError):
        batch.skip_unreadable(position, "a JSON array of records")
        return
    if keys:
        yield _read(batch, [position], keys[position], _ARRAY)


@dataclass(frozen=True)
class _Tally:
    """What the records of one file have."""

    position: int
    not_rows: int
    is_in_doubt: bool
    keys_with_gaps: list[str]
    paths_with_values: list[paths.Path]


def _read(batch: FileBatch, positions: Sequence[int], keys: Sequence[str], options: str) -> Prunable:
    """Paths are followed as the records are parsed. If that may have missed a value, the keys are read whole."""
    request = with_spare_columns(batch.request, keys)
    found = {keys[index]: None for wanted in request.columns for index in find_path(wanted.column, keys)[0]}
    used = [key for key in (found if request.columns else keys) if key and "\0" not in key] or ["-"]
    table, files = unique_name(), batch.path_list(positions)
    whole = {key: paths.Path(key, ()) for key in used}

    def load(select: str, read: Mapping[str, paths.Path]) -> list[_Tally]:
        batch.db.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS {select}")
        return _tallies(batch, positions, table, list(read.values()))

    read = _wanted_paths(batch, keys, used) or whole
    is_narrowed = read is not whole
    select = select_paths(files, options, [*read.values()]) if is_narrowed else select_keys(files, options, used, {})
    tallies = load(select, read)
    respelt = _other_spellings(batch, _files_with_doubtful_gaps(batch, tallies), used, options)
    if respelt or (is_narrowed and _may_have_missed_values(tallies, read.values())):
        read = whole
        tallies = load(select_keys(files, options, used, respelt), read)
    for tally in tallies:
        if tally.not_rows:
            example = _first_bad_line(batch, tally.position, used) or (1, "")
            batch.count_malformed(tally.position, tally.not_rows, *example)
    columns = {key: SourceColumn(key, "NULL::VARCHAR") for key in keys}
    for index, (name, path) in enumerate(read.items()):
        if path.steps or name in columns:
            columns[name] = SourceColumn(name, value_column(index), is_member=bool(path.steps))
    relation = batch.relation(table, [*columns.values()], positions, keep=lambda _: _is_a_row(len(read)), is_table=True)
    batch.db.execute(f"DROP TABLE {table}")
    return relation


def _wanted_paths(batch: FileBatch, keys: Sequence[str], used: Collection[str]) -> dict[str, paths.Path]:
    """By the name of the column that each gives. Empty if none has steps, or if the keys must be read whole."""
    by_name = {}
    for wanted in batch.request.columns:
        found, steps = find_path(wanted.column, keys)
        if len(found) > 1 or "\0" in "".join(steps):
            return {}
        if found and (key := keys[found[0]]) in used:
            by_name[wanted.column if steps else key] = paths.Path(key, steps)
    return by_name if batch.request.roles is None and any(path.steps for path in by_name.values()) else {}


def _is_a_row(width: int) -> str:
    return f"({' OR '.join(map(key_column, range(width)))})"


def _tallies(batch: FileBatch, positions: Sequence[int], table: str, read: Sequence[paths.Path]) -> list[_Tally]:
    gaps = ", ".join(f"NOT bool_and({key_column(index)})" for index in range(len(read)))
    values = ", ".join(f"count({value_column(index)}) > 0" if path.steps else "true" for index, path in enumerate(read))
    found = batch.db.execute(
        f"SELECT file_index, count_if(NOT {_is_a_row(len(read))}), bool_or(is_in_doubt), [{gaps}], [{values}] "
        f"FROM {table} GROUP BY file_index ORDER BY file_index"
    ).fetchall()
    keys = [path.column for path in read]
    return [
        _Tally(positions[index], not_rows, is_in_doubt, [*compress(keys, has_gaps)], [*compress(read, has_values)])
        for index, not_rows, is_in_doubt, has_gaps, has_values in found
    ]


def _may_have_missed_values(tallies: Sequence[_Tally], read: Iterable[paths.Path]) -> bool:
    """A path that led to no value at all may be misspelt, and the advice on that needs its key's whole value."""
    with_values = {path for tally in tallies for path in tally.paths_with_values}
    return any(tally.is_in_doubt for tally in tallies) or not with_values.issuperset(read)


def _files_with_doubtful_gaps(batch: FileBatch, tallies: Sequence[_Tally]) -> list[int]:
    """Those where a key lacks values that may be under other capitals. A look at the bytes clears most files."""
    needed, doubtful = batch.wanted_names | batch.mentions, []
    for tally in tallies:
        words = [f'"{key}"'.encode() for key in tally.keys_with_gaps if folded(key) in needed]
        if words and (not b"".join(words).isascii() or text.has_other_case(batch, tally.position, words)):
            doubtful.append(tally.position)
    return doubtful


def _other_spellings(
    batch: FileBatch, positions: Sequence[int], keys: Sequence[str], options: str
) -> dict[str, list[str]]:
    """Two keys that differ only by case are one column, unless a record has both."""
    records = [record for _, record in _layouts(batch, positions, options)]
    names = sorted({name for record in records for name in record})
    found: dict[str, list[str]] = {}
    for key, name in product(keys, names):
        if name != key and folded(name) == folded(key) and not any(key in one and name in one for one in records):
            found.setdefault(key, []).append(name)
    return found


def _first_bad_line(batch: FileBatch, position: int, keys: Sequence[str]) -> tuple[int, str] | None:
    """The rest is decoded too: to the engine, a line in another encoding is just not JSON."""
    with text.decoding(batch, position), Path(batch.paths[position]).open(encoding="utf-8") as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES + 1), ""), 1):
            if len(line) > limits.LINE_BYTES:
                raise text.too_long(batch, position)
            if line.strip() and all((_record(line) or {}).get(key) is None for key in keys):
                while file.read(text.BLOCK):
                    batch.seconds_left()
                return number, line
    return None
