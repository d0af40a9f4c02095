"""The figures on inputs in docs/methods.md: `python -m tests.benchmarks.inputs quiet|faults|peers`."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.checks.inputs.breaks import Watch, breaks_of
from monitor.refresh.evaluation import evaluate
from monitor.stats.profiles import Profiles
from monitor.windows import DAY, Calendar, Width
from tests.benchmarks.input_logs import FAULTS, OTHER_FAULTS_OF_NUMBERS, broken_column, flights, profiles_of, simulated
from tests.benchmarks.speed import python_of
from tests.builders import model_config

SEEDS = range(1000, 1020)
PEER_FAULTS = ("stuck at 0", "frozen", "unit", "placeholder")  # their drift tests leave out empty values


def tickets(log, window="1d"):
    """Of `evaluate`, on the log as a file."""
    with tempfile.TemporaryDirectory() as folder:
        log.table.to_parquet(Path(folder) / "log.parquet")
        predictions = {"path": "log.parquet", "id": "id", "time": "ts", "score": "score", "label": "label"}
        settings = {"threshold": float(log.threshold), "timezone": log.zone, "window": window}
        model = model_config(Path(folder), predictions=predictions, inputs=list(log.inputs), **settings)
        result = evaluate(model, log.table.ts.max().value // 1000)
    return [incident for incident in result.versions[0].incidents if incident.kind == "input"]


def quiet(_):
    real = flights()
    for window, seeds in (("1d", SEEDS), ("1h", SEEDS[:3]), ("1w", SEEDS[:3])):
        for name, logs, years in (("flights", [real], 1), ("simulated", map(simulated, seeds), len(seeds))):
            found = [one.message for log in logs for one in tickets(log, window)]
            print(f"{name}, {window} windows: {len(found)} tickets in {years} years", *found, sep="\n  ", flush=True)


def midnights(log, random, count):
    """At which faults begin: after the first four weeks, newest first."""
    first = log.table.ts.min().tz_convert(log.zone).tz_localize(None).floor("D")
    days = np.sort(random.choice(np.arange(28, 360), count, replace=False))[::-1]
    return (first + pd.to_timedelta(days, "D")).tz_localize(log.zone)


def found_in_time(log, runs, seed):
    """By column and fault: the runs in which it had the only ticket by the third day, dated to the right one."""
    table, calendar = log.table, Calendar(Width(DAY), ZoneInfo(log.zone))
    healthy = {column: profiles_of(table.ts, table[column], calendar) for column in log.inputs}
    false = [one.raised for own in healthy.values() for one in breaks_of(own, calendar)]
    random, found = np.random.default_rng(seed), Counter()
    for column in log.matter:
        faults = FAULTS | (OTHER_FAULTS_OF_NUMBERS if healthy[column].numbers.any() else {})
        watch = Watch(healthy[column], calendar, ())
        for since in midnights(log, random, runs):
            start, end = since.value // 1000, (since + pd.DateOffset(days=3)).value // 1000
            rows = table[["ts", column]].iloc[: table.ts.searchsorted(since + pd.DateOffset(days=3))].tail(8000)
            during = rows.ts >= since
            for fault in faults:
                broken = profiles_of(rows.ts[during], broken_column(rows, column, fault, since)[during], calendar)
                both = Profiles.concat([healthy[column].starting_between(0, start), broken])
                dates = [one.since for one in watch.update(both, end) if one.raised > start]
                found[column, fault] += dates == [start] and not any(start < one <= end for one in false)
    return found


def faults(runs):
    seeds = SEEDS[:5]
    together = Counter()
    for seed in seeds:
        together.update(found_in_time(simulated(seed), runs // len(seeds), seed))
    for name, found in (("flights", found_in_time(flights(), runs, SEEDS[0])), ("simulated", together)):
        table = pd.Series(found).unstack(sort=False) * 100 / runs
        print(f"{name}, of 100:\n{table.round().to_string()}\nall:\n{table.mean().round(1).to_string()}")


def peers(runs):
    """Alarms on every sixth day against the first 28. First picks on a fault's first 3 days against the 28 before."""
    for name, log in (("flights", flights()), ("simulated", simulated(SEEDS[0]))):
        table = log.table[["ts", *log.matter]].assign(ts=log.table.ts.dt.tz_convert(log.zone).dt.tz_localize(None))
        random, answers = np.random.default_rng(SEEDS[0]), []
        with tempfile.TemporaryDirectory() as folder:
            day = (table.ts - table.ts.min().floor("D")).dt.days
            table[(day < 28) | (day % 6 == 0)].to_parquet(f"{folder}/healthy.parquet")  # a day is slow to test
            for column, fault in ((column, fault) for column in log.matter for fault in PEER_FAULTS):
                for since in midnights(log, random, runs).tz_localize(None):
                    rows = table[table.ts.between(since - pd.Timedelta("28D"), since + pd.Timedelta("3D"), "left")]
                    rows = rows.assign(**{column: broken_column(rows, column, fault, since)})
                    rows.to_parquet(f"{folder}/fault-{len(answers):04}.parquet")
                    answers.append(column)
            for peer in ("evidently", "nannyml"):
                command = [python_of(peer), "-m", "inputs_of", peer, folder]
                done = subprocess.run(command, cwd=Path(__file__).parent / "peers", check=True, stdout=subprocess.PIPE)
                alarms, picks = json.loads(done.stdout.splitlines()[-1])
                alarms = pd.DataFrame(alarms)
                right = sum(pick == answer for pick, answer in zip(picks, answers, strict=True))
                days = f"{alarms.any(axis=1).sum()} of {len(alarms)} days, {alarms.sum(axis=1).mean():.1f} inputs a day"
                print(f"{name}, {peer}: alarms on {days}; right first pick in {right} of {len(answers)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("quiet", "faults", "peers"))
    parser.add_argument("--runs", type=int, help="for each column and fault: 50, or 1 for the peers")
    arguments = parser.parse_args()
    part = {"quiet": quiet, "faults": faults, "peers": peers}[arguments.part]
    part(arguments.runs or (1 if part is peers else 50))
