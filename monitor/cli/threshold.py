from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.analyses import Invocation, analysis_command

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding

ByOption = Annotated[
    str | None, typer.Option("--by", metavar="COLUMN", help="Let each value of this segment have its own threshold.")
]


@analysis_command
def command(asked: Invocation, by: ByOption = None) -> "Finding":
    """Advise a threshold that keeps every floor with a margin, or say that none does.

    Among the thresholds that keep the floors, it picks the one with the best F1, or the lowest cost if `costs` are set.
    It replays the alert rule with that threshold. It prints the lines for the config, and the tickets that the change
    will open.

    Example: recallwatch threshold recallwatch.yml --from 2026-04-01
    """
    from monitor.analysis.decisions import columns_to_decide
    from monitor.analysis.threshold import analyse

    return asked.inquiry(columns_to_decide).answer(analyse, by)
