"""Shadows, shared ids and the gate, through the commands."""

import json
import textwrap

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from monitor.analysis.finding import Scope
from monitor.analysis.gate import at_the_gate
from monitor.analysis.inquiry import Inquiry
from monitor.api import Monitor
from monitor.cli import build_app
from monitor.errors import InputError
from monitor.windows import DAY, rfc3339
from tests.builders import START
from tests.shapes.logs import SHAPES, Maker
from tests.two_versions import NOW, day_of, model_of, scored

GOOD, BAD = 0.9, 0.5
ANALYSES = ("threshold", "calibrate", "explain", "leakage")


@pytest.fixture
def run(tmp_path):
    def command(frame, *arguments, as_of=NOW, **settings):
        frame.to_parquet(tmp_path / "rows.parquet")
        columns = {"path": "rows.parquet", "id": "id", "time": "ts", "score": "score", "label": "label"}
        model = {"predictions": columns | {"version": "version"}, "threshold": 0.5, "floors": {1: {"recall": 0.8}}}
        (tmp_path / "config.yml").write_text(yaml.safe_dump({"models": {"m": model | settings}}))
        flags = [arguments[0], str(tmp_path / "config.yml"), "--as-of", rfc3339(as_of), *map(str, arguments[1:])]
        return CliRunner().invoke(build_app(), flags, catch_exceptions=False)

    return command


@pytest.fixture
def ask(run):
    def answer(frame, *arguments, **settings):
        done = run(frame, *arguments, "--format", "json", **settings)
        found = json.loads(done.stdout)
        assert done.exit_code == found.get("exit_status", 0)
        return found

    return answer


def of(frame, version):
    return frame[frame.version == version]


def missing(frame, where, share, seed=0):
    """With a share of v2's scores in some rows set low."""
    hit = where & (frame.version == "v2") & (np.random.default_rng(seed).random(len(frame)) < share)
    return frame.assign(score=frame.score.mask(hit, frame.score / 10))


def without_notes(found):
    return {key: value for key, value in found.items() if key != "notes"}


@pytest.mark.parametrize(("live", "shadow", "status"), [(GOOD, BAD, 0), (BAD, GOOD, 3)])
def test_the_live_version_alone_sets_the_exit_status(run, live, shadow, status):
    frame = scored({"v1": live, "v2": shadow}, rows=100)
    assert run(frame, "evaluate", shadow="v2").exit_code == status
    assert ("Expect a page" in run(frame, "check", shadow="v2").stderr) == bool(status)


@pytest.mark.parametrize("command", ANALYSES)
@pytest.mark.parametrize(("live", "shadow"), [(GOOD, BAD), (BAD, GOOD)])
def test_an_analysis_says_what_it_would_without_the_shadow(ask, command, live, shadow):
    frame = scored({"v1": live, "v2": shadow}, rows=100)
    assert ask(frame, command, shadow="v2") == ask(of(frame, "v1"), command, shadow="v2")


def test_the_audit_leaves_the_shadow_out_of_its_analyses(run, tmp_path):
    frame, findings = scored({"v1": GOOD, "v2": BAD}, rows=100), []
    for rows in (frame, of(frame, "v1")):
        run(rows, "audit", "--out", tmp_path / "audit", shadow="v2")
        [model] = json.loads((tmp_path / "audit/findings.json").read_text())["models"]
        findings.append([one for one in model["findings"] if one["kind"] in (*ANALYSES, "compare")])
    assert len(findings[0]) == 5
    assert findings[0] == findings[1]


def test_a_shadow_is_analysed_when_it_is_named(ask):
    frame = scored({"v1": GOOD, "v2": BAD}, rows=100)
    alone = ask(of(frame, "v2"), "threshold")["threshold"]
    assert ask(frame, "threshold", "--version", "v2", shadow="v2")["threshold"] == alone


@pytest.mark.parametrize("broken", ["v1", "v2"])
def test_of_versions_that_share_ids_the_one_in_breach_pages_and_is_analysed(run, ask, broken):
    frame = scored({"v1": GOOD, "v2": GOOD} | {broken: BAD}, rows=100)
    done = run(frame, "evaluate")
    assert (done.exit_code, "(v1 and v2)" in done.stderr) == (3, True)
    found, named = ask(frame, "threshold"), ask(frame, "threshold", "--version", broken)
    assert (found["status"], without_notes(found)) == ("act", without_notes(named))
    assert f"Only {broken}, which is in breach" in " ".join(found["notes"])


@pytest.mark.parametrize("recall", [GOOD, BAD])
def test_with_no_one_version_in_breach_the_analyses_ask(run, recall):
    with pytest.raises(InputError, match="Choose one with --version"):
        run(scored({"v1": recall, "v2": recall}, rows=100), "threshold")


def test_ids_that_were_shared_long_ago_or_by_a_few_retries_raise_no_question(ask):
    frame = scored({"v1": GOOD, "v2": GOOD}, rows=100)
    released = frame[(frame.version == "v2") | (day_of(frame) < 10)]
    retried = frame[((frame.id % 2 == 0) == (frame.version == "v1")) | (frame.id % 100 == 1)]
    assert all(ask(rows, "threshold")["threshold"] for rows in (released, retried))


def test_compare_speaks_of_the_floors_first_and_prefers_no_version_that_fails_them(ask):
    found = ask(scored({"v1": BAD, "v2": 0.7}), "compare", shadow="v2")
    assert (found["status"], found["before"]["version"], found["after"]["version"]) == ("act", "v1", "v2")
    assert found["verdict"].startswith("Version v2 fails the recall floor of class 1")
    assert "Version v1 fails" in found["verdict"] and "is better in recall" in found["verdict"]
    assert not any("Prefer" in advice for advice in found["advice"])


def test_the_candidate_is_the_shadow_whatever_its_name_or_age(ask, run):
    frame = scored({"a": GOOD, "b": GOOD, "c": GOOD}, rows=100)
    frame = frame[(frame.version != "a") | (day_of(frame) < 39)]

    def sides(*flags, **settings):
        found = ask(frame, "compare", *flags, **settings)
        return found["before"]["version"], found["after"]["version"]

    assert sides(shadow=["a", {"version": "c", "from": "2026-01-02"}]) == ("b", "a")
    assert sides("--version", "c", shadow=["a", "c"]) == ("b", "c")
    with pytest.raises(InputError, match="several shadows: a and c"):
        run(frame, "compare", shadow=["a", "c"])


EQUAL = scored({"v1": GOOD, "v2": GOOD})
IS_CASE, IN_EU, DAY_OF = EQUAL.label == 1, EQUAL.region == "eu", day_of(EQUAL)
IS_CANDIDATE = EQUAL.version == "v2"
BY_REGION = {"segments": "region", "segment_floors": [{"segment": "region", "floors": {1: {"recall": 0.6}}}]}
GATES = {
    "equal": (EQUAL, {}, 0),
    "equal, on other ids": (EQUAL[(EQUAL.id % 2 == 0) == IS_CANDIDATE], {}, 0),
    "equal, with no shadow named": (EQUAL, {"shadow": []}, 0),
    "the cure for a breach": (scored({"v1": BAD, "v2": GOOD}), {}, 0),
    "worse only where no floor is": (
        EQUAL.assign(score=EQUAL.score.mask(IS_CANDIDATE & ~IS_CASE, EQUAL.score**0.5)),
        {},
        0,
    ),
    "worse, but over the floor": (scored({"v1": 0.95, "v2": 0.88}), {}, 3),
    "better, but under the floor": (scored({"v1": BAD, "v2": 0.7}), {}, 3),
    "worse in the other class": (
        EQUAL.assign(score=EQUAL.score.mask(IS_CANDIDATE & ~IS_CASE, EQUAL.score**0.5)),
        {"floors": {0: {"recall": 0.5}, 1: {"recall": 0.8}}},
        3,
    ),
    "worse in a segment": (missing(EQUAL, IN_EU & IS_CASE, 0.1), BY_REGION | {"floors": {}}, 3),
    "worse in accuracy": (missing(EQUAL, IS_CASE, 0.1), {"floors": {}, "overall_floors": {"accuracy": 0.5}}, 3),
    "worse in an area": (missing(EQUAL, IS_CASE, 0.1), {"floors": {1: {"pr_auc": 0.5}}}, 3),
    "never a score": (EQUAL.assign(score=EQUAL.score.mask(IS_CANDIDATE)), {}, 3),
    "dead scores that labels have yet to show": (
        EQUAL.assign(score=EQUAL.score.mask(IS_CANDIDATE & (DAY_OF > 37), 0.5), label=EQUAL.label.mask(DAY_OF > 37)),
        {"labels_complete_after": "5d"},
        3,
    ),
    "few cases": (EQUAL[EQUAL.id % 150 == 0], {}, 4),
    "no label is final": (EQUAL, {"labels_complete_after": "60d"}, 4),
    "no rows yet": (of(EQUAL, "v1"), {}, 4),
    "no rows yet, after an earlier release": (EQUAL[(DAY_OF < 20) != IS_CANDIDATE], {"shadow": "v3"}, 4),
    "a canary without labels": (
        EQUAL.assign(version=np.where(DAY_OF < 20, "v1", "v2"))[IS_CANDIDATE].pipe(
            lambda rows: pd.concat([rows, rows[-9:].assign(version="v3", id=-rows.id[-9:], label=None)])
        ),
        {"shadow": [], "labels_complete_after": "1d"},
        4,
    ),
    "it stopped scoring": (EQUAL[~IS_CANDIDATE | (DAY_OF < 30)], {}, 4),
    "it gives no score for the hard cases": (
        EQUAL.assign(score=EQUAL.score.mask(IS_CANDIDATE & IS_CASE & (EQUAL.score < 0.75))),
        {},
        3,
    ),
    "only the live version's flags are reviewed": (
        EQUAL.assign(label=EQUAL.label.where(EQUAL.id.isin(of(EQUAL, "v1").query("score >= 0.5").id))),
        {"labels_complete_after": "1d"},
        4,
    ),
    "it often gives no score": (
        EQUAL.assign(score=EQUAL.score.mask(IS_CANDIDATE & ~IS_CASE & (EQUAL.id % 9 == 0))),
        {},
        4,
    ),
    "as good as the live version, and over the floor only of late": (
        pd.concat([scored({"v1": 0.7, "v2": 0.7})[DAY_OF < 28], EQUAL[DAY_OF >= 28]]),
        {},
        4,
    ),
    "no floor": (EQUAL, {"floors": {}}, 4),
}


@pytest.mark.parametrize("case", GATES)
def test_the_gate(ask, case):
    frame, settings, status = GATES[case]
    found = ask(frame, "compare", "--gate", **{"shadow": "v2"} | settings)
    assert found["exit_status"] == status, found["verdict"]


def test_a_shadow_that_was_mended_is_judged_from_then_on(ask):
    frame = missing(EQUAL, IS_CASE & (DAY_OF < 20), 0.3)
    flags = ((), ("--from", "2026-01-21"))
    assert [ask(frame, "compare", "--gate", *some, shadow="v2")["gate"] for some in flags] == ["fail", "pass"]


def test_a_mistyped_version_is_an_error_and_not_a_doubt(run):
    with pytest.raises(InputError, match="Did you mean 'v2'"):
        run(EQUAL, "compare", "--gate", "--version", "V2")


@pytest.mark.parametrize("log", [{"cluster_size": 20}, {"day_spread": 0.5, "rows": 2000, "days": 10}])
def test_luck_that_clusters_and_days_share_fails_no_equal_candidate(tmp_path, log):
    settings = {"shadow": "v2", "floors": {"1": {"recall": 0.5}}}
    models = (model_of(tmp_path, scored({"v1": GOOD, "v2": GOOD}, seed, **log), **settings) for seed in range(8))
    assert sum(at_the_gate(Inquiry.of(model, NOW, Scope())).data["gate"] == "fail" for model in models) <= 1


def test_the_entry_that_the_gate_prints_promotes_the_shadow_and_keeps_its_past(run, ask):
    name = "2: it's #1"
    frame = scored({"v1": GOOD, name: GOOD, "old": BAD}, days=50)
    frame = frame[(frame.version == name) | (day_of(frame) < 40)]
    frame = frame.assign(ts=frame.ts.dt.tz_localize("UTC") - pd.to_timedelta((frame.version == name) * 1, "us"))
    before = {"shadow": [name, "old"], "timezone": "Asia/Kolkata"}
    printed = run(frame, "compare", "--gate", "--version", name, **before).stdout
    after = before | yaml.safe_load(textwrap.dedent(printed[printed.index("    shadow:") :]))

    def whole(**settings):
        done = run(frame, "evaluate", "--format", "json", **settings)
        assert (done.exit_code, done.stderr) == (0, "")
        return json.loads(done.stdout)["models"][0]["windows"]

    past, promoted = whole(**before), whole(as_of=NOW + 11 * DAY, **after)
    assert promoted[:40] == past[:40]
    assert sum(window["rows"] for window in promoted) == 50 * 300


def test_promoting_a_shadow_over_a_failing_version_ends_the_breach(run, ask):
    frame = scored({"v1": BAD, "v2": GOOD}, days=42)
    pasted = yaml.safe_load(ask(frame, "compare", "--gate", shadow="v2")["config"])
    frame = frame[(frame.version == "v2") | (day_of(frame) < 40)]
    assert run(frame, "evaluate", as_of=NOW + 2 * DAY, shadow=pasted["shadow"]).exit_code == 3
    assert run(frame, "evaluate", as_of=NOW + 2 * DAY, **pasted).exit_code == 0


def test_the_gate_judges_a_shadow_by_its_newest_threshold(ask):
    retuned = [0.5, {"value": 0.95, "version": "v2"}, {"value": 0.5, "version": "v2", "from": "2026-01-21"}]
    found = ask(scored({"v1": GOOD, "v2": GOOD}), "compare", "--gate", shadow="v2", threshold=retuned)
    assert (found["gate"], found["after"]["from"]) == ("pass", "2026-01-21T00:00:00Z")


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if "version" not in shape])
@pytest.mark.parametrize(("drop", "outcome"), [(None, "pass"), (0, "fail")])
def test_every_kind_of_model_has_a_gate(tmp_path, shape, drop, outcome):
    live, shadow = (Maker(days=5, rows=400, drop=start).make(shape) for start in (None, drop))
    predictions = live.write(tmp_path)["predictions"] | {"path": "both.parquet", "version": "version"}
    frames = (log.table(START).to_pandas().assign(version=name) for log, name in ((live, "v1"), (shadow, "v2")))
    pd.concat(frames).to_parquet(tmp_path / "both.parquet")
    model = live.model(tmp_path, predictions=predictions, shadow="v2")
    finding = at_the_gate(Inquiry.of(model, START + 5 * DAY, Scope()))
    assert finding.data["gate"] == outcome, finding.verdict
    assert all(floor["interval"] for floor in finding.data["floors"])


def test_the_python_api_has_the_gate():
    frame = EQUAL.assign(version=np.where(IS_CANDIDATE, 2, 1))
    keys = {"id": "id", "time": "ts", "score": "score", "label": "label", "version": "version", "threshold": 0.5}
    monitor = Monitor(frame, **keys, shadow=2, floors={1: {"recall": 0.8}})
    advice = monitor.compare(gate=True, end="2026-02-10")
    assert (advice.data["gate"], advice.data["candidate"], list(advice.tables["floors"].gate)) == (
        "pass",
        "2",
        ["pass"],
    )


def test_a_gate_that_passes_says_what_gets_worse_without_a_floor(ask):
    frame = EQUAL.assign(score=EQUAL.score.mask(IS_CANDIDATE, EQUAL.score**0.1))
    found = ask(frame, "compare", "--gate", shadow="v2")
    [fall] = (one for one in found["worse_without_floor"] if one["metric"] == "precision")
    assert (found["exit_status"], fall["after"] < 0.4) == (0, True)
    assert f"precision of class 1 ({fall['before']:.3f} to {fall['after']:.3f})" in found["verdict"]
    assert ask(EQUAL, "compare", "--gate", shadow="v2")["worse_without_floor"] == []


def test_the_threshold_that_compare_sends_for_is_the_shadow_s(ask):
    frame = pd.concat([of(EQUAL, "v1"), of(EQUAL, "v1").assign(version="v2", score=lambda rows: rows.score / 1.5)])
    assert "`recallwatch threshold --version v2`" in " ".join(ask(frame, "compare", shadow="v2")["advice"])
