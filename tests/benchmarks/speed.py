"""recallwatch beside its peers on the same jobs: `make bench`, or `make bench ARGS="--peers sklearn --jobs B"`."""

import argparse
import json
import math
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.benchmarks.serving_logs import in_postgresql, json_lines
from tests.benchmarks.timing import RECALLWATCH, elsewhere, median, run
from tests.benchmarks.workloads import FOLDER, workload
from tests.servers import PostgreSQL

ROWS = {"A": 10_000_000, "B": 10_000_000, "C": 2_000_000, "D": 10_000_000, "E": 3_000_000, "F": 5_000_000}
ENVIRONMENTS = {  # apart, since their requirements clash
    "polars": ["polars", "pyarrow", "numpy", "rapidstats", "adbc-driver-postgresql"],
    "sklearn": ["pandas", "pyarrow", "scikit-learn"],
    "nannyml": ["nannyml", "statsmodels"],
    "evidently": ["evidently", "pandas<3", "pyarrow"],
}
ENOUGH_SECONDS = 5  # a tool that has been timed for this long is not run again


class Peer(NamedTuple):
    title: str
    jobs: str
    environment: str


PEERS = {
    "polars": Peer("Polars and rapidstats", "ABCDEF", "polars"),
    "expressions": Peer("Polars, with the metrics written out", "ABCDEF", "polars"),
    "limit": Peer("The limit: PR-AUC alone, unchecked", "D", "polars"),
    "sklearn": Peer("pandas and scikit-learn", "ABC", "sklearn"),
    "nannyml": Peer("NannyML", "A", "nannyml"),
    "evidently": Peer("Evidently", "A", "evidently"),
}
QUICK_PEERS = ["polars", "expressions", "limit"]


def python_of(environment):
    folder, requirements = FOLDER / environment, ENVIRONMENTS[environment]
    ready = folder / "ready"
    if not ready.exists() or ready.read_text().split() != requirements:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        ready.write_text(" ".join(requirements))
    return folder / "bin/python"


def peer_command(peer, job, folder):
    return [python_of(PEERS[peer].environment), Path(__file__).parent / "peers" / f"with_{peer}.py", job, folder]


def largest_difference(ours, theirs):
    """`theirs` is as peers/answers.py describes. A peer names a nested column by its last step."""
    windows, by_class = json.loads(ours)["models"][0]["windows"], json.loads(theirs)
    their_segments, our_segments = by_class.pop("segments", {}), defaultdict(list)
    for window in windows:
        for column, summaries in window["segments"].items():
            for value, summary in summaries.items():
                our_segments[column.rpartition(".")[2], value].append(summary)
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


@contextmanager
def folder_of(job, rows):
    if job == "F":
        with PostgreSQL() as server:
            yield elsewhere(in_postgresql, server.url, server.folder / job, rows)
    else:
        yield elsewhere(json_lines, rows) if job == "E" else elsewhere(workload, job, rows)


def timed_in_turn(commands, state, repeats):
    """In turn, so that all meet the same noise. A first run, which warms the caches, does not count."""
    runs = {name: [] for name in commands}
    for _ in range(repeats + 1):
        for name, command in commands.items():
            shutil.rmtree(state, ignore_errors=True)
            if sum(one.seconds for one in runs[name][1:]) < ENOUGH_SECONDS:
                runs[name].append(run(*command))
    return {name: median(some[1:]) for name, some in runs.items()}


def compare(job, folder, peers, repeats):
    ours = {
        "evaluate": [RECALLWATCH, "evaluate", folder / "config.yml", "--format", "json"],
        "run --once": [RECALLWATCH, "run", folder / "config.yml", "--once"],
    }
    results = timed_in_turn(ours | {peer: peer_command(peer, job, folder) for peer in peers}, folder / "state", repeats)
    rivals = [results[peer].seconds for peer in peers if peer != "limit"]
    for name, result in results.items():
        if name in ours:
            title, note = f"recallwatch {name}", ""
            if rivals:
                note = f"{min(rivals) / result.seconds:.1f}x the fastest peer"
        else:
            title, lead = PEERS[name].title, result.seconds / results["evaluate"].seconds
            note = f"evaluate is {lead:.1f}x this; {agreement(results['evaluate'].output, result.output)}"
        print(f"| {job} | {title} | {result.seconds:.2f} | {result.megabytes:,.0f} | {note} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=QUICK_PEERS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", type=int, help="in place of each job's own size")
    arguments = parser.parse_args()
    print("| Job | Tool | Seconds | Peak MB | |\n|---|---|---|---|---|")
    for job in arguments.jobs:
        if peers := [peer for peer in arguments.peers if job in PEERS[peer].jobs]:
            with folder_of(job, arguments.rows or ROWS[job]) as folder:
                compare(job, folder, peers, arguments.repeats)


if __name__ == "__main__":
    main()
