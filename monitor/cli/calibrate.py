from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.analyses import OneModelOption, VersionOption, one_model, save, scope_of
from monitor.cli.console import warn, working
from monitor.cli.options import AsOfOption, ClassOption, ConfigPath, Format, FormatOption, FromOption, ToOption

OutOption = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write the map here, as plain JSON.")]


def command(
    config: ConfigPath,
    model: OneModelOption = None,
    class_name: ClassOption = None,
    start: FromOption = None,
    end: ToOption = None,
    version: VersionOption = None,
    out: OutOption = None,
    as_of: AsOfOption = None,
    output: FormatOption = Format.table,
) -> None:
    """Check whether the scores are true probabilities, and fit a map that makes them so.

    Compares Platt scaling and isotonic regression by cross-validation, and confirms the winner on later windows.
    Advises leaving the scores alone if neither helps.

    Example: recallwatch calibrate recallwatch.yml --out calibrator.json
    """
    from monitor.analysis import entries
    from monitor.report.findings import json_bytes, render_finding

    chosen, now = one_model(config, model, as_of)
    scope = scope_of(chosen, class_name, start, end, version)
    with working(f"Analysing {chosen.name}"):
        finding = entries.calibrate(chosen, now, scope, warn=warn)
    if out:
        save("--out", out, json_bytes(finding.data["calibrator"]))
    render_finding(finding, output)
