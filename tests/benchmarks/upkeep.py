"""What keeping up with a source costs: `python -m tests.benchmarks.upkeep [delivery history memory]`."""

import argparse
import http.client
import itertools
import re
import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.cli.startup import tune_numpy
from monitor.config import load_config
from monitor.windows import DAY, HOUR, clock
from tests.benchmarks.speed import agreement, peer_command
from tests.benchmarks.timing import RECALLWATCH, elsewhere, median, run
from tests.benchmarks.workloads import FOLDER, deliver, deliveries, write_config
from tests.daemon.running import Running
from tests.servers import wait_until
from tests.upkeep.workers import running_worker

PATIENT = {"timeout": "1h", "reconcile": "1y"}
HELD_BACK = 0.02  # the share of the labels that the small deliveries are drawn from
WIDE_SEGMENTS = {"shop": 100, "product": 100, "city": 100}


@contextmanager
def scratch():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="upkeep-", dir=FOLDER) as folder:
        yield Path(folder)


def until_today(job, days, rows, **shape):
    """Each day's tables. They end last midnight, since a process goes by the real clock."""
    return itertools.islice(deliveries(job, days, rows, (clock() // DAY - days) * DAY, **shape), days)


def run_once(config, *flags):
    return run(RECALLWATCH, "run", config, "--once", *flags)


def row_store_size(folder, predictions):
    size = sum(path.stat().st_size for path in (folder / "state/rows").rglob("*") if path.is_file())
    return f"the row store takes {size / predictions:.1f} bytes a prediction"


def delivery(options):
    """A few labels arrive, for windows all over those that are open."""
    days, rows, repeats = options.open_days, options.delivery_rows, options.repeats
    with scratch() as folder:
        config = write_config(folder, "D", suffix="", labels_complete_after=f"{days}d", **PATIENT)
        held = write_most_labels(folder, days, rows)
        if len(held) < 2 * repeats * options.labels:
            raise SystemExit("There are too few rows for that many labels.")
        batches = [held.slice(number * options.labels, options.labels) for number in range(2 * repeats)]
        cold, idle, labels = elsewhere(time_refreshes, config, batches[:repeats])
        ours, theirs = [], []
        for batch in batches[repeats:]:
            deliver_labels(folder, batch)
            ours.append(run_once(config))
            theirs.append(run(*peer_command("polars", "D", folder)))
        stored = run(RECALLWATCH, "history", config, "--format", "json")
        peer = median(theirs).seconds
        print(f"{days} open days of {rows:,} rows; {row_store_size(folder, days * rows)}.\n")
        print("| Step | Seconds | Against Polars |\n|---|---|---|")
        print(f"| Polars and rapidstats, run again | {peer:.3f} | {agreement(stored.output, theirs[-1].output)} |")
        for step, seconds in {
            "The first refresh": cold,
            "A refresh with nothing new": idle,
            f"A refresh with {options.labels:,} new labels": labels,
            f"`run --once` with {options.labels:,} new labels": median(ours).seconds,
        }.items():
            print(f"| {step} | {seconds:.3f} | 1/{peer / seconds:.1f} |")


def write_most_labels(folder, days, rows):
    """Returns the outcomes that it held back, in random order."""
    random, held = np.random.default_rng(0), []
    for day, tables in enumerate(until_today("D", days, rows)):
        is_held = random.random(len(tables["outcomes"])) < HELD_BACK
        held.append(tables["outcomes"].filter(is_held))
        deliver(folder, f"{day:05}", tables | {"outcomes": tables["outcomes"].filter(~is_held)})
    outcomes = pa.concat_tables(held)
    return outcomes.take(random.permutation(len(outcomes)))


def deliver_labels(folder, outcomes):
    now = clock()
    known = pa.array(now - len(outcomes) + np.arange(len(outcomes)), pa.timestamp("us"))
    deliver(folder, f"late-{now}", {"outcomes": outcomes.drop_columns("known").append_column("known", known)})


def time_refreshes(path, batches):
    """Seconds for the daemon's first refresh, an idle one, and one after a batch of labels, storing included."""

    def seconds():
        started = time.perf_counter()
        worker.refresh()
        elapsed, health = time.perf_counter() - started, worker.result().health
        assert health.source_up and health.state_up, health.error
        return elapsed

    with running_worker(load_config(path), "D", clock) as worker:
        cold, idle, labels = seconds(), [], []
        for batch in batches:
            idle.append(seconds())
            deliver_labels(path.parent, batch)
            labels.append(seconds())
    return cold, statistics.median(idle), statistics.median(labels)


def history(options):
    """`run --once` takes in one new day, after a short history and after a long one."""
    for job in "DB":
        short, long = (one_new_day(job, days, options.history_rows, options.repeats) for days in options.history_days)
        print(f"{job}: the longer history takes {long / short:.2f}x as long.")


def one_new_day(job, days, rows, repeats):
    with scratch() as folder:
        config, runs = write_config(folder, job, suffix="", **PATIENT), []
        for day, tables in enumerate(until_today(job, days + repeats, rows), start=1):
            deliver(folder, f"{day:05}", tables)
            if day >= days:
                runs.append(run_once(config).seconds)
        seconds, size = statistics.median(runs[1:]), row_store_size(folder, (days + repeats) * rows)
    print(f"{job}, {days} days of {rows:,} rows: at first {runs[0]:.2f} s, a new day {seconds:.2f} s; {size}.")
    return seconds


def memory(options):
    """The peak of a daemon that is restarted on hourly windows with many segments."""
    print("| Days | Peak MB, after a delivery and /metrics | After / | After /api/v1/results | |")
    print("|---|---|---|---|---|")
    short, long = (peaks_after_restart(days, options.hourly_rows) for days in options.memory_days)
    print(f"| Ratio | {' | '.join(f'{high / low:.2f}x' for low, high in zip(short, long, strict=True))} | |")


def peaks_after_restart(days, hourly_rows):
    settings = {"window": "1h", "segments": list(WIDE_SEGMENTS), "labels_complete_after": "2d", "refresh": "1s"}
    with scratch() as folder:
        config = write_config(folder, "D", suffix="", **settings, **PATIENT)
        last_hour = write_all_but_the_last_hour(folder, days, 24 * hourly_rows)
        newest = last_hour["predictions"]["ts"][-1].value / 1e6
        run_once(config)
        with Running("run", config, "--listen", "127.0.0.1:0") as daemon:
            daemon.wait_for("source_up", 1, timeout=3600)
            deliver(folder, "last-hour", last_hour)
            wait_until(lambda: daemon.gauge("newest_prediction_timestamp_seconds") > newest - 1, 3600, interval=1)
            daemon.wait_for_refresh("D")
            peaks = [peak_after_serving(daemon, path) for path in ("/metrics", "/", "/api/v1/results")]
        size = row_store_size(folder, days * 24 * hourly_rows)
    print(f"| {days} | {' | '.join(f'{peak:,.0f}' for peak in peaks)} | {size} |")
    return peaks


def write_all_but_the_last_hour(folder, days, rows):
    """Returns the tables of that hour."""
    cut = np.datetime64(clock() // DAY * DAY - HOUR, "us")
    for day, tables in enumerate(until_today("D", days, rows, segments=WIDE_SEGMENTS, delay=6 * HOUR)):
        times = {"predictions": tables["predictions"]["ts"], "outcomes": tables["outcomes"]["known"]}
        before = {name: int(column.to_numpy().searchsorted(cut)) for name, column in times.items()}
        deliver(folder, f"{day:05}", {name: table.slice(0, before[name]) for name, table in tables.items()})
    return {name: table.slice(before[name]) for name, table in tables.items()}


def peak_after_serving(daemon, path):
    """In megabytes, since the daemon started. The answer may take minutes and gigabytes, so it is not kept."""
    with closing(http.client.HTTPConnection(daemon.url.removeprefix("http://"))) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200, f"{path} answered {response.status}"
        while response.read(1 << 20):
            pass
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024


def main():
    parts = {part.__name__: part for part in (delivery, history, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help="those to run")
    parser.add_argument("--repeats", type=int, default=5, help="how many deliveries are timed")
    parser.add_argument("--open-days", type=int, default=45, help="delivery: days of rows, all open")
    parser.add_argument("--delivery-rows", type=int, default=100_000, help="delivery: rows a day")
    parser.add_argument("--labels", type=int, default=350, help="delivery: labels in each new file")
    parser.add_argument("--history-days", type=int, nargs=2, default=[90, 900], help="history: short and long")
    parser.add_argument("--history-rows", type=int, default=20_000, help="history: rows a day")
    parser.add_argument("--memory-days", type=int, nargs=2, default=[9, 90], help="memory: short and long")
    parser.add_argument("--hourly-rows", type=int, default=2_000, help="memory: rows an hour")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part called {min(unknown)}; choose from {', '.join(parts)}")
    tune_numpy()  # the process that times refreshes inherits the settings
    for name in options.parts:
        print(f"\n## {name}: {parts[name].__doc__}\n", flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
