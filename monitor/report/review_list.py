"""The rows to review, as CSV whose ids join again."""

import csv
import io

from monitor.analysis.finding import Cell, ReportTable
from monitor.report.encoding import spreadsheet_text


def review_csv(table: ReportTable) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in (table.columns, *table.rows))
    return text.getvalue().encode()


def _as_text(cell: Cell) -> Cell:
    """A space keeps a spreadsheet from running a formula, and unlike an apostrophe is no part of an id."""
    if not isinstance(cell, str) or spreadsheet_text(cell) == cell or cell.removeprefix("-").isdecimal():
        return cell
    return f" {cell}"
