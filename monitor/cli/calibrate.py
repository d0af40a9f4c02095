from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.analyses import Invocation, analysis_command, save

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding

OutOption = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write the map here, as plain JSON.")]


@analysis_command
def command(asked: Invocation, out: OutOption = None) -> "Finding":
    """Check whether the scores are true probabilities, and fit a map that makes them so.

    It compares Platt scaling with isotonic regression by cross-validation, and confirms the winner on later windows.
    If neither helps, it advises you to leave the scores alone.

    Example: recallwatch calibrate recallwatch.yml --out calibrator.json
    """
    from monitor.analysis.calibrate import analyse
    from monitor.analysis.decisions import columns_to_decide
    from monitor.report.findings import json_bytes

    finding = asked.inquiry(columns_to_decide).answer(analyse)
    if out:
        save("--out", out, json_bytes(finding.data["calibrator"]))
    return finding
