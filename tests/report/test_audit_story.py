"""An audit's first screen tells one story, and nothing under it says otherwise."""

import html
import re
import shlex
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from tests.analysis.test_advice_applied import RESULTS, matches  # noqa: F401 (a fixture)
from tests.report.audited import MARCH, PREDICTIONS, audit, command, healthy, missing, text_of

OTHER_MONTHS = re.compile("January|February|April|May|November|December")


def flights(folder, *flags):
    rows = pd.read_parquet(files("monitor.demo") / "flights_cancelled.parquet")
    return audit(folder, rows, *flags, as_of=None, threshold=0.0051, timezone="America/New_York", segments=["origin"])


@pytest.mark.parametrize("month", [("2013-03-01", "2013-04-01"), ("2013-12-01", "2014-01-01")])
def test_a_healthy_month_of_the_flights_leaves_nothing_to_do(tmp_path, month):
    found = flights(tmp_path, "--from", month[0], "--to", month[1])
    assert (found["verdict"], found["advice"]) == ("Stable: no floor was breached.", [])
    assert "Nothing to do" in found.first_screen
    assert "act" not in found.statuses
    assert not re.search(r"(?i)retrain|\bfell\b|0\.375|37\.5%|is worse", text_of(found.page))
    assert not re.search(r'class="pill (act|breach)|class="[^"]*shade breach', found.page)
    assert found.page.index("Optional tuning") > found.page.index("Incidents and changes")


def test_the_flights_tell_one_story(tmp_path):
    found = flights(tmp_path)
    story = " ".join((found["verdict"], *found["story"]))
    assert story in found.first_screen
    assert re.findall(r"\d+ [A-Z][a-z]+", story) == ["25 April", "5 November"]
    assert re.findall(r"(\d+) of every 100", found.first_screen) == ["37", "80", "96"]
    assert not re.search(r"0\.\d|%|Stale", found.first_screen)
    assert [found.first_screen.count(f"{term}. ") for term in ("Recall", "Floor", "Baseline")] == [1, 1, 1]


def test_a_breach_counts_in_the_month_before_its_alert(tmp_path):
    found = flights(tmp_path, "--from", "2013-04-01", "--to", "2013-05-01")
    assert found["status"] == "act"
    assert "72 of every 100" in found.first_screen


def test_a_period_inside_a_longer_incident_has_its_own_figures(tmp_path):
    rows = healthy()
    rows = missing(rows, rows.ts.between("2026-02-10", "2026-04-06"))
    found, cases = audit(tmp_path, rows, *MARCH), rows.query("march > 0 and label == 1")
    assert found["verdict"] == "Not stable: recall of class 1 was under its floor from 1 March to 31 March 2026."
    assert f"({(cases.score >= 0.5).sum()} of {len(cases)})" in found["story"][0]
    assert not OTHER_MONTHS.search(" ".join((*found["story"], *found["advice"], found.finding("stability")["verdict"])))
    [floor] = (one for one in found["incidents"] if one["kind"] == "floor")
    assert (floor["began_before_period"], floor["lasted_beyond_period"]) == (True, True)
    assert "it began before it and lasted beyond it" in found.page


@pytest.mark.parametrize(("until", "status"), [("2026-03-01", "fine"), ("2026-03-05", "act")])
def test_an_alert_that_clears_in_the_period_counts_only_if_the_fault_reached_it(tmp_path, until, status):
    rows = healthy()
    found = audit(tmp_path, missing(rows, rows.ts.between("2026-02-15", until)), *MARCH)
    assert any(one["kind"] == "floor" and one["began_before_period"] for one in found["incidents"])
    assert found["status"] == status


def test_an_alert_that_has_not_cleared_is_not_called_stable(tmp_path):
    rows = healthy()
    rows = missing(rows, rows.ts.between("2026-02-15", "2026-03-01"))
    found = audit(tmp_path, rows, "--from", "2026-03-01", "--to", "2026-03-04")
    assert (found["status"], "had not cleared" in found["verdict"]) == ("act", True)


def test_dates_inside_weekly_windows_give_every_section_the_same_rows(tmp_path):
    found = audit(tmp_path, healthy(), "--from", "2026-02-04", "--to", "2026-03-25", window="1w")
    extent = "2026-02-09T00:00:00Z", "2026-03-30T00:00:00Z", 49 * 240
    threshold = found.finding("threshold")
    assert (found["from"], found["to"], found["data_quality"][0]["value"]) == extent
    for one in (found.finding("explain"), found.finding("compare")["after"]):
        assert (one["from"], one["to"], one["rows"]) == extent
    assert threshold["chosen_on"]["rows"] + threshold["confirmed_on"]["rows"] == extent[2]
    assert "the rows from 9 February to 29 March 2026" in found["caveats"][0]


@pytest.mark.parametrize("floors", [None, {"home": {"recall": 0.5}}, {"draw": {"recall": 0.3}}])
def test_a_class_that_is_never_caught_is_said_to_be(tmp_path, matches, floors):  # noqa: F811
    rows = matches.assign(ts=pd.to_datetime(matches.get("ts", matches.get("date"))))[["ts", "label", *RESULTS]]
    predictions = {"path": "rows.parquet", "time": "ts", "label": "label", "scores": {name: name for name in RESULTS}}
    found = audit(tmp_path, rows, predictions=predictions, floors=floors, threshold=None, segments=None, window="1w")
    assert (found["status"], found["verdict"]) == ("act", "Needs attention: class draw is almost never caught.")
    assert [one["class"] for one in found["findings"][:3] if one["status"] == "act"] == ["draw"]


def false_alarms(rows, where):
    return rows.assign(score=rows.score.mask(where & (rows.label == 0) & (rows.index % 3 == 0), 1 - rows.score))


@pytest.mark.parametrize(
    ("spoil", "settings", "subject", "story"),
    [
        (false_alarms, {"floors": {1: {"precision": 0.7, "recall": 0.8}}}, "precision of class 1", "that it flagged"),
        (false_alarms, {"floors": {1: {"pr_auc": 0.9}}}, "PR-AUC of class 1", "its PR-AUC"),
        (false_alarms, {"overall_floors": {"accuracy": 0.9}}, "accuracy", "it was right about"),
        (
            lambda rows, where: missing(rows, where & (rows.region == "eu")),
            {"floors": None, "segment_floors": [{"segment": "region", "floors": {1: {"recall": 0.8}}}]},
            "recall of class 1 where region = eu",
            "where region = eu, it caught",
        ),
        (lambda rows, where: rows.assign(score=rows.score.mask(where, 0.1)), {}, "the scores were dead", "same score"),
    ],
)
def test_a_breach_is_introduced_by_its_own_metric(tmp_path, spoil, settings, subject, story):
    rows = healthy()
    assert audit(tmp_path, rows, *MARCH, **settings)["status"] == "fine"
    found = audit(tmp_path, spoil(rows, rows.march.between(10, 20)), *MARCH, **settings)
    assert found["verdict"].startswith(f"Not stable: {subject}")
    assert found["verdict"].endswith("from 10 March to 20 March 2026.")
    assert story in found["story"][0]
    assert ("etrain" in text_of(found.page)) <= ("dead" not in subject)


def test_a_month_without_any_score_is_not_merely_empty(tmp_path):
    rows = healthy()
    found = audit(tmp_path, rows.assign(score=rows.score.mask(rows.march > 0)), *MARCH)
    assert found["verdict"] == "Not stable: the scores were dead from 1 March to 31 March 2026."


def test_cases_of_one_window_are_not_called_too_few(tmp_path):
    found = audit(tmp_path, healthy(rows=480, days=30), "--from", "2026-01-20", "--to", "2026-01-21")
    assert re.match(r"Too few windows.*of the \d\d cases.*lie in one window", found.finding("threshold")["verdict"])


@pytest.mark.parametrize("fault", ["version", "stale", "labels"])
def test_advice_runs_as_pasted(tmp_path, monkeypatch, fault):
    rows, folder = healthy().assign(id=lambda rows: rows.index), tmp_path / "my models"
    folder.mkdir()
    monkeypatch.chdir(folder)
    settings = {"predictions": PREDICTIONS | {"id": "id"}, "labels_complete_after": "1d"}
    if fault == "version":
        rows = false_alarms(rows, rows.march > 9).assign(version=np.where(rows.ts < "2026-02", "v1", "v2"))
        settings = {"predictions": PREDICTIONS | {"version": "version"}, "floors": {1: {"precision": 0.7}}}
    elif fault == "labels":
        rows = rows.assign(label=rows.label.where(rows.score > 0.5))
    found = audit(folder, rows, *MARCH[:2], as_of="2026-06-01" if fault == "stale" else "2026-04-11", **settings)
    report = found.page.partition('id="record"')[0]
    commands = {html.unescape(one) for one in re.findall(r"<code>recallwatch ([^<]+)</code>", report)}
    assert commands
    for words in commands:
        assert command(*shlex.split(words)).exit_code in (0, 3, 4), words
    assert set(re.findall(r"--[a-z-]+", text_of(re.sub("<code>.*?</code>", "", report)))) <= {"--from", "--to"}


@pytest.mark.parametrize("name", ["a", "b", "c"])
def test_a_breach_among_many_classes_quotes_its_own_class(tmp_path, name):
    rows = healthy()
    label = pd.Series(np.array(["a", "b", "c"])[rows.index % 3])
    rows = rows.assign(label=label, guess=label.mask((label == name) & (rows.march > 0) & (rows.index % 4 > 0), "d"))
    predictions = {"path": "rows.parquet", "time": "ts", "predicted": "guess", "label": "label"}
    settings = {"predictions": predictions, "threshold": None, "classes": list("abcd")}
    found = audit(tmp_path, rows, *MARCH, floors={name: {"recall": 0.8}}, **settings)
    assert f"caught 25 of every 100 cases of class {name} (620 of 2,480)" in found["story"][0]


def test_a_segment_that_fell_comes_before_one_that_was_always_weak(tmp_path):
    rows = healthy(rows=900).assign(region=lambda rows: np.array(["eu", "us", "asia"])[rows.index % 3])
    rows = missing(rows, (rows.region == "us") | ((rows.region == "eu") & rows.march.between(10, 15)))
    found = audit(tmp_path, rows, *MARCH, floors={1: {"recall": 0.5}})
    assert [row["segment"] for row in found["segments"][:2]] == ["region = eu", "region = us"]
    assert "region = eu fell" in found.first_screen
