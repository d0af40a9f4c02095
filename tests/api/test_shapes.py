"""Every shape of log, from frames and with its keys as Python values, against scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, average_precision_score, recall_score

from recallwatch import InputError, Monitor
from tests.api.logs import END

each_library = pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, pa.table], ids=["pandas", "polars", "arrow"]
)


@pytest.fixture(scope="module")
def log(log):
    return log[:3000].assign(north=log.region == "north", release=1.0 + log.txn % 2)


def evaluate(frame, **keys):
    return Monitor(frame, **{"time": "at", "label": "y", "window": "1y"} | keys).evaluate(END)


def assert_metrics(result, name, truth, flagged, scores=None):
    windows = result.windows
    [row] = windows[(windows["class"] == name) & windows.version.isna() & windows.segment.isna()].itertuples()
    assert row.recall == pytest.approx(recall_score(truth, flagged), abs=1e-9)
    assert row.false_positive == (flagged & ~truth.astype(bool)).sum()
    if scores is not None:
        assert row.pr_auc == pytest.approx(average_precision_score(truth, scores), abs=1e-9)


SCORE_COLUMNS = {
    "list": lambda p: [1 - p, p],
    "array": lambda p: np.array([1 - p, p]),
    "by class": lambda p: {"1": p, "0": 1 - p},
    "labelled": lambda p: [{"label": "1", "score": p}, {"label": "0", "score": 1 - p}],
}
PYTHON_SCORE_COLUMNS = {
    "by number": lambda p: {np.int64(1): np.float64(p), 0: 1 - p},
    "mixed": lambda p: [1 - p, p] if p < 0.3 else {"0": 1 - p, "1": p} if p < 0.6 else f"[{1 - p}, {p}]",
}


@each_library
@pytest.mark.parametrize("scores", SCORE_COLUMNS.values(), ids=SCORE_COLUMNS)
def test_all_scores_in_one_column(log, convert, scores):
    frame = convert(log.assign(proba=list(map(scores, log.p))))
    assert_metrics(evaluate(frame, scores="proba"), 1, log.y, log.p > 0.5, log.p)


@pytest.mark.parametrize("scores", PYTHON_SCORE_COLUMNS.values(), ids=PYTHON_SCORE_COLUMNS)
def test_scores_in_objects_that_have_no_arrow_type(log, scores):
    assert_metrics(evaluate(log.assign(proba=list(map(scores, log.p))), scores="proba"), 1, log.y, log.p > 0.5, log.p)


def test_scores_in_a_polars_array(log):
    frame = pl.from_pandas(log).with_columns(proba=pl.Series(np.column_stack([1 - log.p, log.p])))
    assert_metrics(evaluate(frame, scores="proba"), 1, log.y, log.p > 0.5, log.p)
    assert_metrics(evaluate(frame, score="proba[1]", threshold=0.3), 1, log.y, log.p >= 0.3, log.p)


def test_rows_without_scores_are_rejected(log):
    proba = [None, np.nan, [], [np.nan, np.nan], *([1 - p, p] for p in log.p[4:])]
    with pytest.warns(UserWarning, match="4 rejected as bad_score"):
        result = evaluate(log.assign(proba=proba), scores="proba")
    assert_metrics(result, 1, log.y[4:], log.p[4:] > 0.5, log.p[4:])


@each_library
def test_paths(log, convert):
    output = [{"proba": np.array([1 - p, p])} for p in log.p]
    frame = convert(pd.DataFrame({"meta": log[["at", "y"]].to_dict("records"), "output": output}))
    result = evaluate(frame, time="meta.at", label="meta.y", score="output.proba[1]", threshold=np.array(0.3))
    assert_metrics(result, 1, log.y, log.p >= 0.3, log.p)
    with pytest.raises(InputError, match=r"Did you mean '(meta\.)?at'"):
        evaluate(frame, time="meta.att", label="meta.y", score="output.proba[1]", threshold=0.3)


@pytest.mark.parametrize(
    ("threshold", "is_lower"),
    [(-2, True), (-2.0, np.False_), (np.float32(-2), np.True_), (np.int64(-2), False)],
    ids=repr,
)
def test_raw_scores(log, threshold, is_lower):
    sign = -1 if is_lower else 1
    points = sign * 10 * (log.p - 0.5)
    keys = {"score_kind": "raw", "lower_is_positive": is_lower, "threshold": threshold}
    result = evaluate(log.assign(points=points), score="points", **keys)
    assert_metrics(result, 1, log.y, sign * points >= sign * -2, log.p)


@each_library
def test_confidence(log, convert):
    frame = convert(log.assign(said=log.p > 0.5, sure=np.maximum(log.p, 1 - log.p)))
    assert_metrics(evaluate(frame, predicted="said", confidence="sure"), 1, log.y, log.p > 0.5, log.p)


def test_thresholds_by_segment_version_and_time(log):
    threshold = [
        {"value": np.float64(0.5)},
        {"value": 0.2, "where": {"north": np.True_}},
        {"value": 0.7, "version": 2.0, "from": pd.Timestamp("2026-01-05")},
    ]
    limits = np.where((log.release == 2) & (log["at"] >= "2026-01-05"), 0.7, np.where(log.north, 0.2, 0.5))
    result = evaluate(log, score="p", version="release", segments=["north"], threshold=threshold)
    assert_metrics(result, 1, log.y, log.p >= limits, log.p)


def test_a_condition_of_none_does_not_hold_for_every_row(log):
    with pytest.raises(InputError, match=r"where\.region.*: This key has no value"):
        evaluate(log, score="p", threshold=[{"value": 0.5}, {"value": 0.2, "where": {"region": None}}])


def test_a_floor_on_accuracy(log):
    keys = {"window": np.timedelta64(1, "D"), "overall_floors": {"accuracy": np.float32(0.999)}}
    result = evaluate(log, score="p", threshold=0.5, **keys)
    [check] = result.checks.query("kind == 'floor'").itertuples()
    assert (check.metric, check.limit, check.state) == ("accuracy", 0.999, "breach")
    assert check.value == pytest.approx(accuracy_score(log.y, log.p >= 0.5), abs=0.02)
    assert "Accuracy floor" in result._repr_html_()


@each_library
@pytest.mark.parametrize("by_class", [dict, pd.Series])
@pytest.mark.parametrize("names", [("spam", "abuse"), (3, 7)], ids=str)
def test_multi_label(log, convert, by_class, names):
    first, second = names
    other = log.p[::-1].to_numpy()
    truth = {first: log.y, second: log.y[::-1].to_numpy()}
    tags = [[name for name, has in zip(names, row, strict=True) if has] for row in zip(*truth.values(), strict=True)]
    keys = {"scores": {first: "p", second: "other"}, "threshold": by_class({first: 0.3, second: 0.6})}
    result = evaluate(convert(log.assign(other=other, tags=tags)), multi_label=True, label="tags", **keys)
    assert_metrics(result, first, truth[first], log.p >= 0.3, log.p)
    assert_metrics(result, second, truth[second], other >= 0.6, other)
    assert result._repr_html_().count('aria-label="Recall"') == 2
