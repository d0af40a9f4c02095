import threading
import time
from contextlib import contextmanager

import duckdb

from monitor.daemon import slots
from tests.servers import wait_until


@contextmanager
def crowd(size, work):
    """Refreshes that each do `work` until they are told to end. Gives the list of those that have begun."""
    shared, begun, end = slots.Slots(), [], threading.Event()

    def refresh():
        with shared.turn():
            begun.append(time.monotonic())
            work(end)

    threads = [threading.Thread(target=refresh) for _ in range(size)]
    for thread in threads:
        thread.start()
    try:
        yield begun
    finally:
        end.set()
        for thread in threads:
            thread.join()


def compute(end):
    with duckdb.connect() as db:
        while not end.is_set():
            db.execute("SELECT max(hash(range)) FROM range(50000000)")


def test_refreshes_that_compute_run_two_at_a_time():
    with crowd(6, compute) as begun:
        time.sleep(1.5)
        assert len(begun) == 2
    assert len(begun) == 6


def test_refreshes_that_wait_on_a_source_hold_nobody_up():
    with crowd(10, threading.Event.wait) as begun:
        wait_until(lambda: len(begun) == 10)
    assert begun[-1] - begun[0] < 4


def test_refreshes_that_compute_without_end_lose_their_turn(monkeypatch):
    monkeypatch.setattr(slots, "_LONGEST_TURN_SECONDS", 0.5)
    with crowd(3, compute) as begun:
        wait_until(lambda: len(begun) == 3)
    assert 0.4 < begun[-1] - begun[0] < 4
