import sys
from typing import TYPE_CHECKING

from monitor.cli.options import AsOfOption, ConfigPath, Format, FormatOption, ModelOption, time_option
from monitor.progress import step

if TYPE_CHECKING:
    from monitor.config import Model
    from monitor.refresh.backtest import Backtest


def command(
    config: ConfigPath, as_of: AsOfOption = None, output: FormatOption = Format.table, model: ModelOption = None
) -> None:
    """Show when this config would have paged, seeing each label only once it had arrived.

    Use it to try a floor on the past before you go on call for it. It changes nothing.

    It replays the end of every window, or of every day if windows are longer. Past 750 such steps it takes wider ones,
    so an alert that a late label decided may be dated one step early or late.

    Example: recallwatch backtest recallwatch.yml
    """
    from monitor.cli.selection import Selection
    from monitor.refresh.backtest import backtest
    from monitor.report.backtests import as_text
    from monitor.windows import clock

    started, selection = clock(), Selection.of(config, model)

    def replay(chosen: "Model") -> "Backtest":
        now = time_option("--as-of", as_of, chosen.timezone)
        with step(f"Replaying {chosen.name}"):
            return backtest(chosen, started if now is None else now)

    backtests = selection.each(replay)
    sys.stdout.buffer.write(as_text(backtests, output, selection.down).encode())
    selection.exit()
