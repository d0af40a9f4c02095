import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, recall_score

from monitor.analysis.compare import compare
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.sample import select
from monitor.windows import DAY
from tests.analysis.synthetic import cases_of, config, log, spoiled
from tests.builders import START

OLD = log(0).assign(version="v1")
NEW = spoiled(OLD, OLD.label == 1, 0.04).assign(version="v2")
MIDDLE = START + 50 * DAY


def run(*frames, scope=None, against=None, baseline=False):
    model, cases = config(), cases_of(pd.concat(frames))
    reference = select(model, cases, Scope(end=MIDDLE)) if baseline else None
    return compare(model, cases, scope or Scope(), reference, against)


def difference(finding, metric):
    return next(each for each in finding.data["differences"] if each["metric"] == metric)


def sides(finding):
    return finding.data["before"]["version"], finding.data["after"]["version"]


def test_pairing_finds_a_small_loss_that_unpaired_rows_hide():
    paired, unpaired = run(OLD, NEW.sample(frac=1, random_state=0)), run(OLD, NEW.assign(id=NEW.id + 10**6))
    assert (paired.data["pairs"], paired.status) == (len(OLD), "act")
    assert not unpaired.data["paired"]
    assert difference(paired, "recall")["interval"][1] < 0 < difference(unpaired, "recall")["interval"][1]
    assert "go back to, version v1" in paired.advice[0]


def test_values_equal_scikit_learn_s_on_the_shared_ids():
    old, new = (frame.assign(weight=1.0 + frame.id % 3) for frame in (OLD[:6000], NEW[2000:]))
    finding = run(old, new)
    for side, rows in (("before", old[2000:]), ("after", new[:4000])):
        recall = recall_score(rows.label, rows.score >= 0.3, sample_weight=rows.weight)
        area = average_precision_score(rows.label, rows.score, sample_weight=rows.weight)
        assert [difference(finding, each)[side] for each in ("recall", "pr_auc")] == pytest.approx(
            [recall, area], abs=1e-9
        )


def test_identical_versions_do_not_differ():
    finding = run(OLD, OLD.assign(version="v2"))
    assert finding.status == "fine"
    assert difference(finding, "pr_auc")["interval"] == pytest.approx([0, 0], abs=1e-6)


def test_takes_the_two_newest_versions_unless_told():
    versions = OLD, NEW, NEW.assign(version="v10"), OLD[:100].assign(version="rolled back")
    assert sides(run(*versions)) == ("v2", "v10")
    assert sides(run(*versions, scope=Scope(version="v2"))) == ("v1", "v2")
    assert sides(run(*versions, against=Scope(version="v1"))) == ("v1", "v10")
    with pytest.raises(CannotAnalyse, match="Did you mean 'v10'"):
        run(*versions, against=Scope(version="v100"))


def test_one_version_is_set_against_the_baseline_or_a_period():
    frame = OLD.assign(score=expit(logit(OLD.score) - 2 * (OLD.ts >= MIDDLE)))
    by_default, by_flags = run(frame, baseline=True), run(frame, against=Scope(end=MIDDLE))
    assert by_default.data == by_flags.data
    assert by_default.data["after"]["from"] == by_default.data["before"]["to"] == "2026-02-20T00:00:00Z"
    assert "a new threshold may do" in by_default.advice[0]


def test_a_side_without_cases_is_unknown():
    finding = run(OLD.assign(label=np.where(OLD.ts >= MIDDLE, 0, OLD.label), score=0.0), baseline=True)
    assert (finding.status, difference(finding, "recall")["difference"]) == ("unknown", None)


def test_says_when_there_is_nothing_to_compare_with():
    with pytest.raises(CannotAnalyse, match="--against-from"):
        run(OLD)
    with pytest.raises(CannotAnalyse, match="lies outside"):
        run(OLD, scope=Scope(end=MIDDLE), baseline=True)
