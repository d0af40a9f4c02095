from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.analyses import Invocation, analysis_command, save

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding

ColumnsOption = Annotated[
    list[str] | None, typer.Option("--columns", metavar="A,B", help="More columns of the predictions to search.")
]
RowsOption = Annotated[
    Path | None,
    typer.Option("--rows", metavar="FILE", help="Write the most confident and the borderline errors here, as CSV."),
]


@analysis_command
def command(asked: Invocation, columns: ColumnsOption = None, rows: RowsOption = None) -> "Finding":
    """Show where misses and false alarms gather, and whether a drop is a change of mix or real decay.

    Searches the model's segments and --columns, alone and in combination. With neither, it picks columns itself. Only
    what rows held back from the search also show is reported.

    Example: recallwatch explain recallwatch.yml --from 2026-04-01 --columns amount,device --rows wrong.csv
    """
    from monitor.analysis.explain import analyse
    from monitor.report.findings import csv_bytes

    names = [name.strip() for listed in columns or () for name in listed.split(",") if name.strip()]
    finding = asked.inquiry().answer(analyse, names)
    if rows:
        save("--rows", rows, csv_bytes(finding.tables[-1]))
    return finding
