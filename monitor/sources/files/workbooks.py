"""Excel and OpenDocument workbooks: the sheet with the data becomes a CSV file."""

import csv
from pathlib import Path
from typing import Any

from monitor.errors import suggest
from monitor.sources.casts.columns import find_column, folded
from monitor.sources.files.batch import Batch
from monitor.sources.files.headers import SEARCHED_ROWS, likeness


def convert_workbook(batch: Batch, position: int) -> None:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with Path(batch.paths[position]).open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            rows = _data_sheet(batch, position, workbook).to_python(skip_empty_area=False)
    except BaseException as error:
        if not isinstance(error, CalamineError | OverflowError) and type(error).__name__ != "PanicException":
            raise
        batch.skip_unreadable(position, "a workbook without a password")
        return
    batch.paths[position] = batch.new_path()
    with Path(batch.paths[position]).open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, delimiter=batch.source.delimiter or ",", lineterminator="\n")
        writer.writerows(map(_text, row) for row in rows)


def _text(cell: object) -> str:
    # Every number in a sheet is a float, and the id 7 should not become 7.0.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).replace("\r", "")


def _data_sheet(batch: Batch, position: int, workbook: Any) -> Any:
    """The one that `sheet` names, or else the only one that has the wanted columns."""
    names: list[str] = workbook.sheet_names
    if batch.source.sheet:
        if found := find_column(batch.source.sheet, names):
            return workbook.get_sheet_by_index(found[0])
        raise batch.refusal(position, f"has no sheet {batch.source.sheet!r}. {suggest(batch.source.sheet, names)}")
    wanted = frozenset(folded(wanted.column) for wanted in batch.request.columns if not wanted.optional)
    sheets = [workbook.get_sheet_by_index(index) for index in range(len(names) or 1)]
    headers = [
        max(
            ([_text(cell) for cell in row] for row in sheet.to_python(nrows=SEARCHED_ROWS)),
            key=lambda row: likeness(row, wanted),
            default=[],
        )
        for sheet in sheets
    ]
    best = max(range(len(sheets)), key=lambda index: (likeness(headers[index], wanted), sheets[index].height))
    needed = wanted or set(map(folded, headers[best]))
    alike = [
        sheet
        for sheet, header in zip(sheets, headers, strict=True)
        if sheet.height > 1 and needed <= set(map(folded, header))
    ]
    if len(alike) > 1:
        listed = ", ".join(repr(sheet.name) for sheet in alike[:10])
        raise batch.refusal(position, f"has these columns on several sheets: {listed}. Choose one with `sheet`.")
    return alike[0] if alike else sheets[best]
