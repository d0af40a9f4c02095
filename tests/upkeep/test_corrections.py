"""Rows that leave a source anywhere but at its old edge, and labels that come late, count at the next refresh."""

import pandas as pd
import pytest

from monitor.windows import DAY, HOUR
from tests.oracle import as_json, assert_same
from tests.upkeep.days import NEGATIVES, POSITIVES, ROWS, Days, apart_from_kept, each, recalls, rows_of, start_of


def test_a_final_window_that_lost_a_row_still_takes_corrections(site):
    assert not site.refresh().breached
    site.predictions.delete(site.predictions.rows.id == "order-7-199")
    site.outcomes.delete(site.outcomes.rows.id == "order-7-199")
    assert each("rows", site.refresh())[7] == ROWS - 1

    corrected = rows_of(7)[NEGATIVES][:80]
    site.outcomes.add(corrected.assign(label=1, known=corrected.known + DAY))
    result = site.refresh()
    assert recalls(result)[7] == pytest.approx((90 + 8) / 180)
    assert result.breached
    assert_same(as_json(result), site.evaluated())
    assert site.events("correction") and site.events("revised")
    assert site.events("expiry", "outage") == []


@pytest.mark.parametrize("expired_days", [0, 3])
@pytest.mark.parametrize("mistake", ["load test", "wrong labels"])
def test_deleting_a_bad_import_undoes_it(site, mistake, expired_days):
    site.refresh()
    site.expire_before(expired_days)
    before, rows = as_json(site.refresh()), rows_of(6)
    if mistake == "load test":
        source, rows = site.predictions, rows.assign(id="load-" + rows.id)
    else:
        source, rows = site.outcomes, rows.assign(label=1, known=rows.known + DAY)
    batch = source.add(rows)
    assert as_json(site.refresh()) != before

    source.delete(source.rows.batch == batch)
    assert_same(as_json(site.refresh()), before)
    assert len(site.events("correction")) == 1


def test_erasing_an_original_lets_its_repeat_count(site):
    site.predictions.add(rows_of(5)[:1].assign(ts=start_of(10) + 21 * HOUR, day=10))
    assert site.refresh().quality.rejected == {"repeated_id": 1}
    site.predictions.delete((site.predictions.rows.day == 5) & (site.predictions.rows.row == 0))
    result = site.refresh()
    assert (each("labeled", result)[5], each("labeled", result)[10]) == (ROWS - 1, ROWS + 1)
    assert_same(as_json(result), site.evaluated())


@pytest.mark.parametrize("days", [range(4), range(4, 8), range(12)], ids=["oldest", "middle", "all"])
def test_compaction_without_ids_is_right_again_at_the_next_refresh(tmp_path, days):
    with Days(tmp_path, "parquet", one_table=True, ids=False) as site:
        before, source = as_json(site.fill(range(12)).refresh()), site.predictions
        big = source.add(source.rows[source.rows.day.isin(days)])
        assert_same(as_json(site.refresh()), site.evaluated())
        source.delete(source.rows.day.isin(days) & (source.rows.batch != big))
        assert_same(as_json(site.refresh()), before)
        assert site.events("expiry", "outage") == []


@pytest.mark.parametrize("name", ["predictions", "outcomes"])
@pytest.mark.parametrize("refresh_between", [True, False])
def test_compaction_with_ids_changes_nothing(tmp_path, name, refresh_between):
    with Days(tmp_path, "parquet") as site:
        before, source = as_json(site.fill(range(12)).refresh()), getattr(site, name)
        big = source.add(source.rows)
        if refresh_between:
            assert_same(as_json(site.refresh()), before)
        source.delete(source.rows.batch != big)
        assert_same(as_json(site.refresh()), before)
        assert site.events("expiry", "outage", "revised") == []


def test_compacted_rows_expire_like_any_others(tmp_path):
    with Days(tmp_path, "parquet", one_table=True, ids=False) as site:
        before, source = apart_from_kept(site.fill(range(12)).refresh()), site.predictions
        big = source.add(source.rows[source.rows.day < 4])
        site.refresh()
        source.delete((source.rows.day < 4) & (source.rows.batch != big))
        site.refresh()
        source.expire(source.rows.batch == big)
        assert_same(apart_from_kept(site.refresh()), before)


def test_a_label_for_a_final_window_counts_at_the_next_refresh(empty_site):
    site = empty_site
    site.configure(reconcile="1d")
    site.fill(range(2)).predict(2)
    site.label(2, slice(1, None))
    assert each("labeled", site.fill(range(3, 45)).refresh())[2] == ROWS - 1
    site.label_now(rows_of(2)[:1])
    site.label_now(rows_of(44)[POSITIVES])  # among ordinary ones
    result = site.refresh()
    assert (each("labeled", result)[2], each("final", result)[2]) == (ROWS, True)
    assert_same(as_json(result), site.evaluated())


def test_a_large_database_is_asked_for_new_rows_and_compared_in_full_when_it_is_reconciled(tmp_path):
    with Days(tmp_path, "sqlite", reconcile="1d") as site:
        for day in range(12):
            rows = rows_of(day, count=4_500)
            site.predictions.add(rows)
            site.outcomes.add(rows)
        site.now = start_of(12)
        site.refresh()

        site.label_now(rows_of(2)[POSITIVES], label=0)
        result = site.refresh()
        assert ROWS // 2 <= result.quality.rows_read < 50_000
        assert_same(as_json(result), site.evaluated())

        site.predictions.delete(site.predictions.rows.id == "order-5-0")
        site.now += DAY
        result = site.refresh()
        assert each("rows", result)[5] == 4_499
        assert_same(as_json(result), site.evaluated())


@pytest.mark.parametrize("backdated", [False, True])
@pytest.mark.parametrize("days", [4, 11])
def test_deleting_a_bad_import_is_no_expiry_where_real_labels_are_few(empty_site, days, backdated):
    site = empty_site
    site.configure(unlabeled_as=0)
    for day in range(12):
        site.predict(day)
        site.label(day, slice(0, 4, 2))
    before = as_json(site.refresh())
    wrong = pd.concat(rows_of(day)[11:15:2] for day in range(days)).assign(label=1)
    batch = site.outcomes.add(wrong if backdated else wrong.assign(known=start_of(11)))
    site.refresh()
    site.outcomes.delete(site.outcomes.rows.batch == batch)
    assert_same(as_json(site.refresh()), before)
    assert not site.events("expiry")
