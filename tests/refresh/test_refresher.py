"""A refresh reads little, and still equals a fresh evaluation."""

import numpy as np
import pandas as pd
import pytest

from monitor.engine.checked import Scanner
from monitor.errors import InputError
from monitor.refresh.evaluation import evaluate
from monitor.refresh.refresher import Refresher
from monitor.windows import ALL_TIME, DAY, HOUR
from tests.builders import START, model_config
from tests.oracle import as_json, assert_same

ROWS = 40


class Logs:
    """A folder of daily prediction files and one of outcomes, which come up to two days late."""

    def __init__(self, folder, seed=0):
        self.folder, self.random = folder, np.random.default_rng(seed)
        for name in ("predictions", "outcomes"):
            (folder / name).mkdir()

    def model(self, timed=True, joined=True, **settings):
        predictions = {"path": "predictions", "id": "id", "time": "ts", "score": "score"}
        outcomes = {"path": "outcomes", "id": "id", "label": "label", "time": "known" if timed else None}
        if not joined:
            predictions, outcomes = predictions | {"label": "label", "label_time": outcomes["time"]}, None
        defaults = {"labels_complete_after": "3d", "reconcile": "1y", "floors": {"1": {"recall": 0.8}}}
        return model_config(self.folder, predictions=predictions, outcomes=outcomes, **defaults | settings)

    def write(self, kind, name, frame):
        times = {column: pd.to_datetime(frame[column], unit="us") for column in ("ts", "known") if column in frame}
        frame.assign(**times).to_parquet(self.folder / kind / f"{name}.parquet")

    def add_day(self, day, name=None, first_id=None):
        random, first = self.random, day * ROWS if first_id is None else first_id
        ts = START + day * DAY + random.integers(0, DAY, ROWS)
        frame = pd.DataFrame({"id": first + np.arange(ROWS), "ts": ts, "score": random.random(ROWS)})
        frame = frame.assign(label=random.integers(0, 2, ROWS), known=ts + random.integers(0, 2 * DAY, ROWS))
        self.write("predictions", name or day, frame.assign(region=random.choice(["eu", "us"], ROWS)))
        self.write("outcomes", name or day, frame[["id", "label", "known"]][3:])

    def remove(self, kind, day):
        (self.folder / kind / f"{day}.parquet").unlink()


def tracked(logs, days, **settings):
    for day in range(days):
        logs.add_day(day)
    model = logs.model(**settings)
    refresher = Refresher(model, row_store=logs.folder / "rows")
    return model, refresher, refresher.refresh(START + days * DAY)


def assert_fresh(update, model):
    assert_same(as_json(update.result), as_json(evaluate(model, update.result.as_of)))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"timed": False, "unlabeled_as": 0},
        {"joined": False, "segments": ["region"], "baseline": {"from": "2026-01-02T06:00", "to": "2026-01-05T18:00"}},
        {"joined": False, "timed": False, "labels_complete_after": None, "window": "6h"},
        {"window": "1w", "timezone": "Asia/Kolkata", "unlabeled_as": 0},
    ],
    ids=str,
)
def test_refreshes_equal_a_fresh_evaluation(tmp_path, settings):
    logs = Logs(tmp_path)
    model, refresher, _ = tracked(logs, 4, **settings)
    for day in range(4, 14):
        if day % 5:
            logs.add_day(day)
        if day == 12:  # a file from long ago turns up
            logs.add_day(1, "late", first_id=10**6)
        assert_fresh(refresher.refresh(START + day * DAY + 7 * HOUR), model)


def test_a_refresh_reads_only_recent_files_and_none_if_nothing_is_new(tmp_path):
    logs = Logs(tmp_path)
    model, refresher, cold = tracked(logs, 40)
    idle = refresher.refresh(START + 40 * DAY + 1)
    assert (idle.result.quality.rows_read, len(idle.changed)) == (0, 0)
    assert idle.result.versions is cold.result.versions

    logs.add_day(40)
    update = refresher.refresh(START + 41 * DAY)
    assert update.result.quality.rows_read < cold.result.quality.rows_read / 4
    assert update.changed.min() >= START + 36 * DAY
    assert_fresh(update, model)


def correct(logs, ids, day):
    logs.write("outcomes", "corrections", pd.DataFrame({"id": ids, "label": 1, "known": START + day * DAY}))


def test_a_file_of_corrections_revises_a_final_window_at_once(tmp_path):
    logs = Logs(tmp_path)
    model, refresher, _ = tracked(logs, 12)
    correct(logs, range(ROWS), 12)
    update = refresher.refresh(START + 12 * DAY + 1)
    assert update.revised.tolist() == [START]
    assert_fresh(update, model)


def test_a_very_late_label_among_recent_ones_counts_at_once(tmp_path):
    logs = Logs(tmp_path)
    model, refresher, _ = tracked(logs, 12)
    correct(logs, [0, *range(11 * ROWS, 12 * ROWS)], 12)
    update = refresher.refresh(START + 12 * DAY + 1)
    assert update.revised.tolist() == [START]
    assert_fresh(update, model)


@pytest.mark.parametrize("kind", ["predictions", "outcomes"])
def test_expiry_keeps_final_windows_and_the_baseline_until_a_rebuild(tmp_path, kind):
    logs = Logs(tmp_path)
    model, _, before = tracked(logs, 34, unlabeled_as=0)
    logs.remove(kind, 0)
    refresher = Refresher(model, before.record, logs.folder / "rows")
    [old], [new] = as_json(before.result), as_json(refresher.refresh(before.result.as_of).result)
    assert new["windows"][0] == old["windows"][0] | {"kept": True}
    assert new["baseline"] == old["baseline"] is not None
    assert_fresh(refresher.refresh(before.result.as_of, rebuild=ALL_TIME), model)


@pytest.mark.parametrize("stray", [0, START - 20 * DAY, START + 30_000 * DAY])
def test_a_stray_time_changes_nothing_else(tmp_path, stray):
    logs = Logs(tmp_path)
    model, _, before = tracked(logs, 34)
    logs.write("predictions", "stray", pd.DataFrame({"id": [-1], "ts": stray, "score": 0.9}))
    logs.write("outcomes", "stray", pd.DataFrame({"id": [-1], "label": 1, "known": stray}))
    after = evaluate(model, before.result.as_of)
    [old], [new] = as_json(before.result), as_json(after)
    assert_same(new["windows"][-34:], old["windows"])
    assert_same(new, {key: old[key] for key in ("baseline", "stale", "checks", "newest_label", "newest_prediction")})
    assert after.quality.longest_label_gap == before.result.quality.longest_label_gap


def test_a_stalled_label_feed_finalises_nothing_and_is_stale(tmp_path):
    logs = Logs(tmp_path)
    _, refresher, before = tracked(logs, 10, unlabeled_as=0)
    assert not before.result.stale
    for day in range(10, 20):
        logs.add_day(day)
        logs.remove("outcomes", day)
    result = refresher.refresh(START + 20 * DAY).result
    assert result.versions[0].windows.final.sum() == 8
    assert (result.labels_stalled, result.predictions_stale) == (True, False)


def test_a_half_written_file_holds_finality_until_it_is_whole(tmp_path):
    logs = Logs(tmp_path)
    model, refresher, before = tracked(logs, 10)
    for day in range(10, 16):
        logs.add_day(day)
    logs.add_day(10, "rest", first_id=10**6)
    rest = tmp_path / "predictions" / "rest.parquet"
    whole = rest.read_bytes()
    rest.write_bytes(whole[:200])
    held = refresher.refresh(START + 16 * DAY)
    assert held.record.windows.final.sum() == before.record.windows.final.sum()
    rest.write_bytes(whole)
    assert_fresh(refresher.refresh(START + 16 * DAY + 1), model)


def test_a_range_that_cuts_windows_is_exact(tmp_path):
    logs = Logs(tmp_path)
    _, _, update = tracked(logs, 30, window="1w", baseline={"from": "2026-01-03", "to": "2026-01-14"})
    assert update.result.versions[0].baseline.total.rows[0] == 11 * ROWS


def test_a_test_set_is_the_baseline_and_outlives_its_file(tmp_path):
    (tmp_path / "test.csv").write_text("score,label\n.9,1\n.2,1\n.1,0\n")
    _, refresher, update = tracked(Logs(tmp_path), 3, baseline={"path": "test.csv"}, segments=["region"])
    (tmp_path / "test.csv").unlink()
    for result in (update.result, refresher.refresh(START + 4 * DAY).result):
        assert_same(as_json(result)[0]["baseline"], {"rows": 3, "classes": {"1": {"recall": 0.5}}})


def test_a_version_retires_when_another_has_newer_rows_and_its_own_are_final(csv_model):
    lines = ["id,time,score,label,version", "1,2026-01-01,.9,1,a", "2,2026-01-01,.1,1,b", "3,2026-01-02,.1,1,b"]
    entries = as_json(evaluate(csv_model(lines), START + 3 * DAY))
    found = [(entry["version"], entry["retired"], entry["windows"][0]["classes"]["1"]["recall"]) for entry in entries]
    assert found == [(None, False, 0.5), ("a", True, 1), ("b", False, 0)]


def test_a_file_that_is_rewritten_during_a_read_is_read_again(tmp_path, monkeypatch):
    logs, scan = Logs(tmp_path), Scanner.scan

    def rewrite_once(*arguments):
        monkeypatch.setattr(Scanner, "scan", scan)
        logs.add_day(5, name="0", first_id=0)
        return scan(*arguments)

    monkeypatch.setattr(Scanner, "scan", rewrite_once)
    model, _, update = tracked(logs, 8)
    assert update.record.windows.rows.tolist() == [ROWS] * 4 + [2 * ROWS] + [ROWS] * 2
    assert_fresh(update, model)


def repeat_an_id(logs, first_day, day):
    logs.write(
        "predictions", "retry", pd.DataFrame({"id": [first_day * ROWS + 5], "ts": START + day * DAY, "score": 0.9})
    )


@pytest.mark.parametrize("days_later", [1, 3])
def test_a_repeat_stays_rejected_when_its_original_becomes_final(tmp_path, days_later):
    logs = Logs(tmp_path)
    model, refresher, _ = tracked(logs, 10)
    repeat_an_id(logs, 9, 9 + days_later)
    for day in range(10, 17):
        logs.add_day(day)
        update = refresher.refresh(START + (day + 1) * DAY)
        assert_fresh(update, model)
    assert update.result.quality.rejected == {"repeated_id": 1}


@pytest.mark.parametrize("restarts", [False, True])
def test_a_row_that_turns_out_to_be_a_repeat_has_not_expired(tmp_path, restarts):
    logs = Logs(tmp_path)
    baseline = {"from": "2026-01-02", "to": "2026-01-04T23:00"}
    model, refresher, before = tracked(logs, 12, reconcile="1h", baseline=baseline)
    originals = pd.DataFrame({"id": 3 * ROWS + np.arange(5), "ts": START, "score": 0.9})
    logs.write("predictions", "originals", originals)
    assert_fresh(
        (Refresher(model, before.record, logs.folder / "rows") if restarts else refresher).refresh(
            START + 12 * DAY + HOUR
        ),
        model,
    )


def test_a_stray_time_makes_no_young_model_stale_and_keeps_no_version_alive(csv_model):
    lines = ["time,score,label,version", "1970-01-01,.9,,a", "2026-01-01,.9,{0},a", "2026-01-02,.1,{0},b"]
    assert not evaluate(csv_model([line.format("") for line in lines]), START + 2 * DAY).stale
    assert evaluate(csv_model([line.format(1) for line in lines]), START + 2 * DAY).versions[1].retired


def test_a_test_set_takes_the_names_it_lacks_from_production_but_not_its_ids(csv_model, tmp_path):
    (tmp_path / "test.csv").write_text("id,p,predicted,label\n1,.9,1,1\n1,.8,0,1\n2,.1,0,0\n")
    lines = ["id,time,score,predicted,label", "1,2026-01-01,.9,1,1"]
    model = csv_model(lines, threshold=None, baseline={"path": "test.csv", "score": "p"})
    assert_same(as_json(evaluate(model, START + DAY))[0]["baseline"], {"rows": 3, "classes": {"1": {"recall": 0.5}}})


@pytest.mark.parametrize(("bad_days", "share"), [(range(20), 0), (range(45, 52), 0.25)])
def test_the_rejected_share_is_of_28_days_whatever_the_window(csv_model, bad_days, share):
    days = pd.date_range("2026-01-01", periods=52)
    lines = ["time,score,label", *(f"{day},{7 if at in bad_days else 0.9},1" for at, day in enumerate(days))]
    assert evaluate(csv_model(lines, window="1mo"), START + 52 * DAY).quality.rejected_share == share


def test_a_row_from_the_future_does_not_hide_that_all_others_are_rejected(csv_model):
    with pytest.raises(InputError, match="every row was rejected"):
        evaluate(csv_model(["time,score,label", "2026-01-01,7,1", "2026-01-01,8,1", "2099-01-01,9,1"]), START + DAY)


def test_a_parquet_file_without_columns_holds_no_rows(tmp_path):
    logs = Logs(tmp_path)
    model, refresher, before = tracked(logs, 3)
    for kind in ("predictions", "outcomes"):
        logs.write(kind, "nothing", pd.DataFrame())
    assert_same(as_json(refresher.refresh(before.result.as_of).result), as_json(before.result))
    assert not evaluate(model, before.result.as_of).quality.rejected
