from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from monitor.checks.notifications import alerts_of, notified
from monitor.refresh.backtest import backtest
from monitor.refresh.evaluation import conclude, evaluate
from monitor.refresh.refresher import Refresher
from monitor.refresh.snapshot import Snapshot
from monitor.refresh.verdicts import level_of, verdict
from monitor.tables import NO_SCORES
from monitor.windows import DAY, HOUR
from tests import two_versions
from tests.builders import START, model_config
from tests.checks.outputs import Seen, as_a_tree, blurred, log_of, model_of, outputs_of, result_of, shifted, with_scores

DEAD = (0.5, 0.0, 0.017, np.nan)
FLIGHTS = files("monitor.demo") / "flights_cancelled.parquet"


def dead_of(version):
    return [one for one in outputs_of(version) if one.metric == "dead_scores"]


def told(result):
    return [(one.version, one.incident.metric) for one in notified(result.config, result.current_versions)]


def exit_status(result):
    return Snapshot(result.as_of, (result,)).exit_status


@pytest.mark.parametrize("score", DEAD)
@pytest.mark.parametrize("day", [1, 10, 80], ids=["second day", "no label yet", "with a baseline"])
def test_dead_scores_page_with_the_first_closed_window(tmp_path, score, day):
    frame = with_scores(log_of(0, day + 1, 150), score, day)
    result = result_of(tmp_path, frame)
    assert dead_of(result.versions[0]) == [Seen("dead_scores", day, day + 1, None)]
    assert told(result) == [(None, "dead_scores")]
    assert exit_status(result) == 3
    assert verdict(result).text.startswith("the scores are dead")
    assert not result.predictions_stale
    assert not dead_of(result_of(tmp_path, frame, day + 0.9).versions[0])


@pytest.mark.parametrize("score", DEAD)
def test_the_page_lasts_as_long_as_the_fault(tmp_path, score):
    result = result_of(tmp_path, with_scores(log_of(1, 50, 200), score, 10, 40))
    assert dead_of(result.versions[0]) == [Seen("dead_scores", 10, 11, 41)]
    assert [one.incident.metric for one in alerts_of(result.config, result.versions)] == ["dead_scores"]


def test_a_few_live_rows_or_a_mix_of_faults_hide_nothing(tmp_path):
    frame = log_of(2, 6)
    chance = np.random.default_rng(0).random(len(frame))
    dead = np.where(chance < 0.05, frame.score, np.where(chance < 0.5, np.nan, 0.0))
    [check] = (
        one
        for one in result_of(tmp_path, with_scores(frame, dead, 5)).active_checks
        if one.state == "breach" and one.pages
    )
    assert check.value == pytest.approx(0.95, abs=0.02)
    assert check.message.endswith("of 1,000 rows got the same score, or none")


def test_a_week_need_not_close_for_its_dead_days_to_page(tmp_path):
    frame = with_scores(log_of(23, 24, 300), 0.0, 14)  # from a Thursday on
    assert not result_of(tmp_path, frame, 19, window="1w").breached
    assert told(result_of(tmp_path, frame, 19.5, window="1w")) == [(None, "dead_scores")]


def test_accepting_an_input_closes_its_ticket_and_no_page(tmp_path):
    frame = with_scores(log_of(24, 30, 300), 0.0, 20)
    frame["browser"] = np.where(frame.day < 20, "old", "new") + pd.Series(frame.index % 3).astype(str)
    assert [metric for _, metric in told(result_of(tmp_path, frame, inputs="browser"))] == ["dead_scores", "category"]
    result = result_of(tmp_path, frame, inputs="browser", accepted_inputs={"browser": "2026-01-21"})
    assert told(result) == [(None, "dead_scores")]


def test_small_windows_are_pooled(tmp_path):
    frame = log_of(3, 5, 480)
    assert not outputs_of(result_of(tmp_path, frame, window="5m").versions[0])
    [found] = dead_of(result_of(tmp_path, with_scores(frame, 0.3, 3), window="5m").versions[0])
    assert 3 < found.raised < 3.5
    assert found.cleared is None


@pytest.mark.parametrize("share", [0.98, 0.999])
@pytest.mark.parametrize(("rows", "window"), [(100, "1d"), (6000, "1d"), (6000, "1h")])
def test_a_tree_that_gives_most_rows_one_score_is_not_dead(tmp_path, share, rows, window):
    frame = as_a_tree(log_of(4, 90, rows, prevalence=0.01, cluster=3, share_spread=0.5), share)
    assert not dead_of(result_of(tmp_path, frame, window=window).versions[0])


def test_a_rule_that_rests_at_night_and_at_weekends_is_not_dead(tmp_path):
    frame = as_a_tree(log_of(5, 42, 6000, prevalence=0.02))
    rests = (frame.ts % DAY < 8 * HOUR) | (frame.day % 7 >= 5)
    frame = frame.assign(score=frame.score.mask(rests, 0.01))
    assert not dead_of(result_of(tmp_path, frame, window="1h").versions[0])


@pytest.mark.parametrize("score", [0.01, 0.55, np.nan])
def test_a_tree_can_die_too(tmp_path, score):
    frame = with_scores(as_a_tree(log_of(6, 25, 2000)), score, 20)
    [found] = dead_of(result_of(tmp_path, frame).versions[0])
    assert (found.since, found.raised) == (20, 21)


def test_scores_that_never_varied_are_dead_against_a_test_set_or_after_many_rows(tmp_path):
    frame = with_scores(log_of(7, 10), 0.2, 0)
    log_of(8, 1)[["score", "label"]].to_parquet(tmp_path / "test.parquet")
    assert dead_of(result_of(tmp_path, frame, baseline={"path": "test.parquet"}).versions[0])[0].raised == 1
    assert dead_of(result_of(tmp_path, frame).versions[0])[0].raised == 7


def released(frame, first, stop=np.inf, share=1.0):
    is_new = (frame.day >= first) & (frame.day < stop) & (np.random.default_rng(1).random(len(frame)) < share)
    return frame.assign(version=np.where(is_new, "new", "old")), is_new


VERSIONS = {"predictions": {"version": "version"}}


@pytest.mark.parametrize("score", [0.5, np.nan])
@pytest.mark.parametrize("share", [1.0, 0.3], ids=["all rows", "canary"])
def test_a_version_that_is_born_dead_pages_once_and_until_it_is_rolled_back(tmp_path, score, share):
    frame, is_new = released(log_of(9, 16, 2000), 10, 13, share)
    frame = frame.assign(score=frame.score.mask(is_new, score))
    assert told(result_of(tmp_path, frame, 11, **VERSIONS)) == [("new", "dead_scores")]
    result = result_of(tmp_path, frame, **VERSIONS)
    assert not result.breached
    assert dead_of(result.versions[2]) == [Seen("dead_scores", 10, 11, 14)]


def test_a_tree_may_follow_a_graded_model(tmp_path):
    frame, is_new = released(log_of(10, 30), 10)
    result = result_of(tmp_path, frame.assign(score=frame.score.mask(is_new, as_a_tree(frame).score)), **VERSIONS)
    assert not any(map(dead_of, result.versions))


@pytest.mark.parametrize("score", [0.5, np.nan])
@pytest.mark.parametrize("dead", ["live", "next"])
def test_a_shadow_neither_pages_nor_hides_a_page(tmp_path, dead, score):
    frames = {name: log_of(11, 8).assign(version=name) for name in ("live", "next")}
    frames[dead] = with_scores(frames[dead], score, 6)
    result = result_of(tmp_path, pd.concat(frames.values()), shadow="next", **VERSIONS)
    assert {version.version for version in result.versions if dead_of(version)} >= {dead}
    assert result.breached == (exit_status(result) == 3) == (len(told(result)) == 1) == (dead == "live")


def test_one_dead_head_of_a_multi_label_model_is_named(tmp_path):
    frame = log_of(12, 4)
    frame = frame.assign(ts=frame.ts.astype("datetime64[us]"), other=with_scores(frame, 0.0, 3).score)
    frame.to_parquet(tmp_path / "rows.parquet")
    columns = {"scores": {"spam": "score", "abuse": "other"}, "label": {"spam": "label", "abuse": "label"}}
    model = model_config(tmp_path, multi_label=True, predictions={"path": "rows.parquet", "time": "ts"} | columns)
    assert verdict(evaluate(model, START + 4 * DAY)).evidence.endswith("got the same score for abuse")


@pytest.mark.parametrize("day", [10, 80], ids=["no label yet", "with a baseline"])
def test_flags_that_stop_open_one_ticket_and_the_model_is_not_shown_as_healthy(tmp_path, day):
    result = result_of(tmp_path, with_scores(log_of(13, day + 3, 3000), shifted(9), day))
    assert Seen("flag_rate", day, day + 1, None) in outputs_of(result.versions[0])
    assert len({one.key for one in notified(result.config, result.versions)}) == 1
    assert exit_status(result) != 3
    assert verdict(result).level == "suspect"
    assert "ok" not in {
        level_of(check, result)
        for check in result.active_checks
        if check.kind == "floor" or check.metric == "estimated_recall"
    }


def test_scores_that_blur_open_a_ticket_weeks_before_the_page_which_then_silences_it(tmp_path):
    frame = with_scores(log_of(14, 140), blurred, 80)
    alerts = backtest(model_of(tmp_path, frame), START + 140 * DAY).alerts
    ticket, page = (one.incident for one in alerts if one.incident.kind in ("output", "floor"))
    assert (ticket.metric, page.metric) == ("estimated_recall", "recall")
    assert ticket.raised <= START + 85 * DAY
    assert ticket.cleared == page.raised > START + 125 * DAY


def test_a_fault_that_comes_and_goes_is_one_ticket(tmp_path):
    frame = log_of(15, 140)
    for first in range(80, 110, 5):
        frame = with_scores(frame, shifted(9), first, first + 2)
    [found] = (one for one in outputs_of(result_of(tmp_path, frame).versions[0]) if one.metric == "flag_rate")
    assert (found.raised, found.cleared) == (81, 121)


def test_a_fix_ends_an_incident_and_a_fault_that_outlasts_it_raises_again(tmp_path):
    frame = with_scores(log_of(16, 8), 0.5, 3)
    result = result_of(tmp_path, frame, fixes="2026-01-06T12:00:00Z")
    assert dead_of(result.versions[0]) == [Seen("dead_scores", 3, 4, 5.5), Seen("dead_scores", 6, 7, None)]


def test_good_scores_clear_no_floor(tmp_path):
    result = result_of(tmp_path, with_scores(log_of(17, 130), shifted(1), 60, 100))
    states = {check.metric: check.state for check in result.active_checks if check.kind != "drift"}
    assert states == {"recall": "breach", "dead_scores": "ok", "flag_rate": "ok", "estimated_recall": "ok"}


@pytest.mark.parametrize(
    "shape", [{}, {"cluster": 3}, {"rows": 60}, {"rows": 4000, "day_spread": 0.2, "share_spread": 0.3}], ids=str
)
def test_a_healthy_model_has_no_output_incident(tmp_path, shape):
    assert not outputs_of(result_of(tmp_path, log_of(18, 200, **shape)).versions[0])


def test_labels_of_flagged_rows_alone_bend_no_output_check(tmp_path):
    frame = log_of(19, 100)
    result = result_of(tmp_path, frame.assign(label=frame.label.where(frame.score >= 0.5)))
    states = {check.metric: check.state for check in result.active_checks if check.kind == "output"}
    assert states == {"dead_scores": "ok", "flag_rate": "ok", "estimated_recall": "unknown"}
    assert not outputs_of(result.versions[0])


def test_labels_that_refute_the_estimate_end_its_ticket(tmp_path):
    frame = log_of(20, 200, 2000)
    is_gone = (frame.day >= 80) & (frame.label == 1) & (np.arange(len(frame)) % 12 > 0)
    assert verdict(result_of(tmp_path, frame[~is_gone], 100)).level == "suspect"
    [check] = (one for one in result_of(tmp_path, frame[~is_gone]).active_checks if one.metric == "estimated_recall")
    assert check.state == "ok"


def test_refreshes_give_what_a_fresh_read_gives(tmp_path):
    frame = with_scores(with_scores(log_of(21, 100, 300), np.nan, 20, 23), shifted(2), 82, 88)
    model = model_of(tmp_path, frame)
    refresher = Refresher(model, None, tmp_path / "rows")
    for day in (5, 21, 22.5, 30, 74, 85, 100):
        now = START + int(day * DAY)
        kept, fresh = refresher.refresh(now).result.versions[0], evaluate(model, now).versions[0]
        assert (kept.checks, kept.incidents) == (fresh.checks, fresh.incidents)


def test_windows_of_an_earlier_release_say_nothing_of_the_scores(tmp_path):
    model = model_of(tmp_path, as_a_tree(log_of(22, 100)))
    record = Refresher(model).refresh(START + 100 * DAY).record
    outlook = record.windows.outlook.copy()
    outlook[:40].fill(NO_SCORES)
    record = replace(record, windows=record.windows.replace(outlook=outlook))
    assert not dead_of(conclude(model, record, record.as_of).versions[0])


@pytest.mark.parametrize("window", ["5m", "1h", "1d", "1w"])
def test_the_flights_have_no_dead_scores_and_one_output_ticket_for_their_failing_season(window):
    predictions = {"path": str(FLIGHTS), "time": "ts", "score": "score", "label": "label"}
    model = model_config(predictions=predictions, threshold=0.0051, window=window, floors={"1": {"recall": 0.8}})
    [whole] = evaluate(model, START).versions
    assert not dead_of(whole)
    outputs = replace(whole, incidents=tuple(one for one in whole.incidents if one.kind == "output"))
    assert len(alerts_of(model, [outputs])) == 1


def test_replacing_a_failing_version_opens_no_second_page_and_no_output_ticket(tmp_path):
    turns = [{"version": "v2", "until": "2026-01-30"}, {"version": "v1", "from": "2026-01-30"}]
    model = two_versions.model_of(tmp_path, two_versions.scored({"v1": 0.5, "v2": 0.9}, rows=100), shadow=turns)
    alerts = [one for one in backtest(model, two_versions.NOW).alerts if one.incident.kind != "drift"]
    assert [(one.version, one.incident.kind, one.incident.cleared) for one in alerts] == [
        ("v1", "floor", START + 29 * DAY)
    ]
