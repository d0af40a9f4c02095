"""The rows to review, as CSV that keeps ids intact so that the answers can be joined back."""

import csv
import io

from monitor.analysis.finding import Cell, ReportTable
from monitor.report.encoding import spreadsheet_text


def review_csv(table: ReportTable) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in (table.columns, *table.rows))
    return text.getvalue().encode()


def _as_text(cell: Cell) -> Cell:
    """Prefixes a space to stop a spreadsheet running a formula. Unlike an apostrophe, it is trimmed from an id."""
    if not isinstance(cell, str) or spreadsheet_text(cell) == cell or cell.removeprefix("-").isdecimal():
        return cell
    return f" {cell}"
