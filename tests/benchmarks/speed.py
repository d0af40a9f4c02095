"""recallwatch beside its peers on the same jobs: `make bench`, or `make bench ARGS="--peers polars --jobs B"`."""

import argparse
import json
import math
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import RECALLWATCH, elsewhere, median, run
from tests.benchmarks.workloads import FOLDER, workload

ROWS = {"A": 10_000_000, "B": 10_000_000, "C": 2_000_000, "D": 10_000_000}
PEERS = {  # each gets an environment of its own, since their requirements clash
    "polars": ("ABCD", ["polars", "pyarrow", "rapidstats"]),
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


def peer_command(peer, job, folder):
    return [python_of(peer), Path(__file__).parent / "peers" / f"with_{peer}.py", job, folder]


def largest_difference(ours, theirs):
    """A peer prints {class: {metric: [one value a day]}}, and under "segments" the same by column and value."""
    windows, by_class = json.loads(ours)["models"][0]["windows"], json.loads(theirs)
    their_segments, our_segments = by_class.pop("segments", {}), defaultdict(list)
    for window in windows:
        for column, summaries in window["segments"].items():
            for value, summary in summaries.items():
                our_segments[column, value].append(summary)
    if our_segments.keys() != {(column, value) for column, values in their_segments.items() for value in values}:
        return math.inf
    pairs = [(summaries, their_segments[column][value]) for (column, value), summaries in our_segments.items()]
    return max(
        _difference([summary["classes"][name][metric] for summary in summaries], values)
        for summaries, classes in [(windows, by_class), *pairs]
        for name, metrics in classes.items()
        for metric, values in metrics.items()
    )


def _difference(ours, theirs):
    """Of the values that recallwatch defines: where there is nothing to measure, peers differ in what they give."""
    if len(ours) != len(theirs):
        return math.inf
    ours, theirs = np.array(ours, float), np.array(theirs, float)
    return np.nan_to_num(np.abs(ours - theirs)[~np.isnan(ours)], nan=math.inf, posinf=math.inf).max()


def agreement(ours, theirs):
    difference = largest_difference(ours, theirs)
    return f"{'agrees' if difference < 1e-9 else 'DIFFERS'}, to {difference:.0e}"


def compare(job, rows, peers, repeats):
    folder = elsewhere(workload, job, rows)
    ours = {
        "recallwatch evaluate": [RECALLWATCH, "evaluate", folder / "config.yml", "--format", "json"],
        "recallwatch run --once": [RECALLWATCH, "run", folder / "config.yml", "--once"],
    }
    theirs = {peer: peer_command(peer, job, folder) for peer in peers}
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
            note = agreement(results["recallwatch evaluate"].output, result.output)
        print(f"| {job} | {name} | {result.seconds:.2f} | {result.megabytes:,.0f} | {note} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", type=int, help="in place of each job's own size")
    arguments = parser.parse_args()
    print("| Job | Tool | Seconds | Peak MB | |\n|---|---|---|---|---|")
    for job in arguments.jobs:
        if peers := [peer for peer in arguments.peers if job in PEERS[peer][0]]:
            compare(job, arguments.rows or ROWS[job], peers, arguments.repeats)


if __name__ == "__main__":
    main()
