from dataclasses import replace

import numpy as np
import pytest

from monitor.checks.early_warning import NAMES, early_warning
from monitor.stats.ragged import Runs
from monitor.stats.summarise import outlook, summarise
from monitor.tables import Rows, Windows
from monitor.windows import DAY, HOUR
from tests.builders import START, daily_summaries, model_config
from tests.checks.histories import baseline_of, calibrated, judged, ranked, recalls

MODEL = model_config()


def test_without_a_baseline_drift_is_unknown():
    checks = [one for one in judged(MODEL, recalls([18] * 3)).checks if one.kind != "output"]
    assert len(checks) == 6
    assert {(one.kind, one.state, one.reason, one.limit) for one in checks} == {
        ("drift", "unknown", "no_baseline", None)
    }


def test_drift_starts_after_the_baseline():
    windows = recalls([0] * 5 + [900] * 28 + [500] * 2, 1000)
    result = judged(MODEL, windows, baseline_of(windows.take(slice(5, None))))
    assert [one.raised for one in result.incidents_of("drift", "recall")] == [START + 35 * DAY]
    assert result.check("drift").limit == pytest.approx(0.88)


def test_a_test_set_is_a_baseline_for_every_window():
    test_set = replace(baseline_of(recalls([20], 20)), start=None, end=None)
    assert not judged(MODEL, recalls([900] * 30, 1000), test_set).incidents  # 20 of 20 promise no more than this
    assert judged(MODEL, recalls([300] * 2, 1000), test_set).check("drift").state == "breach"


def test_a_baseline_day_without_cases_gives_finite_limits():
    windows = ranked(np.random.default_rng(0), [2.5] * 30)
    empty = daily_summaries(np.zeros(50, int), np.zeros(50, int), np.full(50, 0.1))
    windows = Windows.concat([empty, windows.take(slice(1, None))])
    checks = [one for one in judged(MODEL, windows, baseline_of(windows)).checks if one.kind == "drift"]
    assert all(np.isfinite(one.limit) and one.state != "unknown" for one in checks)


def test_the_time_of_day_is_no_drift():
    truth = np.tile(np.repeat([0.75, 0.9], [6, 18]), 40)
    windows = recalls(np.random.default_rng(0).binomial(1000, truth), 1000, width=HOUR)
    assert not judged(model_config(window="1h"), windows, baseline_of(windows, 28 * 24)).incidents


def test_calibration_of_two_classes_is_one_incident_and_two_checks():
    windows = calibrated(np.random.default_rng(0), 2000, (30, {}), (5, {"shift": 0.7}), (15, {}))
    during = judged(MODEL, windows, baseline_of(windows), now=START + 35 * DAY)
    positive, negative = (during.check("drift", "calibration", name) for name in "10")
    assert positive.state == negative.state == "breach"
    assert positive.value == -negative.value == pytest.approx(0.7, abs=0.1)
    (incident,) = (one for one in judged(MODEL, windows, baseline_of(windows)).incidents if one.metric == "calibration")
    assert (incident.class_name, incident.raised, incident.cleared) == ("1", START + 32 * DAY, START + 49 * DAY)


@pytest.mark.parametrize(("before", "after", "words"), [(0.7, 1.4, "less confident"), (1.4, 0.7, "more confident")])
def test_a_tilt_is_named(before, after, words):
    periods = (30, {"centre": 0, "slope": before}), (3, {"centre": 0, "slope": after})
    windows = calibrated(np.random.default_rng(0), 2000, *periods)
    assert words in judged(MODEL, windows, baseline_of(windows)).check("drift", "calibration").message


def test_heavy_cases_are_no_calibration_drift():
    random = np.random.default_rng(0)
    score = random.beta(1, 60, 200_000)
    label = (random.random(len(score)) < score) * 1
    weight = np.where(label, random.lognormal(3, 1, len(score)), 1)
    windows = daily_summaries(np.arange(len(score)) // 1000, label, score, weight=weight)
    test_set = replace(baseline_of(windows), start=None, end=None)
    assert not judged(MODEL, windows, replace(test_set, windows=test_set.total)).incidents_of("drift", "calibration")


def test_a_ceiling_raises_without_a_baseline_and_clears():
    model = model_config(ceilings={"1": {"ece": "0.05"}})
    windows = calibrated(np.random.default_rng(0), 2000, (3, {"slope": 0.3}), (12, {}))
    (incident,) = judged(model, windows).incidents
    assert (incident.kind, incident.raised, incident.cleared) == ("ceiling", START + 2 * DAY, START + 10 * DAY)


def scored(random, centre, count=100_000):
    """Scores that are not calibrated, but keep their meaning."""
    logits = random.normal(centre, 1.5, count)
    label, score = (random.logistic(size=count) < 1.5 * logits - 1) * 1, 1 / (1 + np.exp(-logits))
    rows, runs = Rows(2, np.zeros(count, int), label, (score >= 0.5) * 1, (None, score)), Runs.of_sizes([count])
    return summarise(rows, runs).replace(outlook=outlook(rows, runs)), score


def test_early_warning_follows_a_change_in_the_mix():
    from scipy.stats import ks_2samp

    random = np.random.default_rng(0)
    (before, old), (window, new) = scored(random, -2), scored(random, -0.5)
    values, matrix = early_warning(window, baseline_of(before)), window.confusion.dense()[0, :2]
    assert values["score_shift"] == pytest.approx([ks_2samp(old, new).statistic] * 2, abs=0.01)
    assert values["predicted_share_shift"][1] == pytest.approx(np.mean(new >= 0.5) - np.mean(old >= 0.5))
    assert values["estimated_recall"] == pytest.approx(matrix.diagonal() / matrix.sum(axis=1), abs=0.015)
    assert values["estimated_precision"] == pytest.approx(matrix.diagonal() / matrix.sum(axis=0), abs=0.025)
    assert values["estimated_pr_auc"] == pytest.approx(window.pr_auc[0], abs=0.015)


def test_early_warning_without_scores_or_a_baseline():
    values = early_warning(recalls([0]), baseline_of(recalls([20])))
    assert values.pop("predicted_share_shift") == pytest.approx([20 / 530, -20 / 530])
    assert np.isnan(list(values.values())).all()
    assert np.isnan([early_warning(recalls([0]), None)[name] for name in NAMES]).all()
