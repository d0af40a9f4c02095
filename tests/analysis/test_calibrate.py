import json

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss

from monitor.analysis import calibrate
from monitor.analysis.finding import Scope
from monitor.windows import DAY
from tests.analysis.advising import inquiry_into
from tests.analysis.synthetic import log, rows_of, with_uneven_days
from tests.builders import START

TRUE = log(0, 20_000)


def run(score, frame=TRUE):
    keys = {"weight": "weight"} if "weight" in frame else {}
    return calibrate.analyse(inquiry_into(frame.assign(score=score), keys))


def as_documented(calibrator, score):
    calibrator = json.loads(json.dumps(calibrator))
    if calibrator["method"] == "isotonic":
        return np.interp(score, calibrator["scores"], calibrator["probabilities"])
    score = np.clip(score, calibrator["clip"], 1 - calibrator["clip"])
    return 1 / (1 + np.exp(-calibrator["slope"] * np.log(score / (1 - score)) - calibrator["intercept"]))


def test_true_probabilities_are_left_alone():
    finding = run(TRUE.score)
    assert (finding.status, finding.data["method"], finding.data["inflated"]) == ("fine", "none", False)


@pytest.mark.parametrize("seed", range(7, 10))
def test_days_that_differ_by_chance_call_for_no_map(seed):
    assert calibrate.analyse(inquiry_into(with_uneven_days(seed, 0.5, 200_000))).status == "fine"


@pytest.mark.parametrize(("odds", "status"), [(1.4, "fine"), (2, "act")])
def test_a_fault_of_the_later_windows_alone_must_be_large(odds, status):
    frame = log(0, 100_000)
    frame["score"] = expit(logit(frame.score) + np.log(odds) * (frame.ts > START + 70 * DAY))
    assert calibrate.analyse(inquiry_into(frame, scope=Scope(start=START))).status == status


def test_recognises_class_weights():
    finding = run(expit(logit(TRUE.score) + np.log(9)))
    assert (finding.data["method"], finding.data["inflated"]) == ("platt", True)
    assert finding.data["odds_inflation"] == pytest.approx(9, rel=0.1)
    assert "Class weights" in finding.advice[-1]


def test_over_confidence_is_not_taken_for_class_weights():
    finding = run(expit(2 * logit(TRUE.score)))
    assert finding.data["calibrator"]["slope"] == pytest.approx(0.5, rel=0.1)
    assert "over-confident" in finding.verdict
    assert not finding.data["inflated"]


@pytest.mark.parametrize(
    ("method", "score"),
    [("platt", expit(logit(TRUE.score) + 2)), ("isotonic", np.where(TRUE.score > 0.2, 0.9, 0) + TRUE.score / 10)],
)
def test_the_exported_map_gives_the_confirmed_figures(method, score):
    frame = TRUE.assign(score=score, weight=np.random.default_rng(1).uniform(0.5, 2, len(TRUE)))
    data = run(score, frame).data
    later = rows_of(frame, data["confirmed_on"])
    mapped, figures = as_documented(data["calibrator"], later.score), data["confirmed_on"][method]
    assert data["method"] == method
    assert figures["log_loss"] == pytest.approx(log_loss(later.label, mapped, sample_weight=later.weight), abs=1e-9)
    assert figures["brier"] == pytest.approx(
        brier_score_loss(later.label, mapped, sample_weight=later.weight), abs=1e-9
    )


def test_platt_equals_a_fit_to_the_rows():
    frame = TRUE.assign(score=expit(0.6 * logit(TRUE.score) + 1))
    data = run(frame.score).data
    earlier = rows_of(frame, data["chosen_on"])
    oracle = LogisticRegression(C=1e6, tol=1e-9).fit(logit(earlier[["score"]].to_numpy()), earlier.label)
    fitted = data["calibrator"]["slope"], data["calibrator"]["intercept"]
    assert fitted == pytest.approx((oracle.coef_[0, 0], oracle.intercept_[0]), abs=0.005)


def test_a_recent_change_is_neither_missed_nor_fitted_on_old_rows():
    finding = run(expit(logit(TRUE.score) + 2 * (TRUE.ts > START + 75 * DAY)))
    assert (finding.status, finding.data["method"]) == ("act", "platt")
    assert finding.data["odds_inflation"] == pytest.approx(np.exp(2), rel=0.2)
    assert finding.data["calibration_drift"] < -0.5
    assert [curve.label for curve in finding.charts[0].curves] == ["2026-03-17 to 2026-04-10", "baseline"]


def test_of_many_classes_the_least_calibrated_is_shown():
    rng, names = np.random.default_rng(0), ["a", "b", "c"]
    chances = rng.dirichlet([1, 1, 1], len(TRUE))
    label = (rng.random((len(TRUE), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    said = chances * [1, 4, 1] / (chances @ [1, 4, 1])[:, None]
    frame = TRUE.assign(label=np.array(names)[label], **dict(zip(names, said.T, strict=True)))
    keys = {"score": None, "scores": dict(zip(names, names, strict=True))}
    finding = calibrate.analyse(inquiry_into(frame, keys, threshold=None))
    assert (finding.class_name, finding.data["odds_inflation"]) == ("b", pytest.approx(4, rel=0.1))

    mapped = np.c_[said[:, 0], as_documented(finding.data["calibrator"], said[:, 1]), said[:, 2]]
    before, after = said.argmax(axis=1), mapped.argmax(axis=1)
    assert finding.data["mapped"]["decisions"] == {
        "changed": (before != after).sum(),
        "rows": len(frame),
        "recall_before": pytest.approx((before[label == 1] == 1).mean()),
        "recall_after": pytest.approx((after[label == 1] == 1).mean()),
    }
    assert f"changes {(before != after).sum():,} of 20,000 decisions" in finding.advice[0]


STEPPED = np.where(TRUE.score > 0.2, 0.9, 0) + TRUE.score / 10
INFLATED = expit(logit(TRUE.score) + 2)


@pytest.mark.parametrize(
    ("method", "score", "thresholds", "class_name"),
    [
        ("isotonic", STEPPED, [0.001, 0.0137, 0.5, 0.93, 0.97, 0.995], "1"),  # most lie on flat steps
        ("isotonic", STEPPED.round(3), [0.002, 0.93, 0.99], "1"),  # with many rows right on them
        ("isotonic", STEPPED, [0.005, 0.95], "0"),
        ("platt", INFLATED.clip(0.01, 0.9999).round(4), [0.07, 0.5, 0.9999], "1"),
        ("isotonic", INFLATED.round(1).astype(np.float32), [0.7, 0.3], "1"),
        ("platt", INFLATED, [1e-4, 0.6], "0"),
    ],
)
def test_a_mapped_threshold_keeps_every_decision(method, score, thresholds, class_name):
    """Each device has one of the thresholds."""
    score = np.asarray(score)
    entries = [{"value": value, "where": {"device": f"d{at}"}} for at, value in enumerate(thresholds)]
    inquiry = inquiry_into(TRUE.assign(score=score), scope=Scope(class_name=class_name), threshold=[0.4, *entries])
    data = json.loads(json.dumps(calibrate.analyse(inquiry).data))
    own = score.astype(float) if class_name == "1" else 1 - score.astype(float)
    mapped = as_documented(data["calibrator"], own)
    mapped = mapped if class_name == "1" else 1 - mapped
    assert (data["method"], data["mapped"]["decisions"]["changed"]) == (method, 0)
    assert [one["before"] for one in data["mapped"]["thresholds"]] == [0.4, *thresholds]
    for one in data["mapped"]["thresholds"][1:]:
        rows = (TRUE.device == f"d{thresholds.index(one['before'])}").to_numpy()
        assert ((mapped >= one["after"]) == (score >= one["before"]))[rows].all()


def test_scores_that_the_map_must_tie_are_counted():
    score = expit(4 * logit(TRUE.score))
    finding = calibrate.analyse(inquiry_into(TRUE.assign(score=score), threshold=1e-12))
    [threshold], decisions = finding.data["mapped"]["thresholds"], finding.data["mapped"]["decisions"]
    flagged = as_documented(finding.data["calibrator"], score) >= threshold["after"]
    assert decisions["changed"] == (flagged != (score >= 1e-12)).sum() > 0
    assert decisions["recall_after"] == pytest.approx(flagged[TRUE.label == 1].mean())


def test_reversed_scores_get_no_map():
    finding = run(1 - TRUE.score)
    assert finding.data["method"] == "none"
    assert "`positive`" in finding.advice[0]


@pytest.mark.parametrize("score", [0.0, 1.0, 0.5, TRUE.label * 1.0, TRUE.score.round()])
def test_degenerate_scores_give_plain_json(score):
    assert json.loads(json.dumps(run(score).as_json(), allow_nan=False))["verdict"]
