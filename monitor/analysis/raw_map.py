"""`calibrate` for raw scores. They claim to be no probabilities, so the question is whether they keep their meaning."""

import math

import numpy as np

from monitor.analysis.calibrators import Calibrator, MapChoice, Maps, recalibrated
from monitor.analysis.measured import plain
from monitor.analysis.sample import Sample
from monitor.config import Model
from monitor.stats.calibration import OddsBins, OddsComparison
from monitor.stats.quantiles import Quantiles

_WORTHWHILE = 0.005  # of the log loss, which isotonic regression must save to earn its many steps
_MOVED = math.log(1.5)  # of the odds
_SURE_Z = 3.0


def judge_raw_scores(maps: Maps, sample: Sample, class_index: int, baseline: Sample | None) -> MapChoice:
    model, name = sample.model, sample.model.classes[class_index]
    earlier, later, calibrators, confirmed = maps.earlier, maps.later, maps.calibrators, maps.confirmed
    method = "isotonic" if maps.crossed["isotonic"] < (1 - _WORTHWHILE) * maps.crossed["platt"] else "platt"
    recent = sample.without(baseline)
    is_comparable = (
        baseline and baseline.cases.rows.scores and baseline.count(class_index) and recent.count(class_index)
    )
    drift = _drift(recent, baseline, class_index)[0] if baseline and is_comparable else None
    shift, is_sure = _drift(later, earlier, class_index)
    verdict = (
        f"The scores are raw, and a map turns them into probabilities with an ECE of {confirmed[method]['ece']:.3f} "
        "on later windows, which the fit never saw."
    )
    advice = "Where a probability is needed, `calibrate --out FILE` exports the map. Go on deciding by the raw scores."
    is_backwards, has_moved = calibrators["platt"]["slope"] <= 0, is_sure and abs(shift or 0) > _MOVED
    if is_backwards:
        verdict = "The scores run the wrong way, or say nothing, so no map can make them useful."
        advice = "Check `lower_is_positive` and `positive`. If they are right, retrain the model."
    elif has_moved:
        verdict = (
            f"The scores have changed their meaning: at the same score, the odds of class {name} in the later windows "
            f"are {math.exp(shift or 0):.2g} times those in the earlier ones."
        )
        since = model.calendar.label(later.span[0])
        advice = f"Fit a map, and choose the threshold, on recent windows alone: give --from '{since}'."
    return MapChoice(
        status="act" if is_backwards or has_moved else "fine",
        verdict=verdict,
        advice=[advice],
        calibrator=_in_own_units(model, class_index, calibrators[method]),
        drift=drift,
        curves={later.period: recalibrated(calibrators[method], maps.tried_on)},
        curves_note="The reliability curve is of the mapped scores.",
    )


def _drift(sample: Sample, reference: Sample, class_index: int) -> tuple[float | None, bool]:
    """The log odds ratio at equal scores, and whether it is beyond chance."""
    quantiles = Quantiles.of(reference.score_table(class_index))

    def bins_of(one: Sample) -> OddsBins:
        return OddsBins.of(quantiles.applied_to(one.score_table(class_index)), np.array([one.unit()]))

    comparison = OddsComparison.of(bins_of(sample), bins_of(reference))
    is_sure = abs(comparison.excess.sum()) > _SURE_Z * math.sqrt(comparison.variance.sum())
    return plain(comparison.log_odds_ratio()[0]), bool(is_sure)


def _in_own_units(model: Model, class_index: int, calibrator: Calibrator) -> Calibrator:
    """A logged score is the inner one, or its negative, plus an offset."""
    offset = model.as_logged(0.0, class_index)
    sign = model.as_logged(1.0, class_index) - offset
    if calibrator["method"] == "platt":
        slope = sign * calibrator["slope"]
        return {**calibrator, "slope": slope, "intercept": calibrator["intercept"] - slope * offset}
    steps = sorted(zip(calibrator["scores"], calibrator["probabilities"], strict=True), reverse=sign < 0)
    return {
        **calibrator,
        "scores": [model.as_logged(score, class_index) for score, _ in steps],
        "probabilities": [chance for _, chance in steps],
    }
