"""How often the analyses are right, on seeded logs: python -m tests.benchmarks.analysis_rates [RUNS]"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.analysis.calibrate import calibrate
from monitor.analysis.compare import compare
from monitor.analysis.explain import explain
from monitor.analysis.finding import Scope
from monitor.analysis.threshold import threshold
from tests.analysis import synthetic
from tests.analysis.synthetic import cases_of, config, log


def threshold_is_brute_force(seed):
    frame, floors, costs = synthetic.threshold_problem(seed)
    data = threshold(config(floors=floors, costs=costs), cases_of(frame), Scope()).data
    expected = synthetic.brute_force(synthetic.rows_of(frame, data["chosen_on"]), floors, costs)
    return not data["reachable"] if expected is None else data["threshold"] == expected


def segments(frame):
    return explain(config(), cases_of(frame), Scope()).data["segments"]


def pair_is_first(rows, share):
    def run(seed):
        frame, cell = synthetic.with_planted_pair(seed, rows, share)
        return [segment["where"] for segment in segments(frame)[:1]] == [cell]

    return run


def weighted(frame, seed):
    return frame.assign(weight=np.random.default_rng(seed).lognormal(0, 1, len(frame)))


def reviewed(frame, seed):
    """Every flagged row is labelled, and one in ten of the others, which stands for them all."""
    flagged = frame.score >= synthetic.THRESHOLD
    kept = flagged | (np.random.default_rng(seed).random(len(frame)) < 0.1)
    return frame.assign(weight=np.where(flagged, 1.0, 10.0))[kept]


def calibration(seed, odds):
    frame = log(seed, 20_000)
    return calibrate(config(), cases_of(frame.assign(score=expit(logit(frame.score) + np.log(odds)))), Scope())


def twin_versions(seed):
    """Two equally good versions that score the same ids, with errors partly shared."""
    frame, rng = log(seed, 2_000), np.random.default_rng(seed + 1)
    noisy = (expit(logit(frame.score) + rng.normal(size=len(frame))) for _ in "ab")
    both = pd.concat(frame.assign(version=name, score=score) for name, score in zip("ab", noisy, strict=True))
    return compare(config(), cases_of(both), Scope())


def print_rates(runs):
    seeds = range(runs)

    def show(what, count):
        print(f"| {what} | {count} |", flush=True)

    print(f"| Of {runs} seeded runs | Count |\n|---|---|")
    for what, trial in {
        "`threshold` equals a brute-force search": threshold_is_brute_force,
        "`explain` ranks the planted pair first: 130 cases in it, recall 0.78 to 0.39": pair_is_first(20_000, 0.5),
        "the same, 130 cases, recall 0.78 to 0.55": pair_is_first(20_000, 0.3),
        "the same, 50 cases, recall 0.78 to 0.23": pair_is_first(8_000, 0.7),
        "`explain` reports anything with no fault": lambda seed: bool(segments(log(seed, 20_000))),
        "the same, with uneven weights": lambda seed: bool(segments(weighted(log(seed, 20_000), seed + 1))),
        "the same, with a weighted sample of unflagged rows": lambda seed: bool(
            segments(reviewed(log(seed, 50_000), seed + 1))
        ),
        "`calibrate` calls for action on true probabilities": lambda seed: calibration(seed, 1).status == "act",
        "`calibrate` recognises odds inflated 5 times": lambda seed: calibration(seed, 5).data["inflated"],
    }.items():
        show(what, sum(map(trial, seeds)))
    comparisons = [twin_versions(seed) for seed in seeds]
    for metric in ("recall", "precision", "pr_auc"):
        limits = (
            each["interval"] for one in comparisons for each in one.data["differences"] if each["metric"] == metric
        )
        show(
            f"`compare`'s paired interval covers the true difference in `{metric}`", sum(a <= 0 <= b for a, b in limits)
        )
    on_clean = Counter(
        check for seed in seeds for check in synthetic.leaks_found(synthetic.leak_sets(seed)).data["found"]
    )
    print(f"\n| Leak, of {runs} seeded runs | Found when planted | Reported on clean data |\n|---|---|---|")
    for check in synthetic.LEAKS:
        planted = (synthetic.plant(check, synthetic.leak_sets(seed), seed) for seed in seeds)
        show(
            f"`{check}`",
            f"{sum(check in synthetic.leaks_found(sets).data['found'] for sets in planted)} | {on_clean[check]}",
        )


if __name__ == "__main__":
    print_rates(int(sys.argv[1]) if sys.argv[1:] else 100)
