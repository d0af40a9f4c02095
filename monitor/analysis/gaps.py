"""The checks for leaks that look at results: figures that differ between sets, or are too good or too empty."""

import itertools
import math

import numpy as np

from monitor.analysis.leaks import Result, Sets, the
from monitor.analysis.measured import ClassMetrics
from monitor.analysis.sample import Sample
from monitor.stats.intervals import proportion_interval
from monitor.tables import Floats
from monitor.wording import listing, metric_name, percent

_FEWEST_ROWS = 50
_MIX_ODDS = 1.5
_MIX_Z = 3.0  # intervals this wide seldom part by chance, even over many classes and sets
_GAPS = {"roc_auc": 0.05, "pr_auc": 0.1, "recall": 0.1}  # smaller ones are usual
_NEAR_PERFECT = 0.995  # PR-AUC


def class_mixes(sets: Sets) -> Result:
    shares = {name: _class_shares(sample) for name, sample in sets.items()}
    found = []
    for first, second in itertools.combinations(sets, 2):
        (one, one_low, one_high), (other, other_low, other_high) = shares[first], shares[second]
        odds = one * (1 - other), other * (1 - one)
        differs = (np.maximum(*odds) > _MIX_ODDS * np.minimum(*odds)) & (
            (one_low > other_high) | (other_low > one_high)
        )
        model = sets[first].model
        if differs.any():
            index = (
                model.positive_index if model.positive_index is not None else int(np.argmax(differs * abs(one - other)))
            )
            found.append(
                f"class {model.classes[index]} is {percent(one[index])} of {the(first)} "
                f"and {percent(other[index])} of {the(second)}"
            )
    clear = f"alike in {listing(map(the, sets))}" if len(sets) > 1 else None
    return Result.of("class_mix", found, clear, "`leakage.train`, or a test set as the `baseline`")


def _class_shares(sample: Sample) -> tuple[Floats, Floats, Floats]:
    weight = np.bincount(sample.label, sample.weight, sample.cases.rows.classes)
    share = weight / weight.sum()
    return share, *proportion_interval(share, np.full_like(share, weight.sum() / sample.unit()), _MIX_Z)


def _gaps(higher: ClassMetrics, lower: ClassMetrics) -> list[str]:
    """The metrics that are far higher in one set, beyond chance. PR-AUC counts only at a like class mix."""
    shares = sorted((higher["prevalence"], lower["prevalence"]))
    return [
        f"{metric_name(metric)} {higher[metric]:.3f} against {lower[metric]:.3f}"
        for metric, gap in _GAPS.items()
        if higher[metric] - lower[metric] > gap
        and higher.intervals[metric][0] > lower.intervals[metric][1]
        and (metric != "pr_auc" or shares[1] < 1.25 * shares[0])
    ]


def _comparable(first: ClassMetrics | None, second: ClassMetrics | None) -> bool:
    return first is not None and second is not None and not math.isnan(first["recall"] + second["recall"])


def score_gaps(
    train: ClassMetrics | None, test: ClassMetrics | None, live: ClassMetrics | None, name: str
) -> list[Result]:
    """`name` is what the test set is called; `live` is of the first live windows."""
    large, small, offline = [], [], []
    against_train, against_live = _comparable(train, test), _comparable(test, live)
    if test and live and (gaps := _gaps(test, live)):
        offline.append(f"the test set scores far above the first live windows: {listing(gaps)}")
    if train and test and against_train:
        if gaps := _gaps(train, test):
            large.append(f"the training set scores far above the {name}: {listing(gaps)}")
        elif gaps := _gaps(test, train):
            small.append(f"the {name} scores above the rows that the model was trained on: {listing(gaps)}")
        elif offline:
            small.append("the test set scores like the training set, and not like production")
        elif train["pr_auc"] > _NEAR_PERFECT < test["pr_auc"] and not against_live:
            small.append(f"the training set and the {name} are both all but perfect, and no live window bears it out")
    usual, needs = "the gap is a usual one" if against_train else None, "the model's output in `leakage.train`"
    return [
        Result.of("large_train_test_gap", large, "not large" if small else usual, needs),
        Result.of("small_train_test_gap", small, "not small" if large else usual, needs),
        Result.of(
            "offline_above_live",
            offline,
            "the first live windows bear out the test set" if against_live else None,
            "a test set as the `baseline`, and final live windows",
        ),
    ]


def majority(sample: Sample | None, name: str) -> Result:
    if sample is None or not sample.cases.has_output or len(sample) < _FEWEST_ROWS or not np.ptp(sample.label):
        return Result.of("majority_accuracy", [], None, f"a baseline with {_FEWEST_ROWS} predictions and two classes")
    overall = ClassMetrics.of(sample.rows_scored_for(None))
    accuracy, guess = overall["accuracy"], overall["majority_accuracy"]
    fact = f"accuracy on the {name} is {percent(accuracy)}; always guessing the commonest class gives {percent(guess)}"
    return Result.of("majority_accuracy", [fact] * (accuracy <= guess), fact, "")
