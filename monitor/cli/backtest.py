import sys

from monitor.cli.console import working
from monitor.cli.options import AsOfOption, ConfigPath, Format, FormatOption, ModelOption, chosen_models, time_option


def command(
    config: ConfigPath, as_of: AsOfOption = None, output: FormatOption = Format.table, model: ModelOption = None
) -> None:
    """Show when this config would have paged, seeing each label only once it had arrived.

    Try a floor on the past before you go on call for it. Touches no state.

    Example: recallwatch backtest recallwatch.yml
    """
    from monitor.config import load_config
    from monitor.refresh.backtest import backtest
    from monitor.report.backtests import as_text
    from monitor.windows import clock

    started, backtests = clock(), []
    for chosen in chosen_models(load_config(config), model):
        now = time_option("--as-of", as_of, chosen.timezone)
        with working(f"Replaying {chosen.name}"):
            backtests.append(backtest(chosen, started if now is None else now))
    sys.stdout.buffer.write(as_text(backtests, output).encode())
