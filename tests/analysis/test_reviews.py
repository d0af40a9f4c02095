"""`sample`: which rows it picks, and what `evaluate` makes of the answers."""

import csv
import io
import json
import re
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from typer.testing import CliRunner

import recallwatch
from monitor.analysis.caveats import selection_in
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.reviews import choose_reviews
from monitor.checks.advice import describe_floors
from monitor.checks.judging import Memo, judge
from monitor.cli import build_app
from monitor.refresh.evaluation import evaluate
from monitor.report.one_class import one_against_rest
from monitor.report.review_list import review_csv
from monitor.stats.kernels import MetricInputs, proportion_limits
from monitor.windows import DAY, clock
from tests.analysis.review_team import Team, pooled_recall, recalls, simulated
from tests.builders import START, model_config
from tests.shapes.logs import SHAPES, Maker


def day_of(team, picked):
    return (picked.merge(team.log).ts - pd.Timestamp(START, unit="us")).dt.days


def test_it_picks_so_many_unlabelled_rows_and_more_of_the_likely_misses():
    team = Team(simulated(0, separation=3))
    picked = team.ask(1000).merge(team.log)
    assert len(picked) == picked.id.nunique() == 1000
    assert not picked.flagged.any()
    assert picked.weight.sum() == pytest.approx((team.log.flagged == 0).sum(), rel=0.1)
    assert picked.sort_values("score").weight.is_monotonic_decreasing
    assert picked.label.mean() > 3 * team.log.query("flagged == 0").label.mean()
    assert picked.weight.max() < 6 * len(team.log) / 1000


def test_the_rows_depend_on_the_ids_alone_and_must_not_change_with_a_release():
    log = pd.DataFrame({"id": range(100), "ts": pd.Timestamp("2026-01-01"), "score": 0.1, "flagged": 0, "label": 0})
    for rows in (log, log[::-1], log.astype({"id": str})):
        assert sorted(Team(rows).ask(4).id) == [0, 23, 53, 77]


def test_a_larger_sample_holds_the_smaller_and_all_rows_weigh_one():
    team = Team(simulated(0, days=3))
    assert set(team.ask(100).id) < set(team.ask(300).id)
    everything = team.ask(10**6)
    assert set(everything.id) == set(team.log.query("flagged == 0").id)
    assert set(everything.weight) == {1}


@pytest.mark.parametrize("rows", [200, 3000])
@pytest.mark.parametrize("done", [slice(80), slice(None, None, 2)])
def test_asking_again_gives_the_rows_that_are_still_to_do(rows, done):
    team = Team(simulated(0, days=4))
    picked = team.ask(rows)
    team.answer(picked[done])
    rest, again = picked.drop(picked[done].index), team.ask(rows)
    assert again.id.tolist() == rest.id.tolist()
    assert again.weight.tolist() == pytest.approx(rest.weight.tolist(), rel=1e-6)


def test_a_reviewed_period_is_not_sampled_again():
    team = Team(simulated(0, days=10))
    team.answer(team.ask(300, 3, 7))
    for rows in (300, 2000):
        assert team.ask(rows, 3, 7).empty
        assert "300 labels with weights already stand for" in team.finding.notes[0]
    assert day_of(team, team.ask(600)).isin([3, 4, 5, 6]).mean() < 0.02


def test_a_daily_habit_over_all_time_stands_for_each_row_once():
    team = Team(simulated(0, days=20, rows=1000))
    for day in range(1, 21):
        team.answer(team.ask(150, end=day))
    assert team.labels.weight.sum() == pytest.approx(len(team.log), rel=0.04)
    assert team.measured_recall() == pytest.approx(team.true_recall(), abs=0.04)
    assert team.floor().state == "ok"


def test_the_count_of_misses_is_unbiased_with_prediction_weights():
    log = simulated(0, days=2, share=0.2).assign(amount=np.random.default_rng(0).lognormal(0, 1, 4000))
    found = []
    for shift in range(30):
        team = Team(log.assign(id=log.id + 4000 * shift), predictions={"weight": "amount"})
        misses = team.ask(600).merge(team.log).query("label == 1")
        found.append(misses.weight @ misses.amount)
    assert np.mean(found) == pytest.approx(log.query("label == 1 and flagged == 0").amount.sum(), rel=0.08)


def test_versions_that_share_an_id_get_it_once():
    log = simulated(0, days=3)
    both = pd.concat([log.assign(version="v1"), log.assign(version="v2", score=1 - log.score)], ignore_index=True)
    team = Team(both, (both.flagged == 1) & (both.version == "v1"), {"version": "version"}, shadow=["v2"])
    pd.testing.assert_frame_equal(team.ask(200), Team(log).ask(200))


def test_flagged_rows_that_wait_for_the_usual_review_are_left_to_it():
    log = simulated(0, days=10)
    team = Team(log, (log.flagged == 1) & (log.ts < "2026-01-10"), labels_complete_after="2d")
    assert not team.ask(500).merge(log).flagged.any()
    assert "usual review" in team.finding.notes[0]


def test_reported_misses_and_assumed_labels_leave_the_other_rows_to_review():
    log = simulated(0)
    team = Team(log, (log.flagged == 1) | ((log.label == 1) & (log.id % 2 == 0)), unlabeled_as=0)
    picked = team.ask(3000)
    assert "Remove `unlabeled_as`" in " ".join(team.finding.advice)
    assert team.finding.data["expected"][0]["recall"] == pytest.approx(0.8, abs=0.1)
    team.answer(picked)
    del team.settings["unlabeled_as"]
    assert team.floor().value == pytest.approx(team.true_recall(), abs=0.04)


@pytest.mark.parametrize("window", ["1h", "1d", "1w"])
@pytest.mark.parametrize(("recall", "state"), [(0.88, "ok"), (0.6, "breach")])
def test_reviews_of_the_newest_days_end_the_unknown(window, recall, state):
    team = Team(simulated(1, recall=recall, days=74, rows=1000), window=window)
    assert "`recallwatch sample`" in team.floor().message
    team.answer(team.ask(2000, start=60))
    result = team.evaluate()
    assert team.floor().state == state
    assert not [incident for incident in result.incidents if incident.kind == "drift"]
    if state == "ok":
        assert team.floor().value == pytest.approx(team.true_recall(), abs=0.04)
        assert team.floor().since >= START + 59 * DAY


def test_days_without_reviews_and_half_a_list_vouch_for_nothing():
    stopped, half = Team(simulated(2, recall=0.88)), Team(simulated(2, recall=0.72))
    stopped.answer(stopped.ask(2000, end=20))
    half.answer(half.ask(4000)[::2])
    assert (stopped.floor().state, half.floor().reason) == ("unknown", "uneven_labels")


def test_a_rare_class_pages_on_the_light_misses_that_were_found():
    team = Team(simulated(0, separation=4, recall=0.55, rows=5000, share=0.005))
    team.answer(team.ask(1000))
    assert team.floor().state == "breach"


def test_an_analysis_of_more_time_than_was_reviewed_says_so():
    team = Team(simulated(0))
    team.answer(team.ask(3000, start=8))
    windows = team.evaluate().windows
    assert "only a part" in selection_in(windows)
    assert selection_in(windows.take(slice(8, None))) is None


def test_a_chart_of_one_class_has_the_same_intervals():
    team = Team(simulated(0, days=3), classes=[1, 0], positive=1)
    team.answer(team.ask(600))
    windows = team.evaluate().windows
    expected = [limit[:, 0] for limit in proportion_limits("recall", MetricInputs(windows))]
    assert np.allclose(recalls(one_against_rest(windows, 0))[1:], expected)


def test_checks_that_resume_as_reviews_arrive_equal_fresh_ones():
    team, memo = Team(simulated(0, days=30, rows=500, recall=0.6)), Memo()
    for first in (10, 17, 24, 5):
        team.answer(team.ask(400, first, first + 5))
        result = team.evaluate().unwidened
        arguments = team.model, result.windows, result.segments, None, team.now
        assert judge(*arguments, memo=memo, changed_from=START + first * DAY) == judge(*arguments)


def test_check_goes_by_the_reviewed_windows_for_how_soon_a_drop_pages():
    team = Team(simulated(0))
    team.answer(team.ask(1400, start=14))
    [words] = describe_floors(team.model, team.evaluate())
    assert 3 < float(re.search(r"worth (\S+) independent", words)[1]) < 12


def test_small_segments_are_judged_by_the_sample_of_all_rows():
    log = simulated(3, recall=0.9).assign(region=lambda log: log.id % 4)
    team = Team(log, segments=["region"], segment_floors=[{"segment": "region", "floors": {1: {"recall": 0.75}}}])
    team.answer(team.ask(3000))
    assert [check.state for check in team.evaluate().checks if check.segment and check.kind == "floor"] == ["ok"] * 4


def test_the_interval_is_as_promised_and_covers_in_windows_without_a_review():
    team = Team(simulated(4), window="6h")
    team.answer(team.ask(300))
    [promise], windows = team.finding.data["expected"], team.evaluate().windows
    _, lower, upper = pooled_recall(windows)
    assert upper - lower == pytest.approx(promise["upper"] - promise["lower"], rel=0.3)
    truth = np.array([team.true_recall(*span) for span in zip(windows.start, windows.end, strict=True)])
    _, lower, upper = recalls(windows)
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.93


@pytest.mark.parametrize("shape", SHAPES)
def test_every_kind_of_model_gets_a_sample_that_stands_for_its_rows(shape, tmp_path):
    log = Maker(days=10).make(shape)
    model = log.model(tmp_path)
    table = pd.read_parquet(tmp_path / "rows.parquet")
    for column in model.predictions.label_columns:
        table[column] = table[column].astype(object).where(table.id < 1000, None)
    table.to_parquet(tmp_path / "rows.parquet")
    finding = choose_reviews(model, clock(), Scope(), 1000)
    ids, weights = np.array(finding.tables[0].rows).T
    assert (len(ids), ids.min() >= 1000) == (1000, True)
    assert weights.sum() == pytest.approx(3000, rel=0.15)
    for promise in finding.data["expected"]:
        index = model.classes.index(promise["class_name"])
        truth, said = (one[:, index] == 1 if one.ndim == 2 else one == index for one in (log.truth, log.predicted))
        assert promise["recall"] == pytest.approx(said[truth].mean(), abs=0.1)


def test_python_gives_the_rows_of_a_model_without_scores_or_labels():
    log = simulated(0, days=2).assign(label=None)
    keys = {"time": "ts", "predicted": "flagged", "label": "label"}
    rows = recallwatch.Monitor(log, id="id", **keys).sample(500, start="2026-01-02").tables["rows"]
    assert list(rows) == ["id", "weight"]
    assert (rows.merge(log).ts >= "2026-01-02").sum() == 500
    with pytest.raises(CannotAnalyse, match="Add `id`"):
        recallwatch.Monitor(log, **keys).sample(500)


def run(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)))


@pytest.mark.parametrize("labels_are", ["apart", "beside"])
def test_the_way_out_with_the_commands_and_ids_that_look_like_formulas(labels_are, tmp_path):
    log = simulated(5, days=14, recall=0.9)
    log["id"] = np.resize(["=a", "+1", "-x", "@b", "007", "-", 'a,"'], len(log)) + log.id.astype(str)
    known = log.assign(shop=log.index % 3, label=log.label.where(log.flagged == 1).astype("Int64"))
    (tmp_path / "data").mkdir()
    known.to_csv(tmp_path / "data/scored.csv", index=False)
    ids = ["shop", "id"]
    predictions = {"path": "data/scored.csv", "id": ids, "time": "ts", "score": "score", "predicted": "flagged"}
    model = {"predictions": predictions | {"label": "label"}, "labels_complete_after": "1d"}
    outcomes = {"path": "data/", "id": ids, "label": "label"}
    query = "SELECT shop, id, label, coalesce(weight, 1) AS weight FROM source WHERE label IS NOT NULL"
    if labels_are == "apart":
        (tmp_path / "labels").mkdir()
        known.dropna()[[*ids, "label", "ts"]].to_csv(tmp_path / "labels/team.csv", index=False)
        outcomes |= {"path": "labels/", "time": "ts"}
        model |= {"predictions": predictions, "outcomes": outcomes}

    def config():
        (tmp_path / "c.yml").write_text(yaml.dump({"models": {"m": model | {"floors": {1: {"recall": 0.8}}}}}))
        return tmp_path / "c.yml"

    as_of = "--as-of", "2026-01-15"
    assert run("evaluate", config(), *as_of).exit_code == 4
    asked = run("sample", config(), "--rows", 2000, "--format", "csv")
    header, *rows = csv.reader(io.StringIO(asked.stdout))
    assert (header, len(rows)) == ([*ids, "weight"], 2000)
    assert all(name[0] not in "=+-@" or name[1:].isdecimal() for _, name, _ in rows)
    said = " ".join(asked.stderr.split())
    assert "expect a 95% interval" in said
    if labels_are == "apart":
        query = said.partition("fills it in: ")[2].partition(" 5.")[0]

    answers = pd.DataFrame(rows, columns=header)
    answers["label"] = log.set_index("id").label[answers.id.str.strip()].to_numpy()
    answers.to_csv(tmp_path / outcomes["path"] / "reviews.csv", index=False)
    model |= {"predictions": predictions, "outcomes": outcomes | {"weight": "weight", "query": query}}
    evaluated = run("evaluate", config(), *as_of, "--format", "json")
    [result] = json.loads(evaluated.stdout)["models"]
    assert (evaluated.exit_code, result["unmatched_outcomes"], result["rejected"]) == (0, 0, {})
    assert result["checks"][0]["value"] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([uuid.UUID(int=7**number).bytes for number in range(20, 40)], pa.binary(16)),
        pa.array(np.arange(20) * 1e15),
        pa.array(np.arange(20, dtype=np.uint64) + 2**63),
        pa.array(np.arange(20) * 999_999 + START, pa.timestamp("us", "Asia/Tokyo")),
        pa.array([{"key": f"\t{number}é"} for number in range(20)]),
    ],
    ids=["bytes", "floats", "huge", "times", "nested"],
)
def test_typed_ids_join_again(ids, tmp_path):
    name = "id.key" if pa.types.is_struct(ids.type) else "id"
    pq.write_table(pa.table({"id": ids, "ts": ["2026-01-01"] * 20, "score": [0.1] * 20}), tmp_path / "rows.parquet")
    (tmp_path / "labels.csv").write_text(f"{name},weight,label\n")
    model = model_config(
        tmp_path,
        predictions={"path": "rows.parquet", "id": name, "time": "ts", "score": "score"},
        outcomes={"path": "labels.csv", "id": name, "label": "label", "weight": "weight"},
        labels_complete_after="1d",
    )
    listed = review_csv(choose_reviews(model, clock(), Scope(), 8).tables[0])
    pd.read_csv(io.BytesIO(listed), dtype=str).assign(label=0).to_csv(tmp_path / "labels.csv", index=False)
    assert evaluate(model, clock()).versions[0].windows.labeled.tolist() == [8]
