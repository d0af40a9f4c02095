"""`recallwatch history`."""

from typing import Annotated

import typer

from monitor.cli.console import warn
from monitor.cli.options import ConfigPath, Format, FormatOption, ModelOption, time_option
from monitor.errors import InputError
from monitor.progress import counted, step

AsOf = Annotated[
    str | None,
    typer.Option("--as-of", metavar="TIME", help="Treat this time as now. Stored windows keep their later labels."),
]
Events = Annotated[
    bool, typer.Option("--events", help="Print the event log: alerts, revisions, rows lost and config changes.")
]
Archived = Annotated[
    bool, typer.Option("--archived", help="Add the final windows from before a change of classes, window or time zone.")
]


def command(
    path: ConfigPath,
    format: FormatOption = Format.table,
    model: ModelOption = None,
    as_of: AsOf = None,
    events: Events = False,
    archived: Archived = False,
) -> None:
    """Print what the state holds, without reading the sources. It works while the daemon runs.

    The results have the same form as those of `evaluate`, and include windows whose rows the sources no longer have.

    Example: recallwatch history recallwatch.yml --format csv > windows.csv
    """
    from monitor.cli.selection import Selection
    from monitor.config import FileSet
    from monitor.daemon.history import archived_results, print_events, stored_result
    from monitor.refresh.snapshot import Snapshot
    from monitor.report.output import render
    from monitor.store.location import Location
    from monitor.store.reader import read_state
    from monitor.windows import clock

    selection = Selection.with_state(FileSet(path), model)
    config, models = selection.config, selection.models
    now = time_option("--as-of", as_of, models[0].timezone)
    with step("Reading the state"):
        state = read_state(config, [model.name for model in models], archived=archived)
    if not state:
        raise InputError(f"{Location(config.state)}: there is no state yet. `recallwatch run {path} --once` makes it.")
    if events:
        logged = [event for stored in state.values() for event in stored.events if now is None or event.time < now]
        print_events(logged, format, selection.down)
        selection.exit()
    now = clock() if now is None else now
    results = []
    for chosen in counted(models, "Model"):
        stored = state[chosen.name]
        if stored.record is None:
            warn(f"{chosen.name}: nothing is stored under this config yet. --archived shows earlier definitions.")
        results += [stored_result(chosen, stored.record, now), *archived_results(chosen.name, stored.archived, now)]
    render(Snapshot(now, tuple(results), unloaded=selection.down), format)
    selection.exit()
