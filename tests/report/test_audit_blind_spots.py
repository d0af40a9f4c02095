"""A stretch that could hide a failure is not covered for by the rest of a long period."""

import json

import pytest

from tests.report.audited import audit, command, healthy, missing

LONG = {"as_of": "2026-07-05", "labels_complete_after": "2d"}


def failing_in_march():
    rows = healthy(days=185, rows=400)
    return missing(rows, rows.march > 0)


@pytest.mark.parametrize("kept", [10, 10**9])
def test_a_month_in_which_mostly_flagged_rows_were_labelled(tmp_path, kept):
    rows = failing_in_march()
    rows["score"] = rows.score.mask(rows.index % 8 == 1, 0.9)
    rows["label"] = rows.label.mask((rows.march > 0) & (rows.score < 0.5) & (rows.index % kept != 1))
    found = audit(tmp_path, rows, **LONG)
    assert found["verdict"].startswith("Cannot tell: only some kinds of rows were labelled in the weeks from")


@pytest.mark.parametrize("floors", [None, {1: {"recall": 0.8}}])
def test_a_month_whose_misses_were_rejected(tmp_path, floors):
    rows = failing_in_march()
    rows["score"] = rows.score.mask((rows.march > 0) & (rows.label == 1) & (rows.score < 0.5))
    found = audit(tmp_path, rows, floors=floors, **LONG)
    assert found["verdict"] == "Cannot tell: rejected rows may hide misses of class 1 from 1 March to 31 March 2026."


def test_stray_rejections_and_thin_but_even_labels_are_stable(tmp_path):
    rows = healthy(days=185, rows=900)
    rows = rows.assign(score=rows.score.mask(rows.index % 301 == 0), label=rows.label.where(rows.index % 5 == 0))
    assert audit(tmp_path, rows, **LONG)["status"] == "fine"


def without_labels_in_us(since, until="2030", up_to_score=1):
    rows = healthy(days=185)
    rows["region"] = rows.region.mask(rows.index % 3 == 0, "apac")
    is_lost = (rows.region == "us") & rows.ts.between(since, until) & (rows.score < up_to_score)
    return rows.assign(label=rows.label.mask(is_lost))


def evaluated(folder):
    done = command("evaluate", folder / "config.yml", "--as-of", LONG["as_of"], "--format", "json")
    [floor] = (one for one in json.loads(done.stdout)["models"][0]["checks"] if one["kind"] == "floor")
    return done.exit_code, floor


@pytest.mark.parametrize("up_to_score", [1, 0.5])
def test_a_region_whose_labels_have_stopped(tmp_path, up_to_score):
    found = audit(tmp_path, without_labels_in_us("2026-05-01", up_to_score=up_to_score), **LONG)
    assert found["verdict"].startswith("Cannot tell: unflagged rows where region = us had next to no labels in the")
    status, floor = evaluated(tmp_path)
    assert (status, floor["state"], floor["reason"]) == (4, "unknown", "unlabeled_segment")
    assert "region = us" in floor["message"]


@pytest.mark.parametrize(("values", "status"), [(["west"], "unknown"), (["eu"], "fine")])
def test_a_small_region_without_labels_counts_if_it_has_a_floor(tmp_path, values, status):
    rows = healthy(days=185, rows=600)
    rows["region"] = rows.region.mask(rows.index % 13 == 0, "west")
    rows["label"] = rows.label.mask((rows.region == "west") & (rows.march > 0) & (rows.score < 0.5))
    floors = [{"segment": "region", "values": values, "floors": {1: {"recall": 0.8}}}]
    assert audit(tmp_path, rows, segment_floors=floors, **LONG)["status"] == status


def test_a_region_whose_labels_are_back(tmp_path):
    assert audit(tmp_path, without_labels_in_us("2026-03-01", "2026-04-01"), **LONG)["status"] == "unknown"
    assert evaluated(tmp_path)[0] == 0


def test_a_region_that_had_no_labels_in_the_baseline_is_accepted(tmp_path):
    assert audit(tmp_path, without_labels_in_us("2020"), **LONG)["status"] == "fine"
    assert evaluated(tmp_path)[0] == 0
