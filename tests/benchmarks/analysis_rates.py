"""How often the analyses are right, on seeded logs: python -m tests.benchmarks.analysis_rates [RUNS]"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.analysis import calibrate
from monitor.analysis.compare import compare
from monitor.analysis.finding import Scope
from tests.analysis import synthetic
from tests.analysis.advising import inquiry_into
from tests.analysis.synthetic import cases_of, config, log


def calibration(seed, odds):
    frame = log(seed, 20_000)
    return calibrate.analyse(inquiry_into(frame.assign(score=expit(logit(frame.score) + np.log(odds)))))


def calibration_on_uneven_days(seed):
    return calibrate.analyse(inquiry_into(synthetic.with_uneven_days(seed, 0.5, 200_000)))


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
        "`calibrate` calls for action on true probabilities": lambda seed: calibration(seed, 1).status == "act",
        "The same, where the class's share differs by 50% from day to day": lambda seed: (
            calibration_on_uneven_days(seed).status == "act"
        ),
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
