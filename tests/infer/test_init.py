import sqlite3
from contextlib import closing
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.config import load_config
from monitor.errors import InputError
from monitor.infer import Hints, infer_config
from monitor.refresh.evaluation import evaluate
from monitor.stats.metrics import measure
from monitor.windows import DAY, WEEK, clock
from tests.infer import layouts
from tests.infer.scoring import assert_right, init, load

ROWS = 3000
DICE = np.random.default_rng(3)
TIMES = pd.Timestamp("2025-01-06") + pd.to_timedelta(np.sort(DICE.integers(0, 120 * 86400, ROWS)), "s")
RARE = DICE.random(ROWS) < 0.1
SCORES = 1 / (1 + np.exp(3 - 3 * RARE - DICE.normal(size=ROWS)))
TRUE = DICE.integers(0, 3, ROWS)
ODDS = np.exp(DICE.normal(size=(ROWS, 3)) + 2 * np.eye(3)[TRUE])
PROBABILITIES = ODDS / ODDS.sum(axis=1, keepdims=True)


@pytest.fixture
def infer(tmp_path):
    """Infers from relative paths, saves the config elsewhere, and checks that it works and its floors hold."""

    def run(predictions, outcomes=None, name="scored.csv", **hints):
        if isinstance(predictions, dict):
            pd.DataFrame(predictions).to_csv(name, index=False)
        if outcomes is not None:
            outcomes.to_csv("outcomes.csv", index=False)
        path = name if isinstance(predictions, dict) else str(predictions)
        text = infer_config(path, None if outcomes is None else "outcomes.csv", Hints(**hints), clock(), print).config
        (tmp_path / "elsewhere").mkdir(exist_ok=True)
        (config := tmp_path / "elsewhere/config.yml").write_text(text, encoding="utf-8")
        [model] = load_config(config).models.values()
        result = evaluate(model, clock())
        assert not result.quality.rejected and model.floors
        baseline = measure(result.versions[0].baseline.total).classes
        for class_name, floors in model.floors.items():
            for metric, floor in floors.items():
                assert floor.limit < baseline[metric][0, model.classes.index(class_name)]
        return model

    return run


def test_the_flights(infer):
    model = infer(files("monitor.demo") / "flights_cancelled.parquet")
    columns = model.predictions
    assert (columns.id, columns.time, columns.score, columns.label) == (("id",), "ts", "score", "label")
    assert (model.name, model.window.nominal, model.positive) == ("flights_cancelled", WEEK, "1")
    assert {name: set(floors) for name, floors in model.floors.items()} == {"1": {"recall", "pr_auc"}}
    assert model.segments == ("carrier", "origin", "daypart") and model.threshold[0].value < 0.1


def test_late_outcomes_in_a_second_file(infer):
    ids = [f"t{index}" for index in range(ROWS)]
    predictions = {"user_id": np.arange(ROWS) % 50, "txn": ids, "scoredAt": TIMES, "amount": SCORES * 90}
    outcomes = pd.DataFrame({"case_id": range(ROWS), "ref": ids, "verdict": np.where(RARE, "fraud", "ok")})
    outcomes["resolved"] = TIMES + pd.to_timedelta(DICE.uniform(0, 9.5, ROWS), "D").round("s")
    model = infer(predictions | {"p": SCORES, "model_version": "v1"}, outcomes.sample(frac=0.9, random_state=1))
    assert (model.predictions.id, model.predictions.time, model.predictions.version) == (
        ("txn",),
        "scoredAt",
        "model_version",
    )
    assert (model.outcomes.id, model.outcomes.label, model.outcomes.time) == (("ref",), "verdict", "resolved")
    assert (model.positive, model.labels_complete_after) == ("fraud", 10 * DAY)


def test_outcomes_that_list_one_class_only(infer):
    outcomes = pd.DataFrame({"id": np.flatnonzero(RARE), "reason": "chargeback"})
    model = infer({"id": range(ROWS), "ts": TIMES, "score": SCORES}, outcomes)
    assert (model.positive, model.unlabeled_as) == ("chargeback", "not chargeback")


def test_unlabelled_recent_rows_set_a_waiting_time(infer):
    label = np.where(TIMES[-1] - pd.Timedelta(days=14) > TIMES, RARE * 1.0, np.nan)
    model = infer({"epoch": TIMES.as_unit("ms").astype("int64"), "risk": SCORES, "is_fraud": label})
    assert model.classes == ("0", "1") and 13 * DAY <= model.labels_complete_after <= 15 * DAY


def test_a_placeholder_is_no_label(infer):
    status = np.where(np.arange(ROWS) % 10 == 0, "Pending", np.where(RARE, "churn", "stay"))
    model = infer({"ts": TIMES, "p_churn": SCORES, "status": status})
    assert model.classes == ("churn", "stay") and model.labels_complete_after


def test_a_score_of_the_common_class(infer):
    model = infer({"ts": TIMES, "score": 1 - SCORES, "label": RARE})
    assert (model.positive, list(model.floors)) == ("0", ["1"])


def test_each_of_two_scores_beside_its_own_outcome(infer):
    model = infer({"date": TIMES.date, "p2": 1 - SCORES, "p1": SCORES, "p1_outcome": RARE * 1, "p2_outcome": 1 - RARE})
    assert (model.predictions.score, model.predictions.label) == ("p1", "p1_outcome")


@pytest.mark.parametrize("columns", [["prob_no", "prob_big_cat", "prob_NA"], ["s0", "s1", "s2"]])
def test_a_score_for_each_class(infer, columns):
    classes = ["no", "big cat", "NA"]
    scores = dict(zip(columns, PROBABILITIES.T, strict=True))
    model = infer({"ts": TIMES, **scores, "actual": np.array(classes)[TRUE]})
    assert model.predictions.scores == dict(zip(classes, columns, strict=True))


def test_an_outcome_spread_over_columns(infer):
    names = ["home", "draw", "away"]
    marks = {f"{name}_outcome": (index == TRUE) * 1 for index, name in enumerate(names)}
    assert infer({"date": TIMES.date, **dict(zip(names, PROBABILITIES.T, strict=True)), **marks}).classes == tuple(
        names
    )


def test_predicted_classes_with_a_confidence(infer):
    flagged = SCORES > 0.3
    model = infer({"ts": TIMES, "y_pred": flagged, "confidence": np.maximum(SCORES, 1 - SCORES), "y_true": RARE})
    assert (model.predictions.predicted, model.predictions.label, model.has_scores) == ("y_pred", "y_true", True)
    assert model.predictions.confidence == "confidence"


def test_users_text_stays_text(infer):
    classes, score = ["no", "a: [b] #${HOME}\n'\"欺诈"], "p: {x} #1"
    columns = {"when": TIMES, score: SCORES, "~": np.array(classes)[RARE * 1]}
    model = infer(columns, name="${HOME} [1].csv", label="~")
    assert (set(model.classes), model.positive, model.predictions.score) == (set(classes), classes[1], score)


@pytest.mark.parametrize(
    ("columns", "option"),
    [
        ({"score": SCORES, "label": RARE}, "--time"),
        ({"ts": TIMES, "score": SCORES}, "--label"),
        ({"ts": TIMES, "amount": SCORES * 9 - 3, "label": RARE}, "--score"),
    ],
)
def test_a_column_that_is_not_found_is_asked_for(infer, columns, option):
    with pytest.raises(InputError, match=f"scored.csv has no column that looks like .* {option}"):
        infer(columns)


def test_the_command_names_its_own_option_for_an_ambiguous_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("ts,score,label\n01/02/2025,0.9,1\n02/02/2025,0.2,0\n")
    refused = CliRunner().invoke(build_app(), ["init", str(path)])
    assert "the option is --time-format" in str(refused.exception)
    printed = CliRunner().invoke(build_app(), ["init", str(path), "--time-format", "%d/%m/%Y"]).stdout
    (tmp_path / "config.yml").write_text(printed)
    assert "GUESS: replace this with the threshold used in production" in printed
    assert len(evaluate(load_config(tmp_path / "config.yml").models["a"], clock()).versions[0].windows) == 2


def saved(name, **columns):
    return layouts.save(name, columns)


@pytest.mark.parametrize("column", ["prediction_id", "scored"])
def test_outcomes_with_an_id_of_their_own(infer, column):
    order = DICE.permutation(ROWS)[:2000]
    outcomes = pd.DataFrame({"id": range(2000), column: order, "label": RARE[order]})
    model = infer({"id": range(ROWS), "ts": TIMES, "score": SCORES}, outcomes)
    assert (model.predictions.id, model.outcomes.id) == (("id",), (column,))


def test_a_join_that_the_rows_cannot_settle_is_asked_for():
    predictions = saved("a.csv", id=range(ROWS), ts=TIMES, score=DICE.random(ROWS))
    outcomes = saved("b.csv", id=range(ROWS), prediction_id=DICE.permutation(ROWS), label=RARE)
    with pytest.raises(InputError, match="--id id=id or --id id=prediction_id"):
        init(predictions, outcomes)
    for hint in ("id=prediction_id", "prediction_id"):
        assert load(init(predictions, outcomes, id=[hint])).outcomes.id == ("prediction_id",)


def test_outcomes_that_are_nearly_in_order_are_joined_by_their_reference():
    order = np.argsort(np.arange(ROWS) + np.random.default_rng(1).normal(0, 0.3, ROWS))
    predictions = saved("a.csv", id=range(ROWS), ts=TIMES, score=SCORES)
    outcomes = saved("b.csv", id=range(ROWS), prediction_id=order, label=RARE[order])
    assert load(init(predictions, outcomes)).outcomes.id == ("prediction_id",)
    with pytest.raises(InputError, match="--id id=id or --id id=case_id"):
        init(predictions, saved("b.csv", id=range(ROWS), case_id=order, label=RARE[order]))


def test_row_counters_are_not_joined():
    pd.DataFrame({"ts": TIMES, "score": SCORES}).to_csv("a.csv")
    pd.DataFrame({"label": RARE}).to_csv("b.csv")
    with pytest.raises(InputError, match="--id"):
        init("a.csv", "b.csv")


def test_a_column_that_the_score_determines_is_not_the_truth(infer):
    model = infer({"ts": TIMES, "churn": RARE * 1, "Label": (SCORES >= 0.2) * 1, "Score": SCORES.round(4)})
    assert (model.predictions.label, model.predictions.predicted, model.predictions.score) == (
        "churn",
        "Label",
        "Score",
    )


def test_a_logged_decision_gives_the_threshold(infer):
    outcome, band = (
        np.where(SCORES >= 0.35, "declined", "approved"),
        np.array(["a", "b", "c"])[(SCORES * 3).astype(int)],
    )
    model = infer({"ts": TIMES, "score": SCORES, "outcome": outcome, "class": band, "fraud": RARE})
    assert (model.predictions.label, model.threshold[0].value, model.segments) == ("fraud", 0.35, ())


@pytest.mark.parametrize("score", [SCORES, np.maximum(SCORES, 1 - SCORES)], ids=["probability", "confidence"])
def test_the_models_answer_alone_is_refused(infer, score):
    with pytest.raises(InputError, match=r"is the model's answer.*--label"):
        infer({"ts": TIMES, "label": np.where(SCORES >= 0.5, "spam", "ham"), "score": score})


def test_a_config_that_would_reject_the_data_is_not_printed():
    log = saved("a.csv", ts=TIMES, score=np.where(DICE.random(ROWS) < 0.3, np.nan, SCORES), label=RARE)
    with pytest.raises(InputError, match=r"would reject .*bad_score"):
        init(log)


@pytest.mark.parametrize("nothing", ["\\N", "NULL", "NA", "<NA>", "None"])
def test_no_value_is_no_class(infer, nothing):
    model = infer({"ts": TIMES, "score": SCORES, "label": np.where(np.arange(ROWS) % 5, RARE * 1, nothing)})
    assert model.classes == ("0", "1") and not model.predictions.query


def test_a_class_called_none_that_the_model_gives(infer):
    classes = np.array(["none", "mild", "severe"])
    model = infer({"ts": TIMES, "predicted": classes[PROBABILITIES.argmax(axis=1)], "actual": classes[TRUE]})
    assert model.classes == ("mild", "none", "severe")


@pytest.mark.parametrize(
    "patterns",
    [["%d/%m/%Y"], ["%d.%m.%Y %H:%M:%S"], ["%m/%d/%Y %I:%M %p"], ["%d/%m/%Y %H:%M", "%d/%m/%Y"]],
    ids=" and ".join,
)
def test_the_order_of_day_and_month_is_written_down(patterns):
    def write(day):
        times = dict(zip(["ts", "resolved"], map(day.strftime, patterns), strict=False))
        saved(f"daily/{day:%m%d}.csv", **times, score=SCORES[:200], label=RARE[:200])

    for day in pd.date_range("2025-01-13 15:00", "2025-01-31 15:00"):
        write(day)
    model = load(init("daily"), window="1d")
    write(pd.Timestamp("2025-02-01 15:00"))
    result = evaluate(model, clock())
    assert not result.quality.rejected
    assert result.versions[0].windows.start[-1] == pd.Timestamp("2025-02-01").value // 1000


def test_the_folder_has_the_time_when_a_date_is_only_an_input():
    for day in pd.date_range("2025-01-06", periods=3):
        saved(f"jobs/{day:%Y/%m/%d}/a.csv", signup_date="2019-05-04", score=SCORES, label=RARE)
    assert load(init("jobs")).predictions.time == "_folder_time"


def test_the_unit_of_a_count_and_a_decimal_comma_are_written_down():
    days = (TIMES - pd.Timestamp("1970-01-01")).days
    pd.DataFrame({"date": days, "score": SCORES, "label": RARE}).to_csv("a.csv", sep=";", decimal=",", index=False)
    source = load(init("a.csv")).predictions
    assert (source.time_format, source.decimal) == ("epoch_days", ",")


def test_every_class_has_a_floor_or_the_reason_why_not():
    true = DICE.integers(0, 5, ROWS)
    true[2600::4] = 5
    predicted = np.where((DICE.random(ROWS) < 0.8) & (true < 4), true, 0)
    text = init(saved("a.csv", ts=TIMES, predicted=predicted, label=true))
    assert list(load(text).floors) == ["0", "1", "2", "3"]
    assert "No floor for '4': in the baseline the model caught 0 of" in text
    assert "No floor for '5': the baseline has only 0 cases" in text


def test_the_command_says_what_it_found():
    done = CliRunner().invoke(build_app(), ["init", saved("a.csv", ts=TIMES, p=SCORES, is_fraud=RARE)])
    assert "the time in ts, the score in p and the true class in is_fraud" in done.stderr
    assert "3,000 predictions" in done.stderr and f"{RARE.sum()} of '1'" in done.stderr
    assert load(done.stdout).predictions.score == "p"


def test_two_tables_of_a_database():
    """With more rows than a first look takes."""
    rows = pd.DataFrame(layouts.long_rows(layouts.THREE, lambda *_: {}))
    with closing(sqlite3.connect("logs.db")) as database:
        rows.to_sql("scored", database, index=False)
        pd.DataFrame({"txn": layouts.IDS, "verdict": layouts.THREE.labels}).to_sql("cases", database, index=False)
    done = CliRunner().invoke(build_app(), ["init", "sqlite:///logs.db", "--table", "scored", "--table", "cases"])
    assert assert_right(done.stdout, layouts.THREE, threshold=None).outcomes.table == "cases"


def test_a_url_needs_a_table():
    with pytest.raises(InputError, match="--table"):
        init("sqlite:///logs.db")
