import json

import numpy as np
import pytest
from sklearn import metrics

from monitor.report.json_results import to_json
from monitor.tables import Windows
from tests.builders import daily_summaries
from tests.report.results import HOSTILE, check, hostile_result, incident, result, snapshot


def parse(one, **options):
    return json.loads(to_json(snapshot(one), **options), parse_constant=pytest.fail)


def entry(one):
    return parse(one)["models"][0]


def test_a_window_has_its_times_counts_and_metrics():
    window = entry(result())["windows"][1]
    assert (window["start"], window["end"], window["final"]) == ("2026-01-02T00:00:00Z", "2026-01-03T00:00:00Z", True)
    assert (window["rows"], window["labeled"], window["segments"]) == (120, 120, {})
    assert json.dumps(window["confusion"]) == '{"0": {"0": 95, "1": 5}, "1": {"0": 12, "1": 8}}'
    positive = window["classes"]["1"]
    assert (positive["support"], positive["recall"]) == (20, 0.4)
    assert positive["recall_interval"] == pytest.approx([0.2188, 0.6134], abs=1e-4)
    assert positive["reliability"]["weight"] == [0, 95, 12, 0, 0, 0, 5, 0, 0, 8]
    assert positive["reliability"]["observed"][:3] == [None, 0, 1]
    assert window["overall"]["majority_accuracy"] == 100 / 120


def test_weighted_values_keep_every_digit():
    rng = np.random.default_rng(0)
    label, score, weight = rng.integers(0, 2, 200), rng.random(200), rng.random(200)
    [window] = entry(result(daily_summaries(np.zeros(200, int), label, score, weight=weight)))["windows"]
    expected = metrics.average_precision_score(label, score, sample_weight=weight)
    assert window["classes"]["1"]["pr_auc"] == pytest.approx(expected, abs=1e-12)
    assert window["confusion"]["1"]["0"] == pytest.approx(weight[(label == 1) & (score < 0.5)].sum(), abs=1e-12)


def test_what_is_undefined_is_null():
    positive = entry(result(daily_summaries([0, 0], [0, 0], [0.1, 0.2])))["windows"][0]["classes"]["1"]
    assert [positive[name] for name in ("recall", "recall_interval", "pr_auc", "pr_auc_interval")] == [None] * 4


def test_a_model_without_rows_has_an_entry():
    empty = entry(result(Windows.blank(0, 2)))
    assert (empty["windows"], empty["baseline"], empty["version"], empty["stale"]) == ([], None, None, False)


def test_only_checks_and_incidents_on_a_segment_name_one():
    found = entry(result(checks=(check(), check(segment=("region", "eu"))), incidents=(incident(),)))
    assert "segment" not in found["checks"][0]
    assert found["checks"][1]["segment"] == {"region": "eu"}
    assert found["incidents"][0].items() >= {"class": "1", "raised": "2026-01-03T00:00:00Z", "cleared": None}.items()


def test_a_segment_drifts_against_its_own_baseline():
    rng = np.random.default_rng(1)
    score = rng.random(2000)
    windows = daily_summaries(np.repeat([0, 1], 1000), (rng.random(2000) < score) * 1, score)
    one = result(windows, segment=("region", "eu"))
    own = one.versions[0].baseline.segments
    own.sketch[:] = windows.sketch[1:]
    window = entry(one)["windows"][1]
    assert window["segments"]["region"]["eu"]["classes"]["1"]["calibration_drift"] == pytest.approx(0)
    assert window["classes"]["1"]["calibration_drift"] != pytest.approx(0)


@pytest.mark.parametrize("name", [HOSTILE, "%b", "[null,null]", "],["])
def test_names_come_back_unchanged(name):
    found = entry(hostile_result(name))
    assert found["model"] == name
    assert found["windows"][0]["segments"][name][name]["confusion"][name][name] == 18


def test_the_process_shows_only_outside_the_models():
    busy = result(quality={"rows_read": 7}, health={"refresh_seconds": 0.5})
    assert parse(busy) == parse(result())
    served = parse(busy, health=True)
    assert served["models"] == parse(result())["models"]
    assert served["health"]["m"].items() >= {"rows_read": 7, "refresh_seconds": 0.5, "source_up": True}.items()
