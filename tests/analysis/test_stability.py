import json

import numpy as np
import pytest

from monitor.analysis.stability import stability
from monitor.analysis.stability.series import change_points
from monitor.stats.pooling import pool
from tests.builders import daily_summaries, model_config
from tests.report.results import daily

FLOOR = {"floors": {"1": {"recall": 0.8}}}


def finding(windows, **settings):
    return stability(model_config(**settings), "1", windows, pool(windows.take(slice(20)))).finding


def scored(shift=0.0, separation=4.0, share=0.1):
    """Sixty days, of which the middle twenty differ as the arguments say."""
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(60), 400)
    odd = (day >= 20) & (day < 40)
    label = rng.random(len(day)) < np.where(odd, share, 0.1)
    logit = rng.normal(size=len(day)) - 2.5 + label * np.where(odd, separation, 4) + odd * shift
    return daily_summaries(day, label * 1, 1 / (1 + np.exp(-logit)))


def test_a_dip_is_dated_and_counted():
    found = finding(daily([0.9] * 30 + [0.4] * 10 + [0.3] + [0.9] * 19), **FLOOR)
    data = json.loads(json.dumps(found.data, allow_nan=False))
    assert found.status == "act"
    assert "from 2026-01-31 to 2026-02-10" in found.verdict
    assert data["change_points"] == ["2026-01-31T00:00:00Z", "2026-02-11T00:00:00Z"]
    assert (data["worst_window"]["start"], data["worst_window"]["recall"]) == ("2026-02-10T00:00:00Z", 0.3)
    assert (
        data["spread"]["recall"].items() >= {"median": 0.9, "windows_under": 11, "share_of_time_under": 11 / 60}.items()
    )


@pytest.mark.parametrize(
    ("change", "moved", "advice"),
    [
        ({"shift": -2}, {"scores"}, "threshold"),
        ({"separation": 1.5}, {"scores", "ranking"}, "Retrain"),
        ({"shift": -2, "share": 0.3}, {"scores", "prevalence"}, "threshold"),
    ],
)
def test_what_moved_decides_the_advice(change, moved, advice):
    found = finding(scored(**change), **FLOOR)
    assert {name for name, did in found.data["failing"]["moved"].items() if did} == moved
    assert advice in found.advice[0]


def test_one_bad_window_of_three_is_found():
    windows = daily([0.9, 0.6, 0.9], cases=500)
    found = stability(model_config(**FLOOR), "1", windows, windows.take([0])).finding
    assert (found.data["failing"]["start"], found.data["failing"]["cases"]) == ("2026-01-02T00:00:00Z", 500)


def test_a_change_of_threshold_is_named():
    threshold = [{"value": 0.5}, {"from": "2026-01-21", "value": 0.9}]
    assert "threshold changed" in finding(scored(shift=-2), threshold=threshold, **FLOOR).verdict


def test_without_a_floor_the_baseline_is_the_measure():
    assert [finding(scored(shift)).status for shift in (0, -2, 1)] == ["fine", "act", "fine"]


def test_a_floor_that_never_held_is_not_called_decay():
    assert "has not decayed" in finding(daily([0.5] * 30), **FLOOR).verdict


@pytest.mark.parametrize("floors", [{}, {"1": {"recall": 0.8}}, {"1": {"recall": 0.001}}])
def test_a_class_that_is_never_caught_is_not_steady(floors):
    found = finding(daily([0.01] * 30, cases=100), floors=floors)
    assert (found.status, found.verdict.split(". ")[0]) == ("act", "Class 1 is almost never caught")


@pytest.mark.parametrize("cases", [0, 2])
def test_few_cases_are_unknown(cases):
    assert finding(daily([1] * 3, cases), **FLOOR).status == "unknown"


def test_the_trend_is_per_thirty_days():
    trend = finding(daily(np.linspace(0.95, 0.65, 91), cases=100)).data["trend"]
    assert (trend["direction"], trend["per_30_days"]) == ("falling", pytest.approx(-0.1, abs=0.005))


@pytest.mark.parametrize(("cases", "daily_spread"), [(20, 0), (20, 0.1), (2000, 0.03)])
def test_change_points_find_a_step_and_not_noise(cases, daily_spread):
    rng, size = np.random.default_rng(0), np.full(120, float(cases))

    def points(step):
        level = np.clip(0.85 - step * (np.arange(120) >= 60) + rng.normal(0, daily_spread, 120), 0, 1)
        return change_points(rng.binomial(cases, level) / cases, size)

    assert sum(len(points(0)) for _ in range(40)) <= 1
    assert sum(len(found) == 1 and abs(found[0] - 60) <= 5 for found in (points(0.2) for _ in range(40))) >= 36
