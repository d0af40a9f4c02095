import numpy as np
import pandas as pd
import pytest

from monitor.analysis.explain import explain
from monitor.analysis.finding import Scope
from monitor.analysis.sample import select
from monitor.windows import DAY
from tests.analysis.synthetic import cases_of, config, log, spoiled, with_planted_pair
from tests.builders import START

CLEAN = log(0, 20_000)


def run(frame, baseline_days=0):
    model, cases = config(), cases_of(frame)
    baseline = select(model, cases, Scope(end=START + baseline_days * DAY)) if baseline_days else None
    return explain(model, cases, Scope(), baseline)


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_pair_comes_first_and_alone(seed):
    frame, cell = with_planted_pair(seed, 20_000, 0.5)
    (segment,) = run(frame).data["segments"]
    cases = frame[(frame.region == cell["region"]) & (frame.channel == cell["channel"]) & (frame.label == 1)]
    assert (segment["where"], segment["kind"], segment["rows"]) == (cell, "miss", len(cases))
    assert segment["rate"] == pytest.approx((cases.score < 0.3).mean())


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_reported(seed):
    finding = run(log(seed))
    assert (finding.status, finding.data["segments"]) == ("fine", [])


def test_finds_a_fault_that_neither_column_shows_alone():
    frame = log(0, 20_000).assign(a=np.arange(20_000) % 2 * 1.0, b=np.arange(20_000) // 2 % 2 * 1.0)
    segments = run(spoiled(frame, (frame.a != frame.b) & (frame.label == 1), 0.5)).data["segments"]
    assert sorted(segment["description"] for segment in segments) == ["a = 0 and b = 1", "a = 1 and b = 0"]


def test_finds_false_alarms_in_a_range_and_misses_in_empty_values():
    frame = CLEAN.assign(region=CLEAN.region.astype(object).where(CLEAN.region != "us", None))
    frame = spoiled(frame, (frame.amount > 200) & (frame.label == 0), 0.4)
    found = {
        spot["kind"]: spot
        for spot in run(spoiled(frame, frame.region.isna() & (frame.label == 1), 0.6, 1)).data["segments"]
    }
    assert found["miss"]["where"] == {"region": "(missing)"}
    sign, bound = found["false_alarm"]["where"]["amount"].split()
    assert (sign, float(bound)) == (">=", pytest.approx(200, rel=0.1))
    assert found["false_alarm"]["rows"] == ((frame.amount >= float(bound)) & (frame.label == 0)).sum()


def test_rates_are_weighted():
    frame = spoiled(CLEAN, (CLEAN.region == "eu") & (CLEAN.label == 1), 0.5).assign(weight=1 + CLEAN.id % 3)
    cases = frame.query("region == 'eu' and label == 1")
    assert run(frame).data["segments"][0]["rate"] == pytest.approx(np.average(cases.score < 0.3, weights=cases.weight))


def test_tells_a_change_of_mix_from_decay():
    later, hard = CLEAN.ts >= START + 50 * DAY, np.random.default_rng(1).random(len(CLEAN))
    mixed = CLEAN.assign(region=np.where(hard < np.where(later, 0.7, 0.1), "eu", "us"))
    of_mix = run(spoiled(mixed, (mixed.region == "eu") & (mixed.label == 1), 0.7), 50)
    of_decay = run(spoiled(CLEAN, later & (CLEAN.label == 1), 0.4), 50)
    assert of_mix.data["drop"]["column"] == "region"
    assert of_mix.data["drop"]["mix"] == pytest.approx(of_mix.data["drop"]["change"], abs=0.06)
    assert of_decay.data["drop"]["decay"] == pytest.approx(of_decay.data["drop"]["change"], abs=0.03)
    assert of_decay.data["drop"]["change"] < -0.25
    assert "same kinds of case" in of_decay.advice[0]
    assert not run(CLEAN, 50).data["drop"]["beyond_chance"]


def test_wrong_rows_are_the_most_confident_and_the_borderline():
    table = run(CLEAN).tables[-1]
    listed = pd.DataFrame(table.rows, columns=table.columns).groupby(["error", "picked_as"]).id.agg(list)
    misses = CLEAN.query("label == 1 and score < 0.3").sort_values("score").id.tolist()
    alarms = CLEAN.query("label == 0 and score >= 0.3").sort_values("score").id.tolist()
    assert (listed["miss", "confident"], listed["miss", "borderline"]) == (misses[:100], misses[::-1][:100])
    assert (listed["false_alarm", "confident"], listed["false_alarm", "borderline"]) == (
        alarms[::-1][:100],
        alarms[:100],
    )


def test_recall_that_is_low_everywhere_is_not_called_fine():
    finding = explain(config(floors={1: {"recall": 0.95}}), cases_of(CLEAN), Scope())
    assert (finding.status, finding.data["segments"]) == ("act", [])
    assert "recallwatch threshold" in finding.advice[0]


def test_too_little_to_search_is_not_called_fine():
    assert run(log(0, 100)).status == run(CLEAN[["ts", "score", "label"]]).status == "unknown"
