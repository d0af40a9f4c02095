"""Whether the probabilities are true, and the Platt or isotonic map that would make them so."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.analysis.calibrators import (
    FITS,
    Calibrator,
    apply,
    cross_validated,
    errors_of,
    fit_platt,
    log_error,
    maps_table,
    odds_inflation,
    recalibrated,
)
from monitor.analysis.finding import CannotAnalyse, Finding, Scope, Status
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.measured import plain
from monitor.analysis.raw_map import map_raw_scores
from monitor.analysis.reliability import reliability
from monitor.analysis.sample import FEWEST_CASES, Sample, class_note, select_scores, split_in_time
from monitor.config import Model
from monitor.refresh.cases import Cases
from monitor.stats.calibration import OddsBins, OddsComparison
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import thin
from monitor.tables import Scoring
from monitor.wording import percent

_WORTHWHILE = 0.005  # of the log loss: about what a shift of 0.04 in every probability near a half costs
_EVIDENCE = 6.0  # log likelihood: two free parameters gain this much by chance once in 400 times
_INFLATED = 1.5  # odds
_UNIFORM = 1.25  # a Platt slope within this factor of 1 is a shift of all odds alike
_GLANCE = 10_000_000  # scores looked at to choose among many classes
_NAMES = {"platt": "Platt scaling", "isotonic": "Isotonic regression"}
_CURVE_KEYS = ("rows", "mean_score", "observed", "baseline_mean_score", "baseline_observed")


@dataclass(frozen=True, eq=False)
class _Scores:
    """One sample's scores."""

    exact: ScoreTables
    thinned: ScoreTables  # a fit to these is as good, and takes no time
    unit: float

    @classmethod
    def of(cls, sample: Sample, class_index: int) -> "_Scores":
        table = sample.score_table(class_index)
        return cls(table, thin(table), sample.unit())

    @property
    def weight(self) -> float:
        return float(self.exact.total_positives[0] + self.exact.total_negatives[0])

    def gains(self, before: float, after: float, evidence: float = _EVIDENCE) -> bool:
        """Whether a fall in log loss is both worth having and beyond chance."""
        return before - after > max(_WORTHWHILE * before, evidence * self.unit / self.weight)

    def miscalibration(self) -> float:
        """The share of the log loss that a Platt fit to these very rows removes; 0 if that is no real gain."""
        fitted = recalibrated(fit_platt(self.thinned, self.unit), self.thinned)
        before, after = (log_error(table) / self.weight for table in (self.thinned, fitted))
        return 1 - after / before if self.gains(before, after) else 0

    def drift_from(self, baseline: "_Scores") -> float | None:
        bins = (OddsBins.of(scores.thinned, np.array([scores.unit])) for scores in (self, baseline))
        return plain(OddsComparison.of(*bins).log_odds_ratio()[0])


def analyse(inquiry: Inquiry) -> Finding:
    model, cases = inquiry.model, inquiry.cases()
    return inquiry.with_caveats(calibrate(model, cases, inquiry.scope, inquiry.baseline(model, cases)), cases)


def calibrate(model: Model, cases: Cases, scope: Scope, baseline: Sample | None = None) -> Finding:
    sample, index = select_scores(model, cases, scope, "calibrate")
    if model.scoring is Scoring.RAW:
        return map_raw_scores(sample, index, baseline)
    if scope.class_name is None and model.positive_index is None:
        index = _least_calibrated(sample, index)
    sample, baseline = sample.scored_for(index), baseline and baseline.scored_for(index)
    if not len(sample):
        raise CannotAnalyse(f"No labelled row was predicted as {model.classes[index]}, so none has a score for it.")
    baseline = baseline or None
    earlier, later = split_in_time(sample, index)
    fitted, held = _Scores.of(earlier, index), _Scores.of(later, index)
    calibrators = {method: fit(fitted.thinned, fitted.unit) for method, fit in FITS.items()}
    crossed = cross_validated(FITS, earlier, index)
    confirmed = {method: errors_of(calibrator, held.exact) for method, calibrator in calibrators.items()}
    # Isotonic regression must earn its many steps, which also tie scores that differed.
    winner = "isotonic" if fitted.gains(crossed["platt"], crossed["isotonic"], _EVIDENCE / 2) else "platt"
    needed = fitted.gains(crossed["none"], crossed[winner], _EVIDENCE / 2)
    holds = held.gains(confirmed["none"]["log_loss"], confirmed[winner]["log_loss"], 0)
    slope, inflation = calibrators["platt"]["slope"], odds_inflation(fitted.thinned)
    method = winner if needed and holds and slope > 0 else "none"
    inflated = needed and inflation >= _INFLATED and 1 / _UNIFORM <= slope <= _UNIFORM

    recent = sample.without(baseline)
    recent = recent if 0 < recent.count(index) < len(recent) else sample
    shown = _Scores.of(recent, index)
    usable = baseline is not None and baseline.cases.rows.scores and 0 < baseline.count(index) < len(baseline)
    reference = _Scores.of(baseline, index) if baseline is not None and usable else None
    drift = shown.drift_from(reference) if reference else None
    curve, chart = reliability({recent.period: shown.thinned} | ({"baseline": reference.thinned} if reference else {}))

    status: Status = "act"
    if method != "none":
        verdict = (
            f"{_fault(fitted, slope, inflation)} {_NAMES[method]} cuts the log loss on later windows, which the fit "
            f"never saw, from {confirmed['none']['log_loss']:.4g} to {confirmed[method]['log_loss']:.4g}."
        )
        advice = [_how_to_apply(model, index, calibrators[method])]
    else:
        status, verdict, advice = _without_a_map(later, held, needed, slope)
    if inflated:
        advice.append(_inflation_advice(inflation, reference))
    if drift is not None and abs(drift) > math.log(_INFLATED) and status == "act":
        verdict += f" At the same score, the odds of the class are {math.exp(drift):.2g} times those in the baseline."

    name = model.classes[index]
    data: dict[str, Any] = {
        "method": method,
        "calibrator": {"model": model.name, "class": name, **calibrators[method], "fitted_on": earlier.extent()},
        "inflated": bool(inflated),
        "odds_inflation": inflation,
        "calibration_drift": drift,
        "chosen_on": {**earlier.extent(), "log_loss": crossed},
        "confirmed_on": {**later.extent(), **confirmed},
        "reliability": [dict(zip(_CURVE_KEYS, row, strict=False)) for row in curve.rows],
    }
    return Finding(
        kind="calibrate",
        model=model.name,
        class_name=name,
        title=f"Calibration of class {name}",
        status=status,
        verdict=verdict,
        advice=tuple(advice),
        notes=(*sample.describe(), *class_note(sample, index), *_curve_note(recent, baseline if reference else None)),
        tables=(maps_table(crossed, confirmed, earlier, later), curve),
        charts=(chart,),
        data=data,
    )


def _least_calibrated(sample: Sample, otherwise: int) -> int:
    glance = sample.take(slice(None, None, len(sample) * len(sample.model.classes) // _GLANCE + 1))
    scored = {index: glance.scored_for(index) for index in np.unique(glance.rows.label).tolist()}
    faults = {
        index: _Scores.of(own, index).miscalibration()
        for index, own in scored.items()
        if 10 * FEWEST_CASES <= own.count(index) < len(own)
    }
    return max(faults, key=faults.__getitem__) if any(faults.values()) else otherwise


def _fault(scores: _Scores, slope: float, inflation: float) -> str:
    table = scores.thinned
    expected = float((table.positives + table.negatives) @ table.score) / scores.weight
    faults = []
    if max(inflation, 1 / inflation) > 1.1:
        observed = table.total_positives[0] / scores.weight
        level = "high" if inflation > 1 else "low"
        faults.append(
            f"too {level} (they average {percent(expected)} where the class is {percent(observed)} of the rows scored)"
        )
    if not 1 / _UNIFORM <= slope <= _UNIFORM:
        faults.append("over-confident" if slope < 1 else "under-confident")
    return f"The scores are {' and '.join(faults) or 'not true probabilities'}."


def _how_to_apply(model: Model, class_index: int, calibrator: Calibrator) -> str:
    advice = "Recalibrate scores wherever they are read as probabilities: `calibrate --out FILE` exports the map."
    if (old := model.present_threshold(class_index)) is not None:
        advice += f" On the new scale, threshold {old:g} becomes {apply(calibrator, np.array([old]))[0]:.6g}."
    return f"{advice} This alone catches no more cases."


def _without_a_map(later: Sample, held: _Scores, needed: bool, slope: float) -> tuple[Status, str, list[str]]:
    if needed and slope <= 0:
        advice = "Check `positive` and which column is which class's score. If they are right, retrain the model."
        return "act", "Higher scores do not go with more cases, so no map can make them useful.", [advice]
    if held.miscalibration():
        before = "a map fitted to the earlier ones does not repair them" if needed else "the earlier ones were not"
        since = later.model.calendar.label(later.span[0])
        advice = (
            f"Do not recalibrate on the old rows. Run `recallwatch calibrate` with --from '{since}'; "
            "if no map holds there either, the meaning of the scores keeps moving: retrain the model."
        )
        return "act", f"The later windows are miscalibrated, and {before}.", [advice]
    verdict = (
        "The earlier windows were miscalibrated, but the later ones show no such fault."
        if needed
        else "Neither Platt scaling nor isotonic regression improves on the scores by more than chance or a trifle."
    )
    return "fine", verdict, ["Leave the scores alone: they need no recalibration."]


def _inflation_advice(inflation: float, baseline: _Scores | None) -> str:
    fact = f"All odds are inflated alike, about {inflation:.3g} times."
    if baseline and odds_inflation(baseline.thinned) < math.sqrt(inflation):
        return f"{fact} They were not in the baseline, so the class has become rarer, or a new model was rebalanced."
    return (
        f"{fact} Class weights, oversampling or undersampling in training leave exactly this. "
        "Recalibrate after every training, or train without them and move the threshold instead."
    )


def _curve_note(recent: Sample, baseline: Sample | None) -> tuple[str, ...]:
    against = "there is no baseline with scores" if baseline is None else f"the baseline's is of {baseline.period}"
    return (f"The reliability curve is of {recent.period}; {against}.",)
