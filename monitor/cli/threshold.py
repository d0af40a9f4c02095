from monitor.cli.analyses import OneModelOption, VersionOption, one_model, scope_of
from monitor.cli.console import warn, working
from monitor.cli.options import AsOfOption, ClassOption, ConfigPath, Format, FormatOption, FromOption, ToOption


def command(
    config: ConfigPath,
    model: OneModelOption = None,
    class_name: ClassOption = None,
    start: FromOption = None,
    end: ToOption = None,
    version: VersionOption = None,
    as_of: AsOfOption = None,
    output: FormatOption = Format.table,
) -> None:
    """Find the threshold that keeps the floors with the best F1, or at the lowest cost if `costs` are set.

    It is chosen on the earlier final windows and confirmed on the later ones. Says how many more rows it would flag and
    how many cases it would still miss, or that the model needs retraining.

    Example: recallwatch threshold recallwatch.yml --from 2026-04-01
    """
    from monitor.analysis import entries
    from monitor.report.findings import render_finding

    chosen, now = one_model(config, model, as_of)
    scope = scope_of(chosen, class_name, start, end, version)
    with working(f"Analysing {chosen.name}"):
        finding = entries.threshold(chosen, now, scope, warn=warn)
    render_finding(finding, output)
