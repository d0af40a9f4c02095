import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

from recallwatch import InputError, Monitor
from tests.api.logs import KEYS


def test_frames_in_and_frames_out(log):
    result = Monitor(log, **KEYS).evaluate("2026-02-10")
    expected = [recall_score(day.y, day.p >= 0.5) for _, day in log.groupby(log["at"].dt.date)]
    assert result.windows.query("`class` == '1'").recall.tolist() == pytest.approx(expected)
    assert result.checks.query("kind == 'floor'").state.tolist() == ["breach"]
    assert result.incidents.raised.min() > pd.Timestamp("2026-01-31", tz="UTC")
    assert result.exit_status == 3


def test_outcomes_and_a_test_set_may_be_frames_too(log):
    outcomes = log[["txn", "y"]].assign(known=log["at"] + pd.Timedelta(days=1))
    keys = KEYS | {"id": "txn", "label_time": "known", "labels_complete_after": "2d", "baseline": log[:500]}
    monitor = Monitor(log.drop(columns="y"), outcomes=outcomes, **keys)
    [entry] = monitor.evaluate(pd.Timestamp("2026-01-10")).to_dict()["models"]
    assert [window["labeled"] == window["rows"] for window in entry["windows"]] == [True] * 8 + [False]
    assert entry["baseline"]["rows"] == 500
    assert len(monitor.backtest().query("kind == 'floor'")) == 1


def test_a_config_gives_the_same_results(log, tmp_path):
    log.to_parquet(tmp_path / "log.parquet")
    predictions = "{path: log.parquet, time: at, score: p, label: y}"
    (tmp_path / "c.yml").write_text(f"models: {{model: {{predictions: {predictions}, threshold: 0.5}}}}")
    from_file, from_frame = Monitor.from_config(tmp_path / "c.yml"), Monitor(log, **KEYS)
    pd.testing.assert_frame_equal(from_file.evaluate().windows, from_frame.evaluate().windows)


def test_analyses_and_the_audit(log, tmp_path):
    monitor = Monitor(log, segments=["region"], **KEYS)
    assert monitor.explain(start="2026-01-31").data["segments"][0]["where"] == {"region": "north"}
    with pytest.raises(InputError, match="no incident on the input amount"):
        monitor.explain(incident="input amount")
    assert monitor.threshold(end="2026-01-31").data["reachable"]
    for advice in (monitor.calibrate(), monitor.compare(), monitor.leakage()):
        assert advice.verdict == advice.data["verdict"] != ""
    assert monitor.audit(tmp_path)["model"] == "model"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["findings.json", "report.html", "windows.csv"]


def test_mistakes_are_named_and_rejections_warn(log):
    with pytest.raises(InputError, match="Did you mean 'window'"):
        Monitor(log, windw="1d", **KEYS)
    with pytest.warns(UserWarning, match="1 rejected as bad_score"):
        Monitor(log.assign(p=log.p.where(log.txn > 0)), **KEYS).evaluate()


def test_keys_take_arrays_and_timedeltas(log):
    given = {"classes": np.array([0, 1]), "segments": log.columns[-1:], "window": pd.Timedelta(minutes=90)}
    written = {"classes": [0, 1], "segments": ["region"], "window": "90m"}
    results = [Monitor(log[:500], **KEYS, **keys).evaluate("2026-02-10").to_dict() for keys in (given, written)]
    assert results[0] == results[1]


def test_what_is_no_dataframe_is_refused():
    with pytest.raises(InputError, match="expected a pandas DataFrame"):
        Monitor("log.csv", **KEYS)


def test_output_and_input_checks_show_in_the_frames():
    random = np.random.default_rng(0)
    time = pd.date_range("2026-01-01", periods=12_000, freq="288s")
    is_broken = time >= "2026-02-06"
    log = pd.DataFrame({"ts": time, "amount": np.where(is_broken, np.nan, random.random(len(time))), "label": None})
    log["score"] = np.where(is_broken, 0.5, random.random(len(time)))
    monitor = Monitor(log, time="ts", score="score", label="label", threshold=0.7, inputs=["amount"])
    result = monitor.evaluate(as_of="2026-02-10")
    for frame in (result.checks.query("state == 'breach'"), result.incidents):
        assert "dead_scores" in frame.query("kind == 'output'").metric.tolist()
        assert frame.query("kind == 'input'")[["column", "shadow"]].to_numpy().tolist() == [["amount", False]]
    assert result.inputs[["column", "empty_share"]].to_numpy().tolist() == [["amount", 1.0]]
    assert result.exit_status == 3


def test_advice_has_the_lines_for_the_config(log):
    advice = Monitor(log, **KEYS | {"threshold": 0.95}).threshold(end="2026-01-31")
    assert f"{advice.data['threshold']:g}" in advice.config
