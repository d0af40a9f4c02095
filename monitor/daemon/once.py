"""`run --once`: every model refreshed and stored one time."""

from collections.abc import Iterable

from monitor import windows
from monitor.config import Config, Model
from monitor.daemon.worker import Clock, Worker
from monitor.refresh.snapshot import Snapshot
from monitor.store.recorder import Recorder, note_departures
from monitor.store.writer import Writer


def run_once(
    config: Config, models: Iterable[Model], *, rebuild: bool = False, clock: Clock = windows.clock
) -> Snapshot:
    """A model that fails is logged, and shown as down with what is stored of it."""
    with Writer(config.state) as writer:
        note_departures(writer, config.models, windows.clock())
        workers = [Worker(model, Recorder(writer, model.name), clock) for model in models]
        for worker in workers:
            worker.refresh(rebuild=rebuild)
    return Snapshot(clock(), tuple(worker.result() for worker in workers))
