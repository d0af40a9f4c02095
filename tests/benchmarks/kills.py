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

MODELS = 4


def feed(site, chance, days, done):
    """New days, and late, repeated and corrected labels."""
    for newest in range(1 - days, 0):
        if done.wait(0.5):
            return
        site.predict(newest, 0.9 if newest // 40 % 2 else 0.5)
        site.label(newest, slice(0, 150))
        first, day = chance.randrange(0, 200, 20), max(-days, newest - chance.randrange(8))
        delay = HOUR + chance.randrange(3 * DAY)
        for _ in range(chance.choice([1, 2])):
            site.label(day, slice(first, first + 20), flip=(delay % 4 == 0), delay=min(delay, (-1 - day) * DAY))


def survives(folder, kills, seed, state="state"):
    days = 8 * kills + 10
    chance, site, done, moments = random.Random(seed), Site(folder).fill([-days]), threading.Event(), Counter()
    site.configure({"state": state}, {f"m{number}": {"window": f"{number}h"} for number in range(1, MODELS)})
    feeder = threading.Thread(target=feed, args=(site, random.Random(seed), days, done))
    feeder.start()
    try:
        for number in range(kills):
            # A write takes milliseconds, so half of the kills aim at one: they follow a change to the log of SQLite.
            daemon, aimed = Running("run", site.path, env={"TMPDIR": str(folder)}), number % 2 and state == "state"
            if aimed:
                wait_for_writes(folder / "state/state.sqlite-wal", chance.randint(1, 2 * MODELS))
            else:
                time.sleep(chance.uniform(0, 3))
            assert daemon.stop(signal.SIGKILL) == -signal.SIGKILL, daemon.log()
            assert "error:" not in daemon.log(), daemon.log()
            moments["at a write" if aimed else "running" if "Listening" in daemon.log() else "starting"] += 1
            read_state(site.config)  # checks every page
    finally:
        done.set()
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
    print(f"{kills} kills ({dict(moments)}), {sum(len(model['windows']) for model in stored):,} windows stored")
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
