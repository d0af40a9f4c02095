"""How often the ranking of segments finds a fall that is there, and how often one that is not.

python -m tests.benchmarks.segment_rates [--runs 100]
"""

import argparse

import numpy as np

from monitor.report.segments import rank_segments
from monitor.windows import HOUR
from tests.report.segmented import Log, days

VALUES = 100
KINDS = {
    "independent": {},
    "clusters of 3": {"cluster": 3},
    "clusters of 8": {"cluster": 8},
    "uneven days": {"shared_days": 0.3, "own_days": 0.3},
    "both": {"cluster": 3, "shared_days": 0.3, "own_days": 0.3},
    "both, hourly": {"cluster": 3, "shared_days": 0.3, "own_days": 0.3, "window": HOUR},
}


def ranked(seed, length, settings, fall=None, cases=None):
    """Values have 1 to 300 cases a day, and recalls from 0.75 to 0.95. `fall` sets some to 0.2 for three days."""
    random, per_day = np.random.default_rng([seed, 1]), 24 if "window" in settings else 1
    recall = np.tile(random.uniform(0.75, 0.95, VALUES), (length * per_day, 1))
    sizes, first = np.exp(random.uniform(0, np.log(300), VALUES)), int(random.integers(28, length - 2))
    if fall is not None:
        recall[first * per_day : (first + 3) * per_day, fall] = 0.2
    sizes[0] = cases or sizes[0]
    log = Log.drawn(recall, sizes, seed=seed, **settings)
    model, version = log.model(), log.version()
    return [rank_segments(model, version, 1, span).fallen for span in (log.span, days(first, first + 3))]


def rates(runs, length, settings, **fall):
    """Over the whole log, and over the three days: how often a value is named, or the fallen one first."""
    results = [ranked(seed, length, settings, **fall) for seed in range(runs)]
    named = [[bool(found) and (not fall.get("cases") or found[0].value == "r0") for found in both] for both in results]
    return "{:4.0%} /{:4.0%}".format(*np.mean(named, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    print("Whole log / three days. Healthy, all fall alike, and found with 5, 20 and 100 cases a day")
    for name, settings in KINDS.items():
        length = 40 if "window" in settings else 365
        falls = [{}, {"fall": slice(None)}, *({"fall": 0, "cases": cases} for cases in (5, 20, 100))]
        print(f"{name:14}", *(rates(runs, length, settings, **fall) for fall in falls), sep="   ", flush=True)
