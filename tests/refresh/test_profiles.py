"""What `evaluate` makes of a model's inputs, however they are stored."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import recallwatch
from monitor import limits
from monitor.errors import InputError
from monitor.refresh import backtest
from monitor.refresh.evaluation import evaluate
from monitor.windows import DAY, HOUR
from tests.builders import START, model_config
from tests.profiles import assert_same_profiles, profiles_in, shares_of

NOW = START + 40 * DAY
INPUTS = ["amount", "count", "device", "is_new"]


def log(days=3, rows=300, first_day=0):
    random, size = np.random.default_rng([first_day, rows]), days * rows
    time = START + first_day * DAY + np.arange(size) * (DAY // rows)
    return pd.DataFrame(
        {
            "id": first_day * rows + np.arange(size),
            "ts": pd.to_datetime(time, unit="us"),
            "score": random.random(size).round(6),
            "label": random.integers(0, 2, size),
            "amount": np.where(np.arange(size) % 10, random.lognormal(7, 1, size).round(3), np.nan),
            "count": random.poisson(3, size),
            "device": np.array(["ios", "android", "web", None])[np.arange(size) % 4],
            "is_new": np.arange(size) % 5 == 0,
        }
    )


def model_over(folder, source=None, **settings):
    predictions = {"time": "ts", "score": "score", "label": "label"} | (source or {"path": "."})
    return model_config(folder, predictions=predictions, **{"inputs": INPUTS} | settings)


def profiled(folder, source=None, warnings=None, **settings):
    model = model_over(folder, source, **settings)
    return profiles_in(evaluate(model, NOW, None if warnings is None else warnings.append))


def of_frame(folder, rows, source=None, **settings):
    rows.to_parquet(folder / "one.parquet")
    return profiled(folder, {"path": "one.parquet"} | (source or {}), **settings)


def test_a_small_window_is_profiled_exactly(tmp_path):
    rows = log()
    found = of_frame(tmp_path, rows)
    amount, device = found["amount"], found["device"]
    assert (amount.start.tolist(), amount.rows.tolist()) == ([START, START + DAY, START + 2 * DAY], [300] * 3)
    assert (amount.empty.tolist(), device.empty.tolist()) == ([30] * 3, [75] * 3)
    quantiles = np.quantile(rows.amount[:300].dropna(), np.linspace(0, 1, 17), method="inverted_cdf")
    assert amount.edges[0].tolist() == quantiles.astype(np.float32).tolist()
    assert found["count"].common[0, 0] == rows["count"][:300].mode()[0]
    assert shares_of(device, "ios").tolist() == [0.25] * 3
    assert shares_of(found["is_new"], "true").tolist() == [0.2] * 3


@pytest.mark.parametrize("kind", [float, str])
def test_huge_numbers_count_and_infinite_ones_are_empty(tmp_path, kind):
    rows = log(1, 6).assign(amount=[1e300, -1e300, np.inf, -np.inf, np.nan, 0]).astype({"amount": kind})
    amount = of_frame(tmp_path, rows)["amount"]
    assert (amount.numbers[0], amount.empty[0], amount.edges[0, -1]) == (3, 3, np.finfo(np.float32).max)


def test_a_value_has_one_meaning_however_it_is_spelt(tmp_path):
    numbers = ["1234.5", " 1,234.5", "1234,5", "1.234,5", "1 234,5", "1\u202f234.5", "1'234.5", "123450%"]
    texts = ["caf\u00e9", "cafe\u0301 ", "TRUE", "true", "n/a", "", "None", "\\N"]
    found = of_frame(tmp_path, log(1, 8).assign(amount=numbers, device=texts))
    assert (found["amount"].common.tolist(), found["amount"].numbers[0]) == ([[1234.5]], 8)
    assert (found["device"].categories.tolist(), found["device"].empty[0]) == ([["caf\u00e9", "true"]], 4)


def as_sqlite(rows, file):
    with closing(sqlite3.connect(file)) as database:
        rows.assign(is_new=rows.is_new.astype(str)).to_sql("scored", database, index=False)
    return {"url": f"sqlite:///{file}", "table": "scored"}


WRITERS = {
    "plain.csv": lambda rows, file: rows.to_csv(file, index=False),
    "indexed.csv": lambda rows, file: rows.to_csv(file, na_rep="NULL"),
    "german.csv": lambda rows, file: rows.to_csv(file, index=False, sep=";", decimal=",", na_rep="#N/A"),
    "grouped.csv": lambda rows, file: rows.assign(amount=rows.amount.map("{:,}".format)).to_csv(file, index=False),
    "lines.jsonl": lambda rows, file: rows.to_json(
        file, orient="records", lines=True, date_unit="us", date_format="iso"
    ),
    "shuffled.parquet": lambda rows, file: rows.sample(frac=1, random_state=0).to_parquet(file),
    "narrow.parquet": lambda rows, file: rows.astype({"amount": "float32", "device": "category"}).to_parquet(file),
    "texts.parquet": lambda rows, file: rows.astype({"amount": str, "count": str}).to_parquet(file),
    "table.db": as_sqlite,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_sample(tmp_path, name):
    rows = log(2, 4000)
    expected = of_frame(tmp_path, rows)
    assert np.all(abs(expected["amount"].rows - 2000) < 150)
    source = (WRITERS[name](rows, tmp_path / name) or {"path": name}) | {"id": "id"}
    for inputs in (INPUTS, "auto"):
        assert_same_profiles(profiled(tmp_path, source, inputs=inputs), expected)


def test_a_query_and_a_frame_give_the_same_profiles(tmp_path):
    rows = log().drop(columns="id")
    expected = of_frame(tmp_path, rows)
    assert_same_profiles(of_frame(tmp_path, rows, {"query": "FROM source"}, inputs="auto"), expected)
    monitor = recallwatch.Monitor(rows, time="ts", score="score", label="label", threshold=0.5, inputs="auto")
    assert_same_profiles(profiles_in(evaluate(monitor._model, NOW)), expected)


@pytest.mark.parametrize("as_text", [False, True])
def test_paths_reach_into_nested_values(tmp_path, as_text):
    rows = log()
    expected = of_frame(tmp_path, rows)
    packed = (
        rows[INPUTS].to_json(orient="records", lines=True).splitlines() if as_text else rows[INPUTS].to_dict("records")
    )
    warnings = []
    inputs = [f"features.{name}" for name in [*INPUTS, "zamount"]]
    found = of_frame(tmp_path, rows.drop(columns=INPUTS).assign(features=packed), inputs=inputs, warnings=warnings)
    assert_same_profiles({name: found[f"features.{name}"] for name in INPUTS}, expected)
    assert "Did you mean 'features.amount'?" in warnings[0]


@pytest.mark.parametrize("name", ["plain.csv", "lines.jsonl", "shuffled.parquet"])
@pytest.mark.parametrize("inputs", [INPUTS, "auto"], ids=["named", "auto"])
def test_an_input_may_vanish_or_change_its_type(tmp_path, name, inputs):
    days = [log(1), log(1, first_day=1).drop(columns="amount"), log(1, first_day=2).assign(amount="high", device=7)]
    for number, rows in enumerate(days):
        WRITERS[name](rows, tmp_path / f"{number}-{name}")
    warnings = []
    found = profiled(tmp_path, inputs=inputs, warnings=warnings)
    assert (found["amount"].numbers.tolist(), found["amount"].texts.tolist()) == ([270, 0, 0], [0, 0, 300])
    assert (found["device"].common[2, 0], warnings) == (7, [])


@pytest.mark.parametrize("name", ["plain.csv", "lines.jsonl", "shuffled.parquet", "table.db"])
def test_an_input_that_was_never_there_is_named_with_its_near_miss(tmp_path, name):
    source, warnings = WRITERS[name](log(), tmp_path / name), []
    found = profiled(tmp_path, source, warnings, inputs=["amout", "device"])
    assert warnings == ["models.m.inputs: no row has 'amout', so it counts as empty. Did you mean 'amount'?"]
    assert found["amout"].empty.tolist() == [300] * 3


def test_auto_takes_plain_columns_without_a_role_and_keeps_no_id_time_or_free_text(tmp_path):
    rows = log()
    rows = rows.assign(
        Note=[f"call me on {number}" for number in rows.id],
        seen=rows.ts,
        day=rows.ts.dt.strftime("%Y-%m-%d"),
        embedding=[[0.5, 0.5]] * len(rows),
        photo=b"\xff",
        unused=None,
    )
    (tmp_path / "hour=3").mkdir()
    rows.to_parquet(tmp_path / "hour=3/rows.parquet")
    found = profiled(tmp_path, {"path": ".", "id": "id"}, inputs="auto", segments=["is_new"])
    assert list(found) == ["Note", "amount", "count", "day", "device", "seen"]
    assert (found["Note"].categories.size, found["Note"].texts.tolist()) == (0, [300] * 3)
    assert {*found["seen"].categories.ravel(), *found["day"].categories.ravel()} == {"(time)"}


def test_the_number_of_inputs_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "INPUTS", 3)
    with pytest.raises(InputError, match="It lists 4 columns, and the limit is 3"):
        model_over(tmp_path)
    with pytest.raises(InputError, match="'Amount' is listed twice"):
        model_over(tmp_path, inputs=["amount", "Amount"])
    warnings = []
    assert list(of_frame(tmp_path, log(), {"id": "id"}, inputs="auto", warnings=warnings)) == INPUTS[:3]
    assert "first 3 columns only" in warnings[0]


def test_rejected_rows_count_but_copies_and_shadows_do_not(tmp_path):
    rows = log().assign(version="v1")
    expected = of_frame(tmp_path, rows)
    rows.loc[300:, "score"] = np.nan
    shadows = rows.assign(version="v2", amount=0, ts=rows.ts - pd.Timedelta(1, "us"))
    mixed = pd.concat([shadows, rows, rows[:100], rows[:100]])
    assert_same_profiles(of_frame(tmp_path, mixed, {"id": "id", "version": "version"}, shadow=["v2"]), expected)


@pytest.mark.parametrize("source", [{}, {"id": "id"}], ids=["no ids", "ids"])
@pytest.mark.parametrize("inputs", [INPUTS, ["device"]], ids=["distinct rows", "alike rows"])
def test_batches_with_one_time_and_one_score_are_sampled_evenly(tmp_path, source, inputs):
    rows = log(3, 12_000)
    rows = rows.assign(ts=rows.ts.dt.floor("D"), score=np.where(rows.device == "ios", 0.9, 0.1))
    found = of_frame(tmp_path, rows, source, inputs=inputs)
    assert np.all(abs(found["device"].rows - 2000) < 200)
    assert np.all(abs(shares_of(found["device"], "ios") - 0.25) < 0.04)
    assert_same_profiles(of_frame(tmp_path, rows[::-1], source, inputs=inputs), found)


def test_a_sample_covers_the_whole_of_its_window(tmp_path):
    rows = log(1, 40_000)
    found = of_frame(tmp_path, rows.assign(amount=np.linspace(0, 16, len(rows))))
    assert np.all(abs(found["amount"].edges[0] - np.arange(17)) < 0.6)


@pytest.mark.parametrize(("window", "hours"), [("5m", 1), ("6h", 6), ("1d", 24)])
def test_periods_are_windows_but_never_under_an_hour(tmp_path, window, hours):
    stray = log(1, 1).assign(ts=pd.Timestamp("1970-01-02"))
    found = of_frame(tmp_path, pd.concat([stray, log()]), window=window, timezone="Asia/Kolkata")["amount"]
    assert set(found.end - found.start) == {hours * HOUR}
    assert (found.rows.sum(), found.rows[0]) == (901, 1)


def test_a_backtest_sees_each_profile_once_its_period_has_ended(tmp_path):
    expected = of_frame(tmp_path, log())
    seen = [versions[0].profiles for _, versions in backtest._replay(model_over(tmp_path), NOW)]
    assert [len(profiles["amount"]) for profiles in seen] == [1, 2, 3]
    assert_same_profiles(seen[-1], expected)
