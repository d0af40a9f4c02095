"""What the newest rows show counts before their labels do, and what has been done is not advised again."""

import numpy as np
import pytest

from tests.analysis.explain.test_explain_advice_and_shares import sized
from tests.analysis.explaining import CHANGE, DAYS, Story, day, day_of, explained, kinds, labelled_late
from tests.benchmarks.explain import FLOOR

LATE = {"labels_complete_after": "20d", "floors": FLOOR}


def dead(value, since, until=DAYS):
    table = Story(0).healthy()
    return table.assign(score=table.score.mask(table.ts.between(day(since), day(until), "left"), value))


@pytest.mark.parametrize(("value", "window"), [(0.5, "1w"), (0, "1w"), (np.nan, "1w"), (0.5, "1mo")])
def test_dead_scores_that_fill_no_window_are_found(value, window):
    finding = explained(labelled_late(dead(value, DAYS - 5), 20), window=window, **LATE)
    [cause] = finding.data["causes"]
    assert (finding.status, cause["kind"], day_of(cause["since"])) == ("act", "dead_scores", DAYS - 5)


@pytest.mark.parametrize("value", [0, 0.5, np.nan])
def test_dead_scores_that_are_over_count_for_their_own_period(value):
    table = dead(value, 41, 50)
    finding = explained(table, start=day(39), window="1w", floors=FLOOR)
    [cause] = finding.data["causes"]
    assert (cause["kind"], day_of(cause["since"]), day_of(cause["until"])) == ("dead_scores", 41, 50)
    assert finding.advice[-1].startswith("The scores vary again")
    assert kinds(explained(table, start=day(CHANGE), window="1w")) == []


def test_an_outage_that_opened_no_incident_is_noted():
    assert "--from 2026-02-11 explains it" in explained(dead(0.5, 41, 44), window="1w").notes[0]


@pytest.mark.parametrize("days", [1, 5])
def test_many_more_flags_without_labels_are_not_fine(days):
    story = Story(0)
    finding = explained(labelled_late(story.log(lower=-1.5 * (story.day >= DAYS - days)), 20), **LATE)
    assert finding.status == "unknown"
    assert finding.verdict.startswith("The share of rows flagged as 1 went from")


@pytest.mark.parametrize("asked", [{}, {"version": "v2"}])
def test_a_version_without_labels_does_not_get_the_figures_of_the_last(asked):
    story = Story(0)
    table = labelled_late(story.log(version=np.where(story.later, "v2", "v1")), 20)
    finding = explained(table, asked=asked, labels_complete_after="20d")
    assert (finding.status, finding.data["drop"]) == ("unknown", None)
    assert finding.verdict.startswith("Version v2 came in on 25 February 2026, and too few cases")


def test_a_version_is_not_charged_with_a_fall_before_its_time():
    story = Story(0)
    table = story.log(1.0 * (story.day >= 35), version=np.where(story.later, "v2", "v1"))
    finding = explained(labelled_late(table, 20), asked={"version": "v2"}, labels_complete_after="20d")
    assert finding.data["fall"] is None or finding.data["fall"]["metric"] == "flag_rate"
    assert (finding.data["drop"], finding.data["segments"]) == (None, [])


def test_after_a_mended_outage_it_waits_for_labels():
    finding = explained(labelled_late(dead(0, CHANGE, 65), 20), fixes=[day(65)], **LATE)
    assert finding.status == "unknown"
    assert finding.verdict.startswith("A fix went live on 7 March 2026")
    assert finding.advice[0].startswith("Wait for labels")


@pytest.mark.parametrize("fixes", [[], [day(65)]])
def test_a_rollback_is_not_advised_twice(fixes):
    story = Story(0)
    is_new = (story.day >= 35) & (story.day < 65)
    table = labelled_late(story.log(1.0 * is_new, version=np.where(is_new, "v2", "v1")), 20)
    finding = explained(table, fixes=fixes, **LATE)
    advice = " ".join(finding.advice)
    assert (kinds(finding), day_of(finding.data["causes"][0]["until"])) == (["version"], pytest.approx(65, abs=0.1))
    assert "Roll back" not in advice
    assert ("closes every open incident" in advice) == (not fixes)


@pytest.mark.parametrize("broken", [0, np.nan, 0.01])
@pytest.mark.parametrize(("since", "now"), [(69, 69.9), (69, 69.15), (69.5, 69.7), (68.9, 69.1)])
def test_a_break_in_the_open_window_comes_first(since, now, broken):
    story = Story(0, rows=1500)
    finding = explained(labelled_late(sized(story, story.day >= since, broken)[story.day < now], 20), **LATE)
    assert (finding.status, kinds(finding)) == ("act", ["input"])
    assert (finding.data["causes"][0]["column"], day_of(finding.data["causes"][0]["since"])) == ("size", int(since))


@pytest.mark.parametrize("now", [69.15, 69.9])
def test_the_night_is_no_break(now):
    story = Story(0, rows=1500)
    is_night = story.day % 1 < 0.2
    table = sized(story, is_night).assign(hour=np.floor(story.day % 1 * 24))
    finding = explained(table[story.day < now])
    assert (finding.status == "act", finding.data["inputs"]) == (False, [])
