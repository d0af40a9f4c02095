import sys

from monitor.cli.console import warn
from monitor.cli.options import ConfigPath, FromOption, ModelOption, ToOption, time_option
from monitor.progress import step


def command(path: ConfigPath, model: ModelOption = None, start: FromOption = None, end: ToOption = None) -> None:
    """Print past windows as OpenMetrics, so that the dashboards have a history on their first day.

    The history comes from the state or, for a model that has none, from the sources. Without --to it ends three
    hours ago, because Prometheus drops its newest live samples when it loads a block that overlaps them.

    Example: recallwatch backfill recallwatch.yml > history.txt

    Then load it: promtool tsdb create-blocks-from openmetrics --max-block-duration=744h history.txt DATA_FOLDER
    """
    from monitor.cli.selection import Selection
    from monitor.config import FileSet
    from monitor.errors import InputError
    from monitor.prometheus.backfill import LIVE_STRETCH, open_metrics
    from monitor.refresh.evaluation import conclude, evaluate
    from monitor.store.reader import read_state
    from monitor.windows import EARLIEST, clock, rfc3339

    selection, now = Selection.with_state(FileSet(path), model), clock()
    zone = selection.models[0].timezone
    first, last = (time_option(flag, text, zone) for flag, text in (("--from", start), ("--to", end)))
    first, last = EARLIEST if first is None else first, now - LIVE_STRETCH if last is None else last
    if first >= last:
        raise InputError(f"--from: the history ends at {rfc3339(last)}. Give an earlier --from or a later --to.")
    with step("Reading the history"):
        state = read_state(selection.config, [one.name for one in selection.models])
        records = {name: stored.record for name, stored in state.items() if stored.record is not None}
        results = selection.each(
            lambda one: conclude(one, records[one.name], now) if one.name in records else evaluate(one, now, warn=warn)
        )
    for result in results:
        ends = result.versions[0].windows.end
        if not ((first <= ends) & (ends <= last)).any():
            warn(f"{result.name!r} has no window that ends in the range, which runs to {rfc3339(last)}.")
    sys.stdout.buffer.writelines(open_metrics(results, first, last))
    selection.exit()
