"""Rows that one side of a comparison does not answer or does not log."""

import numpy as np
import pandas as pd
import pytest

from monitor.analysis import compare
from monitor.analysis.finding import Scope
from monitor.analysis.gate import at_the_gate
from monitor.analysis.inquiry import Inquiry
from monitor.windows import DAY
from tests.builders import START
from tests.shapes.logs import SHAPES, Maker
from tests.two_versions import NOW, day_of, model_of, scored, with_rare_cases

LIVE = with_rare_cases()
SHADOW = LIVE.assign(version="v2")
IS_CASE, IS_MISS = LIVE.label == 1, (LIVE.label == 1) & (LIVE.score < 0.5)
CHANCE = np.random.default_rng([0, 1]).random(len(LIVE))
RECALL = (LIVE.score >= 0.5)[IS_CASE].mean()


@pytest.fixture
def ask(tmp_path):
    """Gives the findings of the gate and of plain `compare`."""

    def answer(*frames, predictions=None, **settings):
        settings = {"shadow": "v2", "segments": ["region"], "floors": {"1": {"recall": 0.6}}} | settings
        inquiry = Inquiry.of(model_of(tmp_path, pd.concat(frames), predictions, **settings), NOW, Scope())
        return at_the_gate(inquiry), compare.analyse(inquiry)

    return answer


def unscored(frame, where):
    return frame.assign(score=frame.score.mask(where))


def recalls(finding):
    found = next(one for one in finding.data.get("floors") or finding.data["differences"] if one["metric"] == "recall")
    return found["before"], found["after"]


def test_cases_without_a_score_are_missed(ask):
    shadow = unscored(SHADOW, IS_CASE & (CHANCE < 0.1))
    gate, plain = ask(LIVE, shadow)
    assert recalls(gate) == recalls(plain) == pytest.approx((RECALL, (shadow.score >= 0.5)[IS_CASE].mean()))
    assert (gate.data["gate"], plain.status) == ("fail", "act")
    assert all("count as missed" in one.verdict and "`recallwatch check`" in one.advice[1] for one in (gate, plain))


def test_so_are_cases_without_a_prediction(ask):
    live, shadow = (frame.assign(said=(frame.score >= 0.5).astype("Int64")) for frame in (LIVE, SHADOW))
    shadow["said"] = shadow.said.mask(IS_CASE & (CHANCE < 0.1))
    gate, _ = ask(live, shadow, predictions={"predicted": "said"})
    assert (gate.data["gate"], recalls(gate)[0]) == ("fail", pytest.approx(RECALL))


def test_no_score_for_every_miss_makes_no_recall_perfect(ask):
    gate, plain = ask(LIVE, unscored(SHADOW, IS_MISS))
    assert recalls(gate) == recalls(plain) == pytest.approx((RECALL, RECALL))
    assert (gate.data["gate"], plain.status) == ("unknown", "act")


def test_a_few_strays_are_left_out_and_named(ask):
    gate, plain = ask(LIVE, unscored(SHADOW, CHANCE < 0.004), overall_floors={"accuracy": 0.5})
    assert (gate.data["gate"], plain.status) == ("pass", "fine")
    assert "are left out" in gate.verdict and "are left out" in plain.notes[1]


def test_a_failure_that_was_retried_is_no_miss(ask):
    gate, _ = ask(LIVE, SHADOW, SHADOW[IS_CASE & (CHANCE < 0.1)].assign(score=np.nan))
    assert (recalls(gate), gate.data["after"]["unanswered"]) == (pytest.approx((RECALL, RECALL)), None)


def test_rows_without_a_score_count_only_in_final_windows(ask):
    gate, _ = ask(LIVE, unscored(SHADOW, IS_CASE & (day_of(LIVE) > 37)), labels_complete_after="5d")
    assert gate.data["after"]["unanswered"] is None


@pytest.mark.parametrize(
    "dropped",
    [IS_CASE & (CHANCE < 0.1), IS_MISS, LIVE.region == "eu", ~IS_CASE & (LIVE.score >= 0.5)],
    ids=["cases", "misses", "a region", "false alarms"],
)
def test_a_shadow_that_does_not_log_some_kind_of_row_cannot_be_judged(ask, dropped):
    gate, plain = ask(LIVE, SHADOW[~dropped])
    assert (gate.data["gate"], plain.status) == ("unknown", "unknown")
    assert all("no random sample" in one.verdict for one in (gate, plain))


def test_nor_can_one_whose_failures_lack_the_label_too(ask):
    shadow = unscored(SHADOW, IS_MISS).assign(label=SHADOW.label.mask(IS_MISS))
    assert ask(LIVE, shadow, labels_complete_after="1d")[0].data["gate"] == "unknown"


@pytest.mark.parametrize(
    "logged",
    [CHANCE < 0.5, np.where(day_of(LIVE) < 20, 0.1, 1) > CHANCE, day_of(LIVE) >= 10],
    ids=["half", "a share that grows", "a late start"],
)
def test_a_shadow_on_a_random_share_of_the_traffic_passes(ask, logged):
    gate, plain = ask(LIVE, SHADOW[logged])
    assert (gate.data["gate"], plain.status) == ("pass", "fine")


@pytest.mark.parametrize("seed", range(3))
def test_so_does_one_on_a_random_share_of_the_users(ask, seed):
    frame = scored({"v1": 0.9}, seed, rows=1000, cluster_size=20)
    is_sampled = np.random.default_rng([seed, 1]).random(len(frame))[frame.id // 20] < 0.5
    gate, _ = ask(frame, frame[is_sampled].assign(version="v2"))
    assert gate.data["after"]["unlogged"]["selective"] is False


def test_the_live_version_s_failures_count_against_it(ask):
    gate, plain = ask(unscored(LIVE, IS_CASE & (CHANCE < 0.1)), SHADOW)
    assert (gate.data["gate"], recalls(gate)[1]) == ("pass", pytest.approx(RECALL))
    assert "is better in recall" in plain.verdict


def test_an_outage_of_the_live_version_hides_no_worse_shadow(ask):
    worse = SHADOW.assign(score=SHADOW.score.mask(IS_CASE & (CHANCE < 0.06), 0.01))
    gate, plain = ask(unscored(LIVE, day_of(LIVE) < 6), worse)
    assert (gate.data["gate"], plain.status) == ("unknown", "unknown")


def test_cases_without_a_score_are_missed_in_a_period_too(tmp_path):
    frame = unscored(LIVE, IS_CASE & (day_of(LIVE) >= 20) & (CHANCE < 0.3))
    inquiry = Inquiry.of(model_of(tmp_path, frame), NOW, Scope())
    finding = compare.analyse(inquiry, Scope(end=START + 20 * DAY))
    assert recalls(finding)[1] == pytest.approx((frame.score >= 0.5)[IS_CASE & (day_of(LIVE) >= 20)].mean())
    assert finding.status != "fine" and "Retrain" not in " ".join(finding.advice)


@pytest.mark.parametrize("wait", ["1d", "60d"])
def test_a_shadow_that_never_scored_is_not_sent_to_explain(tmp_path, wait):
    model = model_of(tmp_path, pd.concat([LIVE, SHADOW.assign(score=np.nan)]), shadow="v2", labels_complete_after=wait)
    [_, advice] = at_the_gate(Inquiry.of(model, NOW, Scope())).advice
    assert "`recallwatch check`" in advice


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if "version" not in shape])
def test_on_every_kind_of_model(tmp_path, shape):
    log = Maker(days=5, rows=400).make(shape)
    predictions = log.write(tmp_path)["predictions"] | {"path": "both.parquet", "version": "version"}
    live = log.table(START).to_pandas().assign(version="v1")
    outputs = [predictions.get(key) for key in ("score", "scores", "confidence", "predicted")]
    paths = [path for one in outputs if one for path in (one.values() if isinstance(one, dict) else [one])]
    names = [path.split(".")[0] for path in paths]
    shadow = live.assign(version="v2", **{name: live[name].where(live.index % 5 > 0, None) for name in names})
    pd.concat([live, shadow]).to_parquet(tmp_path / "both.parquet")
    inquiry = Inquiry.of(log.model(tmp_path, predictions=predictions, shadow="v2"), START + 5 * DAY, Scope())
    assert at_the_gate(inquiry).data["gate"] == "fail"
    before, after = recalls(compare.analyse(inquiry))
    assert after == pytest.approx(0.8 * before, abs=0.08)
