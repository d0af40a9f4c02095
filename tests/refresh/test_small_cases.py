"""Small inputs that are easy to get wrong."""

import pytest

from monitor.errors import InputError
from tests.builders import model_config
from tests.oracle import assert_same, evaluated

T = "2026-01-01T12:00:00Z"


def rows(header, *lines):
    return [f"time,{header}", *(f"{T},{line}" for line in lines)]


def of_class(name, **metrics):
    return {"classes": {name: metrics}}


CASES = {
    "catching nothing is recall 0": (
        rows("label,score", "0,.1", "1,.1", "0,.1", "1,.1"),
        {},
        of_class("1", recall=0.0),
    ),
    "only positives": (
        rows("label,score", "1,.9", "1,.9", "1,.1", "1,.1"),
        {},
        of_class("1", recall=0.5, roc_auc=None),
    ),
    "no positives": (rows("label,score", "0,.1", "0,.2"), {}, of_class("1", recall=None, pr_auc=None)),
    "an absent class": (
        rows("label,p_a,p_b,p_c", "a,.8,.1,.1", "b,.1,.8,.1"),
        {},
        of_class("c", support=0, recall=None) | {"overall": {"recall_macro": 1.0, "log_loss": 0.2231435513}},
    ),
    "one score for every row": (
        rows("label,p_a,p_b,p_c", "a,.2,.1,.7", "b,.2,.1,.7", "c,.2,.1,.7"),
        {},
        {"classes": {name: {"recall": float(name == "c"), "pr_auc": 1 / 3} for name in "abc"}},
    ),
    "a tie, positive first": (rows("label,score", "1,.3", *["0,.3"] * 9), {}, of_class("1", pr_auc=0.1)),
    "a tie, positive last": (rows("label,score", *["0,.3"] * 9, "1,.3"), {}, of_class("1", pr_auc=0.1)),
    "certain and right": (rows("label,score", *["1,1"] * 3), {}, of_class("1", brier=0.0)),
    "a score of 1 is in the top bin": (rows("label,score", "1,.95", "0,1.0"), {}, of_class("1", ece=0.475)),
    "an empty label": (
        rows("label,predicted", "0,0", "0,1", "1,1", "1,0", ",1"),
        {"threshold": None},
        {"rows": 5, "labeled": 4, "classes": {name: {"recall": 0.5, "pr_auc": None} for name in "01"}},
    ),
    "spellings of 1 and 0": (
        rows("label,score", "1.0,.9", "True,.9", " 1 ,.1", "0.0,.1", "FALSE,.1"),
        {},
        {"confusion": {"0": {"0": 2, "1": 0}, "1": {"0": 1, "1": 2}}},
    ),
    "classes that look like numbers": (
        rows("label,predicted", "foo,foo", "101,101", "102,101"),
        {"threshold": None, "classes": ["foo", "101", "102"]},
        {"classes": {"foo": {"recall": 1.0}, "101": {"recall": 1.0}, "102": {"recall": 0.0}}},
    ),
    "classes that look like missing values": (
        rows("label,predicted", "NA,NA", "None,None", "eu,NA"),
        {"threshold": None, "classes": ["NA", "None", "EU"]},
        {"labeled": 3, "classes": {name: {"support": 1} for name in ("NA", "None", "EU")}},
    ),
    "classes that differ only by case": (
        rows("label,predicted", "ab,ab", "AB,AB", "Ab,ab"),
        {"threshold": None, "classes": ["ab", "AB"]},
        {"labeled": 2, "classes": {"ab": {"support": 1}, "AB": {"support": 1}}},
    ),
    "scores are paired by name": (
        rows("label,p_z,p_a,p_m", "z,.8,.1,.1", "a,.1,.8,.1"),
        {"classes": ["a", "m", "z"]},
        {"overall": {"accuracy": 1.0}},
    ),
    "the first class wins a tie": (rows("label,p_b,p_a,p_c", "b,.4,.4,.2"), {}, of_class("b", recall=1.0)),
    "a score at the threshold is flagged": (rows("label,score", "1,.5"), {}, of_class("1", recall=1.0)),
    "the positive class may come first": (
        rows("label,score", "bad,.9", "good,.2", "good,.6"),
        {"classes": ["bad", "good"], "positive": "bad"},
        of_class("bad", recall=1.0, precision=0.5, roc_auc=1.0),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_one_window(csv_model, name):
    lines, settings, expected = CASES[name]
    assert_same(evaluated(csv_model(lines, **settings))["windows"], [expected])


def test_probabilities_must_nearly_sum_to_one(csv_model):
    result = evaluated(csv_model(rows("label,p_a,p_b,p_c", "a,.33,.33,.33", "a,.5,.5,.5")))
    assert (result["windows"][0]["rows"], result["rejected"]) == (1, {"bad_score": 1})


def test_recall_of_zero_pages_and_keeps_paging(csv_model):
    lines = [f"2026-01-{day:02},{label},.1" for day in range(1, 29) for label in (0, 1) * 10]
    result = evaluated(csv_model(["time,label,score", *lines], floors={"1": {"recall": 0.8}}))
    [incident] = [incident for incident in result["incidents"] if incident["kind"] == "floor"]
    assert (incident["raised"], incident["cleared"]) == ("2026-01-02T00:00:00Z", None)


def test_a_floor_without_positives_is_unknown(csv_model):
    result = evaluated(csv_model(rows("label,score", "0,.1", "0,.2"), floors={"1": {"recall": 0.8}}))
    assert [check["state"] for check in result["checks"] if check["kind"] == "floor"] == ["unknown"]


def test_a_day_of_23_hours(csv_model):
    lines = ["time,label,score", "2022-03-13T23:30:00,1,.9", "2022-03-14T00:00:00,1,.9"]
    windows = evaluated(csv_model(lines, timezone="US/Pacific"))["windows"]
    assert [(window["start"], window["end"]) for window in windows] == [
        ("2022-03-13T08:00:00Z", "2022-03-14T07:00:00Z"),
        ("2022-03-14T07:00:00Z", "2022-03-15T07:00:00Z"),
    ]


def test_each_segment_value_has_its_own_metrics(csv_model):
    model = csv_model(rows("label,score,region", "1,.9,eu", "1,.1,us", "1,.9,us", "1,.1,"), segments=["region"])
    regions = evaluated(model)["windows"][0]["segments"]["region"]
    assert {name: own["classes"]["1"]["recall"] for name, own in regions.items()} == {
        "eu": 1,
        "us": 0.5,
        "(missing)": 0,
    }


def test_the_smallest_segment_values_fold_unless_a_floor_names_them(csv_model):
    lines = rows("label,score,shop", *(f"1,.9,{shop}" for shop in "aaabbcde"))
    floors = [{"segment": "shop", "values": ["e"], "floors": {"1": {"recall": 0.5}}}]
    model = csv_model(lines, segments=["shop"], max_segment_values=2, segment_floors=floors)
    shops = evaluated(model)["windows"][0]["segments"]["shop"]
    assert {name: own["rows"] for name, own in shops.items()} == {"a": 3, "b": 2, "e": 1, "(other)": 2}


def test_a_dated_threshold_leaves_the_past_alone(csv_model):
    lines = ["time,label,score", "2026-01-01,1,.4", "2026-01-02,1,.4"]
    model = csv_model(lines, threshold=[{"value": 0.5}, {"from": "2026-01-02", "value": 0.3}])
    assert [window["classes"]["1"]["recall"] for window in evaluated(model)["windows"]] == [0, 1]


def test_bad_rows_are_counted_by_reason(csv_model):
    lines = rows("label,score,weight", "1,.9,1", "1,1.2,1", "1,,1", "1,high,1", "1,.9,-1", "maybe,.9,1")
    result = evaluated(csv_model([*lines, "soon,1,.9,1", "9999-12-31,1,.9,1"]))
    assert result["rejected"] == {"bad_score": 3, "bad_weight": 1, "bad_label": 1, "bad_time": 2}
    assert (result["windows"][0]["rows"], result["windows"][0]["labeled"]) == (2, 1)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (rows("label,score", "1,90", "0,20"), "every row was rejected .2 as bad_score.*predictions.csv scores"),
        (rows("label,score", "fraud,.9", "legit,.1"), "no label is one of 0, 1"),
    ],
)
def test_data_that_is_all_wrong_is_an_error(csv_model, lines, message):
    with pytest.raises(InputError, match=message):
        evaluated(csv_model(lines))


@pytest.mark.parametrize("name", ["later.csv.zip", "later.feather"])
def test_rows_in_a_form_that_cannot_be_read_are_not_skipped_in_silence(tmp_path, name):
    (tmp_path / "first.csv").write_text("ts,score,label\n2026-01-01,.9,1\n")
    (tmp_path / name).write_bytes(b"rows")
    with pytest.raises(InputError, match=f"{name} is a .* file, which cannot be read"):
        evaluated(model_config(tmp_path, predictions={"path": ".", "time": "ts", "score": "score", "label": "label"}))
