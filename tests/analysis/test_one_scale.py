"""A move of the scores is no loss of ranking, and hides none."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from monitor.analysis import calibrate, compare, gate
from monitor.analysis.finding import Scope
from monitor.tables import AREAS
from monitor.windows import DAY
from tests.analysis.advising import inquiry_into
from tests.analysis.synthetic import log, spoiled
from tests.builders import START

TRUE = log(0, 30_000)
FIRST_MONTH, CHANGE = Scope(end=START + 30 * DAY), START + 65 * DAY
ENTRIES = [float(expit(logit(0.3) + 4)), {"value": 0.3, "from": "2026-03-07"}]


def inflated(frame, where):
    return frame.assign(score=expit(logit(frame.score) + 4 * where))


def mapped(frame):
    return inflated(frame, frame.ts < CHANGE)


def run(frame, against=FIRST_MONTH, keys=(), **settings):
    return compare.analyse(inquiry_into(frame, keys, **settings), against)


def figures(finding, side="after", metrics=AREAS):
    return [one[side] for one in finding.data["differences"] if one["metric"] in metrics]


def test_a_map_that_was_applied_is_no_loss():
    finding = run(mapped(TRUE), threshold=ENTRIES)
    assert "no difference beyond chance" in finding.verdict
    assert "The scores moved" in finding.notes[-1]
    later = mapped(TRUE).query(f"ts >= {FIRST_MONTH.end}")
    assert figures(finding, metrics=["brier"]) == pytest.approx([((later.score - later.label) ** 2).mean()])


@pytest.mark.parametrize(
    "frame",
    [
        mapped(TRUE),
        inflated(TRUE, TRUE.ts.between(START + 50 * DAY, START + 75 * DAY)),
        inflated(TRUE, TRUE.ts.between(START + 50 * DAY, START + 57 * DAY)),
        inflated(TRUE, TRUE.ts < START + 15 * DAY),
        mapped(TRUE).assign(score=lambda rows: rows.score.mask(rows.id % 500 == 0)),
    ],
    ids=["undated", "and back", "for a week", "in the side before", "with unanswered rows"],
)
def test_areas_are_those_of_scores_that_never_moved(frame):
    moved, still = run(frame), run(TRUE)
    for side in ("before", "after"):
        assert figures(moved, side) == pytest.approx(figures(still, side), abs=0.01)


@pytest.mark.parametrize("lost", [TRUE.ts >= CHANGE, TRUE.ts.between(FIRST_MONTH.end, CHANGE)])
def test_a_loss_on_either_side_of_the_move_is_found(lost):
    finding = run(mapped(spoiled(TRUE, lost & (TRUE.label == 1), 0.3)), threshold=ENTRIES)
    assert finding.status == "act" and "Retrain" in finding.advice[0]


def test_roc_auc_is_the_mean_of_the_stretches_by_their_weighted_cases():
    frame = mapped(TRUE).assign(weight=1.0 + 3 * (TRUE.score > 0.1))
    frame = frame[(frame.ts < CHANGE) | (frame.label == 1) | (frame.id % 3 == 0)]
    stretches = [rows for _, rows in frame[frame.ts >= FIRST_MONTH.end].groupby(frame.ts < CHANGE)]
    areas = [roc_auc_score(rows.label, rows.score, sample_weight=rows.weight) for rows in stretches]
    mean = np.average(areas, weights=[rows.weight @ rows.label for rows in stretches])
    finding = run(frame, keys={"weight": "weight"}, threshold=ENTRIES)
    assert figures(finding, metrics=["roc_auc"]) == pytest.approx([mean], abs=1e-4)


def test_the_gate_does_not_hold_a_map_against_the_candidate():
    frame = pd.concat([TRUE.assign(version="v1"), mapped(TRUE).assign(version="v2")])
    keys, floors = {"id": "id", "version": "version"}, {1: {"pr_auc": 0.5}}
    finding = gate.at_the_gate(inquiry_into(frame, keys, shadow=["v2"], floors=floors))
    assert finding.data["gate"] == "pass"
    assert finding.data["floors"][0]["difference"] == pytest.approx(0, abs=1e-6)


def test_coarse_scores_keep_their_ties():
    coarse = TRUE.assign(score=expit(2 * np.round(logit(TRUE.score) / 2)))
    assert figures(run(mapped(coarse))) == pytest.approx(figures(run(coarse)), abs=0.005)


def test_the_advised_lines_keep_a_floor_on_an_area_from_paging_at_a_map():
    frame, settings = mapped(TRUE), {"floors": {1: {"pr_auc": 0.5}}, "threshold": ENTRIES[0]}
    settings["floors"][1]["pr_auc"] = round(0.95 * figures(run(TRUE), "before", ["pr_auc"])[0], 2)
    lines = yaml.safe_load(calibrate.analyse(inquiry_into(frame[frame.ts < CHANGE], **settings)).config)

    def pages(**changes):
        return sum(one.pages for one in inquiry_into(frame, **settings | changes).result.versions[0].incidents)

    assert (pages(threshold=lines["threshold"]), pages(**lines)) == (1, 0)
