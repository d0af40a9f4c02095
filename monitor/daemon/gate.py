"""How many refreshes run at once: few enough to bound memory, while one that hangs holds nobody up."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from resource import RUSAGE_SELF, getrusage, struct_rusage

_SLOTS = 2
_GLANCE_SECONDS = 0.1
_IDLE_SHARE = 0.05  # of one core
_SMALL_KILOBYTES = 1_000_000
_FEW_NEW_PAGES = 20


class Gate:
    """Two pass at a time. Those inside stop counting once the process is idle: they can only be waiting on a source.

    While it is busy, one more passes if it is small and takes no new memory, and in any case once the newest inside
    has run for 1, 4, 16 ... seconds.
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
            before = getrusage(RUSAGE_SELF)
            if self._left.wait(_GLANCE_SECONDS):
                continue
            after = getrusage(RUSAGE_SELF)
            worked = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            starved = after.ru_nivcsw > before.ru_nivcsw  # on a crowded machine, work looks like idleness
            if worked < _IDLE_SHARE * _GLANCE_SECONDS and not starved:
                self._inside.clear()
            elif worked > _GLANCE_SECONDS / 4 and _is_small_and_steady(before, after):
                return


def _is_small_and_steady(before: struct_rusage, after: struct_rusage) -> bool:
    return after.ru_maxrss < _SMALL_KILOBYTES and after.ru_minflt - before.ru_minflt < _FEW_NEW_PAGES
