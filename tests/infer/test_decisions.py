"""A logged decision, beside a score or beside the confidence in it."""

import numpy as np
import pytest
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.errors import InputError
from monitor.refresh.evaluation import evaluate
from monitor.windows import clock
from tests.infer.layouts import BINARY, ROWS, STAMPS, Model, save
from tests.infer.scoring import assert_right, init, load

P, TRUE = BINARY.scores[:, 1], BINARY.labels
POINTS = (800 - 400 * P).round()
IS_EVEN = np.arange(ROWS) % 2 == 0
CUTS = pytest.mark.parametrize(("p", "threshold"), [(P, 0.1), (P, 0.3), (P, 0.5), (P, 0.7), (P / 2, 0.05)])


def log(**columns):
    return save("a.csv", {"ts": STAMPS, **columns})


def answers(p, threshold, names=("Label", "Score")):
    return dict(zip(names, [(p >= threshold) * 1, np.where(p >= threshold, p, 1 - p)], strict=True))


def evaluate_as_score(predicted, score):
    source = {
        "path": log(said=predicted, p=score, y=TRUE),
        "time": "ts",
        "predicted": "said",
        "score": "p",
        "label": "y",
    }
    return evaluate(load("models: {a: {classes: [0, 1], positive: 1}}", predictions=source), clock())


@CUTS
@pytest.mark.parametrize("names", [("Label", "Score"), ("prediction_label", "prediction_score")])
def test_a_confidence_at_any_threshold(p, threshold, names):
    text = init(log(target=TRUE, **answers(p, threshold, names)))
    source = assert_right(text, Model([0, 1], BINARY.true, np.c_[1 - p, p]), threshold).predictions
    assert (source.predicted, source.confidence, source.label) == (*names, "target")


@CUTS
def test_a_class_and_its_confidence_are_no_truth(p, threshold):
    with pytest.raises(InputError, match="is the model's answer"):
        init(log(**answers(p, threshold)))


@CUTS
def test_a_confidence_is_refused_as_a_score(p, threshold):
    with pytest.raises(InputError, match="Name it as `confidence`"):
        evaluate_as_score(*answers(p, threshold).values())


@pytest.mark.parametrize("lowest", [0, 0.1, 0.3, 0.5])
@pytest.mark.parametrize("thresholds", [(0.9, 0.9), (0.55, 0.7), (0.6, 0.95), (0.9, 0.99)])
def test_a_score_with_thresholds_that_vary_is_sound(lowest, thresholds):
    score = lowest + (1 - lowest) * P
    result = evaluate_as_score((score >= np.where(IS_EVEN, *thresholds)) * 1, score)
    assert result.versions[0].windows.rows.sum() == ROWS


def test_a_confidence_may_be_named():
    path = log(target=TRUE, **answers(P, np.where(IS_EVEN, 0.1, 0.7), ("Label", "sure")))
    source = load(CliRunner().invoke(build_app(), ["init", path, "--confidence", "sure"]).stdout).predictions
    assert (source.predicted, source.confidence, source.label) == ("Label", "sure", "target")
    with pytest.raises(InputError, match="--predicted"):
        init(log(target=TRUE, sure=P), confidence="sure")


def test_a_number_for_no_score_does_not_turn_the_scores_round():
    model = load(init(log(credit_score=np.where(np.arange(ROWS) % 25, POINTS, 99999), defaulted=TRUE)))
    assert model.lower_is_positive and 600 < model.threshold[0].value < 800


@pytest.mark.parametrize("hints", [{}, {"predicted": "decision"}])
@pytest.mark.parametrize("words", [("block", "allow"), (0, 1)], ids=["in other words", "the other way round"])
def test_a_decision_that_is_no_class_gives_the_threshold(words, hints):
    model = load(init(log(score=P, decision=np.where(P >= 0.3, *words), label=TRUE), **hints))
    assert (model.predictions.predicted, model.positive, model.threshold[0].value) == (None, "1", 0.3)
    model = load(init(log(score=POINTS, decision=np.where(POINTS <= 760, *words), label=TRUE), **hints))
    assert (model.predictions.predicted, model.lower_is_positive, model.threshold[0].value) == (None, True, 760)


def test_a_named_decision_that_cannot_be_used_is_refused():
    decision = np.where(np.where(IS_EVEN, 0.2, 0.6) <= P, "block", "allow")
    with pytest.raises(InputError, match=r"'decision' \(--predicted\)"):
        init(log(score=P, decision=decision, label=TRUE), predicted="decision")
    with pytest.raises(InputError, match="'approved' goes against"):
        init(log(approved=(P < 0.3) * 1, label=TRUE), predicted="approved")
