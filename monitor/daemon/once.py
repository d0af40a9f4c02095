"""`run --once`: every model refreshed and stored one time."""

from collections.abc import Iterable

from monitor import windows
from monitor.config import Config, Model
from monitor.daemon.watch import Clock, Watch
from monitor.pipeline.snapshot import Snapshot
from monitor.store.ledger import Ledger, note_departures
from monitor.store.writer import Writer


def run_once(
    config: Config, models: Iterable[Model], *, rebuild: bool = False, clock: Clock = windows.clock
) -> Snapshot:
    """A model that fails is logged, and shown as down with what is stored of it."""
    with Writer(config.state) as writer:
        note_departures(writer, config.models, windows.clock())
        watches = [Watch(model, Ledger(writer, model.name), clock) for model in models]
        for watch in watches:
            watch.refresh(rebuild=rebuild)
    return Snapshot(clock(), tuple(watch.result() for watch in watches))
