"""The `recallwatch` command. Each module here holds one command, as its function `command`."""

import atexit
import gc
import importlib
import os
import sys
from typing import Annotated

import typer

from monitor.cli.progress_line import showing_progress
from monitor.cli.startup import tune_numpy
from monitor.errors import RecallwatchError
from monitor.sources.exhaustion import OutOfMemory, explaining_exhaustion, spare_address_space
from monitor.sources.scratch import remove_abandoned_folders

_PANELS = {
    "Get started": ("demo", "init", "check"),
    "Monitor": ("evaluate", "run", "history", "backtest", "sample"),
    "Prometheus and Grafana": ("rules", "dashboard", "backfill"),
    "After a page": ("explain", "threshold", "calibrate", "compare", "leakage", "audit"),
}
_DAEMONS = ("demo", "run")  # they log instead of showing progress; `run --once` turns it on itself


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"recallwatch {version('recallwatch')}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Typer takes the options that come before a command from this signature."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="recallwatch",
        help="Watches a classifier's recall, PR-AUC and calibration, and pages when a class falls under its floor.",
        epilog="Exit status: 0 fine, 2 bad config or input, 3 a floor is breached, 4 cannot tell.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode="markdown",
        pretty_exceptions_enable=False,
    )
    app.callback()(_common_options)
    for panel, names in _PANELS.items():
        for name in names:
            command = importlib.import_module(f"monitor.cli.{name}").command
            app.command(name, rich_help_panel=panel)(command if name in _DAEMONS else showing_progress()(command))
    return app


def main() -> None:
    tune_numpy()
    spare_address_space()
    # Imports make many objects and no garbage, so collecting rarely, and not at exit, saves a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    remove_abandoned_folders()
    try:
        with explaining_exhaustion():
            build_app()(prog_name="recallwatch")
    except RecallwatchError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        if isinstance(error, OutOfMemory):  # a library that is half loaded may crash as Python shuts down
            sys.stdout.flush()
            os._exit(2)
        sys.exit(2)
