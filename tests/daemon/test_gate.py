import threading
from types import SimpleNamespace

import pytest

from monitor.daemon import gate
from tests.servers import wait_until


class Crowd:
    """Twenty threads that stay inside a gate, in a process whose time and usage the test sets."""

    def __init__(self, monkeypatch, *, busy, new_pages, megabytes):
        self.now, self.looks, self.passed, self.leave = 0, 0, [], threading.Semaphore(0)

        def usage(_):
            self.looks += 1
            used = {"ru_utime": busy * self.looks, "ru_stime": 0, "ru_minflt": new_pages * self.looks}
            return SimpleNamespace(ru_maxrss=1000 * megabytes, ru_nivcsw=0, **used)

        monkeypatch.setattr(gate, "getrusage", usage)
        monkeypatch.setattr(gate, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(gate, "_GLANCE_SECONDS", 0.001)
        door = gate.Gate()
        for _ in range(20):
            threading.Thread(target=self.visit, args=[door], daemon=True).start()

    def visit(self, door):
        with door.turn():
            self.passed.append(1)
            self.leave.acquire()

    def settles_at(self, count):
        wait_until(lambda: len(self.passed) >= count, interval=0.005)
        looks = self.looks
        wait_until(lambda: self.looks > looks + 20 or count == 20, interval=0.005)
        return len(self.passed) == count


@pytest.mark.parametrize(("new_pages", "megabytes"), [(1000, 200), (0, 1500)])
def test_refreshes_that_take_memory_pass_two_at_a_time_and_more_only_slowly(monkeypatch, new_pages, megabytes):
    crowd = Crowd(monkeypatch, busy=1, new_pages=new_pages, megabytes=megabytes)
    assert crowd.settles_at(2)
    crowd.leave.release()
    assert crowd.settles_at(3)
    crowd.now = 2
    assert crowd.settles_at(4)
    crowd.now = 5
    assert crowd.settles_at(4)
    crowd.leave.release(20)
    assert crowd.settles_at(20)


@pytest.mark.parametrize(("busy", "megabytes"), [(0, 1500), (1, 200)], ids=["waiting", "spinning"])
def test_refreshes_that_hang_hold_nobody_up(monkeypatch, busy, megabytes):
    crowd = Crowd(monkeypatch, busy=busy, new_pages=0, megabytes=megabytes)
    assert crowd.settles_at(20)
    crowd.leave.release(20)
