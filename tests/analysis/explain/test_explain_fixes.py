"""A time in the config closes a ticket. Only the rows say whether something was put right."""

import re

import numpy as np
import pytest

from tests.analysis.explain.test_explain_advice_and_shares import sized
from tests.analysis.explaining import CHANGE, DAYS, Story, day, day_of, explained, kinds, labelled_late
from tests.benchmarks.explain import FLOOR

UNDOING = "roll back|Roll back|Mend |Put the"
DONE = "sound again|vary again|out of use|changed again|It ended"


def broken_until(kind, until):
    story = Story(0, rows=1500)
    during = story.later & (story.day < until)
    table = sized(story, during & (kind == "input"), broken=0)
    if kind == "threshold":
        return table.assign(said=(table.score >= np.where(during, 0.9, 0.5)) * 1)
    if kind == "dead_scores":
        return table.assign(score=table.score.mask(during, 0))
    if kind == "version":
        return story.log(1.5 * during, version=np.where(during, "v2", "v1"))
    return story.log(1.5 * during) if kind == "everywhere" else table


@pytest.mark.parametrize("fix", [60.3, DAYS - 0.5])
@pytest.mark.parametrize("kind", ["input", "dead_scores", "version", "threshold", "everywhere"])
def test_a_fix_that_did_not_work_is_named_and_one_that_did_is_not(kind, fix):
    settings = {"floors": FLOOR, "fixes": [day(fix)], "start": day(CHANGE)}
    failed = explained(broken_until(kind, DAYS), **settings)
    cause, advice = failed.data["causes"][0], " ".join(failed.advice)
    assert (cause["kind"], cause["until"], day_of(cause["failed_fix"])) == (kind, None, pytest.approx(fix))
    assert "did not work" in failed.verdict
    assert not re.search(f"{DONE}|will show", advice)
    assert kind == "everywhere" or re.search(UNDOING, advice)

    worked = explained(broken_until(kind, fix), **settings)
    assert (kinds(worked)[0], "did not work" in worked.verdict) == (kind, False)
    assert not re.search(UNDOING, " ".join(worked.advice))


@pytest.mark.parametrize("window", ["1h", "1d", "1w"])
@pytest.mark.parametrize("kind", ["input", "dead_scores"])
def test_a_failed_fix_shows_without_labels_or_an_incident(kind, window):
    settings = {"labels_complete_after": "20d", "fixes": [day(60)], "window": window, "inputs": ["size"]}
    finding = explained(labelled_late(broken_until(kind, DAYS), 20), **settings)
    assert (finding.status, kinds(finding)[0]) == ("act", kind)
    assert "The fix of 2 March 2026" in finding.verdict
    assert kinds(explained(labelled_late(broken_until(kind, 60), 20), **settings)) == []


@pytest.mark.parametrize("kind", ["input", "dead_scores", "version", "threshold"])
def test_a_fix_that_no_row_has_tried_has_neither_worked_nor_failed(kind):
    finding = explained(broken_until(kind, DAYS), floors=FLOOR, fixes=[day(DAYS)])
    advice = " ".join(finding.advice)
    assert (kinds(finding)[0], "did not work" in finding.verdict) == (kind, False)
    assert "do not yet show that it worked" in advice
    assert not re.search(DONE, advice)


def test_accepting_a_harmful_break_does_not_mend_it():
    finding = explained(broken_until("input", DAYS), floors=FLOOR, accepted_inputs={"size": day(60)})
    assert (kinds(finding), finding.data["causes"][0]["until"]) == (["input"], None)
    assert "mends nothing" in finding.advice[0]


@pytest.mark.parametrize("told", [{"fixes": [day(40)]}, {"fixes": [day(44)]}, {"accepted_inputs": {"size": day(44)}}])
def test_a_new_unit_that_the_model_expects_is_fine_and_hides_no_later_break(told):
    story = Story(0, rows=1500)
    unit = np.where(story.day >= 40, 100, 1)
    healthy, broken = sized(story, False), sized(story, story.day >= 63)
    assert explained(healthy.assign(size=healthy["size"] * unit), floors=FLOOR, **told).status == "fine"
    finding = explained(broken.assign(size=broken["size"] * unit), floors=FLOOR, **told)
    assert finding.verdict.startswith("Input size broke on 5 March 2026: it is empty")


def test_a_threshold_put_back_in_the_config_alone_is_not_put_back():
    threshold = [{"value": 0.5}, {"value": 0.9, "from": day(CHANGE)}, {"value": 0.5, "from": day(DAYS + 3)}]
    finding = explained(Story(0).healthy(), floors=FLOOR, threshold=threshold)
    assert finding.advice[0].startswith("Put the threshold back to 0.5")
