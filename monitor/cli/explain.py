from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.analyses import Invocation, analysis_command, save

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding

ColumnsOption = Annotated[
    list[str] | None, typer.Option("--columns", metavar="A,B", help="More columns of the predictions to search.")
]
IncidentOption = Annotated[
    str | None,
    typer.Option("--incident", metavar="NAME", help='Start from this incident, such as "recall floor of class fraud".'),
]
RowsOption = Annotated[
    Path | None,
    typer.Option("--rows", metavar="FILE", help="Write the most confident and the borderline errors here, as CSV."),
]


@analysis_command
def command(
    asked: Invocation, incident: IncidentOption = None, columns: ColumnsOption = None, rows: RowsOption = None
) -> "Finding":
    """Say what changed, when, and how much of the drop it is.

    It starts from the open incident. It looks for dead scores, a broken input, a new version or threshold, a segment
    that fell, and a change in the mix of rows. It also works before the labels have arrived.

    It searches the model's `segments`, its `inputs` and --columns. If you give neither of the last two, it picks
    columns itself.

    Example: recallwatch explain recallwatch.yml --from 2026-04-01 --columns amount,device --rows wrong.csv
    """
    from monitor.analysis.explain import analyse
    from monitor.analysis.explain.columns import columns_to_read
    from monitor.report.findings import csv_bytes

    names = [name.strip() for listed in columns or () for name in listed.split(",") if name.strip()]
    finding = asked.inquiry(partial(columns_to_read, named=names)).answer(
        analyse, names, incident, lists_rows=bool(rows)
    )
    if rows:
        save("--rows", rows, csv_bytes(finding.tables[-1]))
    return finding
