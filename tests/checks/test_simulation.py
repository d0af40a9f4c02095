"""Quick slices of the simulation behind docs/methods.md."""

import numpy as np
import pytest

from monitor.windows import rfc3339
from tests.benchmarks import simulation_counts as counts
from tests.benchmarks import simulation_scores as scores


def test_false_pages_are_rare():
    assert counts.false_pages(counts.evidence_rule, 0.85, 25) <= 0.02
    assert counts.false_pages(counts.evidence_rule, 0.82, 25) <= 0.1


@pytest.mark.parametrize(("truth", "most"), [(0.4, 2), (0.6, 5), (0.7, 15), (0.78, 400)])
def test_drops_are_found(truth, most):
    assert np.median(counts.delays(counts.evidence_rule, truth, 21)) <= most


def test_an_incident_pages_once_and_clears():
    pages, wait = counts.incident(counts.evidence_rule, 30)
    assert 1 <= pages <= 1.05 and wait <= 12


def test_the_failing_season_of_the_flights_is_one_incident():
    (incident,) = (one for one in counts.flights().versions[0].incidents if one.kind == "floor")
    assert (rfc3339(incident.raised)[:10], rfc3339(incident.cleared)[:10]) == ("2013-05-03", "2013-12-19")


def test_late_labels():
    random = np.random.default_rng(0)
    assert max(counts.late_labels(0.6, "unflagged", random, 45) for _ in range(3)) <= 45
    for late, stall in (("unflagged", np.inf), ("flagged", np.inf), ("flagged", 30)):
        assert counts.late_labels(0.85, late, random, 100, stall) == np.inf


def test_days_that_vary_are_no_recall_drift():
    assert counts.recall_drift(2000, 0.03, 0.15, 3) == (0, pytest.approx(1, abs=1))


def test_pr_auc_floors_and_drift():
    false, drop = scores.pr_auc_false_alerts(scores.HEALTHY_PR_AUC, 1, 400), scores.pr_auc_incidents(0.35, 3)
    for rule in ("recallwatch floor", "recallwatch drift"):
        assert false[rule] == 0
        assert drop[rule][0] <= 12 and drop[rule][1] == 1


@pytest.mark.parametrize(("area", "others"), [(0.15, 480), (0.55, 80), (0.97, 200)])
def test_area_intervals_cover(area, others):
    covered = scores.coverage(area, others, 500)
    assert min(covered["pr_auc"], covered["roc_auc"]) >= 0.92


@pytest.mark.parametrize("name", scores.UNCHANGED)
def test_calibration_is_quiet(name):
    assert scores.calibration_false_alerts(scores.UNCHANGED[name], 1, 150)[0] == 0


@pytest.mark.parametrize("name", scores.CHANGED)
def test_calibration_drift_is_found(name):
    assert scores.calibration_delay(scores.CHANGED[name], 7, 10)[0] <= 4


def test_a_ceiling_ignores_the_bias_of_few_rows():
    tickets, _, over = scores.ceiling(50, 1, 5)
    assert tickets == 0 and over > 0.9
