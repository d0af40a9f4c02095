import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss

from monitor.analysis.calibrate import calibrate
from monitor.analysis.finding import Scope
from monitor.analysis.sample import select
from monitor.tables import Rows
from monitor.windows import DAY
from tests.analysis.synthetic import cases_of, config, log, rows_of
from tests.builders import START

TRUE = log(0, 20_000)


def run(score, frame=TRUE, baseline_days=0):
    model, cases = config(), cases_of(frame.assign(score=score))
    baseline = select(model, cases, Scope(end=START + baseline_days * DAY)) if baseline_days else None
    return calibrate(model, cases, Scope(), baseline)


def as_documented(calibrator, score):
    calibrator = json.loads(json.dumps(calibrator))
    if calibrator["method"] == "isotonic":
        return np.interp(score, calibrator["scores"], calibrator["probabilities"])
    score = np.clip(score, calibrator["clip"], 1 - calibrator["clip"])
    return 1 / (1 + np.exp(-calibrator["slope"] * np.log(score / (1 - score)) - calibrator["intercept"]))


def test_true_probabilities_are_left_alone():
    finding = run(TRUE.score)
    assert (finding.status, finding.data["method"], finding.data["inflated"]) == ("fine", "none", False)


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
    finding = run(expit(logit(TRUE.score) + 2 * (TRUE.ts > START + 75 * DAY)), baseline_days=28)
    assert (finding.status, finding.data["method"]) == ("act", "none")
    assert "--from" in finding.advice[0]
    assert finding.data["calibration_drift"] < -0.5
    assert [curve.label for curve in finding.charts[0].curves] == ["2026-01-29 to 2026-04-11", "baseline"]


def test_of_many_classes_the_least_calibrated_is_shown():
    rng, names = np.random.default_rng(0), ["a", "b", "c"]
    chances = rng.dirichlet([1, 1, 1], len(TRUE))
    label = (rng.random((len(TRUE), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    said = chances * [1, 4, 1] / (chances @ [1, 4, 1])[:, None]
    rows = Rows(3, TRUE.ts.to_numpy(), label, said.argmax(axis=1), tuple(said.T))
    predictions = {"path": "rows.csv", "time": "ts", "label": "label", "scores": dict(zip(names, names, strict=True))}
    model = config(predictions=predictions, threshold=None)
    finding = calibrate(model, replace(cases_of(TRUE), rows=rows), Scope())
    assert (finding.class_name, finding.data["odds_inflation"]) == ("b", pytest.approx(4, rel=0.1))


def test_reversed_scores_get_no_map():
    finding = run(1 - TRUE.score)
    assert finding.data["method"] == "none"
    assert "`positive`" in finding.advice[0]


@pytest.mark.parametrize("score", [0.0, 1.0, 0.5, TRUE.label * 1.0, TRUE.score.round()])
def test_degenerate_scores_give_plain_json(score):
    assert json.loads(json.dumps(run(score, baseline_days=28).as_json(), allow_nan=False))["verdict"]
