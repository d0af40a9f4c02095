"""Which threshold is chosen. `test_advice_applied` holds the advice to its promises."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.sample import folds, select
from monitor.errors import InputError
from monitor.windows import DAY
from tests.analysis.advising import advise
from tests.analysis.synthetic import brute_force, cases_of, config, log, rows_of, threshold_problem
from tests.benchmarks import threshold_advice
from tests.builders import START

FLOOR = {1: {"recall": 0.9}}
BY_REGION = {"segments": ["region"], "segment_floors": [{"segment": "region", "floors": FLOOR}]}


def same_decisions(frame, one, other):
    return ((frame.score >= one) == (frame.score >= other)).all()


@pytest.mark.parametrize("seed", range(12))
def test_hindsight_is_a_brute_force_search_and_the_figures_are_those_of_the_rows(seed):
    frame, floors, costs = threshold_problem(seed)
    data = advise(frame, {"weight": "weight"} if "weight" in frame else {}, floors=floors, costs=costs).data
    if (expected := brute_force(frame, floors, costs)) is None:
        assert (data["threshold"], data["reachable"], data["hindsight"]) == (None, False, None)
    else:
        assert same_decisions(frame, data["hindsight"]["threshold"], expected)
    value = data["threshold"] if data["reachable"] else data["nearest"]
    assert data["chosen_on"]["to"] <= data["confirmed_on"]["from"]
    for part in (data["chosen_on"], data["confirmed_on"]):
        rows = rows_of(frame, part)
        oracle = precision_recall_fscore_support(
            rows.label, rows.score >= value, average="binary", sample_weight=rows.get("weight")
        )
        assert (part["precision"], part["recall"], part["f1"]) == pytest.approx(oracle[:3], abs=1e-9)


@pytest.mark.parametrize("costs", [None, {"false_negative": 20, "false_positive": 1}])
def test_without_floors_it_is_the_best_on_the_earlier_windows(costs):
    frame = log(0, 2_000)
    data = advise(frame, costs=costs, threshold=0.99).data
    earlier = rows_of(frame, data["chosen_on"])
    assert same_decisions(earlier, data["threshold"], brute_force(earlier, {}, costs))


def test_each_fold_s_threshold_is_the_best_on_the_other_folds():
    frame = log(0, 1_000, prevalence=0.3)
    data = advise(frame, floors=FLOOR).data
    earlier = rows_of(frame, data["chosen_on"])
    fold = folds(select(config(), cases_of(earlier), Scope()), 1)
    assert np.ptp(earlier.label.groupby(fold).sum()) <= 1
    for number, found in enumerate(data["folds"]):
        rest = earlier[fold != number]
        assert same_decisions(rest, found["threshold"], brute_force(rest, FLOOR))


def test_the_verdict_says_when_the_flags_multiply():
    frame = log(0)
    steep, mild = (advise(frame, threshold=value, floors={"1": {"recall": 0.8}}) for value in (0.9, 0.2))
    assert "times as many rows, and precision goes from" in steep.verdict
    assert "times as many" not in mild.verdict


def test_counts_the_extra_flags_and_the_remaining_misses():
    frame = log(0)
    data = advise(frame, floors=FLOOR).data
    later = rows_of(frame, data["confirmed_on"])
    assert data["more_flagged"] == (later.score >= data["threshold"]).sum() - (later.score >= 0.3).sum() > 0
    assert data["still_missed"] == ((later.score < data["threshold"]) & (later.label == 1)).sum()
    assert data["threshold"] == data["threshold_with_margin"] < data["hindsight"]["threshold"]


@pytest.mark.parametrize("name", threshold_advice.WORLDS)
def test_it_keeps_its_floor_in_the_next_period(name):
    """A few runs of each world. The benchmark has the rates."""
    runs = pd.DataFrame([threshold_advice.run(threshold_advice.WORLDS[name], seed) for seed in range(3)])
    assert runs[120].all()
    assert runs.recall.median() < 0.97


def test_the_margin_grows_with_clusters_and_uneven_days():
    def recall(**world):
        rows = threshold_advice.World(cases=50, **world).log(0)
        return advise(rows, threshold=0.9, floors={1: {"recall": 0.8}}).data["floors"][0]["value"]

    assert 0.81 < recall() < 0.825
    assert min(recall(copies=5), recall(day_sd=0.4), recall(season=0.5)) > 0.835


@pytest.mark.parametrize("seed", range(3))
def test_scores_that_say_nothing_need_retraining(seed):
    frame = log(seed, 2_000).assign(score=np.random.default_rng(99).random(2_000))
    finding = advise(frame, floors={1: {"recall": 0.8}})
    assert (finding.data["threshold"], finding.data["reachable"], finding.config) == (None, False, "")
    assert "needs retraining" in finding.verdict


def test_flagging_next_to_nothing_does_not_reach_a_floor_on_precision():
    frame = log(0, separation=0.01)
    frame.loc[frame.label.idxmax(), "score"] = 0.99
    assert advise(frame, floors={1: {"precision": 0.9}}).data["threshold"] is None


def test_a_best_f1_that_flags_nearly_everything_is_not_advised():
    frame = log(0, prevalence=0.6, separation=0.5)
    data = advise(frame, floors={1: {"recall": 0.5}}, threshold=0.9).data
    assert (frame.score >= data["hindsight"]["threshold"]).mean() > 0.9 > data["chosen_on"]["predicted_share"]


@pytest.mark.parametrize(
    ("settings", "conflicts"),
    [
        ({"floors": {1: {"recall": 0.97, "specificity": 0.2, "precision": 0.95}}}, ["recall", "precision"]),
        ({"floors": {1: {"recall": 0.97}, 0: {"recall": 0.97}}}, ["recall", "recall"]),
        ({"floors": {1: {"recall": 0.97}}, "overall_floors": {"accuracy": 0.93}}, ["recall", "accuracy"]),
        ({"floors": {1: {"recall": 0.5, "f1": 0.95}}}, ["f1"]),
    ],
)
def test_it_names_the_floors_that_conflict(settings, conflicts):
    finding = advise(log(0), **settings)
    assert (finding.data["threshold"], [one["metric"] for one in finding.data["conflicts"]]) == (None, conflicts)
    assert ("at once" in finding.verdict) == (len(conflicts) > 1)
    assert finding.advice[-1].startswith("Retrain")


def test_floors_that_leave_little_room_get_a_margin_for_a_longer_period():
    for limit, period in ((0.75, "17 days"), (0.85, "91 days")):
        finding = advise(log(0), floors={1: {"recall": limit}, 0: {"recall": 0.87}}, threshold=0.9)
        assert f"in the next {period}." in finding.notes[1]


def test_floors_that_leave_no_room_get_a_stopgap_and_no_promise():
    floors = {1: {"recall": 0.86}, 0: {"recall": 0.9}}
    finding = advise(log(0), floors=floors, threshold=0.9)
    assert (finding.status, finding.data["threshold"]) == ("act", None)
    assert finding.data["entries"][0]["value"] == finding.data["nearest"]
    assert finding.advice[1].startswith("That is a stopgap")
    again = advise(log(0), floors=floors, threshold=finding.data["nearest"])
    assert (again.status, again.config) == ("unknown", "")


def test_a_floor_of_1_gets_no_promise():
    frame = log(0, 6_000)
    data = advise(frame, floors={1: {"recall": 1}}).data
    assert data["threshold"] is None
    assert data["entries"][0]["value"] <= frame.score[frame.label == 1].min()


@pytest.mark.parametrize("day", [60, 90, 97])
@pytest.mark.parametrize(("start", "warning"), [(None, "as they are since"), (START, "newest windows are the weakest")])
def test_after_a_fall_it_is_chosen_for_the_new_level(day, start, warning):
    frame = log(0, 40_000)
    fallen = frame.ts > START + day * DAY
    frame.loc[fallen, "score"] /= 20
    finding = advise(frame, scope=Scope(start=start), floors=FLOOR)
    assert (frame[fallen & (frame.label == 1)].score >= finding.data["threshold"]).mean() > 0.9
    assert warning in finding.advice[1]


def test_a_model_that_broke_gets_no_threshold():
    frame = log(0)
    finding = advise(frame.assign(score=np.where(frame.ts > START + 65 * DAY, 0.0001, frame.score)), floors=FLOOR)
    assert finding.data["threshold"] is None
    assert finding.advice[0].startswith("First mend the fault: the scores are dead")
    assert "would page at any threshold" in finding.verdict


def test_a_broken_input_comes_before_any_threshold():
    frame = log(0, 30_000)
    broken = frame.ts > START + 90 * DAY
    frame.loc[broken, ["amount", "score"]] *= [0, 0.2]
    assert "the input amount broke" in advise(frame, inputs=["amount"], floors=FLOOR).advice[0]


@pytest.mark.parametrize("start", [None, START + 70 * DAY])
def test_a_breached_ranking_floor_comes_before_any_threshold(start):
    frame = log(0, 40_000)
    frame.loc[(frame.ts > START + 70 * DAY) & (frame.label == 1) & (frame.index % 3 == 0), "score"] = 0.00001
    finding = advise(frame, scope=Scope(start=start), floors={1: {"recall": 0.5, "roc_auc": 0.9}})
    assert finding.verdict.startswith("First mend the cause: the scores rank too poorly for the ROC-AUC floor")
    assert "mend that and leave the threshold alone" in finding.advice[0]


def test_a_threshold_that_would_have_paged_is_passed_over():
    frame, floor = log(0, 20_000), {"limit": 0.8, "rule": "plain"}
    data = advise(frame, floors={1: {"recall": floor}}).data
    cases = frame[frame.label == 1]
    assert (cases.score >= data["threshold"]).groupby(cases.ts // DAY).mean().min() >= 0.8
    assert data["threshold"] < advise(frame, floors={1: {"recall": 0.8}}).data["threshold"]


@pytest.mark.parametrize(
    ("wait", "floors", "expected"), [("7d", {"floors": FLOOR}, "10 days"), (None, BY_REGION, "14 days")]
)
def test_a_fix_comes_with_the_time_that_the_floors_will_be_unknown(wait, floors, expected):
    """There are 8 cases a day, in five regions."""
    advice = " ".join(advise(log(0), labels_complete_after=wait, **floors).advice)
    assert f"`unknown` until enough cases after that are final, which takes about {expected}," in advice


def test_a_threshold_that_will_do_is_kept():
    finding = advise(log(0, 40_000), floors={1: {"recall": 0.5}})
    assert (finding.advice, finding.data["threshold"], finding.config) == (("Keep the threshold as it is.",), 0.3, "")


def test_one_value_keeps_the_segment_floors_and_one_for_each_flags_fewer_rows():
    frame = log(0, 30_000)
    frame.loc[frame.region == "eu", "score"] /= 4
    one, each = (advise(frame, by=by, **BY_REGION).data for by in (None, "region"))
    cases = frame[frame.label == 1]
    own = {entry["where"]["region"]: entry["value"] for entry in each["entries"][1:]}
    for cuts in (one["threshold"], cases.region.map(own).fillna(each["threshold"])):
        assert 0.9 < (cases.score >= cuts).groupby(cases.region).mean().min() < 0.98
    assert each["confirmed_on"]["flagged"] < 0.9 * one["confirmed_on"]["flagged"]


def test_a_column_without_floors_holds_each_value_to_the_model_s():
    frame = log(0, 30_000)
    frame.loc[frame.channel == "app", "score"] /= 4
    data = advise(frame, by="channel", segments=["channel"], floors=FLOOR).data
    assert [one["value"] > 0.9 for one in data["floors"]] == [True] * 4


@pytest.mark.parametrize(("settings", "message"), [({}, "add 'region' to"), ({"segments": ["region"]}, "has none")])
def test_by_needs_a_segment_and_a_floor(settings, message):
    with pytest.raises(InputError, match=message):
        advise(log(0, 500), by="region", **settings)


def test_an_area_under_its_floor_is_beyond_any_threshold():
    finding = advise(log(0), floors={1: {"pr_auc": 0.99}})
    assert "No threshold changes that" in finding.advice[-1]
    assert finding.data["replay"]["pages"] == 1


def test_the_negative_class_keeps_the_config_s_scale():
    frame = log(0)
    data = advise(frame, scope=Scope(class_name="0"), threshold=0.01).data
    rest = rows_of(frame, data["confirmed_on"]).query("label == 0")
    assert data["confirmed_on"]["recall"] == pytest.approx((rest.score < data["threshold"]).mean())


def test_only_labelled_rows_of_final_windows_choose_it():
    frame = log(0)
    young = log(1, 500).assign(ts=START + 100 * DAY, label=[None, 0] * 250, score=1.0)
    noisy, clean = (advise(rows, floors=FLOOR).data for rows in (pd.concat([frame, young]), frame))
    assert (noisy["threshold"], noisy["confirmed_on"]) == (clean["threshold"], clean["confirmed_on"])


def test_misses_in_provisional_windows_count_in_the_replay():
    young = log(1, 500).assign(ts=START + 100 * DAY, label=[None, 1] * 250)
    young["score"] *= 1e-9
    finding = advise(pd.concat([log(0), young]), floors=FLOOR)
    assert (finding.data["threshold"], finding.data["replay"]["pages"]) == (None, 1)
    assert "would still have paged" in finding.verdict


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (log(0, 60), "Too few cases"),
        (log(0, days=1), "Too few windows"),
        (log(0).assign(label=0), "there are 0 cases of class 1"),
        (log(0).assign(label=[None, 1] * 4_000), "no labelled row in a final window"),
    ],
)
def test_says_what_is_lacking(frame, message):
    with pytest.raises(CannotAnalyse, match=message):
        advise(frame)
