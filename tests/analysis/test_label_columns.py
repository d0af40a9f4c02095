"""The columns that make the label, and the model's own outputs, are no leak. A real one beside them still is."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from monitor.windows import DAY
from recallwatch import Monitor
from tests.builders import START
from tests.daemon.running import recallwatch

ROWS = 3000
SIDES = ["home", "away", "draw"]
PLAIN = {"path": "log.parquet", "time": "ts", "score": "score", "label": "y"}


def log():
    """Of a model so good that its outputs tell the label too. `settled` is a real leak."""
    rng = np.random.default_rng(0)
    label = rng.random(ROWS) < 0.3
    logit = rng.normal(size=ROWS) + 4 * label - 2
    return pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "ts": pd.to_datetime(START + np.arange(ROWS) * (DAY // 100), unit="us"),
            "score": 1 / (1 + np.exp(-logit)),
            "status": np.where(label, "refunded", "paid"),
            "amount": rng.random(ROWS),
            "settled": label + rng.random(ROWS) / 10,
        }
    )


def given_away(finding):
    [check] = [check for check in finding["checks"] if check["check"] == "label_in_feature"]
    assert check["state"] != "not run"
    return re.findall(r"(\w+) alone tells", check["detail"])


def leaks(folder, rows, predictions, **settings):
    rows.to_parquet(folder / "log.parquet")
    model = {"predictions": PLAIN | predictions, "threshold": 0.5} | settings
    (folder / "config.yml").write_text(yaml.safe_dump({"models": {"m": model}}))
    return sorted(given_away(Monitor.from_config(folder / "config.yml").leakage().data))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT *, status = 'refunded' AS y FROM source",
        "SELECT *, CASE WHEN \"STATUS\" IN ('refunded') THEN 1 ELSE 0 END AS Y FROM source s",
        "WITH a AS (SELECT *, upper(status) AS loud FROM source) SELECT *, loud = 'REFUNDED' AS y FROM a",
        "SELECT ts, score, amount, settled, status AS ending, status = 'refunded' AS y FROM source",
        "SELECT *, 1 AS y FROM source WHERE status = 'refunded' UNION ALL SELECT *, 0 FROM source WHERE status < 'r'",
        "SELECT s.*, m.y FROM source s JOIN (VALUES ('refunded', 1), ('paid', 0)) m(code, y) ON s.status = m.code",
        "SELECT *, concat(*COLUMNS('stat.*')) = 'refunded' AS y FROM source",
        "SELECT *, status = 'refunded' AS y FROM source WHERE settled >= 0 ORDER BY settled",
    ],
)
def test_a_query_makes_the_label(tmp_path, query):
    assert leaks(tmp_path, log(), {"query": query}) == ["settled"]


def test_a_segment_makes_the_label_unless_it_is_named_as_a_feature(tmp_path):
    query = {"query": "SELECT *, status = 'refunded' AS y FROM source"}
    assert leaks(tmp_path, log(), query, segments=["status"]) == ["settled"]
    assert leaks(tmp_path, log(), query, leakage={"features": ["status", "amount"]}) == ["status"]


def test_the_outcomes_and_a_training_set_make_their_labels(tmp_path):
    log().rename(columns={"status": "ending"}).to_parquet(tmp_path / "train.parquet")
    query = "SELECT *, {} = 'refunded' AS y FROM source".format
    outcomes = {"path": "log.parquet", "id": "id", "label": "y", "query": query("status")}
    train = {"path": "train.parquet", "query": query("ending")}
    assert leaks(
        tmp_path,
        log(),
        {"label": None, "id": "id"},
        outcomes=outcomes,
        labels_complete_after="1d",
        leakage={"train": train},
    ) == ["settled"]


def test_a_path_leads_to_the_label(tmp_path):
    rows = log()
    rows["status"] = [json.dumps({"refunded": bool(one)}) for one in rows.status == "refunded"]
    assert leaks(tmp_path, rows, {"label": "status.refunded"}) == ["settled"]


def test_a_mapping_of_columns_is_the_label(tmp_path):
    rows = log().assign(is_fraud=lambda rows: (rows.pop("status") == "refunded") * 1, is_big=np.arange(ROWS) % 2)
    by_class = {"score": None, "scores": {"fraud": "score", "big": "amount"}}
    by_class |= {"label": {"fraud": "is_fraud", "big": "is_big"}}
    assert leaks(tmp_path, rows, by_class, multi_label=True, floors={"fraud": {"recall": 0.5}}) == ["settled"]


def test_the_models_outputs_under_other_names(tmp_path):
    rows = log().assign(y=lambda rows: (rows.pop("status") == "refunded") * 1)
    logit = np.log(rows.score / (1 - rows.score))
    rows = rows.assign(raw=logit, other=1 - rows.score, points=(100 * rows.score).round())
    rows["modelDecision"] = np.where(rows.score >= 0.5, "block", "allow")
    assert leaks(tmp_path, rows, {}) == ["settled"]


def test_a_leak_that_the_model_follows_exactly_is_still_a_leak(tmp_path):
    rows = log().assign(y=lambda rows: (rows.pop("status") == "refunded") * 1)
    rows["settled"] = rows.y ^ (rows.id % 100 == 0)
    assert leaks(tmp_path, rows.assign(score=0.8 * rows.settled + 0.1 * rows.amount), {}) == ["settled"]


def matches():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([5, 4, 3], ROWS)
    result = (chances.cumsum(axis=1) < rng.random((ROWS, 1))).sum(axis=1)
    columns = {"date": log().ts.dt.date, "league": rng.choice(["a", "b"], ROWS)}
    for index, side in enumerate(SIDES):
        columns |= {f"prob_{side}": chances[:, index], f"prob_{side}_outcome": (result == index) * 1}
    return pd.DataFrame(columns)


@pytest.mark.parametrize("is_real", [False, True])
def test_the_config_that_init_writes_for_soccer(tmp_path, is_real):
    if is_real and "RECALLWATCH_FORECASTS" not in os.environ:
        pytest.skip("set RECALLWATCH_FORECASTS to the folder of FiveThirtyEight's forecasts")
    rows = pd.read_csv(Path(os.environ["RECALLWATCH_FORECASTS"], "club_soccer_matches.csv")) if is_real else matches()
    rows.to_csv(tmp_path / "matches.csv", index=False)
    config = tmp_path / "config.yml"
    config.write_text(recallwatch("init", tmp_path / "matches.csv").stdout)
    [model] = yaml.safe_load(config.read_text())["models"].values()
    assert "query" in model["predictions"]
    assert not {*model["predictions"]["scores"].values()} & {*model["inputs"]}
    recallwatch("audit", config, "--out", tmp_path / "out")
    [audited] = json.loads((tmp_path / "out/findings.json").read_text())["models"]
    assert [given_away(one) for one in audited["findings"] if one["kind"] == "leakage"] == [[]]
    assert "gives the label away" not in (tmp_path / "out/report.html").read_text()

    rows.assign(home_points=3 * rows.filter(like="outcome").iloc[:, 0]).to_csv(tmp_path / "matches.csv", index=False)
    assert given_away(json.loads(recallwatch("leakage", config, "--format", "json").stdout)) == ["home_points"]
