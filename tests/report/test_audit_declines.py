"""What an audit says of falls that breach no floor, and of faults that are over."""

import numpy as np
import pytest

from tests.report.audited import MARCH, audit, healthy, missing


def test_a_collapse_of_precision_is_not_stable(tmp_path):
    rows = healthy()
    rows["score"] = rows.score.mask((rows.march >= 10) & (rows.label == 0) & (rows.index % 3 == 0), 0.9)
    found = audit(tmp_path, rows, *MARCH, floors=None)
    assert found["verdict"].startswith("Not stable: precision of class 1 was far under its baseline from 10 March")


def test_precision_that_falls_because_cases_became_rarer_is_stable(tmp_path):
    rows = healthy(rows=600)
    rows = rows[(rows.march == 0) | (rows.label == 0) | (rows.index % 25 == 0)]
    assert audit(tmp_path, rows, *MARCH, floors=None)["status"] == "fine"


def test_a_deep_fall_above_a_low_floor_is_not_stable(tmp_path):
    rows = healthy()
    found = audit(tmp_path, missing(rows, rows.march > 0), *MARCH, floors={1: {"recall": 0.3}})
    assert found["verdict"].startswith("Not stable: recall of class 1 was far under its baseline")


@pytest.mark.parametrize(("days", "status"), [(range(5, 25), "act"), (range(5, 6), "fine")])
def test_only_a_deep_fall_of_a_segment_is_on_the_first_screen(tmp_path, days, status):
    rows = healthy()
    rows["region"] = np.where(rows.index % 7 == 0, "west", rows.region)
    rows["score"] = rows.score.mask(rows.march.isin(days) & (rows.region == "west"), 0.01)
    found = audit(tmp_path, rows, *MARCH, floors={1: {"recall": 0.6}})
    assert (found["status"], "region = west" in found.first_screen) == (status, status == "act")


def test_a_fix_in_the_config_is_no_recovery(tmp_path):
    rows = healthy()
    found = audit(tmp_path, missing(rows, rows.ts >= "2026-03-10"), *MARCH, fixes=["2026-04-01"])
    assert "recovered" not in found.first_screen
    assert "ended with the fix that the config gives for 1 April 2026" in found.first_screen


def test_a_bad_version_is_set_against_the_baseline_of_the_model(tmp_path):
    rows = healthy(days=130)
    rows = missing(rows, rows.ts >= "2026-02-15").assign(v=np.where(rows.ts >= "2026-02-15", "v2", "v1"))
    source = {"path": "rows.parquet", "time": "ts", "score": "score", "label": "label", "version": "v"}
    found = audit(tmp_path, rows, *MARCH, as_of="2026-05-11", predictions=source)
    assert "in the baseline it was 9" in found.first_screen


def test_no_threshold_is_advised_for_a_fault_that_is_over(tmp_path):
    rows = healthy(days=150)
    found = audit(tmp_path, missing(rows, rows.march > 5), *MARCH, as_of="2026-05-31")
    assert "It recovered after this period" in found.first_screen
    assert "new threshold" not in found.first_screen
    assert "value:" not in found.page.partition('id="m1-threshold"')[2].partition("</section>")[0]


def test_thin_labels_are_mentioned(tmp_path):
    rows = healthy(rows=900)
    found = audit(
        tmp_path, rows.assign(label=rows.label.where(rows.index % 5 == 0)), *MARCH, labels_complete_after="2d"
    )
    assert "rest on the 20% of rows that have a label" in found.first_screen
