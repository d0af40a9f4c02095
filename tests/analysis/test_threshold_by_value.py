"""`threshold --by`: which values get a new threshold, and what the others get."""

import numpy as np
import pytest

from monitor.analysis.finding import Scope
from monitor.windows import DAY
from tests.analysis.advising import advise
from tests.analysis.synthetic import log
from tests.builders import START

HEALTHY, FALL = log(0, 40_000), START + 80 * DAY  # recall is 0.76 at today's threshold, 0.3
SETTINGS = {"segments": ["region"], "segment_floors": [{"segment": "region", "floors": {1: {"recall": 0.65}}}]}
SINCE_THE_FALL = Scope(start=FALL)


def fallen(*regions):
    is_hit = HEALTHY.region.isin(regions) & (HEALTHY.ts >= FALL)
    return HEALTHY.assign(score=HEALTHY.score.mask(is_hit, HEALTHY.score / 10))


def by_region(frame, keys=(), scope=SINCE_THE_FALL, **settings):
    data = advise(frame, keys, scope, "region", **SETTINGS | settings).data
    return data["threshold"], {entry["where"]["region"]: entry["value"] for entry in data["entries"][1:]}


@pytest.mark.parametrize("scope", [SINCE_THE_FALL, Scope()])
def test_only_the_value_that_fell_gets_a_new_threshold(scope):
    shared, own = by_region(fallen("us"), scope=scope)
    assert (shared, list(own)) == (0.3, ["us"])


def test_a_value_that_stays_keeps_a_threshold_of_its_own():
    shared, own = by_region(fallen("us"), threshold=[0.3, {"value": 0.2, "where": {"region": "eu"}}])
    assert (shared, own["eu"], list(own)) == (0.3, 0.2, ["eu", "us"])


def test_logged_decisions_show_today_s_threshold():
    frame = fallen("us").assign(said=lambda rows: (rows.score >= 0.3) * 1)
    finding = advise(frame, {"predicted": "said"}, SINCE_THE_FALL, "region", threshold=None, **SETTINGS)
    shared, own = finding.data["replay"]["thresholds"]
    assert (shared["value"], own["where"]) == (pytest.approx(0.3, abs=0.002), {"region": "us"})


def test_advice_that_was_applied_is_kept():
    thresholds = [0.3, {"value": by_region(fallen("us"))[1]["us"], "where": {"region": "us"}}]
    finding = advise(fallen("us"), (), SINCE_THE_FALL, "region", threshold=thresholds, **SETTINGS)
    assert (finding.status, finding.config) == ("fine", "")


def test_where_all_fell_a_new_value_gets_a_typical_threshold():
    frame = fallen(*HEALTHY.region.unique())
    shared, own = by_region(frame)
    assert min(own.values()) < shared < max(own.values())
    assert 0.7 < (frame.score >= shared)[(frame.label == 1) & (frame.ts >= FALL)].mean() < 0.97


def test_a_value_without_cases_does_not_set_the_threshold_of_new_ones():
    frame = fallen(*HEALTHY.region.unique())
    frame["region"] = np.where((frame.label == 0) & (frame.id % 20 == 0), None, frame.region)
    shared, own = by_region(frame)
    assert min(own.values()) < shared < max(own.values())


def test_drift_that_another_ticket_tells_of_is_promised_too():
    finding = advise(fallen("us", "eu"), (), SINCE_THE_FALL, "region", **SETTINGS)
    promised = {one["metric"] for one in (*finding.data["tickets"], *finding.data["other_incidents"])}
    assert {"calibration", "pr_auc"} <= promised
    assert all(name in finding.advice[-1] for name in ("calibration drift", "PR-AUC drift"))
