"""How often `compare --gate` passes a shadow that is as good as the live version, worse, or under the floor.

Usage: python -m tests.benchmarks.gate [--runs 100] [--first-seed 2000]
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.analysis.finding import Scope
from monitor.analysis.gate import at_the_gate
from monitor.analysis.inquiry import Inquiry
from monitor.windows import DAY
from tests.builders import START
from tests.two_versions import model_of, scored

LOGS = {
    "28 days of 60 cases": {"days": 28, "rows": 200},
    "The same, in clusters of 5 with no `cluster`": {"days": 28, "rows": 200, "cluster_size": 5},
    "14 days of 300 cases; each version's daily recall has sd 0.05": {"days": 14, "rows": 1000, "day_spread": 0.27},
    "7 days of 9 cases": {"days": 7, "rows": 30},
}
# The true recall of the live version and of the shadow. The floor is 0.8.
CANDIDATES = {"Equal": (0.9, 0.9), "5 points worse": (0.9, 0.85), "Equal, and under the floor": (0.77, 0.77)}


def outcome(folder, recalls, log, seed):
    model = model_of(folder, scored(dict(zip(("v1", "v2"), recalls, strict=True)), seed, **log), shadow="v2")
    return at_the_gate(Inquiry.of(model, START + log["days"] * DAY, Scope())).data["gate"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=2000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    print(f"| Pass / cannot tell / fail, of {len(seeds)} | {' | '.join(CANDIDATES)} |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for name, log in LOGS.items():
            counts = (Counter(outcome(Path(folder), pair, log, seed) for seed in seeds) for pair in CANDIDATES.values())
            cells = (" / ".join(str(count[key]) for key in ("pass", "unknown", "fail")) for count in counts)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
