from typing import TYPE_CHECKING

from monitor.cli.console import warn
from monitor.cli.options import AsOfOption, ConfigPath, Format, FormatOption, ModelOption, time_option
from monitor.progress import step

if TYPE_CHECKING:
    from monitor.config import Model
    from monitor.refresh.snapshot import ModelResult


def command(
    config: ConfigPath, as_of: AsOfOption = None, output: FormatOption = Format.table, model: ModelOption = None
) -> None:
    """Compute every window from the sources and print it. Touches no state.

    Exits with 2 if a model is down, after printing the others; else with 3 if a floor is breached; else with 4 if it
    cannot tell (a floor is unknown, the data is stale, or over 1% of recent rows were rejected); else with 0.

    Example: recallwatch evaluate recallwatch.yml --as-of 2026-06-01 --format json
    """
    from monitor.cli.selection import Selection
    from monitor.refresh.evaluation import evaluate
    from monitor.refresh.snapshot import Snapshot
    from monitor.report.output import render
    from monitor.windows import clock

    started, selection = clock(), Selection.of(config, model)

    def read(chosen: "Model") -> "ModelResult":
        now = time_option("--as-of", as_of, chosen.timezone)
        with step(f"Reading {chosen.name}"):
            return evaluate(chosen, started if now is None else now, warn)

    results = selection.each(read)
    snapshot = Snapshot(results[0].as_of, tuple(results), unloaded=selection.down)
    render(snapshot, output)
    selection.exit(snapshot.exit_status)
