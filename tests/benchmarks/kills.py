"""Kills the daemon at seeded moments while data arrives, then compares what it stored with a fresh evaluation.

python -m tests.benchmarks.kills [--kills 200] [--seed 0] [--state URL]
"""

import argparse
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from monitor.store import read_state
from monitor.windows import DAY, HOUR
from tests.daemon.running import Running
from tests.daemon.site import Site
from tests.servers import wait_until

MODELS = 3


class Feeder(threading.Thread):
    """Writes the days that are due, and all the while late, repeated and corrected labels."""

    def __init__(self, site, seed, first):
        super().__init__()
        self.site, self.chance, self.first, self.due, self.done = site, random.Random(seed), first, first, False

    def run(self):
        site, chance, newest = self.site, self.chance, self.first
        while not self.done:
            while newest < self.due:
                newest += 1
                site.predict(newest, 0.9 if newest // 25 % 2 else 0.5)
                site.label(newest, slice(0, 150))
            first, day = chance.randrange(0, 200, 20), max(self.first, newest - chance.randrange(8))
            delay = HOUR + chance.randrange(3 * DAY)
            for _ in range(chance.choice([1, 1, 1, 2])):
                site.label(day, slice(first, first + 20), flip=(delay % 4 == 0), delay=delay)
            time.sleep(1)


def kill(site, chance, moment):
    daemon = Running("run", site.path, env={"TMPDIR": str(site.folder)})
    try:
        if moment != "starting":
            daemon.__enter__()
        if moment == "writing":
            wait_for_writes(site.folder / "state/state.sqlite-wal", chance.randint(1, MODELS))
        else:
            time.sleep(chance.uniform(0, 2))
    finally:
        status = daemon.stop(signal.SIGKILL)
    assert status == -signal.SIGKILL and "error:" not in daemon.log(), daemon.log()
    read_state(site.config)  # checks every page


def survives(folder, kills, seed, state="state"):
    chance, site = random.Random(seed), Site(folder).fill([-kills - 5])
    site.configure({"state": state}, {f"m{number}": {"window": f"{6 * number}h"} for number in range(1, MODELS)})
    # A write takes milliseconds, so chance alone would seldom hit one. Those to SQLite can be seen, and aimed at.
    moments = chance.choices(["starting", "running", "writing"], [1, 2, 3 * (state == "state")], k=kills)
    feeder = Feeder(site, seed, -kills - 5)
    feeder.start()
    try:
        for moment in moments:
            feeder.due += 1
            kill(site, chance, moment)
    finally:
        feeder.done = True
        feeder.join()
    with Running("run", site.path) as daemon:
        for name in site.config.models:
            daemon.wait_for_refresh(name)
        daemon.stop(signal.SIGKILL)
    stored, alerts = site.stored(), {}
    for event in site.events("raised", "cleared"):
        subject = event.details["kind"], event.details["class"], event.details["metric"]
        assert alerts.get(subject, "cleared") != event.kind, f"{event} repeats"
        alerts[subject] = event.kind
    print(
        f"{kills} kills ({dict(Counter(moments))}), {sum(len(model['windows']) for model in stored):,} windows stored"
    )
    return stored == site.evaluated()


def wait_for_writes(log, count):
    def stamp():
        return log.stat().st_mtime_ns if log.exists() and log.stat().st_size else None

    for _ in range(count):
        wait_until(lambda seen=stamp(): stamp() != seen, 60, interval=0.0005)  # noqa: B008


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--state", default="state", help="a postgresql:// URL of an empty database")
    with tempfile.TemporaryDirectory() as name:
        equal = survives(Path(name), **vars(parser.parse_args()))
    print("The stored results equal a fresh evaluation." if equal else "The stored results DIFFER.")
    raise SystemExit(not equal)
