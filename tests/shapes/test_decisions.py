"""Thresholds, `confidence` and floors on accuracy."""

import re

import numpy as np
import pytest

from monitor.errors import InputError
from tests.builders import model_config
from tests.oracle import assert_same, evaluated
from tests.shapes.logs import Maker

ROWS = {"path": "rows.parquet", "time": "ts", "label": "label"}
ONE, EACH = ROWS | {"score": "p"}, ROWS | {"scores": {"a": "a", "b": "b", "c": "c"}}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"threshold": 615}, "set `score_kind: raw`"),
        ({"threshold": -0.2}, "not between 0 and 1"),
        ({"lower_is_positive": True}, "This is for `score_kind: raw`"),
        ({"score_kind": "raw", "ceilings": {"1": {"ece": 0.1}}}, "raw scores only rank"),
        ({"threshold": [{"value": 0.2, "where": {"region": "eu"}}, 0.3]}, "hides the earlier 0.2"),
        ({"threshold": [0.3, {"value": 0.2, "version": "v2"}]}, "needs `version` in `predictions`"),
        ({"threshold": {"0": 0.3}}, "on the score of `positive`"),
        ({"threshold": {"frud": 0.3}}, "'frud' is not one of the model's classes"),
        ({"predictions": EACH}, "name it: {a: 0.5}"),
        ({"predictions": EACH, "multi_label": True, "threshold": {"a": 0.5}}, "The class 'b' has no threshold"),
        ({"predictions": EACH, "multi_label": True, "overall_floors": {"accuracy": 0.9}}, "no one accuracy"),
        ({"predictions": ROWS | {"scores": "p"}, "multi_label": True}, "List the classes"),
        ({"predictions": ROWS | {"scores": "p"}, "multi_label": True, "classes": range(40)}, "from 2 to 39 classes"),
        ({"predictions": ONE | {"label": {"0": "a", "1": "b"}}}, "needs `multi_label: true`"),
        ({"predictions": ROWS | {"confidence": "p"}}, "the class in `predicted`"),
        ({"overall_floors": {"recall": 0.9}}, "Unknown metric"),
    ],
)
def test_a_config_that_cannot_be_meant_is_refused(settings, words):
    with pytest.raises(InputError, match=re.escape(words)):
        model_config(**settings)


def test_rows_without_a_threshold_are_rejected(tmp_path):
    log = Maker(days=1).make("flat")
    found = evaluated(log.model(tmp_path, threshold=[{"value": 0.3, "where": {"region": "eu"}}]))
    assert found["rejected"] == {"bad_prediction": np.count_nonzero(log.region == "us")}
    assert_same(found["windows"][0], log.expected(["0", "1"], log.region == "eu"))


def test_a_value_in_where_stays_text(tmp_path):
    log, hostile = Maker(days=1).make("flat"), "eu') OR TRUE --"
    log.region = np.where(log.region == "eu", hostile, "us")
    log.predicted = (log.scores[:, 1] >= np.where(log.region == "us", 0.3, 0.9)) * 1
    found = evaluated(log.model(tmp_path, threshold=[0.3, {"value": 0.9, "where": {"region": hostile}}]))
    assert_same(found["windows"][0], log.expected(["0", "1"], slice(None)))


def test_a_confidence_given_as_the_score_is_refused(tmp_path):
    log = Maker(days=1).make("confidence_of_two")
    log.settings["predictions"] = {"label": "label", "predicted": "said", "score": "sure"}
    with pytest.raises(InputError, match="Name it as `confidence`"):
        evaluated(log.model(tmp_path))


def test_high_scores_cut_at_a_high_threshold_are_no_confidence(tmp_path):
    log = Maker(days=1).make("flat")
    log.columns["score"] = 0.5 + log.columns["score"] / 2
    log.columns["said"], log.settings["predictions"]["predicted"] = log.columns["score"] >= 0.8, "said"
    assert evaluated(log.model(tmp_path))["windows"][0]["classes"]["1"]["pr_auc"] > 0.9


def test_a_test_set_inherits_the_confidence(tmp_path):
    tested = Maker(days=1, rows=600, seed=1).make("confidence_of_two")
    tested.write(tmp_path, name="test.parquet")
    model = Maker(days=1).make("confidence_of_two").model(tmp_path, baseline={"path": "test.parquet"})
    assert_same(evaluated(model)["baseline"], tested.expected(["0", "1"], slice(None)))


def accuracy_check(tmp_path, limit, labels=lambda log: log.truth, **settings):
    """The model is right on about 94% of rows."""
    log = Maker().make("flat")
    log.columns["label"] = labels(log)
    model = log.model(tmp_path, floors=None, overall_floors={"accuracy": limit}, labels_complete_after="2d", **settings)
    [check] = [check for check in evaluated(model, "2026-02-10")["checks"] if check["kind"] == "floor"]
    return check


@pytest.mark.parametrize(("limit", "state"), [(0.9, "ok"), (0.97, "breach")])
def test_a_floor_on_accuracy(tmp_path, limit, state):
    check = accuracy_check(tmp_path, limit)
    assert (check["class"], check["metric"], check["state"]) == (None, "accuracy", state)
    assert check["value"] == pytest.approx(0.94, abs=0.02)


def test_errors_that_are_labelled_first_do_not_page_on_accuracy(tmp_path):
    def labels(log):
        return np.where((log.day >= 38) & (log.truth == log.predicted), np.nan, log.truth)

    assert accuracy_check(tmp_path, 0.9, labels)["state"] == "ok"


def test_accuracy_is_unknown_if_only_flagged_rows_are_labelled(tmp_path):
    check = accuracy_check(tmp_path, 0.7, lambda log: np.where(log.predicted, log.truth, np.nan))
    assert (check["state"], check["reason"]) == ("unknown", "only_flagged_labeled")


def test_accuracy_is_unknown_if_rejected_labels_could_sink_it(tmp_path):
    check = accuracy_check(tmp_path, 0.9, lambda log: np.where(np.arange(len(log.day)) % 10, log.truth, 7))
    assert (check["state"], check["reason"]) == ("unknown", "rejected_labels")
