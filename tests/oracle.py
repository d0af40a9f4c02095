"""Metrics by scikit-learn, and a comparison of JSON results."""

import json
import warnings

import numpy as np
import pytest
from sklearn import metrics

from monitor.refresh.evaluation import evaluate
from monitor.refresh.snapshot import Snapshot
from monitor.report.json_results import to_json
from monitor.windows import parse_time


def as_json(result):
    return json.loads(to_json(Snapshot(result.as_of, (result,))))["models"]


def evaluated(model, as_of="2030-01-01"):
    """The JSON entry of all versions together."""
    return as_json(evaluate(model, parse_time(as_of, model.timezone)))[0]


def assert_same(found, expected, path=""):
    """`found` has everything that `expected` has, numbers to 1e-9."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_same(found[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for index, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert_same(one, other, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-9), path
    else:
        assert found == expected, path


def without_intervals(value):
    """Intervals depend on earlier windows too, and on hourly counts that older states lack."""
    if isinstance(value, dict):
        return {key: without_intervals(item) for key, item in value.items() if not key.endswith("_interval")}
    return [without_intervals(item) for item in value] if isinstance(value, list) else value


def sklearn_summary(classes, truth, predicted, scores, weight=None):
    """The contract's summary of labelled rows. Classes are indexes, and `scores` has a column for each."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _summary(classes, truth, predicted, scores, np.ones(len(truth)) if weight is None else weight)


def _defined(value):
    return None if value is None or np.isnan(value) else float(value)


def _summary(classes, truth, predicted, scores, weight):
    labels, weighted = list(range(len(classes))), {"sample_weight": weight}
    matrix = metrics.confusion_matrix(truth, predicted, labels=labels, **weighted).astype(float)
    present = np.count_nonzero(matrix.sum(axis=1))
    overall = {
        "accuracy": metrics.accuracy_score(truth, predicted, **weighted),
        "majority_accuracy": matrix.sum(axis=1).max() / matrix.sum(),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted, **weighted),
        "kappa": metrics.cohen_kappa_score(truth, predicted, labels=labels, **weighted),
        "mcc": metrics.matthews_corrcoef(truth, predicted, **weighted) if present > 1 else None,
        "log_loss": metrics.log_loss(truth, scores, labels=labels, **weighted),
    }
    counted = {"labels": labels, "zero_division": np.nan, **weighted}
    for average in ("macro", "micro", "weighted"):
        values = metrics.precision_recall_fscore_support(truth, predicted, average=average, **counted)
        overall |= {f"{name}_{average}": values[at] for at, name in enumerate(("precision", "recall", "f1"))}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, predicted, **counted)
    by_class = {}
    for index, name in enumerate(classes):
        positive, score = truth == index, scores[:, index]
        bins = np.minimum(np.floor(10 * score), 9).astype(int)
        both = positive.any() and not positive.all()
        values = {
            "precision": precision[index],
            "recall": recall[index],
            "f1": f1[index],
            "specificity": metrics.recall_score(~positive, predicted != index, zero_division=np.nan, **weighted),
            "pr_auc": metrics.average_precision_score(positive, score, **weighted) if positive.any() else None,
            "roc_auc": metrics.roc_auc_score(positive, score, **weighted) if both else None,
            "brier": metrics.brier_score_loss(positive, score, pos_label=True, **weighted),
            "ece": np.abs(np.bincount(bins, weight * (positive - score))).sum() / weight.sum(),
        }
        by_class[name] = {"support": int(positive.sum())} | {key: _defined(value) for key, value in values.items()}
    return {
        "labeled": len(truth),
        "confusion": {
            true: dict(zip(classes, row.tolist(), strict=True)) for true, row in zip(classes, matrix, strict=True)
        },
        "overall": {key: _defined(value) for key, value in overall.items()},
        "classes": by_class,
    }
