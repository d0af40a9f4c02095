from dataclasses import replace

import numpy as np
import pytest

from monitor.refresh import verdicts
from monitor.report import status
from monitor.tables import Windows
from monitor.windows import DAY
from tests.builders import START
from tests.report.results import check, daily, incident, result

DOUBTS = [
    ({"health": {"source_up": False, "is_starting": True}}, "the first read has not finished"),
    ({"health": {"source_up": False}}, "the source is down"),
    ({"quality": {"newest_prediction": START - 9 * DAY}}, "predictions are stale"),
    ({"quality": {"newest_label": START - 9 * DAY}}, "labels have stalled"),
    ({"quality": {"rejected": {"bad_score": 9}, "rejected_share": 0.02}}, "too many rows are rejected"),
]


@pytest.mark.parametrize(
    ("checks", "level"),
    [
        ((), "no floor"),
        ((check(), check("unknown", kind="drift")), "ok"),
        ((check(), check("below")), "below"),
        ((check("below"), check("breach", kind="drift")), "drift"),
        ((check("unknown"), check("breach", kind="drift")), "unknown"),
        ((check("unknown"), check("breach", segment=("region", "eu"))), "breach"),
    ],
)
def test_the_worst_check_decides(checks, level):
    assert verdicts.verdict(result(checks=checks)).level == level


@pytest.mark.parametrize(("trouble", "words"), DOUBTS)
def test_nothing_is_ok_on_doubtful_data(trouble, words):
    one = result(**trouble)
    assert verdicts.verdict(one) == verdicts.Verdict("unknown", f"cannot tell: {words}")
    assert status.class_levels(one, one.versions[0])[1] == "was ok"
    assert len(status.notices(one)) == 1


@pytest.mark.parametrize(("trouble", "words"), DOUBTS)
def test_a_breach_stays_a_breach_and_the_doubt_shows(trouble, words):
    found = verdicts.verdict(result(checks=(check("breach"),), **trouble))
    assert (found.level, found.text) == ("breach", f"the floor is breached, and {words}")


def test_a_floor_is_unknown_before_the_first_results():
    one = result(Windows.blank(0, 2), checks=(), floors={"1": {"recall": 0.8}})
    assert verdicts.verdict(one).level == "unknown"
    assert status.class_levels(one, one.versions[0]) == {1: "unknown", 0: "no floor"}


def test_the_open_window_is_never_the_latest():
    one = result(daily([0.9] * 4).replace(final=np.arange(4) < 2))
    names, summaries = status.headline_summaries(one.versions[0], one.as_of - 1)
    assert names == ["final", "latest", "baseline"]
    assert ((summaries.start - START) // DAY).tolist() == [1, 2, 0]


def test_drift_that_outlasts_its_page_is_no_ticket():
    page = replace(incident(), raised=START + DAY, last_alarm=START + 2 * DAY, cleared=START + 3 * DAY)
    checks, incidents = (check(), check("breach", kind="drift")), (page, replace(page, kind="drift", cleared=None))
    found = verdicts.verdict(result(checks=checks, incidents=incidents))
    assert found.text == "no floor is breached, but the drift of an earlier fault has not cleared yet"
