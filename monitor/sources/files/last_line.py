"""A last line without a line end is ordinary in a finished file, and a trap in one that is being written."""

import json
import os
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from monitor import limits
from monitor.sources.casts.columns import folded
from monitor.sources.files.batch import FRESH, FileBatch
from monitor.sources.files.headers import Header, split
from monitor.sources.files.listing import has_changed
from monitor.sources.files.names import extensions
from monitor.sources.files.text import GLANCE
from monitor.sources.relation import Kind
from monitor.windows import SECOND

_QUIET = SECOND  # a file whose last line is in doubt is watched until it is this old
_PATTERN = 50  # values that are all longer than the last one, after which it is taken to be cut


def hold_cut_row(batch: FileBatch, position: int, header: Header) -> bool:
    """Leaves out a last row that may be cut. Returns whether there is anything to read."""
    earlier, last = _ending(batch, position)
    if not last:
        return True
    return _hold(batch, position) if _is_cut(batch, header, earlier, last) or _is_growing(batch, position) else True


def _is_cut(batch: FileBatch, header: Header, earlier: str, last: str) -> bool:
    wanted, names = batch.wanted_names, [folded(name) for name in header.names]
    if not earlier.strip():  # the header itself
        return not wanted or not wanted <= set(names)
    if last.count('"') % 2 or last.endswith("\ufffd"):
        return True
    rows = [row for row, _ in split(earlier, header.delimiter)[1:] if len(row) >= len(names)]
    cells = next((row for row, _ in split(last, header.delimiter)), [""])
    if len(cells) < len(names):
        # A footer such as "Total" or "(120 rows)" starts with a word where rows start with a digit.
        starts = {row[0].strip()[:1].isdigit() for row in rows}
        return starts != {True} or not re.match(r"\W*[^\W\d]|\(", last)
    if len(cells) > len(names) or last.endswith('"') or (wanted and names[-1] not in wanted):
        return False
    value, values = cells[-1], [row[len(names) - 1] for row in rows]
    if not batch.portion.patient:
        return len(values) >= _PATTERN and min(map(len, values)) > len(value) and _is_stem(value, values)
    is_number = any(folded(each.column) == names[-1] and each.kind is Kind.NUMBER for each in batch.request.columns)
    is_whole = value in (*values, "0", "1") or {len(other) for other in values if other} == {len(value)}
    return is_number or not is_whole or _is_stem(value, values)


def hold_cut_record(batch: FileBatch, position: int) -> bool:
    """The same for JSON Lines, where a whole line can be told from a cut one."""
    last = _ending(batch, position)[1]
    try:
        if last.lstrip("\ufeff ").startswith("{"):
            json.loads(last.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return _hold(batch, position)
    return True


def _ending(batch: FileBatch, position: int) -> tuple[str, str]:
    """Some lines before an unterminated last line, and that line. Both are empty if it needs no look."""
    name = batch.files[position].name
    if batch.age(position) >= FRESH or name.startswith("s3://") or extensions(name)[1]:  # those two are whole or unread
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


def _is_stem(value: str, earlier: Sequence[str]) -> bool:
    """Whether a longer value starts like this one, taking all digits as alike."""
    zeros = str.maketrans("123456789", "0" * 9)
    stem = value.translate(zeros)
    return any(len(other) > len(value) and other.translate(zeros).startswith(stem) for other in earlier)


def _is_growing(batch: FileBatch, position: int) -> bool:
    if position in batch.growing:
        return True
    time.sleep(max(_QUIET - max(batch.age(position), (time.monotonic() - batch.started) * SECOND), 0) / SECOND)
    return has_changed(batch.files[position])


def _hold(batch: FileBatch, position: int) -> bool:
    copy = batch.paths[position] = shutil.copyfile(batch.paths[position], batch.new_path())
    with Path(copy).open("r+b") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - limits.LINE_BYTES, 0))
        tail = file.read()
        kept = file.truncate(start + max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1)
    batch.unsettled.add(position)
    if not kept:
        batch.skip(position)
    return kept > 0
