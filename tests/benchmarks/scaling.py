"""How cost grows: `python -m tests.benchmarks.scaling [start refresh rows shapes]`."""

import shutil
import statistics
import sys
import time
from multiprocessing import get_context

from tests.benchmarks.timing import RECALLWATCH, median, run


def elsewhere(function, *arguments):
    """In a fresh process, so that its memory does not count towards the peaks of later ones."""
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def config_of(name, *arguments):
    from tests.benchmarks import shapes, workloads

    return (workloads.workload(*arguments) if name == "workload" else shapes.made(name)) / "config.yml"


def timed(*arguments, repeats=3):
    first = run(RECALLWATCH, *arguments)
    return first if first.seconds > 15 else median([run(RECALLWATCH, *arguments) for _ in range(repeats)])


def start():
    print(f"--help: {timed('--help', repeats=9).seconds:.2f} s")
    print(f"evaluate, 1,000 rows: {timed('evaluate', elsewhere(config_of, 'workload', 'A', 1000)).seconds:.2f} s")


def rows():
    for job in "AB":
        small, large = (
            timed("evaluate", elsewhere(config_of, "workload", job, count), "--format", "json")
            for count in (10_000_000, 100_000_000)
        )
        print(
            f"{job}: 10M rows {small.seconds:.2f} s, 100M rows {large.seconds:.1f} s "
            f"({large.seconds / small.seconds:.1f}x) in {large.megabytes:,.0f} MB"
        )


def refresh():
    for job in "AB":
        (cold, idle, day), (long_cold, long_idle, long_day) = (elsewhere(refreshes, job, days) for days in (90, 900))
        print(
            f"{job}: nothing new {idle / cold:.1%} of a cold refresh of {cold:.2f} s, "
            f"and {long_idle / long_cold:.1%} of {long_cold:.2f} s; "
            f"a new day {day:.3f} s after 90 days, {long_day:.3f} s after 900 ({long_day / day:.2f}x)"
        )


def refreshes(job, days):
    """Seconds for the daemon's cold, idle and one-new-day refreshes, storing included, at 20,000 rows a day."""
    from monitor.cli.startup import tune_numpy

    tune_numpy()
    from monitor.config import load_config
    from monitor.daemon.worker import Worker
    from monitor.store.recorder import Recorder
    from monitor.store.writer import Writer
    from monitor.windows import DAY
    from tests.benchmarks.shapes import add_day
    from tests.benchmarks.workloads import FOLDER, write_config
    from tests.builders import START

    folder = FOLDER / "growing"
    shutil.rmtree(folder, ignore_errors=True)
    for day in range(days):
        add_day(folder, job, day, 20_000)
    config, now = load_config(write_config(folder, job, suffix="", reconcile="1y")), START + days * DAY

    def seconds():
        started = time.perf_counter()
        worker.refresh()
        assert worker.result().health.source_up
        return time.perf_counter() - started

    with Writer(config.state) as writer:
        worker = Worker(config.models[job], Recorder(writer, job), lambda: now)
        cold, idle, new_days = seconds(), statistics.median(seconds() for _ in range(9)), []
        for day in range(days, days + 7):
            add_day(folder, job, day, 20_000)
            now += DAY
            new_days.append(seconds())
    shutil.rmtree(folder)
    return cold, idle, statistics.median(new_days)


def shape_names():
    from tests.benchmarks.shapes import SHAPES

    return {name: make.__doc__ for name, make in SHAPES.items()}


def shapes():
    print("| Input | evaluate | as JSON | run --once | Peak MB |\n|---|---|---|---|---|")
    for name, description in elsewhere(shape_names).items():
        config = elsewhere(config_of, name)
        runs = [timed("evaluate", config, *flags, repeats=1) for flags in ((), ("--format", "json"))]
        shutil.rmtree(config.parent / "state", ignore_errors=True)
        runs.append(run(RECALLWATCH, "run", config, "--once"))
        seconds = " | ".join(f"{one.seconds:.1f}" for one in runs)
        print(f"| {description} | {seconds} | {max(one.megabytes for one in runs):,.0f} |", flush=True)


if __name__ == "__main__":
    for part in (start, refresh, rows, shapes):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
