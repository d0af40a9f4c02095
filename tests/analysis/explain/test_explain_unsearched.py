"""The answer names the columns that it did not search."""

from pathlib import Path

import pytest

from monitor.analysis import explain
from monitor.analysis.finding import Scope
from monitor.analysis.inquiry import Inquiry
from monitor.config import config_from
from tests.analysis.explaining import end_of, explained
from tests.benchmarks.input_logs import simulated

LOG = simulated(3, days=10, rows=100)
TABLE = LOG.table[["ts", "score", "label", "amount", "age"]]


def not_searched(finding):
    return [note.split(". ")[0] for note in finding.notes if note.startswith("Did not search") and "--columns" in note]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"inputs": ["amount"]}, ["Did not search age"]),
        ({"columns": ["age"]}, ["Did not search amount"]),
        ({"inputs": ["amount"], "columns": ["age"]}, []),
        ({}, []),
    ],
)
def test_the_columns_that_inputs_or_columns_leave_out_are_named(options, expected):
    assert not_searched(explained(TABLE, **options)) == expected


@pytest.mark.parametrize("name", ["log.jsonl", "log.parquet"])
def test_nested_fields_are_named_by_their_paths(tmp_path, name):
    loads = [{"amount": amount, "sensor": {"firmware": "4.8.2"}, "tags": ["a"]} for amount in TABLE.amount]
    table, path = TABLE[["ts", "score", "label"]].assign(load=loads), tmp_path / name
    if path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        table.to_parquet(path)
    source = {"path": str(path), "time": "ts", "score": "score", "label": "label"}
    settings = {"predictions": source, "threshold": 0.5, "inputs": ["load.amount"]}
    model = config_from({"models": {"m": settings}}, Path()).models["m"]
    finding = Inquiry.of(model, end_of(table), Scope()).answer(explain.analyse)
    assert not_searched(finding) == ["Did not search load.sensor.firmware"]
