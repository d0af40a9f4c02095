import typer

from monitor.cli.console import warn, working
from monitor.cli.options import AsOfOption, ConfigPath, Format, FormatOption, ModelOption, chosen_models, time_option


def command(
    config: ConfigPath, as_of: AsOfOption = None, output: FormatOption = Format.table, model: ModelOption = None
) -> None:
    """Compute every window from the sources and print it. Touches no state.

    Exits with 3 if a floor is breached; else with 4 if it cannot tell (a floor is unknown, the data is stale, or over
    1% of recent rows were rejected); else with 0.

    Example: recallwatch evaluate recallwatch.yml --as-of 2026-06-01 --format json
    """
    from monitor.config import load_config
    from monitor.refresh.evaluation import evaluate
    from monitor.refresh.snapshot import Snapshot
    from monitor.report.output import render
    from monitor.windows import clock

    started, results = clock(), []
    for chosen in chosen_models(load_config(config), model):
        now = time_option("--as-of", as_of, chosen.timezone)
        with working(f"Reading {chosen.name}"):
            results.append(evaluate(chosen, started if now is None else now, warn))
    snapshot = Snapshot(results[0].as_of, tuple(results))
    render(snapshot, output)
    raise typer.Exit(snapshot.exit_status)
