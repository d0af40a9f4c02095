"""Every command, gauge and page agrees with `evaluate`, and one fault reaches a person once."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.config import load_config
from monitor.prometheus.exposition import Exposition
from monitor.refresh.evaluation import evaluate
from monitor.refresh.snapshot import Snapshot
from monitor.report.page import render_page
from monitor.windows import parse_time
from tests.checks.test_earned import START, is_miss, log
from tests.prometheus.results import Scrape

DAYS = 45
ANALYSES = ("explain", "threshold", "calibrate", "compare", "leakage")
RECALL = {1: {"recall": 0.8}}
# Each takes the rows, and gives them and the settings that differ.
FAULTS = {
    "recall fell lately": lambda rows: (rows.assign(score=rows.score.mask(rows.day > 41, rows.score / 2)), {}),
    "a PR-AUC floor": lambda rows: (rows, {"floors": {1: {"pr_auc": 0.99}}}),
    "a segment floor": lambda rows: (
        rows,
        {"segment_floors": [{"segment": "region", "floors": {1: {"recall": 0.99}}}]},
    ),
    "a segment that is gone": lambda rows: (
        rows[(rows.region == "us") | (rows.day < 20)],
        {"segment_floors": [{"segment": "region", "values": ["eu"], "floors": RECALL}]},
    ),
    "rejected cases": lambda rows: (
        rows.assign(score=rows.score.mask((rows.label == 1) & (rows.luck < 0.17))),
        {"floors": {1: {"recall": 0.85}}},
    ),
    "many rejected rows": lambda rows: (rows.assign(score=rows.score.mask((rows.label == 0) & (rows.luck < 0.05))), {}),
    "foreign labels": lambda rows: (
        rows.assign(label=rows.label.mask(is_miss(rows) | (rows.luck < 0.003), 7)),
        {"floors": {1: {"recall": 0.9}}},
    ),
    "stale predictions": lambda rows: (rows[rows.day < 38], {}),
    "stalled labels": lambda rows: (rows.assign(label=rows.label.mask(rows.day > 35)), {"labels_complete_after": "2d"}),
    "a recent fix": lambda rows: (rows, {"fixes": "2026-02-14T12:00"}),
    "one version fell": lambda rows: (
        rows.assign(score=rows.score.mask(rows.id % 20 == 0, 0.1), version=np.where(rows.id % 20, "a", "b")),
        {},
    ),
}


class Case:
    def __init__(self, folder, rows, settings):
        rows.to_parquet(folder / "rows.parquet")
        predictions = {"path": "rows.parquet", "time": "ts", "score": "score", "label": "label"}
        predictions |= {"version": "version"} if "version" in rows else {}
        model = {"predictions": predictions, "threshold": 0.5, "segments": ["region"], "floors": RECALL} | settings
        self.folder, self.path = folder, folder / "config.yml"
        self.path.write_text(yaml.safe_dump({"models": {"m": model}}))
        self.as_of = str(START + pd.Timedelta(days=rows.attrs.get("days", DAYS)))

    def run(self, command, *flags):
        arguments = [command, str(self.path), "--as-of", self.as_of, *map(str, flags)]
        return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)

    def snapshot(self):
        model = load_config(self.path).models["m"]
        now = parse_time(self.as_of, model.timezone)
        return Snapshot(now, (evaluate(model, now),))

    def alerts(self):
        """The kinds of the breaches that the rules would tell of, with their versions and classes."""
        samples = Scrape(Exposition().render(self.snapshot())).samples
        names = {"recallwatch_floor_breached": "floor", "recallwatch_drift_detected": "drift"}

        def subject(kind, labels):
            return kind, labels["version"], labels["class"], labels["metric"]

        raised = {subject(names[one.name], one.labels) for one in samples if one.name in names and one.value}
        silenced = {subject(one.labels["kind"], one.labels) for one in samples if one.name.endswith("check_silenced")}
        return {alert[:3] for alert in raised - silenced}, raised


def rows_of(recall=0.93, seed=0, days=DAYS):
    rows = log(recall, days=days, rows=600, prevalence=0.05, seed=seed)
    rows.attrs["days"] = days
    return rows.assign(region=np.where(rows.id % 2, "eu", "us"))


def claims_of_health(case):
    """Whatever says that the model is in order."""
    snapshot, claims = case.snapshot(), []
    for command in ANALYSES:
        found = json.loads(case.run(command, "--format", "json").stdout)
        claims += [command] * (found["status"] == "fine" or found["model_verdict"]["level"] == "ok")
    case.run("audit", "--out", case.folder / "audit")
    [audit] = json.loads((case.folder / "audit/findings.json").read_text())["models"]
    claims += ["audit"] * any(one["status"] == "fine" for one in (audit, *audit["findings"][-len(ANALYSES) :]))
    claims += ["check"] * ("verdict   OK" in case.run("check").stdout)
    claims += ["table"] * case.run("evaluate").stdout.startswith("OK")
    claims += ["json"] * (json.loads(case.run("evaluate", "--format", "json").stdout)["verdicts"]["m"]["level"] == "ok")
    claims += ["page"] * bool(re.search("<title>OK", render_page(snapshot)))
    samples = Scrape(Exposition().render(snapshot)).samples
    states = [one.value for one in samples if one.name.endswith("check_state") and one.labels["kind"] == "floor"]
    return claims + ["gauges"] * (max(states) < 2)


def test_a_healthy_model_is_said_to_be(tmp_path):
    case = Case(tmp_path, rows_of(), {})
    assert case.run("evaluate").exit_code == 0
    assert set(claims_of_health(case)) >= {"explain", "audit", "check", "table", "json", "page", "gauges"}


@pytest.mark.parametrize("seed", range(len(FAULTS) + 3))
def test_nothing_calls_a_model_healthy_when_evaluate_does_not(tmp_path, seed):
    """Each fault alone, and then several at once."""
    random, names = np.random.default_rng(seed), list(FAULTS)
    rows, settings = rows_of(seed=seed), {}
    for name in [names[seed]] if seed < len(names) else random.choice(names, 3, replace=False):
        rows, more = FAULTS[name](rows)
        settings |= more
    case = Case(tmp_path, rows, settings)
    assert case.run("evaluate").exit_code in (3, 4)
    assert claims_of_health(case) == []


def test_a_period_that_is_over_keeps_its_own_verdict(tmp_path):
    case = Case(tmp_path, rows_of(np.repeat([0.93, 0.3], [40, 5])), {})
    found = json.loads(case.run("explain", "--to", "2026-02-05", "--format", "json").stdout)
    assert (found["status"], found["model_verdict"]["text"]) == ("fine", "at the end of this period, the floor holds")


def test_the_only_version_pages_once_and_its_drift_is_silent(tmp_path):
    case = Case(tmp_path, rows_of(np.repeat([0.93, 0.3], [35, 10])).assign(version="v1"), {})
    alerts, raised = case.alerts()
    assert alerts == {("floor", "v1", "1")}
    assert raised >= {("floor", "", "1", "recall"), ("drift", "", "1", "recall"), ("drift", "v1", "1", "calibration")}
    assert case.run("backtest").stdout.startswith("m: 1 page and 0 tickets")
    assert case.run("evaluate").stdout.count("recall floor of class 1") == 1


def pages_of(case):
    found = json.loads(case.run("backtest", "--format", "json").stdout)["models"]
    return [(entry["version"], one["kind"], one.get("segment")) for entry in found for one in entry["incidents"]]


def test_a_release_during_a_fault_is_no_new_page(tmp_path):
    rows = rows_of(np.repeat([0.93, 0.3], [35, 10]))
    case = Case(tmp_path, rows.assign(version=np.where(rows.day < 40, "v1", "v2")), {})
    assert pages_of(case) == [("v1", "floor", None)]
    assert case.alerts()[0] == {("floor", "v1", "1")}


def test_a_fault_of_all_versions_and_segments_is_one_page_and_no_ticket_follows(tmp_path):
    rows = rows_of(np.repeat([0.93, 0.1, 0.93], [35, 10, 30]), days=75)
    settings = {"segment_floors": [{"segment": "region", "floors": RECALL}]}
    case = Case(tmp_path, rows.assign(version=np.where(rows.luck < 0.5, "a", "b")), settings)
    assert pages_of(case) == [(None, "floor", None)]


def test_an_outgoing_version_is_not_too_old(tmp_path):
    rows = rows_of()
    rows["version"] = np.where(rows.day < 25, "v1", "v2")
    assert Case(tmp_path, rows, {"labels_complete_after": "10d"}).run("evaluate").exit_code == 0
    rows["version"] = np.where(rows.day < 33, "v1", "v2")
    rows["label"] = rows.label.mask((rows.day == 32) & (rows.luck < 0.1))
    case = Case(tmp_path, rows, {"labels_complete_after": "13d"})
    assert {check.reason for check in case.snapshot().models[0].versions[1].checks if check.kind == "floor"} == {None}


def test_versions_too_short_to_page_still_page_together(tmp_path):
    rows = rows_of(0.68)
    case = Case(tmp_path, rows.assign(version=rows.day.astype(str)), {})
    assert case.alerts()[0] == {("floor", "", "1")}


def test_one_drift_is_one_ticket(tmp_path):
    case = Case(tmp_path, rows_of(np.repeat([0.93, 0.3], [35, 10])), {"floors": {}})
    alerts, raised = case.alerts()
    assert alerts == {("drift", "", "1")} and len(raised) >= 4
    assert case.run("backtest").stdout.startswith("m: 0 pages and 1 ticket,")
