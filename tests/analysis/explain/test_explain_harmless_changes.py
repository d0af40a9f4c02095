"""A change that did no harm, or was meant, hides no cause and calls for nothing."""

import numpy as np
import pytest

from monitor.analysis.explain import blames_an_event
from tests.analysis.explaining import CHANGE, Story, day, day_of, explained, kinds, labelled_late

EARLY = 35
LOW_FLOOR = {1: {"recall": 0.65}}
HIGH_FLOOR = {1: {"recall": 0.85}}
RAISED = [{"value": 0.5}, {"value": 0.7, "from": str(day(CHANGE))}]


def launched(story, since, share=0.1, harder=0.0):
    """The scores depend on the region, so a new one moves them. It takes rows from all the others."""
    region = story.columns["region"]
    is_new = (story.day >= since) & (story.random.random(len(region)) < share)
    lower = 0.5 * (region == "us") * ~story.is_case
    return lambda fell=0.0: story.log(fell + harder * is_new, lower, region=np.where(is_new, "mea", region))


def charged(finding):
    return [(cause["kind"], cause.get("where")) for cause in finding.data["causes"] if cause["share"]]


@pytest.mark.parametrize("settings", [{"segments": ["region"]}, {"inputs": ["region", "channel"]}])
@pytest.mark.parametrize("since", [20, EARLY, CHANGE])
def test_a_harmless_new_value_does_not_hide_a_fall_in_its_column(since, settings):
    story = Story(0, rows=1500)
    table = launched(story, since)(1.5 * ((story.day >= EARLY) & (story.columns["region"] == "eu")))
    finding = explained(table, floors=HIGH_FLOOR, **settings)
    assert charged(finding)[0] == ("segment", {"region": "eu"})
    assert finding.verdict.startswith("Recall of class 1 fell where region = eu")


@pytest.mark.parametrize(("factor", "share"), [(100, 1), (np.nan, 1), (np.nan, 0.5)])
def test_a_later_break_of_a_number_does_not_hide_a_fall_in_a_range_of_it(factor, share):
    story = Story(0, rows=1500)
    size = story.random.normal(10, 1, len(story.day))
    is_broken = story.later & (story.random.random(len(size)) < share)
    fell = 1.5 * ((story.day >= EARLY) & (size > 10.7))
    table = story.log(fell, 0.3 * (size - 10) * ~story.is_case, size=np.where(is_broken, size * factor, size))
    [(kind, where)] = charged(explained(table, floors=HIGH_FLOOR))
    assert (kind, list(where)) == ("segment", ["size"])


def test_the_rows_of_a_break_that_did_no_harm_still_count_for_the_cause():
    story = Story(0, rows=1500)
    age = story.random.normal(size=len(story.day))
    is_empty = story.later & (story.random.random(len(age)) < 0.8)
    fell = 1.8 * (story.later & (story.columns["region"] == "eu"))
    finding = explained(story.log(fell, 0.3 * age * ~story.is_case, age=np.where(is_empty, np.nan, age)))
    assert charged(finding) == [("segment", {"region": "eu"})]
    assert "that segment accounts for all of the drop" in finding.verdict


def test_a_launch_is_told_last_and_calls_for_nothing():
    finding = explained(launched(Story(0, rows=1500), CHANGE)(), segments=["region"], floors=LOW_FLOOR)
    assert (finding.status, kinds(finding)) == ("fine", [])
    assert finding.verdict.startswith("Nothing changed that calls for action.")
    assert finding.verdict.endswith("'mea'.")


def test_a_launch_that_does_harm_is_a_cause():
    finding = explained(launched(Story(0, rows=1500), CHANGE, harder=2)(), segments=["region"], floors=HIGH_FLOOR)
    assert (finding.status, kinds(finding)) == ("act", ["input"])


def test_a_launch_of_hard_cases_is_a_change_of_mix_though_the_floor_holds():
    story = Story(0, rows=1500)
    is_new = story.later & (story.random.random(len(story.day)) < 0.1)
    table = story.log(1.5 * is_new, region=np.where(is_new, "mea", story.columns["region"]))
    assert charged(explained(table, segments=["region"], floors=LOW_FLOOR)) == [("mix", {"region": "mea"})]


@pytest.mark.parametrize("fixes", [[], [day(CHANGE)]])
@pytest.mark.parametrize("is_logged", [False, True])
def test_a_threshold_of_the_config_that_keeps_the_floors_is_told_and_left(fixes, is_logged):
    story = Story(0, rows=1500)
    table = launched(story, CHANGE + 4)()
    if is_logged:
        table["said"] = (table.score >= np.where(story.later, 0.7, 0.5)) * 1
    finding = explained(table, threshold=RAISED, floors=LOW_FLOOR, fixes=fixes, segments=["region"])
    assert (finding.status, kinds(finding), day_of(finding.data["fall"]["since"])) == ("fine", ["threshold"], CHANGE)
    assert finding.verdict.startswith("The threshold went from 0.5 to 0.7")
    assert "did not work" not in finding.verdict
    assert "threshold" not in " ".join(finding.advice)
    assert not blames_an_event(finding)


@pytest.mark.parametrize(
    "settings",
    [
        {"floors": HIGH_FLOOR},
        {},
        {"floors": LOW_FLOOR, "segments": ["region"], "segment_floors": [{"segment": "region", "floors": HIGH_FLOOR}]},
    ],
)
def test_a_threshold_that_no_floor_vouches_for_is_to_be_put_back(settings):
    finding = explained(Story(0, rows=1500).healthy(), threshold=RAISED, **settings)
    assert (finding.status, "back to 0.5" in finding.advice[0]) == ("act", True)


def test_a_threshold_that_the_config_does_not_give_was_not_meant():
    finding = explained(Story(0, rows=1500).threshold(), floors={1: {"recall": 0.3}})
    assert (finding.status, "back to 0.5" in finding.advice[0]) == ("act", True)


@pytest.mark.parametrize(("floor", "status"), [(0.5, "unknown"), (0.8, "act")])
def test_before_its_labels_a_threshold_is_tried_on_earlier_rows(floor, status):
    entries = [{"value": 0.5}, {"value": 0.85, "from": str(day(CHANGE))}]
    table = labelled_late(Story(0, rows=1500).healthy(), 20)
    finding = explained(table, threshold=entries, floors={1: {"recall": floor}}, labels_complete_after="20d")
    assert (finding.status, "back to 0.5" in finding.advice[0]) == (status, status == "act")
    assert "the floors hold" not in finding.verdict


def test_a_threshold_that_was_meant_does_not_excuse_a_fall_beside_it():
    finding = explained(Story(0, rows=1500).segment(), threshold=RAISED, floors={1: {"recall": 0.5}})
    assert (finding.status, kinds(finding)) == ("act", ["threshold", "segment"])
    assert finding.advice[0].startswith("Check the inputs and labels where region = eu")
