from typing import Annotated

import typer

from monitor.cli.analyses import OneModelOption, VersionOption, one_model, scope_of
from monitor.cli.console import warn, working
from monitor.cli.options import AsOfOption, ClassOption, ConfigPath, Format, FormatOption, FromOption, ToOption

AgainstVersion = Annotated[str | None, typer.Option(metavar="NAME", help="The version to compare with.")]
AgainstFrom = Annotated[str | None, typer.Option(metavar="TIME", help="The start of the period to compare with.")]
AgainstTo = Annotated[str | None, typer.Option(metavar="TIME", help="The end of the period to compare with.")]


def command(
    config: ConfigPath,
    model: OneModelOption = None,
    class_name: ClassOption = None,
    start: FromOption = None,
    end: ToOption = None,
    version: VersionOption = None,
    against_version: AgainstVersion = None,
    against_from: AgainstFrom = None,
    against_to: AgainstTo = None,
    as_of: AsOfOption = None,
    output: FormatOption = Format.table,
) -> None:
    """Compare two versions or two periods, with an interval for each difference.

    With no flags: the two newest versions or, if there is only one, everything outside the baseline against the
    baseline. Versions that scored the same ids are compared case by case.

    Example: recallwatch compare recallwatch.yml --from 2026-05-01 --against-from 2026-04-01 --against-to 2026-05-01
    """
    from monitor.analysis import entries
    from monitor.report.findings import render_finding

    chosen, now = one_model(config, model, as_of)
    scope = scope_of(chosen, class_name, start, end, version)
    other = against_from, against_to, against_version
    against = scope_of(chosen, class_name, *other, "--against-") if any(other) else None
    with working(f"Analysing {chosen.name}"):
        finding = entries.compare(chosen, now, scope, against, warn=warn)
    render_finding(finding, output)
