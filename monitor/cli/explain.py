from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.analyses import OneModelOption, VersionOption, one_model, save, scope_of
from monitor.cli.console import warn, working
from monitor.cli.options import AsOfOption, ClassOption, ConfigPath, Format, FormatOption, FromOption, ToOption

ColumnsOption = Annotated[
    list[str] | None, typer.Option("--columns", metavar="A,B", help="More columns of the predictions to search.")
]
RowsOption = Annotated[
    Path | None,
    typer.Option("--rows", metavar="FILE", help="Write the most confident and the borderline errors here, as CSV."),
]


def command(
    config: ConfigPath,
    model: OneModelOption = None,
    class_name: ClassOption = None,
    start: FromOption = None,
    end: ToOption = None,
    version: VersionOption = None,
    columns: ColumnsOption = None,
    rows: RowsOption = None,
    as_of: AsOfOption = None,
    output: FormatOption = Format.table,
) -> None:
    """Show where misses and false alarms gather, and whether a drop is a change of mix or real decay.

    Searches the model's segments and --columns, alone and in combination. With neither, it picks columns itself. Only
    what rows held back from the search also show is reported.

    Example: recallwatch explain recallwatch.yml --from 2026-04-01 --columns amount,device --rows wrong.csv
    """
    from monitor.analysis import entries
    from monitor.report.findings import csv_bytes, render_finding

    chosen, now = one_model(config, model, as_of)
    scope = scope_of(chosen, class_name, start, end, version)
    names = [name.strip() for listed in columns or () for name in listed.split(",") if name.strip()]
    with working(f"Analysing {chosen.name}"):
        finding = entries.explain(chosen, now, scope, names, warn=warn)
    if rows:
        save("--rows", rows, csv_bytes(finding.tables[-1]))
    render_finding(finding, output)
