"""Limits how many refreshes run at once, to bound memory. A refresh that hangs does not block the others."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SLOTS = 2
_LONGEST_TURN_SECONDS = 10
_GLANCE_SECONDS = 0.3
_IDLE_CPU_SECONDS = 0.003  # less CPU time than this in one glance means that the refresh is idle


class Slots:
    """A refresh gives its slot back when it ends, when it only waits on a source, or when its turn has run out."""

    def __init__(self) -> None:
        self._free = threading.Semaphore(_SLOTS)

    @contextmanager
    def turn(self) -> Iterator[None]:
        ended = threading.Event()
        self._free.acquire()
        threading.Thread(target=self._give_back, args=(ended, _cpu_clock()), name="slot", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _give_back(self, ended: threading.Event, cpu_clock: int) -> None:
        deadline = time.monotonic() + _LONGEST_TURN_SECONDS
        try:
            while not ended.is_set() and time.monotonic() < deadline:
                before = time.clock_gettime(cpu_clock)
                if ended.wait(_GLANCE_SECONDS) or time.clock_gettime(cpu_clock) - before < _IDLE_CPU_SECONDS:
                    break
        finally:
            self._free.release()


def _cpu_clock() -> int:
    """The calling thread's CPU clock. macOS offers only the whole process's."""
    if hasattr(time, "pthread_getcpuclockid"):
        return time.pthread_getcpuclockid(threading.get_ident())
    return time.CLOCK_PROCESS_CPUTIME_ID
