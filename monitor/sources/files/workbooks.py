"""Excel and OpenDocument workbooks: the sheet with the data becomes a CSV file."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from monitor.errors import suggest
from monitor.sources.casts.columns import find_column, folded
from monitor.sources.files.batch import FileBatch
from monitor.sources.files.headers import find_header, likeness
from monitor.sources.files.text import GLANCE


def convert_workbook(batch: FileBatch, position: int) -> None:
    folder, delimiter = tempfile.mkdtemp(dir=batch.folder), batch.source.delimiter or ","
    command = [sys.executable, "-P", str(Path(__file__).with_name("sheets.py")), batch.paths[position]]
    try:
        saved = subprocess.run([*command, folder, delimiter], capture_output=True, timeout=batch.seconds_left())
    except subprocess.TimeoutExpired:
        raise batch.too_slow() from None
    if not (names := json.loads(saved.stdout or "[]")):
        batch.skip_unreadable(position, "a workbook without a password")
        return
    if saved.returncode:
        fix = "Clear any stray cells far from the table, or save CSV."
        raise batch.refusal(position, f"has a sheet that is damaged or needs over 2 GB to open. {fix}")
    sheets = {name: Path(folder, str(index)) for index, name in enumerate(names)}
    batch.paths[position] = str(sheets[_data_sheet(batch, position, sheets, delimiter)])


def _data_sheet(batch: FileBatch, position: int, sheets: Mapping[str, Path], delimiter: str) -> str:
    """The one that `sheet` names, or else the only one that has the wanted columns."""
    names = list(sheets)
    if batch.source.sheet:
        if found := find_column(batch.source.sheet, names):
            return names[found[0]]
        raise batch.refusal(position, f"has no sheet {batch.source.sheet!r}. {suggest(batch.source.sheet, names)}")
    headers, filled = {}, []
    for name, path in sheets.items():
        with path.open(encoding="utf-8") as file:
            start = file.read(GLANCE)
        if header := find_header(batch, start, delimiter):
            headers[name] = header
            filled += [name] if start.count("\n") > header.lines else []
    if not headers:
        return names[0]
    best = max(headers, key=lambda name: likeness(headers[name], batch.wanted_names))
    needed = set(map(folded, headers[best].names))
    needed = needed & batch.wanted_names or needed
    alike = [name for name in filled if needed <= set(map(folded, headers[name].names))]
    if len(alike) > 1:
        listed = ", ".join(map(repr, alike[:10]))
        raise batch.refusal(position, f"has these columns on several sheets: {listed}. Choose one with `sheet`.")
    return alike[0] if alike else best
