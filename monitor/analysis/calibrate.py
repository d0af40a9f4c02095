"""Whether the probabilities are true, and the Platt or isotonic map that would make them so."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.analysis.calibrators import (
    FITS,
    RAW_FITS,
    Calibrator,
    MapChoice,
    Maps,
    apply,
    day_dispersion,
    fit_platt,
    log_error,
    odds_inflation,
    recalibrated,
)
from monitor.analysis.config_change import ConfigChange
from monitor.analysis.decisions import columns_to_decide
from monitor.analysis.finding import CannotAnalyse, Finding, Status
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.mapped_thresholds import map_thresholds
from monitor.analysis.measured import plain
from monitor.analysis.present_scores import since_calibration_stepped, since_the_scores_moved
from monitor.analysis.raw_map import judge_raw_scores
from monitor.analysis.reliability import reliability
from monitor.analysis.sample import FEWEST_CASES, Sample, class_note, select_scores
from monitor.analysis.sampling import warn_of_sampling
from monitor.stats.calibration import OddsBins, OddsComparison
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import thin
from monitor.tables import Scoring
from monitor.wording import percent

_WORTHWHILE = 0.005  # of the log loss: about what a shift of 0.04 in every probability near a half costs
_EVIDENCE = 6.0  # log likelihood: two free parameters gain this much by chance once in 400 times
_INFLATED = 1.5  # odds
_UNIFORM = 1.25  # a Platt slope within this factor of 1 is a shift of all odds alike
_LEAST_CHANCE = 1e-15  # keeps the log loss of a sure miss finite
_GLANCE = 10_000_000  # scores looked at to choose among many classes
_NAMES = {"platt": "Platt scaling", "isotonic": "Isotonic regression"}
_CURVE_KEYS = ("rows", "mean_score", "observed", "baseline_mean_score", "baseline_observed")


@dataclass(frozen=True, eq=False)
class _Scores:
    """One sample's scores."""

    thinned: ScoreTables
    unit: float
    dispersion: float = 1  # uneven days make chance gains this many times larger

    @classmethod
    def of(cls, sample: Sample, class_index: int) -> "_Scores":
        return cls(thin(sample.score_table(class_index)), sample.unit())

    @property
    def weight(self) -> float:
        return float(self.thinned.total_positives[0] + self.thinned.total_negatives[0])

    @property
    def bias(self) -> float:
        """How far the scores are from true as a whole, in log odds."""
        return abs(math.log(odds_inflation(self.thinned)))

    @property
    def is_far_off(self) -> bool:
        """As a whole, or in how confident they are."""
        slope = fit_platt(self.thinned, self.unit)["slope"]
        return self.bias >= math.log(_INFLATED) or not 1 / _UNIFORM <= slope <= _UNIFORM

    def gains(self, before: float, after: float, evidence: float = _EVIDENCE) -> bool:
        """Whether a fall in log loss is both worth having and beyond chance."""
        return before - after > max(_WORTHWHILE * before, evidence * self.dispersion * self.unit / self.weight)

    def miscalibration(self) -> float:
        """The share of the log loss that a Platt fit to these very rows removes; 0 if that is no real gain."""
        fitted = recalibrated(fit_platt(self.thinned, self.unit), self.thinned)
        before, after = (log_error(table) / self.weight for table in (self.thinned, fitted))
        return 1 - after / before if self.gains(before, after) else 0

    def drift_from(self, baseline: "_Scores") -> float | None:
        bins = (OddsBins.of(scores.thinned, np.array([scores.unit])) for scores in (self, baseline))
        return plain(OddsComparison.of(*bins).log_odds_ratio()[0])


def analyse(inquiry: Inquiry) -> Finding:
    model, scope, cases = inquiry.model, inquiry.scope, inquiry.cases(columns_to_decide(inquiry.model))
    (sample, index), baseline = select_scores(model, cases, scope, "calibrate"), inquiry.baseline(model, cases)
    is_raw = model.scoring is Scoring.RAW
    if scope.class_name is None and model.positive_index is None and not is_raw:
        sample = since_the_scores_moved(sample, _least_calibrated(sample, index))
        index = _least_calibrated(sample, index)
    sample, baseline, name = sample.scored_for(index), baseline and baseline.scored_for(index), model.classes[index]
    if not len(sample):
        raise CannotAnalyse(f"No labelled row was predicted as {name}, so none has a score for it.")
    if scope.start is None:
        sample = since_calibration_stepped(since_the_scores_moved(sample, index), index)
    maps = Maps.of(RAW_FITS if is_raw else FITS, sample, index)
    found = (judge_raw_scores if is_raw else _judge_probabilities)(maps, sample, index, baseline or None)
    method = found.calibrator["method"]
    mapped = None if is_raw or method == "none" else map_thresholds(inquiry, sample, index, found.calibrator)
    curve, chart = reliability(found.curves)
    finding = Finding(
        kind="calibrate",
        model=model.name,
        class_name=name,
        title=f"Calibration of class {name}",
        status=found.status,
        verdict=found.verdict,
        advice=(*(mapped.advice if mapped else ()), *found.advice),
        config=mapped.change.lines if mapped else "",
        notes=(*sample.describe(), *class_note(sample, index), found.curves_note),
        tables=(maps.table(), curve),
        charts=(chart,),
        data={
            "method": method,
            "calibrator": {"model": model.name, "class": name, **found.calibrator, "fitted_on": maps.earlier.extent()},
            "mapped": mapped and mapped.as_json(),
            "inflated": found.is_inflated,
            "odds_inflation": found.odds_inflation,
            "calibration_drift": found.drift,
            "chosen_on": {**maps.earlier.extent(), "log_loss": maps.crossed},
            "confirmed_on": {**maps.later.extent(), **maps.confirmed},
            "reliability": [dict(zip(_CURVE_KEYS, row, strict=False)) for row in curve.rows],
        },
    )
    return inquiry.with_caveats(warn_of_sampling(finding, sample), cases)


def _judge_probabilities(maps: Maps, sample: Sample, index: int, baseline: Sample | None) -> MapChoice:
    dispersion = day_dispersion(maps, index)
    fitted = _Scores(maps.fitted_to, maps.earlier.unit(), dispersion)
    held = _Scores(maps.tried_on, maps.later.unit(), dispersion)
    calibrators, crossed, confirmed = maps.calibrators, maps.crossed, maps.confirmed
    # Isotonic regression must earn its many steps.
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

    status: Status = "act"
    if method != "none" and (since := _harmful_since(calibrators[method], maps.later, index)):
        status, method, inflated = "unknown", "none", False
        verdict = f"A map repairs the earlier scores, but from {since} on it is worse than none."
        advice = [f"Apply no map yet. If the scores changed then, give --from '{since}'. If not, wait for more labels."]
    elif method != "none":
        verdict = (
            f"{_fault(fitted, slope, inflation)} {_NAMES[method]} cuts the log loss on later windows, which the fit "
            f"never saw, from {confirmed['none']['log_loss']:.4g} to {confirmed[method]['log_loss']:.4g}."
        )
        advice = []
    else:
        status, verdict, advice = _without_a_map(maps.later, held, needed, slope)
    if inflated:
        advice.append(_inflation_advice(inflation, reference))
    if reference and drift is not None and abs(drift) > math.log(_INFLATED):
        if shown.bias < reference.bias and status == "fine":
            move = ConfigChange(sample.model.whole, recent.span[0]).how_to_move_the_baseline
            advice.append(f"The scores are truer than the baseline's, so calibration drift from it is no fault. {move}")
        elif shown.bias > reference.bias and status == "act":
            verdict += (
                f" At the same score, the odds of the class are {math.exp(drift):.2g} times those in the baseline."
            )
    against = (
        f"the baseline's is of {baseline.period}" if baseline and reference else "there is no baseline with scores"
    )
    return MapChoice(
        status=status,
        verdict=verdict,
        advice=advice,
        calibrator=calibrators[method],
        drift=drift,
        curves={recent.period: shown.thinned} | ({"baseline": reference.thinned} if reference else {}),
        curves_note=f"The reliability curve is of {recent.period}; {against}.",
        odds_inflation=inflation,
        is_inflated=bool(inflated),
    )


def _harmful_since(calibrator: Calibrator, later: Sample, index: int) -> str | None:
    """The window from which on a map adds most to the log loss, if that is more than chance."""
    time, weight, calendar = later.time, later.weight, later.model.calendar
    score, is_case = later.score(index), later.label == index
    before, after = (
        np.log(np.where(is_case, one, 1 - one).clip(_LEAST_CHANCE)) for one in (score, apply(calibrator, score))
    )
    harm = ((before - after) * (1 if weight is None else weight))[::-1].cumsum()[::-1] / later.unit()
    start = calendar.window_of(int(time[harm.argmax()]))[0]
    return calendar.label(start) if harm[time.searchsorted(start)] > _EVIDENCE / 2 else None


def _least_calibrated(sample: Sample, otherwise: int) -> int:
    glance = sample.take(slice(None, None, len(sample) * len(sample.model.classes) // _GLANCE + 1))
    scored = {index: glance.scored_for(index) for index in np.unique(glance.label).tolist()}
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


def _without_a_map(later: Sample, held: _Scores, needed: bool, slope: float) -> tuple[Status, str, list[str]]:
    if needed and slope <= 0:
        advice = "Check `positive` and which column is which class's score. If they are right, retrain the model."
        return "act", "Higher scores do not go with more cases, so no map can make them useful.", [advice]
    is_off = held.miscalibration() > 0
    if is_off and not held.is_far_off:
        verdict = (
            f"No map improves on the scores throughout. On the later windows alone the odds are off by "
            f"{math.exp(held.bias):.2g} times, which is too little to act on."
        )
        return "fine", verdict, ["Leave the scores alone. If that lasts, `recallwatch calibrate` will give a map."]
    if is_off:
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
