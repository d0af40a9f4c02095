"""Kills the daemon at seeded moments while data arrives, then compares what it stored with a fresh evaluation.

python -m tests.benchmarks.kills [--kills 200] [--seed 0] [--state URL]
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from monitor.cli import main
from monitor.store.reader import read_state
from monitor.windows import DAY, HOUR
from tests.daemon.running import Running
from tests.daemon.site import Site
from tests.servers import wait_until

# Each daemon is forked with its imports done. They would take most of the time, and a kill there shows nothing.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["monitor.cli", "monitor.daemon.service", "tests.daemon.running", "tests.daemon.site"]
)


def run_daemon(config, log):
    os.dup2(os.open(log, os.O_WRONLY), sys.stderr.fileno())
    tempfile.tempdir, sys.argv = str(config.parent), ["recallwatch", "run", str(config)]
    main()


def deliver(site, chance, first, newest):
    """A new day, and late, repeated or corrected labels."""
    site.predict(newest, 0.9 if newest // 25 % 2 else 0.5)
    site.label(newest, slice(0, 150))
    row, day = chance.randrange(0, 200, 20), max(first, newest - chance.randrange(8))
    delay = HOUR + chance.randrange(3 * DAY)
    for _ in range(chance.choice([1, 1, 1, 2])):
        site.label(day, slice(row, row + 20), flip=(delay % 4 == 0), delay=delay)


def kill(site, chance, moment):
    (log := site.folder / "log").write_text("")
    daemon = _PROCESSES.Process(target=run_daemon, args=(site.path, log))
    daemon.start()
    try:
        if moment != "starting":
            wait_until(log.read_text, 60, interval=0.01)
        if moment == "writing":
            wait_for_write(site.folder / "state/state.sqlite-wal")
        else:
            time.sleep(chance.uniform(0, 0.2 if moment == "starting" else 1.5))
    finally:
        daemon.kill()
        daemon.join()
    assert daemon.exitcode == -signal.SIGKILL and "error:" not in log.read_text(), log.read_text()
    read_state(site.config)  # checks every page


def survives(folder, kills, seed, state="state"):
    first = -kills - 5
    chance, site = random.Random(seed), Site(folder).fill([first])
    site.configure({"state": state}, {"hours": {"window": "6h"}})
    # A write takes milliseconds, so chance alone would seldom hit one. Those to SQLite can be seen, and aimed at.
    moments = chance.choices(["starting", "running", "writing"], [1, 2, 3 * (state == "state")], k=kills)
    for day, moment in enumerate(moments, start=first + 1):
        delivery = threading.Timer(chance.uniform(0, 0.5), deliver, (site, random.Random(chance.random()), first, day))
        delivery.start()
        kill(site, chance, moment)
        delivery.join()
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


def wait_for_write(log):
    before = log.stat().st_mtime_ns
    wait_until(lambda: log.stat().st_mtime_ns != before, 60, interval=0.0005)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--state", default="state", help="a postgresql:// URL of an empty database")
    with tempfile.TemporaryDirectory() as name:
        equal = survives(Path(name), **vars(parser.parse_args()))
    print("The stored results equal a fresh evaluation." if equal else "The stored results DIFFER.")
    raise SystemExit(not equal)
