"""A last line without a line end is ordinary in a finished file, and a trap in one that is being written."""

import csv
import json
import os
import shutil
from pathlib import Path

from monitor import limits
from monitor.sources.files import names, text
from monitor.sources.files.batch import FRESH, FileBatch
from monitor.sources.files.headers import Header
from monitor.sources.storage import is_remote
from monitor.windows import MINUTE

_QUIET = MINUTE  # a reader that will come again lets a row that looks whole wait until its file is this old


def hold_cut_row(batch: FileBatch, position: int, header: Header) -> bool:
    """Leaves out a last row that is or may be cut. Returns whether there is anything to read."""
    if not (last := _open_line(batch, position)):
        return True
    can_wait = position in batch.growing or (batch.portion.patient and batch.age(position) < _QUIET)
    try:
        fields = next(csv.reader([last.decode()], delimiter=header.delimiter))
    except (UnicodeError, csv.Error):
        return _hold(batch, position, last)
    is_cut = len(fields) < len(header.names) or last.count(b'"') % 2
    is_cut_header = not header.below and not header.has_all(batch.request)
    return _hold(batch, position, last) if can_wait or is_cut or is_cut_header else True


def hold_cut_record(batch: FileBatch, position: int) -> bool:
    """The same for JSON Lines, where a whole line can be told from a cut one."""
    last = _open_line(batch, position)
    try:
        if last.lstrip().startswith(b"{"):
            json.loads(last)
    except (ValueError, RecursionError):
        return _hold(batch, position, last)
    return True


def _open_line(batch: FileBatch, position: int) -> bytes:
    """What follows the last line end of a file that may still be written to."""
    name = batch.files[position].name
    if batch.age(position) >= FRESH or is_remote(name) or names.extensions(name)[1]:  # those two arrive whole
        return b""
    if position in batch.growing:  # from here on, what is read must hold still
        batch.paths[position] = shutil.copyfile(batch.paths[position], batch.new_path())
    with Path(batch.paths[position]).open("rb", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        if file.read(1) in b"\r\n":
            return b""
        file.seek(max(size - limits.LINE_BYTES - 1, 0))
        last = file.read().splitlines()[-1]
    if len(last) > limits.LINE_BYTES:
        raise text.too_long(batch, position)
    return last if last.strip() else b""


def _hold(batch: FileBatch, position: int, last: bytes) -> bool:
    copy = batch.paths[position] = shutil.copyfile(batch.paths[position], batch.new_path())
    kept = max(Path(copy).stat().st_size - len(last), 0)
    os.truncate(copy, kept)
    batch.unsettled.add(position)
    if not kept:
        batch.skip(position)
    return kept > 0
