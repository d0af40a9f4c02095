import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.sample import folds, select
from monitor.analysis.threshold import threshold
from monitor.windows import DAY
from tests.analysis.synthetic import brute_force, cases_of, config, log, rows_of, threshold_problem
from tests.builders import START

FLOOR = {1: {"recall": 0.9}}


def run(frame, scope=None, **settings):
    return threshold(config(**settings), cases_of(frame), scope or Scope())


@pytest.mark.parametrize("seed", range(18))
def test_equals_brute_force_and_is_confirmed_on_the_later_rows_alone(seed):
    frame, floors, costs = threshold_problem(seed)
    data = run(frame, floors=floors, costs=costs).data
    expected = brute_force(rows_of(frame, data["chosen_on"]), floors, costs)
    if expected is None:
        assert not data["reachable"]
        expected = brute_force(rows_of(frame, data["chosen_on"]), {}, costs)
    assert data["threshold"] == expected
    assert data["chosen_on"]["to"] <= data["confirmed_on"]["from"]
    for part in (data["chosen_on"], data["confirmed_on"]):
        rows = rows_of(frame, part)
        oracle = precision_recall_fscore_support(
            rows.label, rows.score >= expected, average="binary", sample_weight=rows.get("weight")
        )
        assert (part["precision"], part["recall"], part["f1"]) == pytest.approx(oracle[:3], abs=1e-9)


def test_each_fold_s_threshold_is_the_best_on_the_other_folds():
    frame = log(0, 1_000, prevalence=0.3)
    data = run(frame, floors=FLOOR).data
    earlier = rows_of(frame, data["chosen_on"])
    fold = folds(select(config(), cases_of(earlier), Scope()), 1)
    assert np.ptp(earlier.label.groupby(fold).sum()) <= 1
    assert [each["threshold"] for each in data["folds"]] == [brute_force(earlier[fold != k], FLOOR) for k in range(5)]


def test_counts_the_extra_flags_and_the_remaining_misses():
    frame = log(0)
    data = run(frame, floors=FLOOR).data
    later = rows_of(frame, data["confirmed_on"])
    assert data["more_flagged"] == (later.score >= data["threshold"]).sum() - (later.score >= 0.3).sum() > 0
    assert data["still_missed"] == ((later.score < data["threshold"]) & (later.label == 1)).sum()
    assert data["threshold_with_margin"] < data["threshold"]
    assert [fold["threshold"] for fold in data["folds"]] == pytest.approx([data["threshold"]] * 5, rel=0.5)


@pytest.mark.parametrize("seed", range(5))
def test_scores_that_say_nothing_need_retraining(seed):
    frame = log(seed, 2_000).assign(score=np.random.default_rng(99).random(2_000))
    finding = run(frame, floors={1: {"recall": 0.8}})
    assert finding.data["reachable"] is False
    assert "needs retraining" in finding.verdict


def test_flagging_next_to_nothing_does_not_reach_a_floor_on_precision():
    frame = log(0, separation=0.01)
    frame.loc[frame.label.idxmax(), "score"] = 0.99
    assert run(frame, floors={1: {"precision": 0.9}}).data["reachable"] is False


def test_a_best_f1_that_flags_nearly_everything_is_not_advised():
    cases = cases_of(log(0, prevalence=0.6, separation=0.5), threshold=0.9)
    finding = threshold(config(floors={1: {"recall": 0.5}}), cases, Scope())
    assert finding.data["reachable"]
    assert "hardly tells" in finding.verdict
    assert repr(finding.data["threshold"]) not in finding.advice[0]


def test_floors_that_conflict_need_retraining():
    finding = run(log(0), floors={1: {"recall": 0.97, "precision": 0.95}})
    assert not finding.data["reachable"]
    assert "at once" in finding.verdict


def test_a_model_that_broke_after_the_choice_is_not_confirmed():
    frame = log(0)
    late = frame.ts > START + 75 * DAY
    moved = run(frame.assign(score=np.where(late, frame.score / 50, frame.score)), floors=FLOOR)
    broken = run(frame.assign(score=np.where(frame.ts > START + 65 * DAY, 0.01, frame.score)), floors=FLOOR)
    assert (moved.data["reachable"], moved.data["confirmed"]) == (True, False)
    assert "--from" in moved.advice[0]
    assert broken.advice[0].startswith("Retrain")


def test_a_threshold_that_will_do_is_kept():
    assert run(log(0, 40_000), floors={1: {"recall": 0.5}}).advice == ("Keep the threshold as it is.",)


def test_segment_floors_are_kept():
    frame = log(0)
    frame.loc[frame.region == "eu", "score"] /= 4
    data = run(frame, segments=["region"], segment_floors=[{"segment": "region", "floors": FLOOR}]).data
    cases = rows_of(frame, data["chosen_on"]).query("label == 1")
    assert 0.9 <= (cases.score >= data["threshold"]).groupby(cases.region).mean().min() < 0.92


def test_an_area_under_its_floor_is_beyond_any_threshold():
    assert "No threshold changes that" in run(log(0), floors={1: {"pr_auc": 0.99}}).advice[-1]


def test_the_negative_class_keeps_the_config_s_scale():
    frame = log(0)
    data = run(frame, Scope(class_name="0")).data
    rest = rows_of(frame, data["confirmed_on"]).query("label == 0")
    assert data["confirmed_on"]["recall"] == pytest.approx((rest.score < data["threshold"]).mean())


def test_only_labelled_rows_of_final_windows_count():
    frame = log(0)
    young = log(1, 500).assign(ts=START + 200 * DAY, label=1, score=0.0, final=False)
    noisy = pd.concat([frame.assign(final=True), frame.assign(label=2, final=True), young])
    assert run(noisy, floors=FLOOR).data == run(frame, floors=FLOOR).data


def test_the_newest_version_stands_alone_unless_another_is_asked_for():
    frame = log(0)
    both = pd.concat([frame.assign(version="v9", score=frame.score / 2), frame.assign(version="v10")])
    alone = run(frame).data["threshold"]
    assert run(both).data["threshold"] == alone
    assert run(both, Scope(version="v9")).data["threshold"] == alone / 2


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (log(0, 60), "Too few cases"),
        (log(0, days=1), "Too few cases"),
        (log(0).assign(label=0), "has 0 cases"),
        (log(0).assign(final=False), "no labelled row in a final window"),
    ],
)
def test_says_what_is_lacking(frame, message):
    with pytest.raises(CannotAnalyse, match=message):
        run(frame)
