from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.analyses import Invocation, analysis_command, scope_of

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding

AgainstVersion = Annotated[str | None, typer.Option(metavar="NAME", help="The version to compare with.")]
AgainstFrom = Annotated[str | None, typer.Option(metavar="TIME", help="The start of the period to compare with.")]
AgainstTo = Annotated[str | None, typer.Option(metavar="TIME", help="The end of the period to compare with.")]
Gate = Annotated[bool, typer.Option("--gate", help="Say by the exit status whether the candidate may go live.")]


@analysis_command
def command(
    asked: Invocation,
    against_version: AgainstVersion = None,
    against_from: AgainstFrom = None,
    against_to: AgainstTo = None,
    gate: Gate = False,
) -> "Finding":
    """Compare two versions or two periods, with an interval for each difference.

    By default it compares the shadow with the live version. Without a shadow, it compares the two newest versions. With
    only one version, it compares the baseline with all other windows. Versions that scored the same ids are compared
    case by case.

    With --gate, the candidate fails if it misses a floor, or is clearly worse on a metric that has a floor.

    Example: recallwatch compare recallwatch.yml --from 2026-05-01 --against-from 2026-04-01 --against-to 2026-05-01
    """
    from monitor.analysis.compare import analyse
    from monitor.analysis.gate import at_the_gate

    other = against_from, against_to, against_version
    against = scope_of(asked.model, asked.scope.class_name, *other, "--against-") if any(other) else None
    return at_the_gate(asked.inquiry(), against) if gate else asked.inquiry().answer(analyse, against)
