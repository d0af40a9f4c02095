"""Classes, versions and segment values are found by the values that the user knows them by, and by their text."""

import io
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from recallwatch import Monitor
from tests.api.logs import END, KEYS


@pytest.fixture(scope="module")
def monitor(log):
    log = log.assign(tier=log.txn % 2 + 1, north=log.region == "north", fee=log.txn % 3 / 2, release=2.0)
    floors = [{"segment": "north", "values": [True], "floors": KEYS["floors"]}]
    return Monitor(log, segments=["tier", "north", "fee", "region"], segment_floors=floors, version="release", **KEYS)


@pytest.fixture(scope="module")
def windows(monitor):
    return monitor.evaluate(END).windows


@pytest.mark.parametrize("one", [1, 1.0, True, np.int8(1), np.float32(1), np.True_, "1"], ids=repr)
def test_a_class_is_found_however_it_is_asked_for(windows, one):
    expected = [False, True] * (len(windows) // 2)
    assert (windows["class"] == one).tolist() == expected
    assert (~(windows["class"] != one)).tolist() == expected
    assert windows["class"].isin([one, 7, "x"]).tolist() == expected
    assert windows.eval("`class` == @one").tolist() == expected
    assert windows["class"].map({one: "fraud"}).notna().tolist() == expected


@pytest.mark.parametrize(
    ("segment", "value", "rows"),
    [("tier", 2, 6000), ("tier", 3, 0), ("fee", 0.5, 4000), ("fee", 1.0, 4000), ("fee", 0, 4000), ("region", 1, 0)],
)
def test_segment_values_and_versions(windows, segment, value, rows):
    chosen = (windows.segment == segment) & (windows.segment_value == value) & (windows.version == 2)
    assert windows[chosen & (windows["class"] == 0)].rows.sum() == rows


def test_a_missing_value_equals_nothing(windows):
    whole = windows[windows.segment.isna()]
    assert len(whole) and not (whole.segment_value == 0).any() and (whole.segment_value != 0).all()


def test_every_frame_answers(monitor):
    result = monitor.evaluate(END)
    for frame in (result.checks, result.incidents):
        assert len(frame.query("`class` == 1 and segment == 'north' and segment_value == True")) > 0
    assert len(monitor.backtest(END).query("`class` == 1 and version == 2.0")) == 1
    wrong = monitor.explain(class_name=True, version=2.0).tables["wrong_rows"]
    misses = wrong.query("label == 1 and predicted == 0 and version == 2 and tier == 2 and north == True")
    assert set(misses.error) == {"miss"}


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.copy().sort_values("recall").reset_index().dropna(subset="recall"),
        lambda frame: frame.groupby("class").recall.mean().reset_index(),
        lambda frame: frame.set_index(["start", "class"]).reset_index(),
        lambda frame: pd.concat([frame, frame]).drop_duplicates(),
        lambda frame: frame.merge(pd.DataFrame({"model": ["model"], "team": "risk"})),
        lambda frame: frame.melt(["class"], ["recall", "precision"]),
        lambda frame: pickle.loads(pickle.dumps(frame)),
    ],
)
def test_frames_made_from_a_result_answer_too(windows, change):
    classes = change(windows)["class"]
    assert (classes == 1).tolist() == [name == "1" for name in classes]


def test_other_libraries_take_the_frame(windows):
    texts = windows["class"].tolist()
    assert pd.read_parquet(io.BytesIO(windows.to_parquet()))["class"].tolist() == texts
    assert pl.from_pandas(windows)["class"].to_list() == texts
    assert duckdb.from_df(windows).df()["class"].tolist() == texts


def test_versions_stay_as_written(log):
    windows = Monitor(log.assign(v=np.where(log.txn % 3, "1.1", "1.10")), version="v", **KEYS).evaluate(END).windows
    assert set(windows.version[windows.version == 1.1]) == {"1.1"}
    assert set(windows.version[windows.version == "1.10"]) == {"1.10"}


@pytest.mark.parametrize("classes", [[False, True], [-1, 1], [0.0, 2.5]], ids=str)
def test_classes_of_any_type(log, classes):
    keys = KEYS | {"classes": np.array(classes), "positive": classes[1], "floors": {}}
    windows = Monitor(log.assign(y=np.array(classes)[log.y]), **keys).evaluate(END).windows
    for index, name in enumerate(classes):
        for asked in (name, str(name)):
            assert windows[windows["class"] == asked].support.sum() == (log.y == index).sum()
