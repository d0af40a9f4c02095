"""Signals as a queue for the main thread, and the end of the process."""

import os
import signal
import threading
import time
from queue import Empty, SimpleQueue


class Signals:
    """Create this first. Until it exists, SIGHUP ends the process."""

    def __init__(self) -> None:
        self._received: SimpleQueue[int] = SimpleQueue()
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: self._received.put(received))

    def next(self, timeout: float) -> int | None:
        try:
            return self._received.get(timeout=timeout)
        except Empty:
            return None


def leave() -> None:
    """Ends the process even if a thread is stuck in a read, which Python would wait for."""
    from monitor.sources.connection import interrupt_all

    deadline = time.monotonic() + 2
    while threading.active_count() > 1:
        if time.monotonic() > deadline:
            os._exit(0)
        interrupt_all()
        time.sleep(0.02)
