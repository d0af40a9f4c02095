"""How many refreshes run at once: few enough to bound memory, while one that hangs holds nobody up."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SLOTS = 2
_GLANCE_SECONDS = 0.1
_IDLE_SHARE = 0.05  # of one core


class Gate:
    """Two pass at a time, in order of arrival. Those inside stop counting once the process is idle, since they can
    only be waiting on a source. While it is busy, one more passes when the newest has run for 1, 4, 16 ... seconds.
    """

    def __init__(self) -> None:
        self._tickets = itertools.count()
        self._queue = threading.Lock()  # held by the next in line
        self._left = threading.Event()
        self._inside: dict[int, float] = {}  # when each came in

    @contextmanager
    def turn(self) -> Iterator[None]:
        ticket = next(self._tickets)
        with self._queue:
            self._wait_for_room()
            self._inside[ticket] = time.monotonic()
        try:
            yield
        finally:
            self._inside.pop(ticket, None)
            self._left.set()

    def _wait_for_room(self) -> None:
        while True:
            self._left.clear()
            inside = list(self._inside.values())
            if len(inside) < _SLOTS or time.monotonic() - max(inside) > 4 ** (len(inside) - _SLOTS):
                return
            worked = time.process_time()
            if not self._left.wait(_GLANCE_SECONDS) and time.process_time() - worked < _IDLE_SHARE * _GLANCE_SECONDS:
                self._inside.clear()
