"""recallwatch beside its peers on the same jobs: `make bench`, or `make bench ARGS="--peers polars --jobs B"`."""

import argparse
import json
import shutil
import subprocess
import sys
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import RECALLWATCH, median, run
from tests.benchmarks.workloads import FOLDER, workload

ROWS = {"A": 10_000_000, "B": 10_000_000, "C": 2_000_000}
PEERS = {  # each gets an environment of its own, since their requirements clash
    "polars": ("ABC", ["polars", "pyarrow", "rapidstats"]),
    "sklearn": ("ABC", ["pandas", "pyarrow", "scikit-learn"]),
    "nannyml": ("A", ["nannyml", "statsmodels"]),
    "evidently": ("A", ["evidently", "pandas<3", "pyarrow"]),
}


def python_of(peer):
    folder = FOLDER / peer
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PEERS[peer][1]], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def largest_difference(ours, theirs):
    """A peer prints {class: {metric: [one value a day]}}."""
    windows = json.loads(ours)["models"][0]["windows"]
    return max(
        np.abs(np.subtract([window["classes"][name][metric] for window in windows], values)).max()
        for name, metrics in json.loads(theirs).items()
        for metric, values in metrics.items()
    )


def compare(job, peers, repeats):
    with get_context("spawn").Pool(1) as pool:  # so that the data does not count towards later peaks of memory
        folder = pool.apply(workload, (job, ROWS[job]))
    ours = {
        "recallwatch evaluate": [RECALLWATCH, "evaluate", folder / "config.yml", "--format", "json"],
        "recallwatch run --once": [RECALLWATCH, "run", folder / "config.yml", "--once"],
    }
    theirs = {
        peer: [python_of(peer), Path(__file__).parent / "peers" / f"with_{peer}.py", job, folder] for peer in peers
    }
    runs = {name: [] for name in ours | theirs}
    for _ in range(repeats + 1):  # in turn, so that all meet the same noise; the first round warms the caches
        for name, command in (ours | theirs).items():
            shutil.rmtree(folder / "state", ignore_errors=True)
            if len(runs[name]) < 2 or runs[name][-1].seconds < 10:
                runs[name].append(run(*command))
    results = {name: median(some[1:]) for name, some in runs.items()}
    fastest = min(results[peer].seconds for peer in theirs)
    for name, result in results.items():
        note = f"{fastest / result.seconds:.1f}x the fastest peer"
        if name in theirs:
            difference = largest_difference(results["recallwatch evaluate"].output, result.output)
            note = f"{'agrees' if difference < 1e-9 else 'DIFFERS'}, to {difference:.0e}"
        print(f"| {job} | {name} | {result.seconds:.2f} | {result.megabytes:,.0f} | {note} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Job | Tool | Seconds | Peak MB | |\n|---|---|---|---|---|")
    for job in arguments.jobs:
        if peers := [peer for peer in arguments.peers if job in PEERS[peer][0]]:
            compare(job, peers, arguments.repeats)


if __name__ == "__main__":
    main()
