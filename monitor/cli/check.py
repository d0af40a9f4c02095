from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from monitor.cli.console import warn
from monitor.cli.options import AsOfOption, ConfigPath, ModelOption, time_option
from monitor.progress import step

if TYPE_CHECKING:
    from monitor.config import Model
    from monitor.refresh.snapshot import ModelResult

_MOST_LISTED = 20


def command(config: ConfigPath, model: ModelOption = None, as_of: AsOfOption = None) -> None:
    """Validate the config, read each source, and say what the floors will do.

    It says how large a drop would page after one window, and how soon a drop of 10 points would page. It warns if the
    baseline already fails a floor or is miscalibrated. It changes nothing.

    Example: recallwatch check recallwatch.yml
    """
    from monitor.cli.selection import Selection
    from monitor.config import FileSet
    from monitor.errors import printable
    from monitor.refresh.evaluation import evaluate
    from monitor.windows import clock
    from monitor.wording import plural

    files = FileSet(config)
    selection = Selection(files.config(), model)
    row_store = Path(selection.config.row_store)
    for sentence in files.skipped():
        warn(printable(sentence))

    def check(chosen: "Model") -> None:
        now = time_option("--as-of", as_of, chosen.timezone)
        with step(f"Reading {chosen.name}"):
            result = evaluate(chosen, clock() if now is None else now, warn)
        typer.echo(printable(chosen.name))
        for line in _found(result):
            typer.echo(f"  {printable(line)}")
        typer.echo(f"  disk      {printable(_disk(result, row_store))}")
        warnings = _warnings(result, row_store)
        for warning in islice(warnings, _MOST_LISTED):
            warn(printable(f"{chosen.name}: {warning}"))
        if more := sum(1 for _ in warnings):
            warn(printable(f"{chosen.name}: and {more:,} more."))

    selection.each(check)
    if not selection.down:
        subject = "What was chosen of the config" if selection.config.broken else "The config"
        typer.echo(f"{subject} is valid, and the sources of {plural(len(selection.models), 'model')} can be read.")
    selection.exit()


def _found(result: "ModelResult") -> Iterator[str]:
    from monitor.checks.advice import describe_floors
    from monitor.refresh.verdicts import verdict
    from monitor.report.status import baseline_range
    from monitor.wording import counts_by_name, date_range, plural

    model, whole, quality = result.config, result.versions[0], result.quality
    windows = whole.windows
    yield f"rows      {windows.rows.sum():,}, of which {windows.labeled.sum():,} labelled"
    yield f"rejected  {counts_by_name(quality.rejected) or 'none'}"
    if model.outcomes:
        yield f"outcomes  {quality.outcomes:,}, of which {quality.unmatched_outcomes:,} match no prediction"
    span = f", {date_range(model.calendar, windows.start[0], windows.end[-1])}" if len(windows) else ""
    yield f"windows   {len(windows):,} of {model.window}{span}; {windows.final.sum():,} final"
    cases = zip(model.classes, windows.support.sum(axis=0)[: len(model.classes)], strict=True)
    yield f"classes   {_some([f'{name} ({count:,})' for name, count in cases])}"
    if versions := [
        f"{one.version}{' (shadow)' * one.shadow}{' (retired)' * one.retired}" for one in result.versions[1:]
    ]:
        yield f"versions  {_some(versions)}"
    segments = whole.segments.load()
    for (column,), indexes in segments.indexes_by("segment").items():
        yield f"segment   {column}: {plural(len(set(segments.value[indexes])), 'value')}"
    yield f"baseline  {baseline_range(model, whole)}"
    for words in describe_floors(model, whole):
        yield f"floor     {words}"
    found = verdict(result)
    yield f"verdict   {found.level.upper()}. {found}"


def _disk(result: "ModelResult", folder: Path) -> str:
    from monitor.engine.opening import is_on_a_cluster
    from monitor.rowstore.sizing import disk_need, free_bytes
    from monitor.wording import byte_size

    model, windows, quality = result.config, result.versions[0].windows, result.quality
    if is_on_a_cluster(model):
        return "no row store is kept for a cluster"
    need = disk_need(model, windows, int(windows.rows.sum()), quality.outcomes)
    return (
        f"the row store needs about {byte_size(max(need.now, need.open_windows))}, and {byte_size(need.daily)} more "
        f"for each further day that the sources keep; {folder} has {byte_size(free_bytes(folder))} free"
    )


def _warnings(result: "ModelResult", row_store: Path) -> Iterator[str]:
    from monitor.checks.advice import warnings
    from monitor.engine.opening import is_on_a_cluster
    from monitor.refresh.verdicts import describe
    from monitor.rowstore.sizing import can_be_written

    model, whole = result.config, result.versions[0]
    if not (is_on_a_cluster(model) or can_be_written(row_store)):
        yield f"this user cannot write the row store {row_store}. Change its permissions, or set `row_store`."
    if result.stale:
        late = "predictions are" if result.predictions_stale else "labels are"
        yield f"the {late} stale, so `evaluate` exits with 4 unless a floor is breached."
    yield from warnings(model, whole)
    for version in result.versions[1:] if len(result.versions) > 2 else ():
        if not (version.retired or version.shadow):
            yield from (f"version {version.version}: {warning}" for warning in warnings(model, version))
    for check in whole.checks:
        if check.kind == "floor" and check.state in ("breach", "unknown"):
            state = "breached now" if check.state == "breach" else "unknown"
            yield f"the {describe(check)} is {state}: {check.message}."


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
