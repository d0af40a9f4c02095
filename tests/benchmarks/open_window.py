"""How often a healthy model gets a warning from a check without labels, at four times of each day.

python -m tests.benchmarks.open_window
"""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.refresh.refresher import Refresher
from monitor.refresh.versions import VersionJudge
from monitor.stats.profiles import Profiles
from monitor.tables import Windows
from monitor.windows import DAY, HOUR
from tests.benchmarks.input_logs import flights, simulated
from tests.builders import model_config

HOURS = (7, 13, 18, 23)
WAIT = 14 * DAY  # for labels


def with_a_nightly_batch(log):
    """The rows before 05:00 have one score, no age and one country, and none is flagged before noon."""
    table, hour = log.table, log.table.ts.dt.hour
    score = table.score.mask(hour < 12, table.score * log.threshold).mask(hour < 5, 0.001)
    batch = {"score": score, "age": table.age.mask(hour < 5), "country": table.country.mask(hour < 5, "batch")}
    return replace(log, table=table.assign(**batch))


def read(log, table, folder):
    table.to_parquet(Path(folder) / "log.parquet")
    predictions = {"path": "log.parquet", "id": "id", "time": "ts", "score": "score", "label": "label"}
    settings = {"threshold": float(log.threshold), "timezone": log.zone, "inputs": list(log.inputs)}
    model = model_config(Path(folder), predictions=predictions, **settings)
    return model, Refresher(model).refresh(log.table.ts.max().value // 1000).record


def as_it_stood(whole, so_far, start):
    """The days before `start`, and that day so far."""
    windows = Windows.concat(
        [whole.windows.starting_between(0, start), so_far.windows.starting_between(start, start + 1)]
    )
    profiles = {
        name: Profiles.concat(
            [own.starting_between(0, start), so_far.profiles[name].starting_between(start, start + 1)]
        )
        for name, own in whole.profiles.items()
    }
    return replace(whole, windows=windows.replace(final=windows.end <= start - WAIT), profiles=profiles)


def count_warnings(name, log):
    hour = log.table.ts.dt.tz_convert(log.zone).dt.hour
    with tempfile.TemporaryDirectory() as folder:
        model, whole = read(log, log.table, folder)
        parts = {stop: read(log, log.table[hour < stop], folder)[1] for stop in HOURS}
    judge, warned, starts = VersionJudge(model, widens_intervals=False), Counter(), whole.windows.start[1:].tolist()
    for start in starts:
        for stop, so_far in parts.items():
            changed = np.array([start - WAIT - 2 * DAY])
            [version] = judge.conclude(as_it_stood(whole, so_far, start), start + stop * HOUR, changed)
            found = [check for check in version.checks if check.is_warning]
            warned[stop] += bool(found)
            for check in found:
                print(f"  {stop}:00 {check.message}")
    print(f"{name}, of {len(starts)} days:", {f"{stop}:00": warned[stop] for stop in HOURS}, flush=True)


if __name__ == "__main__":
    count_warnings("flights", flights())
    count_warnings("simulated", simulated(1000))
    count_warnings("with a nightly batch", with_a_nightly_batch(simulated(1001, rows=2000)))
