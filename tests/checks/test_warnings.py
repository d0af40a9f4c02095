"""What the newest rows plainly show is not called ok, though it raises no alert yet."""

import numpy as np
import pytest

from monitor.prometheus.exposition import Exposition
from monitor.refresh.evaluation import evaluate
from monitor.refresh.refresher import Refresher
from monitor.refresh.snapshot import Snapshot
from monitor.refresh.verdicts import level_of, notable_checks, verdict
from monitor.report.page import render_page
from monitor.windows import DAY, HOUR
from tests.builders import START
from tests.checks.outputs import as_a_tree, log_of, model_of, outputs_of, result_of, shifted, with_scores
from tests.checks.test_outputs import VERSIONS, released, told
from tests.prometheus.results import Scrape

NO_FLOOR = {"floors": {}}


def warned(result):
    return [check.column or check.metric for check in result.active_checks if check.is_warning]


def flag_rate(version):
    return next(check for check in version.checks if check.metric == "flag_rate")


def with_amount(frame):
    return frame.assign(amount=np.random.default_rng(0).lognormal(3, 0.5, len(frame)))


@pytest.mark.parametrize(
    ("window", "first", "now"),
    [("1w", 35, 38.5), ("1w", 35, 39.5), ("1mo", 48, 55), ("1d", 20, 20.3), ("1d", 20, 20.9), ("6h", 20, 20.2)],
)
def test_scores_that_die_within_a_window_are_not_ok(tmp_path, window, first, now):
    frame = log_of(0, 56, 800)
    assert not warned(result_of(tmp_path, frame, now, window=window))
    result = result_of(tmp_path, with_scores(frame, 0.01, first), now, window=window, **NO_FLOOR)
    assert "dead_scores" in warned(result)
    assert verdict(result).level == "below" and "many scores look dead" in verdict(result).text
    assert not told(result)


def test_scores_that_stay_half_dead_stay_a_warning_whatever_else_is_unknown(tmp_path):
    frame = log_of(1, 40)
    result = result_of(tmp_path, with_scores(frame, frame.score.where(frame.index % 2 == 0, 0.0), 20))
    assert verdict(result).text == "cannot tell: the floor is unknown, and lately, many scores look dead"
    assert "got the same score, against under 10% as a rule" in verdict(result).evidence


def test_a_tree_is_warned_of_only_when_it_dies(tmp_path):
    frame = as_a_tree(log_of(2, 21, 5000))
    assert not warned(result_of(tmp_path, frame, 20.9))
    assert "dead_scores" in warned(result_of(tmp_path, with_scores(frame, 0.01, 20), 20.9))


def test_a_coarser_version_is_no_warning(tmp_path):
    frame, is_new = released(log_of(3, 24), 20)
    frame = frame.assign(score=frame.score.mask(is_new & (frame.score < 0.1), 0.0))
    assert not any(warned(result_of(tmp_path, frame, now, **VERSIONS)) for now in (20.9, 21.9, 23.5))


@pytest.mark.parametrize("window", ["1d", "1h"])
def test_a_nightly_batch_is_no_warning(tmp_path, window):
    frame = with_amount(log_of(4, 21, 4000))
    at_night = frame.ts % DAY < 8 * HOUR
    frame = frame.assign(score=frame.score.mask(at_night, 0.0), amount=frame.amount.mask(at_night))
    for now in (20.1, 20.33, 20.55):
        result = result_of(tmp_path, frame, now, window=window, inputs="amount")
        assert {check.state for check in result.active_checks if check.metric in ("flag_rate", "intact")} == {"ok"}
        assert not warned(result)


@pytest.mark.parametrize(("factor", "words"), [(0, "is stuck at 0"), (np.nan, "is empty"), (100, "100 times")])
def test_the_open_window_shows_a_broken_input_and_lost_flags(tmp_path, factor, words):
    frame = with_amount(log_of(5, 31, 2000))
    assert not warned(result_of(tmp_path, frame, 30.8, inputs="amount"))
    frame = with_scores(frame, shifted(3), 30).assign(amount=frame.amount.mask(frame.day == 30, frame.amount * factor))
    result = result_of(tmp_path, frame, 30.8, inputs="amount", **NO_FLOOR)
    assert (verdict(result).level, verdict(result).text) == (
        "below",
        "in the open window, class 1 gets far fewer flags than usual and the input amount looks broken",
    )
    assert [level_of(check, result) for _, check in notable_checks(result)] == ["below", "below"]
    snapshot = Snapshot(result.as_of, (result,))
    assert (snapshot.exit_status, told(result)) == (0, [])
    assert words in render_page(snapshot)
    seen = Scrape(Exposition().render(snapshot))
    assert (seen.by("metric", "output_warning"), seen.by("column", "input_state")) == ({"flag_rate": 1}, {"amount": 1})


@pytest.mark.parametrize("meant", [{"fixes": "2026-01-31T12:00"}, {"accepted_inputs": {"amount": "2026-01-31"}}])
def test_the_open_window_warns_of_nothing_that_was_fixed_or_accepted_in_it(tmp_path, meant):
    frame = with_amount(log_of(6, 31))
    frame = frame.assign(amount=frame.amount.mask(frame.day == 30, 0))
    assert not warned(result_of(tmp_path, frame, 30.8, inputs="amount", **meant))


def test_refreshes_give_the_warnings_that_a_fresh_read_gives(tmp_path):
    frame = with_scores(with_amount(log_of(7, 22)), 0.0, 20, 21)
    model = model_of(tmp_path, frame.assign(amount=frame.amount.mask(frame.day == 20, 0)), inputs="amount")
    refresher = Refresher(model, None, tmp_path / "rows")
    for day in (19.9, 20.05, 20.4, 20.9, 21.5):
        now = START + int(day * DAY)
        assert refresher.refresh(now).result.versions[0].checks == evaluate(model, now).versions[0].checks


@pytest.mark.parametrize("first", [20, 80], ids=["no label yet", "with a baseline"])
def test_a_new_version_is_set_against_the_flags_of_the_model(tmp_path, first):
    frame, is_new = released(log_of(8, first + 10), first, share=0.5)
    assert flag_rate(result_of(tmp_path, frame, **VERSIONS).versions[2]).state == "ok"
    fewer = frame.assign(score=frame.score.mask(is_new, shifted(0.7)(frame.z)))
    version = result_of(tmp_path, fewer, **VERSIONS).versions[2]
    check = flag_rate(version)
    assert (version.version, check.state, check.is_warning, outputs_of(version)) == ("new", "below", False, [])
    assert check.message.endswith("% as a rule for the model") and "against 6." in check.message


def test_a_fall_of_some_hours_is_quoted_and_leaves_the_verdict(tmp_path):
    frame = log_of(9, 15, 8000)
    assert flag_rate(result_of(tmp_path, frame, window="1h").versions[0]).state == "ok"
    lately = frame.ts >= START + 14.5 * DAY
    result = result_of(tmp_path, frame.assign(score=frame.score.mask(lately, shifted(0.8)(frame.z))), window="1h")
    check = flag_rate(result.versions[0])
    assert (check.state, warned(result), told(result)) == ("below", [], [])
    assert abs(check.since - START - 14.5 * DAY) <= HOUR and check.value < 0.045


def test_a_fall_far_under_every_earlier_day_is_a_warning(tmp_path):
    result = result_of(tmp_path, with_scores(log_of(10, 15, 8000), shifted(2), 14), **NO_FLOOR)
    assert (verdict(result).text, told(result)) == ("lately, class 1 gets far fewer flags than usual", [])


def test_the_verdict_says_that_the_open_window_is_far_under_a_floor(tmp_path):
    frame = with_scores(log_of(11, 31, 4000), shifted(1.3), 30)
    at_once = {"predictions": {"label_time": "ts"}, "labels_complete_after": "1h"}
    assert verdict(result_of(tmp_path, frame, 29.8, **at_once)).level == "ok"
    found = verdict(result_of(tmp_path, frame, 30.8, **at_once))
    assert found.text == "far under 1 floor in the open window, which can page only once it closes"
