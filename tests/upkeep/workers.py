"""A model's worker as the daemon builds it."""

from contextlib import contextmanager
from pathlib import Path

from monitor.daemon.worker import Worker
from monitor.store.recorder import Recorder
from monitor.store.writer import Writer


@contextmanager
def running_worker(config, name, clock):
    with Writer(config.state) as writer:
        yield Worker(config.models[name], Recorder(writer, name), clock, row_store=Path(config.row_store))
