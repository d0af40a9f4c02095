"""Weak spots: where errors gather, whether or not anything changed."""

import numpy as np
import pandas as pd
import pytest

from tests.analysis.explaining import Story, explained
from tests.analysis.synthetic import THRESHOLD, log, spoiled, with_planted_pair

CLEAN = log(0, 20_000)


def run(frame):
    return explained(frame.assign(ts=pd.to_datetime(frame.ts, unit="us", utc=True)), threshold=THRESHOLD)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_pair_comes_first_and_alone(seed):
    frame, cell = with_planted_pair(seed, 20_000, 0.5)
    (segment,) = run(frame).data["segments"]
    cases = frame[(frame.region == cell["region"]) & (frame.channel == cell["channel"]) & (frame.label == 1)]
    assert (segment["where"], segment["kind"], segment["rows"]) == (cell, "miss", len(cases))
    assert segment["rate"] == pytest.approx((cases.score < 0.3).mean())


@pytest.mark.parametrize("seed", range(3))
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


def test_wrong_rows_are_the_most_confident_and_the_borderline():
    table = run(CLEAN).tables[-1]
    listed = pd.DataFrame(table.rows, columns=table.columns).groupby(["error", "picked_as"]).score.agg(list)
    misses = CLEAN.query("label == 1 and score < 0.3").sort_values("score").score.tolist()
    alarms = CLEAN.query("label == 0 and score >= 0.3").sort_values("score").score.tolist()
    assert (listed["miss", "confident"], listed["miss", "borderline"]) == (misses[:100], misses[::-1][:100])
    assert (listed["false_alarm", "confident"], listed["false_alarm", "borderline"]) == (
        alarms[::-1][:100],
        alarms[:100],
    )


def test_they_are_led_by_what_accounts_for_the_misses_and_call_for_no_action():
    """Not by the highest rate, nor by false alarms."""
    story = Story(0)
    is_tiny = story.random.random(len(story.day)) < 0.015
    table = story.log(
        harder=3.0 * is_tiny + 0.8 * (story.columns["region"] == "eu"),
        lower=-2.0 * (~story.is_case & (story.columns["channel"] == "app")),
        carrier=np.where(is_tiny, "tiny", "other"),
    )
    finding = explained(table)
    assert [spot["description"] for spot in finding.data["segments"]] == [
        "region = eu",
        "carrier = tiny",
        "channel = app",
    ]
    assert (finding.status, finding.verdict[:16]) == ("fine", "Nothing changed.")


def test_a_segment_that_fell_is_no_standing_one():
    story = Story(0, rows=1_000)
    table = story.log(1.8 * (story.later & (story.columns["region"] == "eu")) + (story.columns["channel"] == "app"))
    misses = [spot for spot in explained(table).data["segments"] if spot["kind"] == "miss"]
    assert {spot["description"]: spot["standing"] for spot in misses} == {"region = eu": False, "channel = app": True}
