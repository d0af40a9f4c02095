"""Advice is about the scores as they are now."""

import numpy as np
import pytest
from scipy.special import expit, logit

from monitor.analysis import calibrate, threshold
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.windows import DAY, rfc3339
from tests.analysis.advising import inquiry_into
from tests.analysis.synthetic import log
from tests.builders import START

TRUE = log(0, 30_000)
CHANGE = START + 88 * DAY
DATE = "2026-03-30"


def mapped_from(time, shift=3):
    """Inflated scores, which a map has made true from then on."""
    return TRUE.assign(score=expit(logit(TRUE.score) + shift * (TRUE.ts < time)))


def entries(shift=3):
    return [float(expit(logit(0.3) + shift)), {"value": 0.3, "from": DATE}]


@pytest.mark.parametrize(
    ("shift", "settings"),
    [(3, {"threshold": entries()}), (0.6, {"threshold": entries(0.6)}), (0.6, {"fixes": [DATE]}), (3, {})],
)
def test_a_map_that_was_applied_is_not_advised_again(shift, settings):
    finding = calibrate.analyse(inquiry_into(mapped_from(CHANGE, shift), **settings))
    assert (finding.status, finding.data["method"]) == ("fine", "none")
    assert f"The scores clearly moved on {DATE}" in finding.notes[1]


def test_a_baseline_from_before_the_map_is_not_held_against_it():
    applied = calibrate.analyse(inquiry_into(mapped_from(CHANGE), threshold=entries()))
    assert f"baseline: {{from: '{DATE}'" in applied.advice[-1]
    half_mended = TRUE.assign(score=expit(logit(TRUE.score) + np.where(TRUE.ts < CHANGE, 3, 1)))
    finding = calibrate.analyse(inquiry_into(half_mended, threshold=entries()))
    assert finding.status == "act" and "baseline" not in finding.verdict


def test_a_map_that_went_live_after_its_date_counts_from_then():
    finding = calibrate.analyse(inquiry_into(mapped_from(CHANGE + 2 * DAY), threshold=entries()))
    assert finding.data["chosen_on"]["from"] == rfc3339(CHANGE + 2 * DAY)


def test_a_mapped_threshold_that_keeps_the_floors_is_kept():
    floors = {1: {"recall": 0.55, "precision": 0.4}}
    finding = threshold.analyse(inquiry_into(mapped_from(CHANGE), threshold=entries(), floors=floors))
    assert (finding.status, finding.data["chosen_on"]["from"]) == ("fine", rfc3339(CHANGE))


@pytest.mark.parametrize("analysis", [calibrate, threshold])
def test_it_waits_for_the_labels_of_the_new_scores(analysis):
    frame = mapped_from(CHANGE).assign(label=lambda rows: rows.label.where(rows.ts < CHANGE))
    with pytest.raises(CannotAnalyse, match=f"moved on {DATE}, and too few cases"):
        analysis.analyse(inquiry_into(frame, threshold=entries()))
    past = analysis.analyse(inquiry_into(frame, scope=Scope(end=CHANGE), threshold=entries()))
    assert past.data["chosen_on"]["from"] == rfc3339(START)


@pytest.mark.parametrize("analysis", [calibrate, threshold])
def test_a_new_threshold_alone_keeps_the_history(analysis):
    finding = analysis.analyse(inquiry_into(TRUE, threshold=entries(), fixes=[DATE]))
    assert finding.data["chosen_on"]["from"] == rfc3339(START)


def test_logging_fewer_rows_at_a_higher_weight_moves_no_score():
    is_sampled = (TRUE.ts >= CHANGE) & (TRUE.score < 0.01)
    frame = TRUE.assign(weight=np.where(is_sampled, 5.0, 1))[~is_sampled | (TRUE.id % 5 == 0)]
    finding = threshold.analyse(inquiry_into(frame, {"weight": "weight"}, fixes=[DATE]))
    assert finding.data["chosen_on"]["from"] == rfc3339(START)


def test_a_class_that_grew_rarer_gets_a_map_of_the_time_since():
    frame = TRUE[(TRUE.ts < START + 60 * DAY) | (TRUE.label == 0) | (TRUE.id % 3 == 0)]
    finding = calibrate.analyse(inquiry_into(frame))
    assert "The odds at the same score changed" in finding.notes[1]
    assert finding.data["odds_inflation"] == pytest.approx(3, rel=0.2)


@pytest.mark.parametrize(("day", "start"), [(88, START), (98, None)])
def test_no_map_is_given_that_harms_the_newest_windows(day, start):
    finding = calibrate.analyse(inquiry_into(mapped_from(START + day * DAY), scope=Scope(start=start)))
    assert (finding.status, finding.data["calibrator"]["method"], finding.config) == ("unknown", "none", "")
    assert "worse than none" in finding.verdict
