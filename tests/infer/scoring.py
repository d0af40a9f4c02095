"""Runs a config, and holds its results to scikit-learn's."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.metrics import average_precision_score, precision_score, recall_score

from monitor.config import load_config
from monitor.infer import Hints, infer_config
from monitor.refresh.evaluation import evaluate
from monitor.stats.metrics import measure
from monitor.windows import clock

THRESHOLD = 0.3


def init(predictions, outcomes=None, **hints):
    return infer_config(predictions, outcomes, Hints(**hints), clock(), print).config


def load(text, **changes):
    [(name, settings)] = yaml.load(text, yaml.BaseLoader)["models"].items()
    Path("config.yml").write_text(yaml.safe_dump({"models": {name: settings | changes}}))
    return load_config(Path("config.yml")).models[name]


def assert_right(text, logged, threshold=THRESHOLD, *, has_areas=True, sign=1):
    """`threshold` is None if the highest score wins. With `sign=-1`, it is on the negated score."""
    print(text)
    has_threshold = "threshold" in next(iter(yaml.safe_load(text)["models"].values()))
    model = load(text, window="120mo", **({"threshold": threshold or 0.5} if has_threshold else {}))
    result = evaluate(model, clock())
    [window] = [measure(result.versions[0].windows.take([index])) for index in range(len(result.versions[0].windows))]
    assert not result.quality.rejected and not result.quality.unmatched_outcomes
    assert sorted(model.classes) == sorted(map(str, logged.classes))
    if threshold is None:
        flagged = logged.scores == logged.scores.max(axis=1, keepdims=True)
    else:
        flagged = logged.scores >= sign * threshold
        flagged = flagged if model.multi_label else np.c_[~flagged[:, 1], flagged[:, 1]]
    for index, name in enumerate(logged.classes):
        true, own = logged.true[:, index], model.classes.index(str(name))
        expected = {
            "recall": recall_score(true, flagged[:, index]),
            "precision": precision_score(true, flagged[:, index]),
        }
        expected["pr_auc"] = average_precision_score(true, logged.scores[:, index]) if has_areas else np.nan
        found = {metric: window.classes[metric][0, own] for metric in expected}
        assert found == pytest.approx(expected, abs=1e-9, nan_ok=True), name
    return model
