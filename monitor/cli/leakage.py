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
    """Check whether the baseline can be believed.

    Looks for rows shared between the sets, times on the wrong side of the prediction, a feature that gives the label
    away, and gaps between training, test and live scores. It can check most with `leakage.train` in the config and a
    test set as the `baseline`.

    Example: recallwatch leakage recallwatch.yml --format json
    """
    from monitor.analysis import entries
    from monitor.report.findings import render_finding

    chosen, now = one_model(config, model, as_of)
    scope = scope_of(chosen, class_name, start, end, version)
    with working(f"Analysing {chosen.name}"):
        finding = entries.leakage(chosen, now, scope, warn=warn)
    render_finding(finding, output)
