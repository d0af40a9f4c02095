"""Thresholds, `confidence` and floors on accuracy."""

import re

import numpy as np
import pytest

from monitor.analysis import threshold
from monitor.analysis.finding import Scope
from monitor.analysis.inquiry import Inquiry
from monitor.checks.advice import warnings
from monitor.errors import InputError
from monitor.refresh.evaluation import evaluate
from monitor.windows import DAY
from tests.builders import START, model_config
from tests.oracle import assert_same, evaluated
from tests.shapes.logs import QUEUES, Maker

NOW = START + 40 * DAY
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
        ({"floors": {"accuracy": 0.9}}, "goes in `overall_floors`"),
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


def warned(model):
    said = []
    result = evaluate(model, NOW, said.append)
    return "\n".join([*said, *warnings(model, result.versions[0])])


def test_a_threshold_that_matches_no_row_is_named(tmp_path):
    thresholds = [0.3, {"value": 0.2, "where": {"region": "EU"}}, {"value": 0.1, "where": {"region": "us"}}]
    said = warned(Maker(days=1).make("flat").model(tmp_path, threshold=thresholds))
    assert "no row has region EU, so the threshold 0.2 is not used" in said and "0.1" not in said


@pytest.mark.parametrize(
    ("shape", "mistake", "words"),
    [
        ("credit_points", {"lower_is_positive": False}, "Check `lower_is_positive`"),
        ("score_array", {"classes": QUEUES[::-1]}, "`classes` is in the order of the scores"),
        ("flat", {"positive": "0"}, "and `positive`"),
    ],
)
def test_scores_of_the_wrong_class_or_direction_are_pointed_out(tmp_path, shape, mistake, words):
    log = Maker().make(shape)
    assert words in warned(log.model(tmp_path, **mistake))
    assert words not in warned(log.model(tmp_path))


def test_a_dated_threshold_on_one_of_many_classes_leaves_the_past_alone(tmp_path):
    log = Maker(days=2).make("threshold_by_class")
    log.predicted = np.where(log.day == 0, log.scores.argmax(axis=1), log.predicted)
    found = evaluated(log.model(tmp_path, threshold=[{"class": "outage", "value": 0.7, "from": "2026-01-02"}]))
    for day, window in enumerate(found["windows"]):
        assert_same(window, log.expected(QUEUES, log.day == day))


@pytest.mark.parametrize(
    ("floors", "is_reachable"),
    [
        ({"floors": {"outage": {"recall": 0.6}, "billing": {"recall": 0.9}}}, True),
        ({"floors": {"outage": {"recall": 0.95}, "billing": {"recall": 0.9}}}, False),
        ({"floors": {"outage": {"recall": 0.6}}, "overall_floors": {"accuracy": 0.85}}, True),
        ({"floors": {"outage": {"recall": 0.95}}, "overall_floors": {"accuracy": 0.85}}, False),
    ],
)
def test_advice_on_one_of_many_classes_keeps_the_floors_of_the_others(tmp_path, floors, is_reachable):
    log = Maker(drop=0).make("score_array")
    advice = Inquiry.of(log.model(tmp_path, **floors), NOW, Scope(class_name="outage")).answer(threshold.analyse).data
    assert advice["reachable"] == is_reachable
    chosen_on = {key: advice["chosen_on"][key] for key in ("from", "to")}
    value = advice["threshold"] if is_reachable else advice["nearest"]
    applied = evaluated(log.model(tmp_path, threshold={"outage": value}, baseline=chosen_on))["baseline"]
    values = [(applied["classes"].get(one["class"]) or applied["overall"])[one["metric"]] for one in advice["floors"]]
    assert len(values) == 2
    assert all(value >= one["limit"] for value, one in zip(values, advice["floors"], strict=True)) == is_reachable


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


def test_a_score_that_may_be_a_confidence_gets_a_warning(tmp_path):
    log = Maker(days=1).make("confidence_of_two")
    log.settings["predictions"] = {"label": "label", "score": "sure"}
    assert "name it as `confidence`" in warned(log.model(tmp_path, threshold=0.5))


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
