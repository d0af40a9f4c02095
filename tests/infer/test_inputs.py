"""What `init` proposes beside the columns that it needs: inputs, shadows, and room for batches."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from monitor import limits
from monitor.refresh.evaluation import evaluate
from monitor.windows import clock
from tests.infer import layouts as logs
from tests.infer.layouts import BATCHES, BINARY, IDS, REQUESTS, P, outcomes
from tests.infer.scoring import assert_right, init, load

ROWS = 2000
DICE = np.random.default_rng(0)
TIMES = pd.Timestamp("2025-01-06") + pd.to_timedelta(np.sort(DICE.integers(0, 60 * 86400, ROWS)), "s")
INPUTS = {
    "amount": DICE.lognormal(3, 1, ROWS).round(2),
    "V1": DICE.normal(size=ROWS),
    "credit_score": DICE.integers(300, 850, ROWS),
    "income": DICE.integers(10_000, 900_000, ROWS),
    "is_new": DICE.random(ROWS) < 0.3,
    "cabin_class": DICE.choice(["first", "economy plus", "economy"], ROWS),
    "email_domain": DICE.choice(["a.example", "b.example"], ROWS),
    "gust": np.where(DICE.random(ROWS) < 0.8, np.nan, DICE.random(ROWS) * 40),
}
LOG_ODDS = 2 * INPUTS["V1"] + np.log(INPUTS["amount"]) + INPUTS["is_new"] - 5.5
FRAUD = DICE.random(ROWS) < expit(LOG_ODDS)
IS_KNOWN = np.arange(ROWS) < 0.9 * ROWS
OTHERS = {
    "user_id": DICE.integers(0, 50, ROWS),
    "seq": 7 + 3 * np.arange(ROWS),
    "session": [f"s{number:x}" for number in DICE.integers(0, 2**40, ROWS)],
    "card": DICE.integers(4 * 10**15, 5 * 10**15, ROWS),
    "contact": DICE.choice([f"user{number}@example.com" for number in range(40)], ROWS),
    "client": DICE.choice(["192.0.2.1", "192.0.2.7"], ROWS),
    "last_name": DICE.choice(["A", "B", "C"], ROWS),
    "memo": DICE.choice(["please send it to the back door", "call me when it is here"], ROWS),
    "signed_up": (TIMES - pd.Timedelta(days=400)).date,
    "month": TIMES.month,
    "latency_ms": DICE.random(ROWS) * 30,
    "constant": 1,
    "z": LOG_ODDS,
    "band": np.where(LOG_ODDS > 0, "high", np.where(LOG_ODDS > -3, "medium", "low")),
    "old_score": expit(LOG_ODDS + DICE.normal(size=ROWS)),
    "refunded": np.where(FRAUD & (DICE.random(ROWS) < 0.8), INPUTS["amount"], 0),
    "scheme": np.where(FRAUD, DICE.choice(["stolen", "friendly"], ROWS), None),
    "desk": np.where(IS_KNOWN, DICE.choice(["north", "south"], ROWS), None),
}
LOG = pd.DataFrame({"id": np.arange(ROWS), "ts": TIMES, "score": expit(LOG_ODDS)})
LABELS = pd.Series(FRAUD * 1, dtype="Int64").where(IS_KNOWN)


def config_of(log, *others):
    log.to_csv("log.csv", index=False)
    return init("log.csv", *others)


@pytest.mark.parametrize("labels_are_apart", [False, True])
def test_inputs_and_nothing_else(labels_are_apart):
    LOG[["id"]].assign(label=LABELS).dropna().to_csv("labels.csv", index=False)
    log = LOG.assign(**OTHERS, **INPUTS)
    text = config_of(log, "labels.csv") if labels_are_apart else config_of(log.assign(label=LABELS))
    assert load(text).inputs == tuple(INPUTS)


def test_nested_inputs_come_first_and_within_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "INPUTS", 2)
    features = [json.dumps({"month": index % 12, "tags": ["a", "b"][index % 2 :], "x": index % 7}) for index in LOG.id]
    text = config_of(LOG.assign(amount=INPUTS["amount"], features=features, label=LABELS))
    assert load(text).inputs == ("features.month", "features.x")
    assert "first 2 of 3" in " ".join(text.replace("#", "").split())


def test_a_log_without_inputs_gets_none():
    assert "inputs:" not in config_of(LOG.assign(label=LABELS))


@pytest.mark.parametrize(
    ("second", "columns", "shadows"),
    [("v2-shadow", {}, ["v2-shadow"]), ("v2", {"is_shadow": lambda log: log.version == "v2"}, ["v2"]), ("v2", {}, [])],
)
def test_a_shadow_is_named_only_on_the_logs_word(second, columns, shadows):
    live = LOG.assign(label=LABELS, version="v1")
    text = config_of(
        pd.concat([live, live[1000:].assign(version=second, score=OTHERS["old_score"][1000:])]).assign(**columns)
    )
    assert [one.version for one in load(text).shadow] == shadows
    assert ("`shadow: [v2]`" in " ".join(text.replace("#", "").split())) == (not shadows)


def test_versions_that_follow_each_other_are_no_shadows():
    text = config_of(LOG.assign(label=LABELS, version=np.where(LOG.id < 900, "v1", "candidate")))
    assert "shadow:" not in text


def by_position(batches):
    rows = [(REQUESTS[batch[0]], at, BINARY.labels[row]) for batch in batches for at, row in enumerate(batch)]
    return logs.save("outcomes.csv", pd.DataFrame(rows, columns=["request_id", "row_index", "label"]))


def with_labels_in_lists(batches):
    rows = [{"request_id": REQUESTS[batch[0]], "labels": [BINARY.labels[row] for row in batch]} for batch in batches]
    return logs.save("outcomes.jsonl", rows)


def with_labels_beside(batches):
    lists = {"predictions": P, "labels": BINARY.labels}
    return logs.save(
        "a.jsonl",
        [
            {"request_id": REQUESTS[batch[0]], "ts": logs.STAMPS[batch[0]]}
            | {name: [values[row] for row in batch] for name, values in lists.items()}
            for batch in batches
        ],
    )


GROWING = {
    "Databricks": lambda batches: [logs.databricks(batches=batches), outcomes()],
    "by position": lambda batches: [logs.databricks(batches=batches, request="inputs"), by_position(batches)],
    "labels in lists": lambda batches: [
        logs.databricks(batches=batches, request="inputs"),
        with_labels_in_lists(batches),
    ],
    "labels beside": lambda batches: [with_labels_beside(batches)],
    "KServe v2": lambda batches: [logs.kserve(logs.v2, batches), outcomes()],
}


@pytest.mark.parametrize("write", GROWING.values(), ids=GROWING.keys())
def test_a_config_from_requests_of_one_prediction_reads_later_batches_whole(write):
    text = init(*write(logs.SINGLES))
    write(BATCHES)
    assert evaluate(assert_right(text, BINARY), clock()).versions[0].windows.rows.sum() == len(IDS)


def test_a_database_is_told_that_only_the_first_prediction_is_read():
    with closing(sqlite3.connect("a.db")) as database:
        answers = [json.dumps({"predictions": [score]}) for score in LOG.score]
        LOG.drop(columns="score").assign(response=answers, label=LABELS).to_sql("log", database, index=False)
    assert "only a request's first is read" in " ".join(init("sqlite:///a.db", tables=["log"]).replace("#", "").split())
