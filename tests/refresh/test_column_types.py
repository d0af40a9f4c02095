"""However a writer typed a column, the results are the same."""

import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.config import Frame
from monitor.windows import DAY
from tests.builders import START, model_config
from tests.oracle import assert_same, evaluated

MICROS = START + DAY * np.array([0, 0, 0, 1, 1, 3])
CLEAN = {
    "id": pa.array(range(1, 7)),
    "time": pa.array(MICROS, pa.timestamp("us")),
    "score": pa.array([0.5, 0.25, 0.75, 1, 0, 0.125]),
    "label": pa.array([1, 1, 0, None, 0, 1]),
    "weight": pa.array([1.0, 2, 3, 1, 2, 3]),
    "version": pa.array([1, 1, 2, 2, 2, 2]),
}
WHOLE = [pa.int8(), pa.uint8(), pa.int32(), pa.uint64(), pa.float32(), pa.float64(), pa.string(), pa.large_string()]
VARIANTS = [
    *(
        ("time", CLEAN["time"].cast(pa.timestamp(unit, zone)))
        for unit in ("s", "ms", "us", "ns")
        for zone in (None, "UTC", "Asia/Tokyo")
    ),
    *(("time", CLEAN["time"].cast(kind)) for kind in (pa.date32(), pa.date64(), pa.string(), pa.int64())),
    ("time", pa.array(MICROS / 1e6)),
    ("time", CLEAN["time"].cast(pa.string()).dictionary_encode()),
    *((name, CLEAN[name].cast(kind)) for name in ("id", "label", "weight", "version") for kind in WHOLE),
    *((name, CLEAN[name].cast(pa.decimal128(22, 2))) for name in ("id", "label", "weight", "version")),
    *((name, CLEAN[name].cast(pa.string()).dictionary_encode()) for name in ("id", "label", "version")),
    *((name, CLEAN[name].cast(pa.string()).cast(pa.binary())) for name in ("id", "label")),
    *(("score", CLEAN["score"].cast(kind)) for kind in (pa.float16(), pa.float32(), pa.decimal128(5, 3), pa.string())),
    ("label", CLEAN["label"].cast(pa.bool_())),
    ("label", pa.array([1, 1, 0, float("nan"), 0, 1])),
]


def results(folder, columns, as_frame=False):
    """Joined to outcomes with clean ids, or from one frame."""
    names = {name: name for name in columns}
    if as_frame:
        source = {"frame": Frame(pa.table(columns).to_pandas())}
        return evaluated(model_config(predictions=source | names, labels_complete_after="1d"))
    pq.write_table(pa.table(columns), folder / "p.parquet")
    pq.write_table(pa.table(columns | {"id": CLEAN["id"]}), folder / "o.parquet")
    outcomes = {"path": "o.parquet", "id": "id", "label": "label"}
    predictions = names | {"path": "p.parquet", "label": None}
    return evaluated(model_config(folder, predictions=predictions, outcomes=outcomes, labels_complete_after="1d"))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return results(tmp_path_factory.mktemp("clean"), CLEAN)


@pytest.mark.parametrize(("name", "column"), VARIANTS, ids=lambda value: str(getattr(value, "type", value)))
def test_any_type(tmp_path, expected, name, column):
    assert [window["labeled"] for window in expected["windows"]] == [3, 1, 1]
    assert_same(results(tmp_path, CLEAN | {name: column}), expected)
    assert_same(results(tmp_path, CLEAN | {name: column}, as_frame=True), expected)


@pytest.mark.parametrize("name", ["score", "weight"])
@pytest.mark.parametrize("value", [float("nan"), float("inf"), None])
@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
def test_a_number_that_is_none_is_rejected(tmp_path, name, value, kind):
    columns = CLEAN | {name: pa.array([value, *CLEAN[name].to_pylist()[1:]], kind)}
    for as_frame in (False, True):
        assert results(tmp_path, columns, as_frame)["rejected"] == {f"bad_{name}": 1}


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_last_nanosecond_of_a_day_is_in_that_day(tmp_path, expected, zone):
    time = pa.array((MICROS + DAY) * 1000 - 1, pa.timestamp("ns", zone))
    starts = [
        [window["start"] for window in one["windows"]] for one in (results(tmp_path, CLEAN | {"time": time}), expected)
    ]
    assert starts[0] == starts[1]


def test_uuids_join_their_text(tmp_path):
    ids = [uuid.UUID(int=7 * index) for index in range(6)]
    pq.write_table(pa.table(CLEAN | {"id": pa.array([one.bytes for one in ids], pa.uuid())}), tmp_path / "p.parquet")
    pq.write_table(pa.table(CLEAN | {"id": list(map(str, ids))}), tmp_path / "o.parquet")
    predictions = {"path": "p.parquet", "id": "id", "time": "time", "score": "score"}
    outcomes = {"path": "o.parquet", "id": "id", "label": "label"}
    model = model_config(tmp_path, predictions=predictions, outcomes=outcomes, labels_complete_after="1d")
    assert [window["labeled"] for window in evaluated(model)["windows"]] == [3, 1, 1]
