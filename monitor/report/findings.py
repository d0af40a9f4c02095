"""A finding for the terminal, as JSON, or as CSV."""

import csv
import io
import itertools
import json
import sys
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from monitor.analysis.finding import Finding, ReportTable
from monitor.errors import printable
from monitor.report.encoding import spreadsheet_text
from monitor.report.terminal import aligned
from monitor.wording import cell_text

_WIDTH = 80
_NARROWEST = 24  # a column of long text is wrapped to fit the table in, but to no less than this
_MOST_ROWS = 30


def render_finding(finding: Finding, format: str) -> None:
    """Print it as `table`, `json`, or `csv` (its main table). The last two are UTF-8 whatever the locale."""
    if format == "table":
        content = "\n".join((*_lines(finding), "")).encode(sys.stdout.encoding or "utf-8", "backslashreplace")
    elif format == "json":
        content = json_bytes(finding.as_json())
    else:
        content = csv_bytes(next(table for table in finding.tables if finding.main_table in (None, table.name)))
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def json_bytes(value: object) -> bytes:
    return f"{json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)}\n".encode()


def csv_bytes(table: ReportTable) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (table.columns, *table.rows)
    )
    return text.getvalue().encode()


def _lines(finding: Finding) -> Iterator[str]:
    yield from _paragraph(f"{finding.model}: {finding.title}")
    yield ""
    yield from _paragraph(finding.verdict, f"{finding.status.upper()}  ")
    if model := finding.model_verdict:
        yield from ("", *_paragraph(str(model), f"The model: {model.level.upper()}  "))
    for table in finding.tables:
        if table.rows and table.name != "wrong_rows":
            yield from ("", table.title, *_grid(table))
            yield from _paragraph(table.note, "  ")
    yield ""
    for note in finding.notes:
        yield from _paragraph(note)
    yield from ("", "What to do") if finding.advice else ()
    for number, advice in enumerate(finding.advice, 1):
        yield from _paragraph(advice, f"  {number}. ")
    if finding.config:  # indented as under a model's name
        yield from ("", *(f"    {line}" for line in finding.config.splitlines()))


def _paragraph(text: str, lead: str = "", width: int = _WIDTH) -> list[str]:
    return textwrap.wrap(
        printable(text), width, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )


def _grid(table: ReportTable) -> Iterator[str]:
    """Text on the left and figures on the right. The widest column wraps."""
    shown = table.rows[:_MOST_ROWS]
    rows = [[printable(cell_text(cell)) for cell in row] for row in (table.columns, *shown)]
    texts = {index for row in shown for index, cell in enumerate(row) if isinstance(cell, str)}
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    widest = widths.index(max(widths))
    room = max(_NARROWEST, _WIDTH - sum(widths) - 2 * len(widths) + widths[widest])
    lines: list[Sequence[str]] = []
    for row in rows:
        cells = (_paragraph(cell, width=room) if index == widest else [cell] for index, cell in enumerate(row))
        lines += itertools.zip_longest(*cells, fillvalue="")
    yield from aligned(lines, texts)
    if hidden := len(table.rows) - len(shown):
        yield f"  ... and {hidden:,} more, in --format json"
