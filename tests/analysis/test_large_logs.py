"""Logs that are too large to hold, made so by lowering the bound, against the answer from all their rows."""

import json
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from monitor.analysis import calibrate, compare, explain, leakage, sampling, threshold
from monitor.analysis.finding import Scope
from monitor.analysis.gate import at_the_gate
from monitor.analysis.inquiry import Inquiry
from monitor.api import Monitor
from monitor.config import Frame
from monitor.refresh.cases import holding, scan
from monitor.windows import DAY
from tests.analysis.advising import inquiry_into
from tests.analysis.explaining import Story, explained, kinds
from tests.analysis.review_team import Team, simulated
from tests.analysis.synthetic import leak_sets, log
from tests.builders import START
from tests.two_versions import NOW, model_of, scored

FLOORS = {1: {"recall": 0.7}}
HEALTHY = log(0, rows=60_000, days=60)


@contextmanager
def room_for(rows, ample_cases=sampling.AMPLE_CASES):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(holding, "MEMORY", rows * holding.MEMORY / holding.share_that_fits(["score_1"], 10**9) / 10**9)
        patch.setattr(scan, "_VALUES_IN_A_STRETCH", 20_000)
        patch.setattr(sampling, "AMPLE_CASES", ample_cases)
        yield


def answer(analysis, frame=HEALTHY, scope=None):
    rows = frame[["id", "ts", "score", "label"]]
    return inquiry_into(rows, {"id": "id"}, scope, floors=FLOORS).answer(analysis.analyse)


def test_ten_million_rows_of_two_classes_are_held_whole_whatever_their_columns():
    assert holding.share_that_fits(["score_1", *(f"extra_{index}" for index in range(50))], 10_000_080) == 1
    assert holding.share_that_fits(["score_0", "score_1"], 10_000_080) == 1


@pytest.mark.parametrize("analysis", [explain, threshold, calibrate, compare])
def test_a_sample_is_named_and_is_fine_only_with_ample_cases(analysis):
    whole = answer(analysis)
    assert "sampled_share" not in whole.data
    with room_for(20_000):
        thin = answer(analysis)
    with room_for(20_000, ample_cases=500):
        ample = answer(analysis)
    assert thin.status != "fine" and ample.status == whole.status
    for finding in (thin, ample):
        assert finding.data["sampled_share"] == pytest.approx(1 / 3)
        assert any("a random 33" in note for note in finding.notes)


def test_a_sample_never_rules_out_a_leak():
    sets = {name: frame.drop(columns=["label_time", "updated"]) for name, frame in leak_sets(0).items()}
    train, test = ({"frame": Frame(sets[name].drop(columns="ts")), "id": "id"} for name in ("train", "test"))

    def status():
        return leakage.analyse(inquiry_into(sets["live"], {"id": "id"}, baseline=test, leakage={"train": train})).status

    assert status() == "fine"
    with room_for(1_500, ample_cases=1):
        assert status() == "unknown"


@pytest.mark.parametrize("story", ["version", "threshold", "segment", "mix", "everywhere"])
def test_a_sample_shows_the_same_cause(story):
    table = getattr(Story(0, rows=1_500), story)()
    whole = explained(table)
    with room_for(50_000):
        sampled = explained(table)
    assert sampled.data["sampled_share"] < 0.5
    assert (sampled.status, kinds(sampled)) == (whole.status, kinds(whole))
    assert sampled.data["fall"]["after"] == pytest.approx(whole.data["fall"]["after"], abs=0.04)


def test_the_counts_of_a_threshold_are_of_all_rows():
    whole = answer(threshold).data["current"]
    with room_for(30_000):
        sampled = answer(threshold).data["current"]
    assert sampled["flagged"] == pytest.approx(whole["flagged"], rel=0.1)
    assert sampled["missed"] == pytest.approx(whole["missed"], rel=0.2)


def test_a_period_that_fits_is_held_whole():
    scope = Scope(start=START + 45 * DAY)
    whole = answer(threshold, scope=scope)
    with room_for(20_000):
        assert answer(threshold, scope=scope).as_json() == whole.as_json()


@pytest.mark.parametrize("keys", [{}, {"id": "id"}])
def test_the_sample_is_even_and_the_same_in_any_order(keys):
    frame = HEALTHY.assign(ts=HEALTHY.ts // DAY * DAY, score=HEALTHY.score.round(1))
    with room_for(20_000):
        first, second = (
            inquiry_into(rows, keys).cases().rows for rows in (frame, frame.sample(frac=1, random_state=0))
        )
    np.testing.assert_equal((first.time, first.label, first.score(1)), (second.time, second.label, second.score(1)))
    assert len(first) == pytest.approx(20_000, rel=0.03)
    assert first.label.mean() == pytest.approx(frame.label.mean(), rel=0.06)


def test_a_row_outside_the_sample_still_keeps_its_window_from_being_final():
    frame = HEALTHY.assign(label=HEALTHY.label.mask(HEALTHY.index.isin(range(500, 30_000, 1_000))))
    whole = inquiry_into(frame).cases()
    with room_for(6_000):
        sampled = inquiry_into(frame).cases()
    assert set(sampled.rows.time[~sampled.final] // DAY) == set(whole.rows.time[~whole.final] // DAY) != set()


def test_versions_stay_paired_and_a_thin_sample_passes_no_gate(tmp_path):
    frame = scored({"v1": 0.9, "v2": 0.95})
    model = model_of(tmp_path, frame, shadow="v2")
    assert at_the_gate(Inquiry.of(model, NOW, Scope())).data["gate"] == "pass"
    with room_for(len(frame) // 2):
        gate = at_the_gate(Inquiry.of(model, NOW, Scope()))
    assert (gate.data["gate"], gate.data["paired"], gate.data["after"]["unlogged"]) == ("unknown", True, None)
    assert "too large to hold" in gate.verdict


def test_an_audit_concludes_from_all_rows_and_says_which_sections_do_not(tmp_path):
    rows = HEALTHY[["id", "score", "label"]].assign(ts=pd.to_datetime(HEALTHY.ts, unit="us"))
    monitor = Monitor(rows, id="id", time="ts", score="score", label="label", threshold=0.3, floors=FLOORS)
    whole = monitor.audit(tmp_path, as_of="2026-03-02")
    with room_for(20_000):
        sampled = monitor.audit(tmp_path, as_of="2026-03-02")
    assert (sampled["status"], sampled["story"]) == (whole["status"], whole["story"])
    assert any("too large to hold" in caveat for caveat in sampled["caveats"])
    assert "too large" not in json.dumps(whole)
    assert {one["status"] for one in sampled["findings"] if one["kind"] in ("explain", "compare")} == {"unknown"}


def test_reviews_are_drawn_as_from_the_whole_log():
    team = Team(simulated(0))
    whole, promised = team.ask(400), team.finding.data["expected"][0]
    with room_for(40_000):
        picked = team.ask(400)
        assert team.finding.data["drawn_from"] == pytest.approx((team.log.flagged == 0).sum(), rel=0.02)
        assert team.finding.data["expected"][0]["lower"] == pytest.approx(promised["lower"], abs=0.03)
        assert len(picked) == 400 and len(picked.merge(whole, on="id")) > 360
        assert picked.weight.sum() == pytest.approx(whole.weight.sum(), rel=0.05)
        team.answer(picked[:100])
        assert team.ask(400).id.tolist() == picked.id[100:].tolist()
        team.answer(picked[100:])
        assert team.ask(400).empty and team.finding.status == "unknown"


def test_a_few_unlabelled_rows_among_many_can_all_be_reviewed():
    rows = simulated(0)
    team = Team(rows, labelled=rows.index % 50 > 0)
    whole, promised = team.ask(400), team.finding.data["expected"][0]
    with room_for(20_000):
        picked = team.ask(400)
    assert len(picked) == 400 and len(picked.merge(whole, on="id")) > 360
    assert team.finding.data["drawn_from"] == len(rows) // 50
    expected = team.finding.data["expected"][0]
    assert expected["upper"] - expected["lower"] == pytest.approx(promised["upper"] - promised["lower"], rel=0.3)
    assert any("too large to hold" in note for note in team.finding.notes)


def test_reviewed_rows_are_no_likelier_to_be_analysed_than_others():
    team = Team(simulated(0))
    team.answer(team.ask(2_000))
    with room_for(len(team.log) // 4):
        rows = Inquiry.of(team.model, team.now, Scope()).cases().rows
    assert np.count_nonzero((rows.weight > 1) & (rows.label < 2)) == pytest.approx(500, rel=0.15)
