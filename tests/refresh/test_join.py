import numpy as np
import pandas as pd
import pytest

from monitor.engine import joined_rows, parts, runner
from monitor.refresh.evaluation import evaluate
from monitor.windows import DAY
from tests.builders import START, model_config
from tests.oracle import assert_same, evaluated

ONE = ["id,time,score", "7,2026-01-01,.9"]


def first_window(model, as_of="2030-01-01"):
    result = evaluated(model, as_of)
    window = result["windows"][0]
    return window["rows"], [own["support"] for own in window["classes"].values()], result["rejected"]


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        (["7,0,2026-01-03", "7,1,2026-01-02"], ([1, 0], {})),
        (["7,1,2026-01-02", "7,1.0,2026-01-02"], ([0, 1], {})),
        (["7,1,2026-01-02", "7,0,2026-01-02"], ([0, 0], {"conflicting_labels": 1})),
        (["7,1,2026-01-02", "7,0,2026-01-02", "7,1,2026-01-03"], ([0, 1], {})),
        (["7,1,2026-01-02", "7,,2026-01-03"], ([0, 0], {})),
        (["7,,", "7,1,2026-01-02"], ([0, 1], {})),
        (["7,1,"], ([0, 1], {})),
        (["7,1,9999-01-01"], ([0, 0], {"bad_label_time": 1})),
        (["7,1,2026-01-02", "7,0,2031-01-01"], ([0, 1], {})),
        (["7.0,1,2026-01-02"], ([0, 1], {})),
        (["007,1,2026-01-02"], ([0, 0], {})),
    ],
)
def test_the_latest_outcome_wins(csv_model, outcomes, expected):
    assert first_window(csv_model(ONE, ["id,label,time", *outcomes])) == (1, *expected)


def test_the_earliest_prediction_counts(csv_model):
    predictions = [*ONE, ONE[1], "7,2026-01-05,.1", ",2026-01-01,.2", ",2026-01-01,.2"]
    result = evaluated(csv_model(predictions, ["id,label", "7,1", "8,1", ",1"]))
    assert_same(result["windows"], [{"rows": 3, "labeled": 1, "classes": {"1": {"recall": 1.0}}}])
    assert (result["rejected"], result["unmatched_outcomes"]) == ({"repeated_id": 1}, 2)


def test_a_row_written_again_with_its_label(csv_model):
    lines = ["id,time,score,label,label_time", "7,2026-01-01,.9,,", "7,2026-01-01,.9,0,2026-01-02"]
    model = csv_model([*lines, "7,2026-01-01,.9,1,2026-01-04"])
    assert first_window(model) == (1, [0, 1], {})
    assert first_window(model, "2026-01-04") == (1, [1, 0], {})
    assert first_window(model, "2026-01-02") == (1, [0, 0], {})


def test_the_same_file_delivered_twice(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("id,ts,score,label\n1,2026-01-01,.9,1\n2,2026-01-01,.1,0\n")
    predictions = {"path": ".", "id": "id", "time": "ts", "score": "score", "label": "label"}
    assert first_window(model_config(tmp_path, predictions=predictions)) == (2, [1, 1], {})


def joined_model(folder, predictions, outcomes, **settings):
    predictions.to_parquet(folder / "p.parquet")
    outcomes.to_parquet(folder / "o.parquet")
    sources = {
        key: {"path": f"{key[0]}.parquet"} | {name: name for name in frame if name != "part"}
        for key, frame in (("predictions", predictions), ("outcomes", outcomes))
    }
    if "part" in predictions:
        sources["predictions"]["id"] = sources["outcomes"]["id"] = ["id", "part"]
    return model_config(folder, **sources, labels_complete_after="2d", **settings)


@pytest.mark.parametrize(
    ("ids", "outcome_id"),
    [([2**53, 2**53 + 1], str(2**53 + 1)), ([6, 7], 7.0), (["07", "7"], 7), ([2**63, 2**63 + 1], 2**63 + 1)],
)
def test_ids_match_by_value(tmp_path, ids, outcome_id):
    predictions = pd.DataFrame({"id": ids, "time": pd.Timestamp("2026-01-01"), "score": [0.1, 0.9]})
    model = joined_model(tmp_path, predictions, pd.DataFrame({"id": [outcome_id], "label": 1}))
    assert_same(evaluated(model)["windows"], [{"labeled": 1, "classes": {"1": {"recall": 1.0}}}])


def test_a_32_bit_score_reaches_its_threshold(tmp_path):
    predictions = pd.DataFrame({"id": [1], "time": pd.Timestamp("2026-01-01"), "score": np.float32(0.7)})
    model = joined_model(tmp_path, predictions, pd.DataFrame({"id": [1], "label": True}), threshold=0.7)
    assert evaluated(model)["windows"][0]["classes"]["1"]["recall"] == 1


@pytest.mark.parametrize("seed", range(12))
def test_random_repeats_and_corrections_against_pandas(tmp_path, monkeypatch, seed):
    if seed % 2:  # as a source too large for one pass is read
        monkeypatch.setattr(joined_rows, "_VALUES_IN_A_SLICE", 500)
        monkeypatch.setattr(parts, "_BYTES_AT_ONCE", 10_000)
        monkeypatch.setattr(runner, "_BATCH_ROWS", 70)
    random, start = np.random.default_rng(seed), pd.Timestamp("2026-01-01")

    def table(rows, **columns):
        ids = random.integers(0, 300, rows) * (1 if seed % 4 else 10**12)
        time = start + pd.to_timedelta(random.permutation(14_400)[:rows], "min")
        frame = pd.DataFrame({"id": ids if seed % 3 else ids.astype(str), "time": time, **columns})
        return frame.assign(part=random.integers(0, 2, rows)) if seed % 5 == 0 else frame

    predictions = table(400, score=random.random(400), version=random.choice(["a", "b"], 400))
    outcomes = table(400, label=random.integers(0, 2, 400), weight=random.integers(1, 4, 400))
    if seed >= 6:
        predictions = predictions.drop(columns="version")
    model = joined_model(tmp_path, pd.concat([predictions, predictions[:50]]), outcomes, unlabeled_as=0)

    now, key = start + pd.Timedelta(days=8), [name for name in ("id", "part") if name in outcomes]
    seen, labels = (frame[frame.time < now].sort_values("time") for frame in (predictions, outcomes))
    first = seen.drop_duplicates(key + ["version"] * (seed < 6))
    rows = seen.drop_duplicates(key).merge(
        labels.drop_duplicates(key, keep="last"), "left", key, suffixes=("", "_known")
    )
    expected = []
    for day, own in rows.groupby(rows.time.dt.floor("D")):
        final = bool(day + pd.Timedelta(days=3) <= labels.time.max())
        own = own.fillna({"label": 0, "weight": 1}) if final else own
        confusion = {
            str(true): {
                str(flag): float(own.weight[(own.label == true) & ((own.score >= 0.5) == flag)].sum())
                for flag in (0, 1)
            }
            for true in (0, 1)
        }
        expected.append({"rows": len(own), "final": final, "confusion": confusion})

    result = evaluated(model, str(now))
    assert_same(result["windows"], expected)
    assert result["rejected"] == {"repeated_id": len(seen) - len(first)}
    assert result["unmatched_outcomes"] == len(labels) - len(labels.merge(seen[key].drop_duplicates()))


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize(
    "spelt", ["2026-01-01", "2026-01-01T00:00:00.000", pd.Timestamp("2026-01-01").date()], ids=repr
)
def test_a_time_in_an_id_matches_by_value(tmp_path, zone, spelt):
    days = pd.date_range("2025-12-31", periods=2, tz=zone, unit="ns")
    predictions = pd.DataFrame({"id": 7, "part": days, "time": days[1], "score": [0.1, 0.9]})
    model = joined_model(tmp_path, predictions, pd.DataFrame({"id": [7], "part": spelt, "label": 1}))
    assert_same(evaluated(model)["windows"], [{"labeled": 1, "classes": {"1": {"recall": 1.0}}}])


@pytest.mark.parametrize("respell", [str.upper, lambda text: text.replace("-", ""), " {}".format, lambda text: None])
def test_one_odd_id_among_plain_uuids_is_still_respelt(tmp_path, monkeypatch, respell):
    monkeypatch.setattr(runner, "_BATCH_ROWS", 4)
    ids = [f"abcdef00-0000-4000-8000-{number:012}" for number in range(10)]
    predictions = pd.DataFrame({"id": ids, "time": pd.Timestamp("2026-01-01"), "score": 0.9})
    written = [respell(text) if position == 6 else text for position, text in enumerate(ids)]
    result = evaluated(joined_model(tmp_path, predictions, pd.DataFrame({"id": written, "label": 1})))
    unmatched = written.count(None)
    assert (result["windows"][0]["labeled"], result["unmatched_outcomes"]) == (10 - unmatched, unmatched)


def test_clusters_with_numbered_names_stay_apart(tmp_path):
    cards = [f"{number // 10:08}{number % 10:08}" for number in range(100)]
    predictions = pd.DataFrame({"id": range(100), "time": pd.Timestamp("2026-01-01"), "score": 0.9, "cluster": cards})
    model = joined_model(tmp_path, predictions, pd.DataFrame({"id": range(100), "label": 1}))
    assert evaluate(model, START + 9 * DAY).versions[0].windows.confusion.squares.tolist() == [100]
