"""False alarms and delays of the output checks, through `evaluate`.

python -m tests.benchmarks.outputs [RUNS]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from tests.checks.outputs import as_a_tree, blurred, log_of, outputs_of, result_of, shifted, with_scores

METRICS = ("dead_scores", "flag_rate", "estimated_recall")
FIRST_SEED = 1000
HEALTHY = {
    "1,000 rows a day, 5% of them cases": lambda seed: log_of(seed, 365),
    "60 rows a day": lambda seed: log_of(seed, 365, 60),
    "Clusters of three": lambda seed: log_of(seed, 365, 999, cluster=3),
    "Uneven days: recall's sd 0.04, and the cases' share varies by 30%": lambda seed: log_of(
        seed, 365, 2000, day_spread=0.2, share_spread=0.3
    ),
    "A tree with one score for 98% of rows, 100 rows a day": lambda seed: tree(seed, 100),
    "The same, 2,000 rows a day": lambda seed: tree(seed, 2000),
}
FAULTS = {
    "Every score 0.5": 0.5,
    "Every score 0": 0.0,
    "Every score NaN": np.nan,
    "No row is flagged": shifted(9),
    "Scores gather under the threshold": blurred,
    "All scores sink, and recall falls to 0.20": shifted(2),
    "All scores sink, and recall falls to 0.57": shifted(1),
}


def tree(seed, rows):
    return as_a_tree(log_of(seed, 365, rows, prevalence=0.01, recall=0.95, share_spread=0.3))


def false_alarms(folder, seeds):
    print("| Healthy model | " + " | ".join(METRICS) + " |\n|---|---|---|---|")
    for name, make in HEALTHY.items():
        found = Counter(one.metric for seed in seeds for one in outputs_of(result_of(folder, make(seed)).versions[0]))
        print(f"| {name} | " + " | ".join(f"{found[metric] / len(seeds):.2g}" for metric in METRICS) + " |", flush=True)


def delays(folder, seeds):
    print("| Fault | From day 10, before any label | From day 80 |\n|---|---|---|")
    for name, score in FAULTS.items():
        print(f"| {name} | " + " | ".join(delay(folder, seeds, score, day) for day in (10, 80)) + " |", flush=True)


def delay(folder, seeds, score, day):
    logs = (with_scores(log_of(seed, day + 14), score, day) for seed in seeds)
    firsts = [found[0] for log in logs if (found := outputs_of(result_of(folder, log).versions[0]))]
    if not firsts:
        return "not seen"
    [(metric, _)] = Counter(one.metric for one in firsts).most_common(1)
    return f"`{metric}` in {len(firsts)} of {len(seeds)}, day {np.median([one.raised - day for one in firsts]):g}"


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 30
    with tempfile.TemporaryDirectory() as scratch:
        for table in (false_alarms, delays):
            table(Path(scratch), range(FIRST_SEED, FIRST_SEED + runs))
            print()
