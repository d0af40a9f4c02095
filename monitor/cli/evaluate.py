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
    """Read the sources, and print each model's verdict and metrics.

    It neither reads nor writes the daemon's state. The exit status follows the verdict, so it can gate a release.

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
