"""How long each view of the status page takes over HTTP, just after a restart and again, and scrapes meanwhile.

python -m tests.benchmarks.page [year] [fleet] [classes] [multi_label] [--days 365] [--folder KEPT]
"""

import argparse
import html
import re
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from monitor.config import load_config
from monitor.windows import DAY, clock, rfc3339
from tests.benchmarks.daemon_load import megabytes, refreshes
from tests.daemon.running import COMMAND, Running
from tests.daemon.site import Site
from tests.servers import fetch, wait_until

CONFIG = "recallwatch.yml"
VALUES = 100
ROWS_A_DAY = 9_600  # four in a window and value
FALL = range(-20, -17)  # the days on which region r7 falls
TAGS = ("spam", "abuse", "scam")
_RARELY = "1h"  # a refresh empties the cache of pages


def write_hourly(site, days, outputs):
    """`outputs` gives the model's columns, from a generator and each row's chance of being right."""
    random, day = np.random.default_rng(0), np.arange(-days, 0).repeat(ROWS_A_DAY)
    region = random.integers(VALUES, size=len(day))
    chance = np.where((region == 7) & np.isin(day, FALL), 0.2, 0.9)
    times = site.today + day * DAY + random.integers(DAY, size=len(day))
    names = np.array([f"r{value}" for value in range(VALUES)], object)
    site.write("predictions", "all", ts=times, region=names[region], **outputs(random, chance))


def scored(random, chance):
    label = random.random(len(chance)) < 0.3
    is_flagged = np.where(label, random.random(len(chance)) < chance, random.random(len(chance)) < 0.05)
    return label.astype(int), (is_flagged + random.random(len(chance))) / 2


def configure_hourly(site, predictions, floored, **settings):
    site.configure(
        predictions={"path": "predictions/*.parquet", "time": "ts", **predictions},
        outcomes=None,
        window="1h",
        refresh=_RARELY,
        stale_after="2d",  # the log ends at midnight
        timeout="30m",
        labels={"team": "risk"},
        floors={floored: {"recall": 0.8}},
        segment_floors=[{"segment": "region", "values": ["r7"], "floors": {floored: {"recall": 0.7}}}],
        **settings,
    )


def year(site, days):
    write_hourly(site, days, lambda *draw: dict(zip(("label", "score"), scored(*draw), strict=True)))
    configure_hourly(site, {"score": "score", "label": "label"}, "1")


def classes(site, days):
    def outputs(random, chance):
        label = np.where(random.random(len(chance)) < 0.2, 0, random.integers(100, size=len(chance)))
        wrong = random.integers(100, size=len(chance))
        return {"label": label, "predicted": np.where(random.random(len(chance)) < chance, label, wrong)}

    write_hourly(site, days, outputs)
    configure_hourly(site, {"predicted": "predicted", "label": "label"}, "0", classes=list(range(100)), threshold=None)


def multi_label(site, days):
    def outputs(*draw):
        return {name: column for tag in TAGS for name, column in zip((tag, f"p_{tag}"), scored(*draw), strict=True)}

    write_hourly(site, days, outputs)
    columns = {"scores": {tag: f"p_{tag}" for tag in TAGS}, "label": {tag: tag for tag in TAGS}}
    configure_hourly(site, columns, TAGS[0], multi_label=True, threshold=dict.fromkeys(TAGS, 0.5))


def fleet(site, days):
    for day in range(-days, 0):
        site.fill([day], recall=0.2 if day in FALL else 0.9)
    others = {f"m{number}": {"refresh": _RARELY, "labels": {"team": f"t{number % 10}"}} for number in range(99)}
    site.configure(refresh=_RARELY, labels={"team": "risk"}, others=others)


def views(value):
    def at(day):
        return rfc3339((clock() // DAY + day) * DAY)

    return {
        "model": "?model=m",
        "overview": "?",
        "a team": "?team=risk",
        "all history": f"?model=m&from={at(-4000)}&to={at(1)}",
        "a month": f"?model=m&from={at(-30)}&to={at(0)}",
        "a window": f"?model=m&window={at(FALL[1])}",
        "a segment": f"?model=m&from={at(-4000)}&to={at(1)}&segment=region&value={value}",
    }


@contextmanager
def scraping(daemon):
    """Gives a list that fills with the seconds of each scrape."""
    seconds, done = [], threading.Event()

    def scrape():
        while not done.wait(0.05):
            seconds.append(timed(f"{daemon.url}/metrics")[0])

    thread = threading.Thread(target=scrape)
    thread.start()
    try:
        yield seconds
    finally:
        done.set()
        thread.join()


def timed(url):
    began = time.monotonic()
    body = fetch(url)
    return time.monotonic() - began, body


def processor_seconds(daemon):
    user, system = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / 100


def time_view(daemon, name, query):
    before = processor_seconds(daemon)
    first, page = timed(f"{daemon.url}/{query}")
    used = processor_seconds(daemon) - before
    again, _ = timed(f"{daemon.url}/{query}")
    print(f"  {name:12} first {first:5.2f} s ({used:.2f} s of CPU), again {again:5.2f} s, {len(page) / 1000:4.0f} kB")
    return page


def measure(folder, value):
    models = len(load_config(folder / CONFIG).models)
    with Running("run", folder / CONFIG) as daemon:
        wait_until(lambda: refreshes(daemon) >= models, 600, interval=0.5)
        before = megabytes(daemon)
        with scraping(daemon) as scrapes:
            pages = {name: time_view(daemon, name, query) for name, query in views(value).items()}
            if link := re.search(r'href="(\?[^"]*incident=[^"]*)"', pages["all history"]):
                time_view(daemon, "an incident", html.unescape(link[1]))
            else:
                print("  No incident is linked.")
        print(f"  Scrapes meanwhile: median {1000 * np.median(scrapes):.0f} ms, worst {1000 * max(scrapes):.0f} ms")
        print(f"  Memory: {before:.0f} MB before, {megabytes(daemon):.0f} MB after")


if __name__ == "__main__":
    makers = {make.__name__: make for make in (year, fleet, classes, multi_label)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["year", "fleet"])
    parser.add_argument("--days", type=int, default=365, help="`classes` takes 25 MB of state for each")
    parser.add_argument("--folder", type=Path, help="keeps the data and the state there, for further runs on that day")
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.folder or Path(scratch)) / part
            if not folder.exists():
                makers[part](Site(folder), options.days)
                first_read = subprocess.run([*COMMAND, "run", folder / CONFIG, "--once"], capture_output=True)
                assert first_read.returncode in (0, 3), first_read.stderr
            print(part)
            measure(folder, "eu" if part == "fleet" else "r99")
