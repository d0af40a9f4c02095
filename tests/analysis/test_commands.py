"""The five commands, from files to what they print."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from monitor.analysis.finding import Scope
from monitor.cli import build_app
from monitor.config import load_config
from monitor.errors import InputError
from monitor.refresh.evaluation import evaluate
from monitor.report.audit.analyses import every_finding
from monitor.windows import DAY, clock
from tests.analysis.synthetic import leak_sets, log, plant, spoiled

COMMANDS = ("threshold", "calibrate", "explain", "compare", "leakage")
PREDICTIONS = {"path": "rows.csv", "time": "ts", "score": "score", "label": "label"}
HOSTILE = "=cmd|'/c calc'!A1\x1b[2J"


def save(frame, path):
    times = {name: pd.to_datetime(frame[name], unit="us") for name in ("ts", "label_time") if name in frame}
    frame.assign(**times).to_csv(path, index=False)


@pytest.fixture
def site(tmp_path):
    def write(frame, names=("m",), **settings):
        save(frame, tmp_path / "rows.csv")
        model = {"predictions": PREDICTIONS, "threshold": 0.3} | settings
        models = {name: {key: value for key, value in model.items() if value is not None} for name in names}
        (tmp_path / "config.yml").write_text(yaml.safe_dump({"models": models}, sort_keys=False))

        def run(command, *flags):
            arguments = [command, str(tmp_path / "config.yml"), "--as-of", "2026-12-01", *map(str, flags)]
            printed = CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout
            return json.loads(printed) if "json" in flags else printed

        return run

    return write


@pytest.fixture(scope="module")
def faulty():
    frame = log(0, 6_000).replace({"region": {"eu": HOSTILE}})
    return spoiled(frame, (frame.region == HOSTILE) & (frame.label == 1), 0.8)


@pytest.mark.parametrize("command", COMMANDS)
def test_prints_each_format(site, faulty, command):
    run = site(faulty, floors={1: {"recall": 0.8}})
    table, lines = run(command), list(csv.reader(io.StringIO(run(command, "--format", "csv"))))
    assert "What to do" in table
    assert "\x1b" not in table
    assert max(map(len, table.splitlines())) <= 80
    assert len(lines) > 1
    assert run(command, "--format", "json")["kind"] == command


def test_explain_picks_columns_and_keeps_formulas_as_text(site, faulty, tmp_path):
    run = site(
        faulty.assign(logit=np.log(faulty.score), fine=1 - faulty.label, note=[f"n{each}" for each in faulty.id])
    )
    data = run("explain", "--format", "json", "--rows", tmp_path / "new" / "wrong.csv")
    assert data["columns"] == ["region", "channel", "device", "amount"]
    assert data["segments"][0]["where"] == {"region": HOSTILE}
    assert f"'{HOSTILE}" in set(pd.read_csv(tmp_path / "new" / "wrong.csv").region)


def test_explain_searches_segments_and_named_columns(site, faulty):
    run = site(faulty, segments=["channel"])
    assert run("explain", "--columns", "region, amount", "--format", "json")["columns"] == [
        "channel",
        "region",
        "amount",
    ]
    with pytest.raises(InputError, match="regoin"):
        run("explain", "--columns", "regoin")


def test_calibrate_exports_json(site, tmp_path):
    frame = log(0)
    run = site(frame.assign(score=frame.score**0.3))
    data = run("calibrate", "--out", tmp_path / "map.json", "--format", "json")
    assert json.loads((tmp_path / "map.json").read_text()) == data["calibrator"]
    with pytest.raises(InputError, match="--out: cannot write"):
        run("calibrate", "--out", tmp_path)


def test_from_and_to_bound_the_rows(site, faulty):
    data = site(faulty)("threshold", "--from", "2026-02-01T12:00", "--to", "2026-03-01", "--format", "json")
    assert (data["chosen_on"]["from"], data["confirmed_on"]["to"]) == ("2026-02-01T12:00:00Z", "2026-03-01T00:00:00Z")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "choose one with --model. They are a and b"),
        (("--model", "a", "--class", "2"), "--class: '2' is not one of"),
        (("--model", "a", "--from", "2026-02-01", "--to", "2026-01-01"), "--to must be later"),
        (("--model", "a", "--from", "2030-01-01"), "no predictions in this period"),
        (("--model", "a", "--version", "v1"), "no `version` column"),
    ],
)
def test_bad_flags_get_a_message(site, flags, message):
    with pytest.raises(InputError, match=message):
        site(log(0, 500), names="ab")("threshold", *flags)


def test_many_classes_are_one_against_the_rest(site):
    rng, frame = np.random.default_rng(0), log(0, 6_000)
    truth, names = rng.integers(0, 3, len(frame)), ["cat", "dog", "fox"]
    seen = np.where((truth == 2) & (frame.channel == "app"), 1, truth)
    odds = np.exp(rng.normal(size=(len(frame), 3)) + 2.5 * np.eye(3)[seen])
    frame[names], frame["label"] = odds / odds.sum(axis=1, keepdims=True), np.array(names)[truth]
    predictions = {"path": "rows.csv", "time": "ts", "label": "label", "scores": dict(zip(names, names, strict=True))}
    run = site(frame, predictions=predictions, threshold=None, floors={"cat": {"recall": 0.97}})
    explained, chosen = run("explain", "--format", "json"), run("threshold", "--format", "json")
    assert (explained["segments"][0]["where"], explained["segments"][0]["class"]) == ({"channel": "app"}, "fox")
    assert (explained["confused"][0]["class"], explained["confused"][0]["predicted"]) == ("fox", "dog")
    later = frame[frame.ts >= pd.Timestamp(chosen["confirmed_on"]["from"]).value // 1000].query("label == 'cat'")
    assert chosen["confirmed_on"]["recall"] == pytest.approx((later.cat >= chosen["threshold"]).mean())
    assert run("calibrate", "--class", "dog", "--format", "json")["calibrator"]["class"] == "dog"
    assert {each["class"] for each in run("compare", "--format", "json")["differences"]} == {*names, None}


def test_without_scores_the_rest_still_runs(site, faulty, tmp_path):
    predictions = {"path": "rows.csv", "time": "ts", "predicted": "said", "label": "label"}
    site(faulty.assign(said=(faulty.score >= 0.3) * 1).drop(columns="score"), predictions=predictions, threshold=None)
    model = load_config(tmp_path / "config.yml").models["m"]
    findings = {finding.kind: finding for finding in every_finding(evaluate(model, clock()), Scope())}
    assert [kind for kind in COMMANDS if "needs scores" in findings[kind].verdict] == ["threshold", "calibrate"]
    assert findings["explain"].data["segments"][0]["where"] == {"region": HOSTILE}


def test_late_outcomes_wait_for_their_window_to_be_final(site, tmp_path):
    frame = log(0)
    save(frame.assign(label_time=frame.ts + DAY)[["id", "label", "label_time"]], tmp_path / "outcomes.csv")
    run = site(
        frame.drop(columns="label"),
        predictions={"path": "rows.csv", "id": "id", "time": "ts", "score": "score"},
        outcomes={"path": "outcomes.csv", "id": "id", "label": "label", "time": "label_time"},
        labels_complete_after="30d",
    )
    assert run("threshold", "--format", "json")["confirmed_on"]["to"] == "2026-03-12T00:00:00Z"


@pytest.mark.parametrize(
    ("reviewed", "settings", "advice"),
    [(0, {}, "only ever labelled"), (0, {"unlabeled_as": 0}, "only ever labelled"), (0.2, {}, "more often")],
)
def test_selected_labels_are_never_fine(site, tmp_path, reviewed, settings, advice):
    frame = log(0, 6_000)
    labeled = (frame.score >= 0.3) | (np.random.default_rng(1).random(len(frame)) < reviewed)
    site(frame.assign(label=frame.label.where(labeled)), labels_complete_after="1d", **settings)
    for finding in every_finding(evaluate(load_config(tmp_path / "config.yml").models["m"], clock()), Scope())[:4]:
        assert finding.status != "fine"
        assert advice in finding.advice[0]


@pytest.mark.parametrize("floors", [{0: {"recall": 0.9999}}, {1: {"precision": 0.999}}])
def test_explain_is_not_fine_while_any_floor_is_missed(site, floors):
    assert site(log(0, 6_000), stale_after="1y")("explain", "--format", "json")["status"] == "fine"
    found = site(log(0, 6_000), floors=floors)("explain", "--format", "json")
    assert (found["status"], "under its floor" in found["verdict"]) == ("act", True)


def test_leakage_clears_nothing_that_it_could_not_check(site):
    found = site(log(0, 500).assign(label=0))("leakage", "--format", "json")
    assert found["verdict"].startswith("Cannot tell")


def test_an_unreadable_set_costs_only_its_own_finding(site, faulty, tmp_path):
    site(faulty, leakage={"train": {"path": "gone.csv"}})
    findings = every_finding(evaluate(load_config(tmp_path / "config.yml").models["m"], clock()), Scope())
    assert [finding.kind for finding in findings if "gone.csv" in finding.verdict] == ["leakage"]


def test_leakage_reads_its_sets_from_the_config(site, tmp_path):
    planted = ["shared_ids", "duplicate_rows", "feature_after_prediction"]
    sets = leak_sets(0)
    for check in planted:
        plant(check, sets, 0)
    save(sets["train"].drop(columns=["score", "ts"]), tmp_path / "train.csv")
    sets["test"].assign(ts=pd.to_datetime(sets["test"].ts, unit="us")).to_parquet(tmp_path / "test.parquet")
    run = site(
        sets["live"],
        predictions=PREDICTIONS | {"id": "id"},
        baseline={"path": "test.parquet"},
        leakage={"train": {"path": "train.csv"}, "feature_times": ["updated"], "features": ["age", "amount", "region"]},
    )
    assert run("leakage", "--format", "json")["found"] == planted
    assert run("compare", "--format", "json")["before"]["rows"] == 2_000
    assert run("explain", "--format", "json")["drop"]["by_column"]
