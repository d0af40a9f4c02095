"""A last line without a line end is ordinary in a finished file, and a trap in one that is being written."""

import json
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from monitor import limits
from monitor.sources.casts.columns import folded
from monitor.sources.files.batch import FRESH, Batch
from monitor.sources.files.headers import Header, split
from monitor.sources.files.listing import has_changed
from monitor.sources.files.text import GLANCE
from monitor.windows import SECOND

_QUIET = SECOND  # a file whose last line is in doubt is watched until it is this old
_PATTERN = 50  # values that are all longer than the last one, after which it is taken to be cut


def hold_cut_row(batch: Batch, position: int, header: Header) -> bool:
    """Leaves out a last row that may be cut. Returns whether there is anything to read."""
    earlier, last = _ending(batch, position)
    if not last:
        return True
    cells = [row for row, _ in split(last, header.delimiter)]
    wanted = batch.wanted_names
    if not earlier.strip() and wanted and wanted <= set(map(folded, header.names)):
        is_cut = _is_growing(batch, position)
    elif not earlier.strip() or not cells or len(cells[-1]) < len(header.names) or last.count('"') % 2:
        is_cut = bool(not earlier.strip() or _could_start_a_row(earlier, last, header)) or _is_growing(batch, position)
    else:
        values = [row[-1] for row, _ in split(earlier, header.delimiter)[1:] if len(row) == len(cells[-1])]
        is_used = not wanted or folded(header.names[-1]) in wanted
        is_cut = (is_used and _looks_cut(cells[-1][-1], values, batch.patient)) or _is_growing(batch, position)
    return _hold(batch, position) if is_cut else True


def hold_cut_record(batch: Batch, position: int) -> bool:
    """The same for JSON Lines, where a whole line can be told from a cut one."""
    last = _ending(batch, position)[1]
    try:
        if last.lstrip("\ufeff ").startswith("{"):
            json.loads(last.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return _hold(batch, position)
    return True


def _ending(batch: Batch, position: int) -> tuple[str, str]:
    """Some lines before an unterminated last line, and that line. Both are empty if it needs no look."""
    if batch.age(position) >= FRESH:
        return "", ""
    if position in batch.growing:  # from here on, what is read must hold still
        batch.paths[position] = shutil.copyfile(batch.paths[position], batch.new_path())
    with Path(batch.paths[position]).open("rb", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        if file.read(1) in b"\r\n":
            return "", ""
        file.seek(max(size - limits.LINE_BYTES, 0))
        tail = file.read().decode("utf-8", "replace")
    start = max(tail.rfind("\n"), tail.rfind("\r")) + 1
    return tail[:start][-GLANCE:], tail[start:] if tail[start:].strip() else ""


def _could_start_a_row(earlier: str, last: str, header: Header) -> bool:
    """A footer such as "Total" or "(120 rows)" starts with a word where rows start with a digit."""
    starts = [row[0].strip()[:1] for row, _ in split(earlier, header.delimiter)[1:] if len(row) >= len(header.names)]
    first = last.lstrip('" ')[:1]
    return not starts or not first or first.isdigit() or not all(start.isdigit() for start in starts)


def _looks_cut(value: str, earlier: Sequence[str], patient: bool) -> bool:
    if not patient:
        return (
            len(earlier) >= _PATTERN and all(len(other) > len(value) for other in earlier) and _is_stem(value, earlier)
        )
    return not earlier or _is_stem(value, earlier) or (value not in earlier and not value.isalpha())


def _is_stem(value: str, earlier: Sequence[str]) -> bool:
    """Whether a longer value starts like this one, taking all digits as alike."""
    zeros = str.maketrans("123456789", "0" * 9)
    stem = value.translate(zeros)
    return any(len(other) > len(value) and other.translate(zeros).startswith(stem) for other in earlier)


def _is_growing(batch: Batch, position: int) -> bool:
    file = batch.files[position]
    if position in batch.growing or file.name.startswith("s3://"):  # objects appear whole
        return position in batch.growing
    time.sleep(max(_QUIET - max(batch.age(position), (time.monotonic() - batch.started) * SECOND), 0) / SECOND)
    return has_changed(file)


def _hold(batch: Batch, position: int) -> bool:
    copy = batch.paths[position] = shutil.copyfile(batch.paths[position], batch.new_path())
    with Path(copy).open("r+b") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - limits.LINE_BYTES, 0))
        tail = file.read()
        kept = file.truncate(start + max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1)
    batch.unsettled.add(position)
    if not kept:
        batch.skip(position)
    return kept > 0
