"""Analyses of a shadow that leaves rows without a score."""

import numpy as np
import pandas as pd
import pytest

from monitor.analysis import calibrate, explain, threshold
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.lacks import MEND_REJECTED
from monitor.windows import DAY
from tests.builders import START
from tests.two_versions import NOW, day_of, model_of, scored, with_rare_cases

LIVE = with_rare_cases()
IS_CASE = LIVE.label == 1
CHANCE = np.random.default_rng([0, 1]).random(len(LIVE))
each_analysis = pytest.mark.parametrize("analysis", [explain, threshold, calibrate], ids=lambda one: one.__name__)


@pytest.fixture
def ask(tmp_path):
    def answer(analysis, unscored, version="v2", start=None):
        shadow = LIVE.assign(version="v2", score=LIVE.score.mask(unscored))
        model = model_of(tmp_path, pd.concat([LIVE, shadow]), None, shadow="v2", floors={"1": {"recall": 0.6}})
        return Inquiry.of(model, NOW, Scope(version=version, start=start)).answer(analysis.analyse)

    return answer


@each_analysis
@pytest.mark.parametrize(
    "unscored", [IS_CASE & (CHANCE < 0.25), IS_CASE & (LIVE.score < 0.5), CHANCE < 0.2], ids=["cases", "misses", "many"]
)
def test_rows_without_a_score_are_the_first_thing_said(ask, analysis, unscored):
    finding = ask(analysis, unscored)
    assert finding.verdict.startswith(f"Version v2 has no usable score or prediction for {unscored.sum():,} labelled")
    assert finding.status != "fine" and finding.advice[0] == MEND_REJECTED


def test_a_few_strays_change_nothing(ask):
    assert ask(explain, CHANCE < 0.004).status == "fine"


@pytest.mark.parametrize("version", [None, "v1"])
def test_the_live_version_is_not_blamed(ask, version):
    assert ask(explain, IS_CASE & (CHANCE < 0.25), version).status == "fine"


def test_asking_again_from_the_mend_clears_it(ask):
    unscored = IS_CASE & (CHANCE < 0.25) & (day_of(LIVE) < 15)
    assert ask(explain, unscored).status == "unknown"
    assert ask(explain, unscored, start=START + 16 * DAY).status == "fine"


@pytest.mark.parametrize(("share", "status"), [(0, "fine"), (0.25, "unknown")])
def test_a_threshold_that_was_meant_does_not_cover_for_them(tmp_path, share, status):
    live = scored({"v1": 0.97}, rows=1000)
    unscored = (live.label == 1) & (np.random.default_rng(1).random(len(live)) < share)
    rows = pd.concat([live, live.assign(version="v2", score=live.score.mask(unscored))])
    thresholds = [0.5, {"from": "2026-01-25", "value": 0.85, "version": "v2"}]
    model = model_of(tmp_path, rows, shadow="v2", floors={"1": {"recall": 0.6}}, threshold=thresholds)
    finding = Inquiry.of(model, NOW, Scope(version="v2")).answer(explain.analyse)
    assert (finding.status, finding.data["causes"][0]["is_meant"]) == (status, True)


@each_analysis
def test_a_shadow_with_no_score_at_all_is_not_called_absent(ask, analysis):
    with pytest.raises(CannotAnalyse, match="No row of version 'v2' has a usable score"):
        ask(analysis, CHANCE < 1)
