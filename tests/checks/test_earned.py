"""From rows to the verdict: broken models that once passed for healthy, each beside a healthy twin."""

import numpy as np
import pandas as pd
import pytest

from monitor.api import Monitor

pytestmark = pytest.mark.filterwarnings("ignore:.*rejected")
START = pd.Timestamp("2026-01-01", tz="UTC")
FLOOR = {1: {"recall": 0.8}}


def log(recall, days=60, rows=2000, prevalence=0.01, seed=0):
    """`recall` is one value, or one for each day."""
    random = np.random.default_rng(seed)
    day = np.repeat(np.arange(days), rows)
    label = random.random(len(day)) < prevalence
    flagged = random.random(len(day)) < np.where(label, np.broadcast_to(recall, days)[day], 0.01)
    return pd.DataFrame(
        {
            "id": np.arange(len(day)),
            "day": day,
            "ts": START + pd.to_timedelta(day + random.random(len(day)), "D"),
            "score": (flagged + random.random(len(day))) / 2,
            "label": label * 1,
            "luck": random.random(len(day)),
        }
    )


def evaluated(frame, days=60, **keys):
    keys = {"time": "ts", "score": "score", "label": "label", "threshold": 0.5, "floors": FLOOR} | keys
    return Monitor(frame, **keys).evaluate(START + pd.Timedelta(days=days))


def floor_of(evaluation, **where):
    checks = evaluation.checks.query("kind == 'floor'")
    for column, value in where.items():
        checks = checks[checks[column] == value]
    [check] = checks.itertuples()
    return check


def outcome(evaluation, **where):
    check = floor_of(evaluation, **where)
    return check.reason if check.state == "unknown" else check.state, evaluation.exit_status


def is_miss(frame):
    return (frame.label == 1) & (frame.score < 0.5)


@pytest.mark.parametrize("floors", [FLOOR, {1: {"pr_auc": 0.25}}, {1: {"f1": 0.39}}])
def test_cases_whose_score_is_rejected(floors):
    frame = log(0.87)
    broken = evaluated(frame.assign(score=frame.score.mask((frame.label == 1) & (frame.luck < 0.5))), floors=floors)
    assert outcome(broken) == ("rejected_cases", 4)
    assert outcome(evaluated(frame.assign(score=frame.score.mask(frame.luck < 0.005)), floors=floors)) == ("ok", 0)


def test_the_doubt_says_how_low_recall_could_be():
    frame = log(0.86)
    check = floor_of(evaluated(frame.assign(score=frame.score.mask((frame.label == 1) & (frame.luck < 0.5)))))
    assert check.message.startswith("recall could be as low as 39.5%")


def test_cases_of_one_segment_whose_score_is_rejected():
    frame = log(0.9, prevalence=0.02).assign(region=lambda rows: np.where(rows.id % 2, "eu", "us"))
    frame["score"] = frame.score.mask((frame.label == 1) & (frame.luck < 0.5) & (frame.region == "eu"))
    found = evaluated(frame, floors={}, segments="region", segment_floors=[{"segment": "region", "floors": FLOOR}])
    assert [outcome(found, segment_value=name)[0] for name in ("eu", "us")] == ["rejected_cases", "ok"]


@pytest.mark.parametrize(
    "keys", [{}, {"labels_complete_after": "2d"}, {"labels_complete_after": "2d", "unlabeled_as": 0}]
)
def test_misses_that_arrive_under_another_name(keys):
    frame = log(np.repeat([0.87, 0.4], [55, 5]))
    renamed = frame.label.astype(str).mask(is_miss(frame) & (frame.day >= 55), "chargeback")
    assert outcome(evaluated(frame.assign(label=renamed), **keys)) == ("rejected_labels", 4)
    healthy = log(0.87)
    assert outcome(
        evaluated(healthy.assign(label=healthy.label.astype(str).mask(healthy.luck < 1e-4, "?")), **keys)
    ) == ("ok", 0)


def test_misses_under_another_name_do_not_clear_a_page():
    frame = log(np.repeat([0.87, 0.4], [20, 40]))
    renamed = frame.label.astype(str).mask(is_miss(frame) & (frame.day >= 30), "chargeback")
    assert outcome(evaluated(frame.assign(label=renamed))) == ("breach", 3)


def with_two_feeds(frame, chargebacks_until=np.inf, *, timed=True, **settings):
    """Flagged rows are reviewed in a day. Misses are charged back within four, and the rest stay unlabelled."""
    known = frame.day + np.where(frame.score >= 0.5, 1.1, 1 + 3 * frame.luck)
    arrives = (frame.score >= 0.5) | (is_miss(frame) & (known < chargebacks_until))
    outcomes = frame.assign(known=START + pd.to_timedelta(known, "D"))[arrives & (known < 90)]
    keys = {"id": "id", "label": "label"} | ({"time": "known"} if timed else {})
    return evaluated(
        frame.drop(columns="label"),
        days=90,
        id="id",
        label=None,
        outcomes={"frame": outcomes, **keys},
        labels_complete_after="5d",
        unlabeled_as=0,
        **settings,
    )


@pytest.mark.parametrize("timed", [True, False])
def test_a_stall_of_one_feed_finalises_nothing(timed):
    incident = log(np.repeat([0.87, 0.5], [40, 50]), days=90)
    stalled = with_two_feeds(incident, 60, timed=timed)
    assert outcome(stalled) == ("breach", 3)
    assert stalled.windows.query("final").end.max() <= START + pd.Timedelta(days=55)
    assert "labels have stalled" in stalled.to_dict()["verdicts"]["model"]["text"]
    assert outcome(with_two_feeds(log(0.87, days=90), 60, timed=timed)) == ("stale", 4)
    assert outcome(with_two_feeds(log(0.87, days=90), timed=timed)) == ("ok", 0)
    recovered = log(np.repeat([0.87, 0.5, 0.9], [40, 20, 30]), days=90)
    assert outcome(with_two_feeds(recovered, timed=timed)) == ("ok", 0)


def test_a_trickle_of_labels_does_not_hide_a_stall():
    incident = log(np.repeat([0.87, 0.5], [40, 50]), days=90)
    assert outcome(with_two_feeds(incident, np.where(incident.luck < 0.03, np.inf, 55))) == ("breach", 3)
    assert outcome(with_two_feeds(incident, np.where(incident.luck < 0.03, np.inf, 40))) == ("unreported_misses", 4)


def test_a_feed_that_stalls_in_one_segment():
    frame = log(0.87, days=90, prevalence=0.02).assign(region=lambda rows: np.where(rows.id % 2, "eu", "us"))
    has_fallen = (frame.region == "eu") & (frame.day >= 60) & (frame.label == 1) & (frame.luck < 0.3)
    keys = {"floors": {}, "segments": "region", "segment_floors": [{"segment": "region", "floors": FLOOR}]}
    until = np.where(frame.region == "eu", 60, np.inf)
    found = with_two_feeds(frame.assign(score=frame.score.mask(has_fallen, 0.1)), until, **keys)
    assert [outcome(found, segment_value=name)[0] for name in ("eu", "us")] == ["unreported_misses", "ok"]


def test_neither_a_better_model_nor_fewer_cases_are_unreported_misses():
    assert outcome(with_two_feeds(log(np.repeat([0.85, 0.97], [50, 40]), days=90))) == ("ok", 0)
    frame = log(0.87, days=90, prevalence=0.02)
    assert outcome(with_two_feeds(frame[(frame.label == 0) | (frame.day < 50) | (frame.id % 3 == 0)])) == ("ok", 0)


def test_a_rare_class_keeps_its_page_before_the_stall_can_be_told():
    incident = log(np.repeat([0.9, 0.3], [50, 40]), days=90, prevalence=0.001)
    assert outcome(with_two_feeds(incident, 68)) == ("breach", 3)


def reviewed(frame, unflagged=1.0, flagged=1.0, **keys):
    chance = np.where(frame.score >= 0.5, flagged, unflagged)
    outcomes = frame.assign(weight=1 / chance)[frame.luck < chance]
    settings = {"frame": outcomes, "id": "id", "label": "label"} | keys
    return evaluated(frame.drop(columns="label"), id="id", label=None, outcomes=settings, labels_complete_after="1d")


@pytest.mark.parametrize("seed", range(3))
def test_uneven_review(seed):
    assert outcome(reviewed(log(0.72, seed=seed), unflagged=0.6)) == ("uneven_labels", 4)
    assert outcome(reviewed(log(0.72, seed=seed, prevalence=0.03), unflagged=0.6, weight="weight")) == ("breach", 3)
    assert outcome(reviewed(log(0.9, seed=seed), unflagged=0.6)) == ("ok", 0)
    assert outcome(reviewed(log(0.87, seed=seed), unflagged=0.6, weight="weight")) == ("ok", 0)
    assert outcome(reviewed(log(0.87, seed=seed), unflagged=0.6, flagged=0.6)) == ("ok", 0)


@pytest.mark.parametrize("seed", range(4))
def test_a_sample_too_thin_to_hold_a_miss_earns_no_ok(seed):
    assert reviewed(log(0.65, seed=seed), unflagged=0.003, weight="weight").exit_status in (3, 4)
    healthy = reviewed(log(0.92, seed=seed, prevalence=0.05), unflagged=0.1, weight="weight")
    assert outcome(healthy) == ("ok", 0)


def test_fewer_reviews_of_flagged_rows_are_no_page():
    assert reviewed(log(0.84, prevalence=0.2), flagged=0.6).incidents.query("kind == 'floor'").empty


@pytest.mark.parametrize("keys", [{}, {"labels_complete_after": "80d"}])
def test_a_named_segment_value_without_recent_rows(keys):
    frame = log(0.9, days=200, rows=400, prevalence=0.1).assign(region=lambda rows: np.where(rows.id % 2, "eu", "us"))
    floors = [{"segment": "region", "values": ["eu"], "floors": FLOOR}]
    keys = {"days": 200, "floors": {}, "segments": "region", "segment_floors": floors, **keys}
    assert outcome(evaluated(frame[(frame.region == "us") | (frame.day < 130)], **keys)) == ("old_evidence", 4)
    assert outcome(evaluated(frame, **keys)) == ("ok", 0)
    assert outcome(evaluated(frame[(frame.region == "us") | (frame.day % 7 < 3)], **keys)) == ("ok", 0)


def test_one_new_case_does_not_refresh_old_evidence():
    frame = log(0.9, days=130, rows=200, prevalence=0.1)
    assert outcome(evaluated(frame[(frame.day < 60) | ((frame.day == 129) & (frame.luck < 0.2))], 130)) == (
        "old_evidence",
        4,
    )


def test_a_very_rare_class_may_be_silent_for_weeks():
    frame = log(0.97, days=400, rows=100, prevalence=0.002)
    assert outcome(evaluated(frame.assign(label=frame.label * (frame.day < 385)), 400)) == ("ok", 0)


@pytest.mark.parametrize(
    ("cases", "expected"), [(1, ("too_few_cases", 4)), (19, ("too_few_cases", 4)), (20, ("ok", 0))]
)
def test_a_new_model(cases, expected):
    frame = log(1, days=1, prevalence=0)
    frame.loc[: cases - 1, ["label", "score"]] = 1, 0.9
    assert outcome(evaluated(frame, 1)) == expected


def test_a_model_just_under_its_floor():
    assert outcome(evaluated(log(0.77)))[0] in ("below", "breach")
    assert outcome(evaluated(log(0.85))) == ("ok", 0)


def test_stale_data_earns_no_ok():
    assert outcome(evaluated(log(0.9), days=70, labels_complete_after="30d")) == ("stale", 4)


def test_a_cluster_counts_once():
    frame = log(0.87).assign(card=None)
    ring = frame[frame.day == 59][:50].assign(label=1, score=0.1, card="stolen")
    frame = pd.concat([frame, ring])
    assert outcome(evaluated(frame))[0] == "breach"
    clustered = evaluated(frame, cluster="card")
    assert clustered.exit_status == 0
    last = clustered.windows[clustered.windows["class"] == "1"].iloc[-1]
    assert last.recall_high - last.recall_low > 0.6


def test_a_ring_within_an_hour_pages_only_under_the_independent_rule():
    frame = log(0.87)
    ring = frame[:50].assign(label=1, score=0.1, ts=START + pd.Timedelta(days=59, hours=3))
    frame = pd.concat([frame, ring])
    assert outcome(evaluated(frame)) == ("below", 0)
    assert outcome(evaluated(frame, floors={1: {"recall": {"limit": 0.8, "rule": "independent"}}})) == ("breach", 3)
