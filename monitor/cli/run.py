"""`recallwatch run`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from monitor.cli.options import ConfigPath, Format, FormatOption, ListenOption, ModelOption, time_option
from monitor.cli.progress_line import showing_progress
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.config import Address, Model
    from monitor.windows import Span

Once = Annotated[bool, typer.Option("--once", help="Refresh the state one time, print the results and exit.")]
Rebuild = Annotated[
    bool,
    typer.Option("--rebuild", help="Read the sources anew, and delete the results of rows that they have lost."),
]
RebuildFrom = Annotated[
    str | None,
    typer.Option("--from", metavar="TIME", help="With --rebuild: only windows that start from this time on."),
]
RebuildTo = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="With --rebuild: only windows that start before this time.")
]


def command(
    path: ConfigPath,
    once: Once = False,
    rebuild: Rebuild = False,
    start: RebuildFrom = None,
    end: RebuildTo = None,
    listen: ListenOption = None,
    model: ModelOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Run the daemon: refresh each model on its schedule, and serve gauges and a status page.

    It serves the status page at /, the gauges at /metrics and the JSON at /api/v1/results. It keeps its results in the
    config's `state`. It reloads a changed config, certificate or secret by itself, and at once on SIGHUP. SIGTERM or
    Ctrl-C stops it.

    With --once it suits cron and CI. The options --model, --format and --rebuild work only with --once.

    Take care with --rebuild. Without --from or --to, it deletes all the history that the sources no longer hold.

    Example: recallwatch run recallwatch.yml --listen 127.0.0.1:9000
    """
    if not rebuild and (start, end) != (None, None):
        raise InputError("--from and --to go with --rebuild.")
    if once:
        _once(path, model, partial(_range, start, end) if rebuild else None, format)
    if rebuild or model or format != Format.table:
        raise InputError("--rebuild, --model and --format go with --once.")
    from monitor.daemon.signals import Signals, leave

    signals = Signals()
    from monitor.daemon.service import Daemon

    with Daemon(path, address_option(listen)) as daemon:
        daemon.serve(signals)
    leave()


def address_option(text: str | None) -> "Address | None":
    from monitor.config import Address

    try:
        return None if text is None else Address.parse(text)
    except ValueError as error:
        raise InputError(f"--listen: {error}") from None


def _range(start: str | None, end: str | None, model: "Model") -> "Span":
    from monitor.windows import EARLIEST, LATEST, Span

    first, last = time_option("--from", start, model.timezone), time_option("--to", end, model.timezone)
    span = Span(EARLIEST if first is None else first, LATEST if last is None else last)
    windows = model.calendar.windows_starting_in(span)
    if windows.start >= windows.end:
        raise InputError(f"--from, --to: no window of {model.name} starts in this range. --to is exclusive.")
    return span


@showing_progress()
def _once(
    path: ConfigPath, patterns: list[str] | None, rebuild: "Callable[[Model], Span] | None", format: Format
) -> NoReturn:
    from monitor.cli.selection import Selection
    from monitor.config import FileSet
    from monitor.daemon.logs import start_logging
    from monitor.daemon.once import run_once
    from monitor.daemon.safeguards import refuse_a_stray_state
    from monitor.report.output import render

    files = FileSet(path)
    refuse_a_stray_state(files, files.settings())
    selection = Selection.with_state(files, patterns)
    start_logging(selection.config.log_format)
    snapshot = replace(run_once(selection.config, selection.models, rebuild=rebuild), unloaded=selection.down)
    healths = [result.health for result in snapshot.models]
    if any(health.last_success for health in healths):
        render(snapshot, format)
    selection.exit(snapshot.exit_status if all(health.source_up and health.state_up for health in healths) else 2)
