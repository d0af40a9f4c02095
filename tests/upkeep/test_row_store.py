"""What the row store saves, what it holds, and how results fare without it."""

import os
import shutil
import stat

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.windows import DAY
from tests.oracle import as_json, assert_same, without_intervals
from tests.upkeep.days import ROWS, apart_from_kept, each, rows_of, windows_of

for_files = pytest.mark.parametrize("storage", ["parquet", "csv"])
for_one_source = pytest.mark.parametrize("storage", ["parquet"])


def stored_files(site):
    return [path for path in (site.folder / "state/rows").rglob("*") if path.is_file()]


def stored_tables(site):
    return {path: pq.ParquetFile(path).read() for path in stored_files(site) if path.read_bytes()[:4] == b"PAR1"}


def files_with_scores_of(site, day):
    scores = set(rows_of(day).score)
    return [
        path
        for path, table in stored_tables(site).items()
        if any(scores.intersection(column.to_pylist()) for column in table.columns if column.type == pa.float64())
    ]


def correct_a_label_of_each(site, days):
    site.label_now(pd.concat(rows_of(day)[:1] for day in days), label=0)


@for_files
def test_a_file_is_decoded_once(site):
    assert site.refresh().quality.rows_read == 2 * 12 * ROWS
    assert site.refresh().quality.rows_read == 0
    correct_a_label_of_each(site, range(12))
    assert site.refresh().quality.rows_read == 12
    assert site.fill([12]).refresh().quality.rows_read == 2 * ROWS
    site.now += 2 * DAY  # past `reconcile`
    result = site.refresh()
    assert result.quality.rows_read == 0
    assert_same(as_json(result), site.evaluated())


@for_files
def test_a_file_is_decoded_once_across_restarts(site):
    site.refresh()
    site.stop()
    assert site.refresh().quality.rows_read == 0
    correct_a_label_of_each(site, range(12))
    assert site.run_once().models[0].quality.rows_read == 12
    [result] = site.fill([12]).run_once().models
    assert result.quality.rows_read == 2 * ROWS
    assert_same(as_json(result), site.evaluated())


def test_the_state_holds_no_ids_and_no_columns_that_the_config_does_not_name(site):
    site.run_once()
    assert files_with_scores_of(site, 11)
    decoded = [repr(table.to_pydict()).encode() for table in stored_tables(site).values()]
    raw = [path.read_bytes() for path in (site.folder / "state").rglob("*") if path.is_file()]
    for secret in (b"order-", b"example.org"):
        assert not any(secret in content for content in decoded + raw)


def test_its_files_are_private(site):
    umask = os.umask(0o022)
    try:
        site.run_once()
    finally:
        os.umask(umask)
    assert {stat.filemode(path.stat().st_mode)[4:] for path in stored_files(site)} == {"------"}


@for_one_source
def test_expired_rows_are_dropped_once_their_window_is_final(site):
    def days_in_store():
        site.refresh()
        site.run_once()  # files that a reader may still need can outlast one refresh
        return [day for day in range(12) if files_with_scores_of(site, day)]

    site.configure(labels_complete_after="9d")
    assert days_in_store() == list(range(12))
    site.expire_before(4)
    assert days_in_store() == list(range(2, 12))
    site.fill(range(12, 15))
    assert days_in_store() == list(range(4, 12))
    assert each("labeled", site.refresh()) == [ROWS] * 15


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
def test_a_deleted_store_is_filled_again_from_the_sources(site, restart):
    assert site.refresh().quality.row_store_lost is None
    if restart:
        site.stop()
    shutil.rmtree(site.folder / "state/rows")
    correct_a_label_of_each(site, range(12))
    result = site.refresh()
    assert_same(as_json(result), site.evaluated())
    assert result.quality.row_store_lost is not None
    assert site.events("row_store")
    assert site.refresh().quality.row_store_fault is None
    assert files_with_scores_of(site, 11)


@for_one_source
@pytest.mark.parametrize("damage", ["cut short", "a hole", "gone"])
def test_a_damaged_file_is_noticed_and_changes_no_result(site, damage):
    site.run_once()
    path = files_with_scores_of(site, 10)[0]
    content = path.read_bytes()
    third = len(content) // 3
    if damage == "gone":
        path.unlink()
    else:
        path.write_bytes(content[:third] + (bytes(third) + content[2 * third :] if damage == "a hole" else b""))
    correct_a_label_of_each(site, range(12))
    result = site.refresh()
    assert_same(as_json(result), site.evaluated())
    assert result.quality.row_store_lost is not None
    assert site.events("row_store")


@pytest.mark.parametrize("complete_after", ["3d", "30d"], ids=["final", "open"])
def test_expired_windows_stand_as_stored_when_the_store_is_lost(site, complete_after):
    site.configure(labels_complete_after=complete_after)
    site.refresh()
    site.expire_before(3)
    before = windows_of(site.refresh())
    site.stop()
    shutil.rmtree(site.folder / "state/rows")
    site.fill([12])
    correct_a_label_of_each(site, range(3, 12))
    for _ in range(2):
        windows = windows_of(site.refresh())
        assert_same(windows[:3], before[:3])
        assert_same(windows[3:], without_intervals(site.evaluated()[0]["windows"]))


def test_results_come_from_the_sources_while_the_store_cannot_be_written(site):
    obstacle = site.folder / "volume"
    obstacle.touch()
    site.configure(top={"row_store": "volume/rows"})
    for day in (12, 13):
        result = site.fill([day], recall=0.3).refresh()
        assert result.quality.row_store_fault
        assert_same(as_json(result), site.evaluated())
    assert result.breached
    assert len(site.events("row_store")) == 1

    obstacle.unlink()
    obstacle.mkdir()
    result = site.fill([14]).refresh()
    assert result.quality.row_store_fault is None
    assert_same(as_json(result), site.evaluated())
    assert list(obstacle.rglob("*.parquet"))


def test_expired_windows_stand_as_stored_while_the_store_cannot_be_written(site):
    (site.folder / "volume").touch()
    site.configure(top={"row_store": "volume/rows"})
    before = apart_from_kept(site.refresh())[0]["windows"]
    site.expire_before(3)
    result = site.refresh()
    assert result.quality.row_store_fault
    assert_same(apart_from_kept(result)[0]["windows"], before)


@for_one_source
@pytest.mark.parametrize("moment", [2, "commit", "cleanup"])
def test_a_kill_loses_no_expired_row_and_counts_none_twice(site, moment):
    site.configure(labels_complete_after="9d")
    site.refresh()
    site.expire_before(4)
    site.fill([12])
    died_before = site.killed_refresh(moment)
    assert died_before == "commit" or moment != "commit"

    site.label_now(rows_of(3)[:1], label=0)
    result = site.refresh()
    assert each("rows", result) == each("labeled", result) == [ROWS] * 13
    assert windows_of(result)[3]["classes"]["1"]["support"] == ROWS // 2 - 1
    assert (result.quality.row_store_lost, result.quality.unmatched_outcomes) == (None, 0)
