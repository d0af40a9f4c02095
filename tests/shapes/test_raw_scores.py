import numpy as np
import pytest
from scipy.special import expit

from monitor.analysis import calibrate, threshold
from monitor.analysis.calibrators import apply
from monitor.analysis.finding import Scope
from monitor.analysis.inquiry import Inquiry
from monitor.windows import DAY
from tests.builders import START
from tests.oracle import assert_same, evaluated
from tests.shapes.logs import Maker

NOW = START + 60 * DAY


def scorecard(tmp_path, odds_shift=0.0, riskier=0.0, seed=0):
    """From day 40 the odds at the same points shift, or the applicants get riskier."""
    maker = Maker(days=60, rows=1500, seed=seed)
    log, is_later = maker.make("credit_points"), maker.day >= 40
    logit = maker.random.normal(-3 + riskier * is_later, 1.5)
    log.columns = {
        "points": np.rint(500 - 40 * logit).astype(int),
        "label": (maker.random.random(len(logit)) < expit(logit + odds_shift * is_later)) * 1,
    }
    return log.model(tmp_path, floors=None)


def calibration(found):
    return [one for one in found["incidents"] if one["metric"] == "calibration"]


def test_a_change_of_odds_at_the_same_points_opens_a_ticket(tmp_path):
    found = evaluated(scorecard(tmp_path, odds_shift=0.7), "2026-03-02")
    [ticket] = calibration(found)
    assert "2026-02-10" < ticket["raised"] < "2026-02-16" and "rows scored from " in ticket["message"]
    drift = [window["classes"]["1"]["calibration_drift"] for window in found["windows"]]
    assert (np.mean(drift[28:40]), np.mean(drift[40:])) == pytest.approx((0, 0.7), abs=0.1)


@pytest.mark.parametrize("riskier", [0, 0.7, -0.7])
def test_other_applicants_are_no_drift_of_calibration(tmp_path, riskier):
    assert not calibration(evaluated(scorecard(tmp_path, riskier=riskier), "2026-03-02"))


@pytest.mark.parametrize("class_name", ["1", "0"])
def test_the_exported_map_takes_points(tmp_path, class_name):
    finding = Inquiry.of(scorecard(tmp_path), NOW, Scope(class_name=class_name)).answer(calibrate.analyse)
    points = np.array([500.0, 580, 660])
    true = expit((500 - points) / 40 * (1 if class_name == "1" else -1))
    assert finding.status == "fine"
    assert apply(finding.data["calibrator"], points) == pytest.approx(true, abs=0.02)


@pytest.mark.parametrize("shape", ["credit_points", "margins"])
def test_the_advised_threshold_is_in_the_scores_units_and_does_what_it_says(tmp_path, shape):
    log = Maker().make(shape)
    advice = Inquiry.of(log.model(tmp_path), NOW, Scope()).answer(threshold.analyse).data
    later = advice["confirmed_on"]
    applied = log.model(tmp_path, threshold=advice["threshold"], baseline={key: later[key] for key in ("from", "to")})
    assert evaluated(applied)["baseline"]["classes"]["1"]["recall"] == pytest.approx(later["recall"])


def test_tiny_p_values_keep_their_order(tmp_path):
    log = Maker(days=1).make("credit_points")
    log.columns["points"] = 10.0 ** ((log.columns["points"] - 1000) / 10)
    [window] = evaluated(log.model(tmp_path, threshold=1e-38))["windows"]
    expected = log.expected(["0", "1"], slice(None))["classes"]["1"]
    assert_same(window["classes"]["1"], {metric: expected[metric] for metric in ("pr_auc", "roc_auc")})


@pytest.mark.parametrize("floor", [0.5, 0.99])
def test_a_floor_on_an_area_is_judged_before_there_is_a_baseline(tmp_path, floor):
    model = Maker(days=10).make("credit_points").model(tmp_path, floors={"1": {"pr_auc": floor}})
    assert evaluated(model, "2026-01-11")["checks"][0]["state"] == ("ok" if floor == 0.5 else "breach")


def test_a_score_that_is_not_finite_is_rejected(tmp_path):
    log = Maker(days=1).make("margins")
    log.columns["margin"][:3] = np.nan, np.inf, -np.inf
    assert evaluated(log.model(tmp_path))["rejected"] == {"bad_score": 3}


def test_scores_that_leave_the_baselines_range_say_nothing_of_calibration(tmp_path):
    log = Maker(days=4, rows=10).make("credit_points")
    log.columns["points"] = np.where(log.day < 2, 600, 5000)
    found = evaluated(log.model(tmp_path, baseline={"from": "2026-01-01", "to": "2026-01-03"}), "2026-01-05")
    assert {check["state"] for check in found["checks"] if check["metric"] == "calibration"} == {"unknown"}
    assert found["windows"][-1]["classes"]["1"]["unseen_score_share"] == 1
