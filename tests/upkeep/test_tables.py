"""Under a running daemon, a table's results are those of its library's own scan after every kind of commit."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from monitor.config import load_config
from monitor.refresh.evaluation import evaluate
from tests.oracle import as_json, assert_same
from tests.sources.tables.lakes import Delta, Iceberg
from tests.upkeep.days import ROWS, rows_of, start_of
from tests.upkeep.workers import running_worker

NOW = start_of(8)


def days(*numbers, recall=0.9):
    rows = pd.concat([rows_of(day, recall) for day in numbers])[["id", "ts", "score", "label", "region", "day", "row"]]
    rows = rows.assign(ts=pd.to_datetime(rows.ts, unit="us", utc=True).dt.as_unit("us")).rename(columns={"row": "n"})
    return pa.table(rows.to_dict("list"))


def config_of(file, **source):
    columns = {"id": "id", "time": "ts", "score": "score", "label": "label"}
    model = {"predictions": source | columns, "threshold": 0.5, "segments": ["region"], "floors": {1: {"recall": 0.8}}}
    file.write_text(yaml.safe_dump({"models": {"m": model}}))
    return load_config(file)


@pytest.fixture(params=["delta", "iceberg", "catalog"])
def lake(request, tmp_path):
    if request.param == "delta":
        lake = Delta(tmp_path, days(0, 1, 2), ["region"], enableDeletionVectors="true")
    else:
        lake = Iceberg(tmp_path, days(0, 1, 2), ["region"])
    by_catalog = request.param == "catalog"
    source = {"catalog": lake.settings, "table": "lake.scored"} if by_catalog else {"path": "lake/scored"}
    lake.config = config_of(tmp_path / "recallwatch.yml", **source)
    return lake


def refreshed(worker, lake, folder):
    """Returns how many rows the refresh has read."""
    worker.refresh()
    result = worker.result()
    assert result.health.source_up, result.health.error
    pq.write_table(lake.scan(), folder / "scan.parquet")
    assert_same(
        as_json(result), as_json(evaluate(config_of(folder / "scan.yml", path="scan.parquet").models["m"], NOW))
    )
    return result.quality.rows_read


def test_every_kind_of_commit(lake, tmp_path):
    with running_worker(lake.config, "m", lambda: NOW) as worker:
        assert refreshed(worker, lake, tmp_path) == 3 * ROWS
        assert refreshed(worker, lake, tmp_path) == 0
        lake.append(days(3))
        assert refreshed(worker, lake, tmp_path) == ROWS
        lake.overwrite(days(0, 1, 2, 3, recall=0.5))
        refreshed(worker, lake, tmp_path)
        assert worker.result().breached
        lake.append(days(4))
        refreshed(worker, lake, tmp_path)
        lake.delete("day = 2 AND n < 50")
        refreshed(worker, lake, tmp_path)
        lake.append(days(5))
        refreshed(worker, lake, tmp_path)
        lake.delete_in_place([1, 2, 30])
        assert 0 < refreshed(worker, lake, tmp_path) < ROWS
        lake.compact()
        refreshed(worker, lake, tmp_path)
        lake.vacuum()
        assert refreshed(worker, lake, tmp_path) == 0
        assert len(lake.scan()) == 6 * ROWS - 50 - 3
    lake.append(days(6))
    with running_worker(lake.config, "m", lambda: NOW) as restarted:
        assert refreshed(restarted, lake, tmp_path) == ROWS


def test_an_emptied_table_is_an_outage_until_its_rows_are_back(lake, tmp_path):
    with running_worker(lake.config, "m", lambda: NOW) as worker:
        refreshed(worker, lake, tmp_path)
        lake.delete("day >= 0")
        worker.refresh()
        assert worker.result().quality.outage.reason == "empty"
        lake.append(days(0, 1, 2))
        refreshed(worker, lake, tmp_path)
