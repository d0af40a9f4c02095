import subprocess
import sys
import uuid
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score

from recallwatch import InputError, Monitor
from tests.api.logs import END, KEYS

KINDS = {
    "pandas on arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "table": pa.table,
    "table of views": lambda frame: pa.table(pl.from_pandas(frame)),
    "batch": pa.record_batch,
    "reader": lambda frame: pa.table(frame).to_reader(max_chunksize=1000),
    "duckdb": lambda frame: duckdb.connect().from_df(frame),
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def windows(frame, **keys):
    return Monitor(frame, **KEYS | keys).evaluate(END).windows


@each_kind
def test_each_kind_stands_wherever_a_source_does(log, kind):
    def results(convert):
        outcomes = {"frame": convert(log[["txn", "y"]].rename(columns={"txn": "case"})), "id": "case", "label": "y"}
        keys = KEYS | {"label": None, "id": "txn", "labels_complete_after": "1d", "segments": ["region"]}
        monitor = Monitor(convert(log.drop(columns="y")), outcomes=outcomes, baseline=convert(log[:500]), **keys)
        return monitor.evaluate(END).to_dict(), monitor.explain(start="2026-01-31").data["segments"]

    assert results(kind) == results(lambda frame: frame)


@each_kind
def test_outcomes_may_be_of_another_kind_than_the_predictions(log, kind):
    joined = windows(log.drop(columns="y"), outcomes=kind(log[["txn", "y"]]), id="txn", labels_complete_after="0")
    pd.testing.assert_frame_equal(joined.drop(columns="final"), windows(log).drop(columns="final"))


@each_kind
def test_nan_and_null_scores_are_rejected(log, kind):
    with pytest.warns(UserWarning, match="2 rejected as bad_score"):
        windows(kind(log.assign(p=log.p.where(log.txn > 1))))


@each_kind
def test_a_frame_without_rows_cannot_tell(log, kind):
    if kind is KINDS["reader"]:
        with pytest.raises(InputError, match="read only once"):
            windows(kind(log[:0]))
    else:
        assert Monitor(kind(log[:0]), **KEYS).evaluate().exit_status == 4


def test_a_lazy_frame_computes_only_the_wanted_columns(log):
    lazy = pl.from_pandas(log).lazy().with_columns(number=pl.col("region").cast(pl.Int64))
    pd.testing.assert_frame_equal(windows(lazy), windows(log))
    with pytest.raises(InputError, match=r"predictions: the DataFrame cannot be read.*conversion"):
        windows(lazy, segments=["number"])


def test_mistakes_in_a_frame_are_named(log, tmp_path):
    with pytest.raises(InputError, match=r"no column 'regin'.*Did you mean 'region'"):
        windows(pl.from_pandas(log), segments=["regin"])
    with pytest.raises(InputError, match="2 columns called 'p'"):
        windows(pa.table(log).append_column("p", pa.array(log.p)))
    with pytest.raises(InputError, match=r"cannot be read.*gone\.parquet"):
        windows(pl.scan_parquet(tmp_path / "gone.parquet"))
    with pytest.raises(InputError, match="and not Series"):
        windows(pl.Series([1]))


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata", "+05:30"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_arrow_times_are_instants(log, zone, unit):
    log = log.assign(at=log["at"].dt.floor("s"))
    table = pa.table(log).set_column(1, "at", pa.array(log["at"]).cast(pa.timestamp(unit, zone)))
    found, expected = (Monitor(frame, **KEYS).threshold(start="2026-01-05", end="2026-01-20") for frame in (table, log))
    assert found.data == expected.data


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table], ids=["pandas", "arrow"])
def test_periods_and_half_floats(log, convert):
    log = log.assign(p=log.p.astype("float16"))
    found = windows(convert(log.assign(at=log["at"].dt.to_period("D"))))
    expected = [average_precision_score(day.y, day.p) for _, day in log.groupby(log["at"].dt.date)]
    assert found.start[0] == pd.Timestamp("2026-01-01", tz="UTC")
    assert found[found["class"] == 1].pr_auc.tolist() == pytest.approx(expected, abs=1e-9)


def test_types_that_only_polars_has(log):
    def ids():
        return pl.Series([uuid.UUID(int=number) for number in log.txn], dtype=pl.Object)

    frame = pl.from_pandas(log).with_columns(pl.col("region").cast(pl.Enum(["south", "north"])), key=ids())
    outcomes = pl.DataFrame({"key": ids(), "y": pl.Series(log.y).cast(pl.Int128)})
    keys = {"segments": ["region"], "labels_complete_after": "0"}
    pd.testing.assert_frame_equal(windows(frame, outcomes=outcomes, id="key", **keys), windows(log, **keys))


ODD_COLUMNS = {
    "ragged": [[1], {"a": 1}, "text", None],
    "keys by case": [{"Host": 1}, {"host": 2}, {}, np.nan],
    "many keys": [{f"k{row}-{key}": 1 for key in range(400)} for row in range(4)],
    "matrices": [np.ones((2, 2))] * 4,
    "huge": [[2**70], [1], [], pd.NA],
    "objects": [[object()], {"at": pd.Timestamp(0), 1: b"\xff"}, (1, "a"), {1}],
    "decimals": [Decimal(10) ** 50] * 4,
    "wide floats": np.ones(4, np.longdouble),
    "complex": [1j] * 4,
    "intervals": pd.cut([1, 2, 3, 4], 2),
    "sparse": pd.arrays.SparseArray([0, 0, 1, 0]),
    "no category": pd.Categorical([None] * 4),
}


@pytest.mark.parametrize("column", ODD_COLUMNS.values(), ids=ODD_COLUMNS)
def test_no_odd_column_stops_a_read_of_every_column(log, column):
    assert windows(log[:4].assign(odd=column), query="SELECT * FROM source").rows.tolist() == [4, 4]


@pytest.mark.parametrize("row", [list, tuple, np.array, np.float32, np.float16])
def test_a_query_sees_nested_objects_as_nested(log, row):
    log = log[:900].assign(p=log.p.astype("float16").astype(float))
    nested = log[["y"]].assign(proba=[row([1 - p, p]) for p in log.p], meta=[{"at": at} for at in log["at"]])
    found = windows(nested, query='SELECT y, proba[2] AS p, meta."at" AS "at" FROM source')
    pd.testing.assert_frame_equal(found, windows(log))


@pytest.mark.parametrize("first", [date(2026, 1, 1), datetime(2026, 1, 1), pd.Timestamp("2026-01-01 00:00+01:00")])
def test_nested_times_keep_their_own_hour_and_zone(log, first):
    times = [first, datetime(2026, 1, 1, 5), pd.Timestamp("2026-01-01 08:00Z"), pd.NaT]
    frame = log[:4].assign(meta=[{"at": time} for time in times])
    with pytest.warns(UserWarning, match="1 rejected"):
        found = windows(frame, time="meta.at", timezone="Europe/Berlin", window="1h")
    assert found.start.dt.tz_convert("Europe/Berlin").dt.hour.unique().tolist() == [0, 5, 9]


def test_polars_is_not_needed():
    program = """
import sys
sys.modules["polars"] = None
import pyarrow as pa, recallwatch
table = pa.table({"at": ["2026-01-01"], "p": [0.9], "y": [1]})
print(recallwatch.Monitor(table, time="at", score="p", label="y", threshold=0.5).evaluate())
"""
    assert "1 row in 1 window" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
