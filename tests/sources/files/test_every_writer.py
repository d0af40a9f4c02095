"""The same rows, as each library saves them by default, give the same result or a message that names the cause."""

import json
import os
import random
import uuid
from datetime import UTC, datetime, timedelta

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import csv, feather, orc
from pyarrow import parquet as pq

from monitor.config import load_config
from monitor.errors import InputError
from monitor.refresh.evaluation import evaluate
from monitor.refresh.snapshot import Snapshot
from monitor.report.json_results import to_json
from tests.sources.files.reading import at, save

pytestmark = pytest.mark.filterwarnings("ignore:The default formatting of datetime")
SEEDS = range(int(os.environ.get("RECALLWATCH_SEEDS", "2")))


def with_duckdb(table, path):
    with duckdb.connect() as db:
        db.register("rows", table)
        db.execute(f"COPY rows TO '{path}'")


WRITERS = {
    "pandas.csv": lambda table, path: table.to_pandas().to_csv(path),
    "pandas.csv.gz": lambda table, path: table.to_pandas().to_csv(path),
    "pandas.parquet": lambda table, path: table.to_pandas().to_parquet(path),
    "pandas.json": lambda table, path: table.to_pandas().to_json(path),
    "pandas.jsonl": lambda table, path: table.to_pandas().to_json(
        path,
        orient="records",
        lines=True,
        date_format="iso",  # its epoch numbers take a time without a zone for UTC
    ),
    "pandas.xlsx": lambda table, path: table.to_pandas().to_excel(path),
    "pandas.feather": lambda table, path: table.to_pandas().to_feather(path),
    "pandas.pkl": lambda table, path: table.to_pandas().to_pickle(path),
    "polars.csv": lambda table, path: pl.from_arrow(table).write_csv(path),
    "polars.parquet": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "polars.json": lambda table, path: pl.from_arrow(table).write_json(path),
    "polars.ndjson": lambda table, path: pl.from_arrow(table).write_ndjson(path),
    "polars.ipc": lambda table, path: pl.from_arrow(table).write_ipc(path),
    "arrow.csv": csv.write_csv,
    "arrow.parquet": pq.write_table,
    "arrow.feather": feather.write_feather,
    "arrow.orc": orc.write_table,
    "duckdb.csv": with_duckdb,
    "duckdb.tsv": with_duckdb,
    "duckdb.csv.zst": with_duckdb,
    "duckdb.parquet": with_duckdb,
    "duckdb.json": with_duckdb,
}
CAUSES = {
    "pandas.json": "orient",
    "pandas.pkl": "not Parquet or UTF-8 text",
    "pandas.feather": r"is a \.feather file",
    "arrow.feather": r"is a \.feather file",
    "arrow.orc": r"is a \.orc file",
    "polars.ipc": r"is a \.ipc file",
}
NOW = at("2026-03-01T00:00")
CONFIG = """
models:
  m:
    predictions: {{path: {predictions}, id: id, time: ts, score: score, version: version}}
    outcomes: {{path: {outcomes}, id: id, label: label}}
    classes: {classes}
    positive: {positive}
    threshold: 0.31
    labels_complete_after: 1d
    segments: [group]
    timezone: Europe/Berlin
"""


def random_table(dice):
    """Predictions with their labels, and the two classes. Each seed takes other types."""
    count = 60

    def column(values, kind=None, gaps=False):
        return pa.array([None if gaps and row % 7 == 3 else dice.choice(values) for row in range(count)], kind)

    ids = dice.choice(
        [
            range(count),
            [10**14 + row for row in range(count)],
            [f"{row:04}" for row in range(count)],
            [f'#{row}, "x"' for row in range(count)],
            [str(uuid.UUID(int=dice.getrandbits(128))) for _ in range(count)],
        ]
    )
    zone = dice.choice([None, "UTC", "America/New_York"])
    times = [datetime(2026, 1, 5) + timedelta(milliseconds=dice.randrange(3 * 86_400_000)) for _ in range(count)]
    classes = dice.choice([[0, 1], [False, True], ["legit", "fraud"], ["no", "yes"], [-1, 1]])
    columns = {
        "id": pa.array(ids),
        "ts": dice.choice(
            [
                pa.array(times, pa.timestamp("us", zone)),
                pa.array(times, pa.timestamp("ns", zone)),
                pa.array([time.date() for time in times]),
                pa.array([int(time.replace(tzinfo=UTC).timestamp()) for time in times]),
            ]
        ),
        "score": column([0, 1e-7, 0.125, 0.305, 0.31, 0.32, 0.95, 1], dice.choice([pa.float32(), pa.float64()])),
        "label": column(classes, gaps=dice.random() < 0.5),
        "version": column(dice.choice([["1.10", "1.1"], [1, 2], ["v1"]])),
        "group": column(
            dice.choice([["eu", "NA"], [1, 2], [0.5, 1.0], [True, False], ["a,b", "é\nü"]]), gaps=dice.random() < 0.5
        ),
    }
    return pa.table(columns), classes


def outcome(folder, predictions, outcomes, classes):
    """Each value in the JSON of `evaluate`, by its path."""
    config = CONFIG.format(
        predictions=predictions, outcomes=outcomes, classes=json.dumps(classes), positive=json.dumps(classes[1])
    )
    result = evaluate(load_config(save(folder / "config.yml", config)).models["m"], NOW)
    assert not result.quality.rejected and not result.quality.unmatched_outcomes
    return dict(leaves(json.loads(to_json(Snapshot(NOW, (result,))))["models"]))


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(member, f"{path}/{key}")
    else:
        yield path, value


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", WRITERS)
def test_the_writer_and_the_format_make_no_difference(tmp_path, name, seed):
    dice = random.Random(f"{name} {seed}")
    table, classes = random_table(dice)
    if name.endswith("xlsx") and getattr(table["ts"].type, "tz", None):  # a workbook cannot hold a zone
        table = table.set_column(1, "ts", table["ts"].cast(pa.timestamp("us")))
    pq.write_table(table, tmp_path / "reference.parquet")
    WRITERS[name](table, str(tmp_path / name))
    if name in CAUSES:
        save(tmp_path / name, (tmp_path / name).read_bytes(), age=dice.choice([0, 3600]))
        with pytest.raises(InputError, match=f"{name}.*{CAUSES[name]}"):
            outcome(tmp_path, name, name, classes)
        return
    expected = outcome(tmp_path, "reference.parquet", "reference.parquet", classes)
    files = dice.choice([(name, name), (name, "reference.parquet"), ("reference.parquet", name)])
    assert outcome(tmp_path, *files, classes) == {
        path: pytest.approx(value, abs=1e-5) if isinstance(value, float) else value for path, value in expected.items()
    }
