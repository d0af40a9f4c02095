"""JSON Lines, and one JSON array of records. Values are read as text, so that ids and labels keep their spelling."""

import codecs
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress, product
from pathlib import Path

import duckdb

from monitor import limits
from monitor.config import Predictions
from monitor.sources.casts.columns import find_path, folded, literal, unique_name
from monitor.sources.casts.typed import Prunable
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch
from monitor.sources.files.folders import FOLDER_TIME, PATH
from monitor.sources.files.last_line import hold_cut_record
from monitor.sources.inputs import with_spare_columns
from monitor.sources.nested import SourceColumn
from monitor.sources.nested.json_text import pointer
from monitor.sources.paths import readings

_OPTIONS = f"compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {limits.LINE_BYTES}"
_LINES = f"format = 'newline_delimited', ignore_errors = true, {_OPTIONS}"
_ARRAY = f"format = 'array', {_OPTIONS}"


def read_json(batch: FileBatch, positions: Sequence[int]) -> Iterator[Prunable]:
    groups: dict[tuple[str, ...], list[int]] = {}
    unknown = []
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
    for keys, group in groups.items():
        absent = [label for label in _labels_to_come(batch, groups) if not find_path(label, keys)[0]]
        yield _read(batch, sorted(group), [*keys, *absent], _LINES)


def _wanted_keys(batch: FileBatch, record: Collection[str]) -> tuple[str, ...]:
    """The keys to read, if this record has them all, which spares a search through the whole file."""
    keys = [
        next((path.column for path in readings(wanted.column) if path.column in record), None)
        for wanted in batch.request.columns
        if wanted.column not in (PATH, FOLDER_TIME) or wanted.column in record
    ]
    return () if None in keys or batch.request.roles else tuple(dict.fromkeys(filter(None, keys)))


def _labels_to_come(batch: FileBatch, layouts: Iterable[Sequence[str]]) -> list[str]:
    """Writers leave nulls out, so a young file may lack the label's keys. An earlier read or file vouches for them."""
    source = batch.source
    if not isinstance(source, Predictions) or source.query:
        return []
    names = filter(None, (*source.label_columns, source.label_time))
    return [name for name in names if batch.portion.continues or any(find_path(name, keys)[0] for keys in layouts)]


def _first_line(batch: FileBatch, position: int) -> bytes:
    with Path(batch.paths[position]).open("rb") as file:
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


def _read(batch: FileBatch, positions: Sequence[int], keys: Sequence[str], options: str) -> Prunable:
    request = with_spare_columns(batch.request, keys)
    found = {keys[index]: None for wanted in request.columns for index in find_path(wanted.column, keys)[0]}
    used = [key for key in (found if request.columns else keys) if key and "\0" not in key] or ["-"]
    table, paths = unique_name(), batch.path_list(positions)
    names = [f"c{index}" for index in range(len(used))]

    def load(respelt: Mapping[str, Sequence[str]]) -> None:
        scan = f"({_scan(paths, used, respelt, options)}) AS scan(file_index, {', '.join(names)})"
        batch.db.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS FROM {scan}")

    load({})
    if respelt := _other_spellings(batch, _files_with_doubtful_gaps(batch, positions, table, used), used, options):
        load(respelt)
    is_a_row = f"coalesce({', '.join(names)}) IS NOT NULL"
    for index, count in batch.db.execute(
        f"SELECT file_index, count(*) FROM {table} WHERE NOT {is_a_row} GROUP BY ALL ORDER BY ALL"
    ).fetchall():
        batch.count_malformed(positions[index], count, *(_first_bad_line(batch, positions[index], used) or (1, "")))
    columns = [SourceColumn(key, names[used.index(key)] if key in used else "NULL::VARCHAR") for key in keys]
    relation = batch.relation(table, columns, positions, keep=lambda _: is_a_row)
    batch.db.execute(f"DROP TABLE {table}")
    return relation


def _scan(paths: str, keys: Sequence[str], respelt: Mapping[str, Sequence[str]], options: str) -> str:
    if not respelt and len({key.lower() for key in [*keys, "file_index"]}) > len(keys):
        types = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in keys)
        return f"SELECT file_index, * FROM read_json({paths}, columns = {{{types}}}, records = true, {options})"
    # Names that the engine cannot keep apart.
    spellings = (", ".join(f"json ->> {pointer(name)}" for name in (key, *respelt.get(key, ()))) for key in keys)
    values = ", ".join(f"coalesce({one})" for one in spellings)
    return f"SELECT file_index, {values} FROM read_json_objects({paths}, {options})"


def _files_with_doubtful_gaps(batch: FileBatch, positions: Sequence[int], table: str, keys: Sequence[str]) -> list[int]:
    """Those where a key lacks values that may be under other capitals. A look at the bytes clears most files."""
    needed = batch.wanted_names | batch.mentions
    gaps = ", ".join(f"count(c{index}) < count(*)" for index in range(len(keys)))
    doubtful = []
    for index, *has_gaps in batch.db.execute(f"SELECT file_index, {gaps} FROM {table} GROUP BY ALL").fetchall():
        words = [f'"{key}"'.encode() for key in compress(keys, has_gaps) if folded(key) in needed]
        if words and (not b"".join(words).isascii() or text.has_other_case(batch, positions[index], words)):
            doubtful.append(positions[index])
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
