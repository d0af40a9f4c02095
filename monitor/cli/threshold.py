from typing import TYPE_CHECKING

from monitor.cli.analyses import Invocation, analysis_command

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding


@analysis_command
def command(asked: Invocation) -> "Finding":
    """Find the threshold that keeps the floors with the best F1, or at the lowest cost if `costs` are set.

    It is chosen on the earlier final windows and confirmed on the later ones. Says how many more rows it would flag and
    how many cases it would still miss, or that the model needs retraining.

    Example: recallwatch threshold recallwatch.yml --from 2026-04-01
    """
    from monitor.analysis.threshold import analyse

    return asked.inquiry().answer(analyse)
