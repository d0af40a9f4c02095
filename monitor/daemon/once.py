"""`run --once`: every model refreshed and stored one time."""

from collections.abc import Callable, Iterable
from pathlib import Path

from monitor import windows
from monitor.config import Config, Model
from monitor.daemon.worker import Clock, Worker
from monitor.progress import counted, step
from monitor.refresh.snapshot import Snapshot
from monitor.store.recorder import Recorder, note_departures
from monitor.store.writer import Writer
from monitor.windows import Span


def run_once(
    config: Config,
    models: Iterable[Model],
    *,
    rebuild: Callable[[Model], Span] | None = None,
    clock: Clock = windows.clock,
) -> Snapshot:
    """A model that fails is logged, and shown as down with its stored results.

    `rebuild` gives each model's range, since a date begins at a different instant in each time zone.
    """
    ranges = [(model, rebuild(model) if rebuild else None) for model in models]
    with Writer(config.state) as writer:
        note_departures(writer, {*config.models, *config.broken}, windows.clock())
        workers = [
            Worker(model, Recorder(writer, model.name), clock, row_store=Path(config.row_store)) for model, _ in ranges
        ]
        for worker, (model, span) in zip(counted(workers, "Model"), ranges, strict=True):
            with step(f"Refreshing {model.name}"):
                worker.refresh(rebuild=span)
    return Snapshot(clock(), tuple(worker.result() for worker in workers))
