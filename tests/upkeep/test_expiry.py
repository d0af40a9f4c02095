"""Rows that leave a source by its old edge keep counting."""

import pytest

from monitor.windows import DAY, HOUR
from tests.oracle import as_json, assert_same
from tests.upkeep.days import POSITIVES, ROWS, Days, apart_from_kept, each, recalls, rows_of, start_of, windows_of


def test_labels_that_take_longer_than_predictions_are_kept_still_page(empty_site):
    site = empty_site
    site.configure(labels_complete_after="46d")
    for day in range(30):
        site.predict(day, 0.9 if day < 10 else 0.3)
    site.label(0, slice(10))  # a few come at once
    assert not site.refresh().breached

    for today in range(35, 70, 5):
        for day in range(today - 5, today):
            site.predict(day, 0.3)
            if day >= 45:
                site.outcomes.add(rows_of(day - 45).assign(known=start_of(day) + HOUR))
        site.expire_before(today - 30, ["predictions"])
        if today == 55:
            site.stop()
        result = site.refresh()
        assert each("rows", result) == [ROWS] * today

    assert result.breached
    assert recalls(result) == [0.9] * 10 + [0.3] * 10 + [None] * 45
    assert each("kept", result) == [True] * 35 + [False] * 30
    assert (result.quality.unmatched_outcomes, result.quality.outage) == (0, None)


@pytest.mark.parametrize("sources", [["predictions"], ["outcomes"], ["predictions", "outcomes"]], ids="+".join)
def test_expiry_changes_no_result(site, sources):
    before = apart_from_kept(site.refresh())
    site.expire_before(3, sources)
    for _ in range(2):
        result = site.refresh()
        assert_same(apart_from_kept(result), before)
        assert each("kept", result) == [True] * 3 + [False] * 9
        site.stop()
    assert {event.kind for event in site.events("expiry", "correction", "outage", "revised")} == {"expiry"}


def test_expiry_while_the_daemon_is_stopped_changes_no_result(site):
    before = apart_from_kept(site.refresh())
    site.stop()
    site.expire_before(3)
    assert_same(apart_from_kept(site.refresh()), before)


def test_expiry_may_cut_through_a_window(site):
    before = apart_from_kept(site.refresh())
    for edge in (start_of(1) + 7 * HOUR, start_of(1) + 14 * HOUR, start_of(2) + 7 * HOUR):
        site.predictions.expire(site.predictions.rows.ts < edge)
        site.outcomes.expire(site.outcomes.rows.known < edge)
        assert_same(apart_from_kept(site.refresh()), before)


def test_a_stray_that_outlives_its_day_does_not_make_expiry_a_correction(site):
    before, rows = apart_from_kept(site.refresh()), site.predictions.rows
    site.predictions.expire((rows.day < 3) & (rows.id != "order-0-7"))
    assert_same(apart_from_kept(site.refresh()), before)
    assert site.events("correction") == []


def test_a_repeat_stays_rejected_after_its_original_expires(site):
    site.predictions.add(rows_of(0)[:5].assign(ts=start_of(10) + 21 * HOUR, day=10))
    assert site.refresh().quality.rejected == {"repeated_id": 5}
    site.expire_before(3)
    site.refresh()
    site.stop()
    site.label_now(rows_of(10)[:1])  # so that the window of the repeats is summarised again
    result = site.refresh()
    assert result.quality.rejected == {"repeated_id": 5}
    assert each("rows", result) == [ROWS] * 12


def test_windows_that_expire_while_labels_are_stalled_take_them_afterwards(empty_site):
    site = empty_site.fill(range(4))
    for day in range(4, 16):
        site.predict(day, 0.3)
    site.refresh()
    for day in (4, 8):
        site.expire_before(day, ["predictions"])
        assert each("labeled", site.refresh()) == [ROWS] * 4 + [0] * 12

    site.stop()
    for day in range(4, 16):
        site.label(day)
    result = site.refresh()
    assert recalls(result) == [0.9] * 4 + [0.3] * 12
    assert each("final", result) == [True] * 12 + [False] * 4
    assert (result.breached, result.quality.unmatched_outcomes) == (True, 0)


def test_an_open_window_takes_corrections_after_it_expires(site):
    site.configure(labels_complete_after="30d")
    site.refresh()
    site.expire_before(3)
    site.refresh()
    site.label_now(rows_of(1)[POSITIVES][:50], label=0)
    window = windows_of(site.refresh())[1]
    assert (window["rows"], window["labeled"], window["classes"]["1"]["support"]) == (ROWS, ROWS, 50)
    assert (window["kept"], window["final"]) == (True, False)


def test_a_final_window_whose_outcomes_alone_expired_takes_corrections(site):
    site.refresh()
    site.expire_before(3, ["outcomes"])
    site.refresh()
    site.label_now(rows_of(1)[POSITIVES][:50], label=0)
    window = windows_of(site.refresh())[1]
    assert (window["labeled"], window["classes"]["1"]["support"]) == (ROWS, 50)


def test_a_frozen_day_takes_no_labels_and_only_first_ones_are_unmatched(empty_site):
    site = empty_site
    site.predict(0)
    site.label(0, slice(10, None))
    site.fill(range(1, 12)).refresh()
    site.expire_before(3, ["predictions"])
    before = windows_of(site.refresh())[0]
    site.label_now(rows_of(0)[7:30], label=1)
    for _ in range(2):
        result = site.refresh()
        assert_same(windows_of(result)[0], before)
        assert result.quality.unmatched_outcomes == 3
        site.stop()


def test_rows_without_a_time_and_malformed_lines_leave_with_their_file(tmp_path):
    with Days(tmp_path, "csv") as site:
        site.fill(range(12))
        with site.predictions.path(1).open("a") as file:
            file.write("order-a,soon,0.5,eu,nobody\norder-b,2026-01-01T12:00:00.000000Z,0.5,eu,nobody,and,more\n")
            file.write("order-c,2026-01-01T12:00:00.000000Z,1.5,eu,nobody\n")
        assert site.refresh().quality.rejected == {"bad_score": 1, "bad_time": 1, "malformed_row": 1}
        site.expire_before(1)
        assert site.refresh().quality.rejected == {"bad_score": 1}


def test_rows_dated_ahead_count_when_their_time_comes(site):
    site.predictions.add(rows_of(12).assign(ts=lambda rows: rows.ts + HOUR))
    site.label(12)
    assert len(windows_of(site.refresh())) == 12
    for _ in range(2):
        site.now += DAY // 2
        result = site.refresh()
        assert_same(as_json(result), site.evaluated())
    assert each("labeled", result) == [ROWS] * 13


def test_untimed_outcomes_that_leave_a_table_as_they_came_keep_the_days_that_they_empty(tmp_path):
    with Days(tmp_path, "sqlite", label_times=False) as site:
        site.fill(range(12)).refresh()
        rows = site.outcomes.rows
        site.outcomes.expire(rows.row < rows.day.map({0: ROWS, 1: ROWS - 2, 2: 120, 3: 70, 4: 40, 5: 25}))
        assert each("labeled", site.refresh())[:2] == [ROWS, ROWS]
