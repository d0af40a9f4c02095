"""Maps from a score to a probability: fitted to score tables, and applied from plain JSON."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from monitor.analysis.finding import ReportTable
from monitor.analysis.sample import FOLDS, Sample, folds
from monitor.stats.calibration import Reliability
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import thin
from monitor.tables import Floats

Calibrator = Mapping[str, Any]  # exactly what is exported

_CLIP = 1e-9  # keeps the logit of 0 and 1 finite
_LARGEST_SHIFT = 50  # in log odds


def apply(calibrator: Calibrator, score: Floats) -> Floats:
    if calibrator["method"] == "platt":
        linear = score if calibrator.get("input") == "raw" else _logit(score)
        return np.asarray(expit(calibrator["slope"] * linear + calibrator["intercept"]))
    if calibrator["method"] == "isotonic":
        return np.interp(score, calibrator["scores"], calibrator["probabilities"])
    return score


def recalibrated(calibrator: Calibrator, table: ScoreTables) -> ScoreTables:
    """Fit for errors and reliability, but not for areas: ties are not merged."""
    return replace(table, score=apply(calibrator, table.score))


def fit_platt(table: ScoreTables, unit: float) -> Calibrator:
    """`unit` is the weight of one effective row."""
    slope, intercept = _logistic_line(_logit(table.score), table, unit)
    return {"method": "platt", "slope": slope, "intercept": intercept, "clip": _CLIP}


def fit_platt_to_raw(table: ScoreTables, unit: float) -> Calibrator:
    centre, spread = float(np.median(table.score)), float(table.score.std()) or 1.0
    slope, intercept = _logistic_line((table.score - centre) / spread, table, unit)
    return {
        "method": "platt",
        "input": "raw",
        "slope": slope / spread,
        "intercept": intercept - slope * centre / spread,
    }


def _logistic_line(values: Floats, table: ScoreTables, unit: float) -> tuple[float, float]:
    """Slope and intercept. A slight penalty keeps the slope finite on separable classes."""
    label, weight = np.repeat([1, 0], len(table.score)), np.concatenate((table.positives, table.negatives)) / unit
    fit = LogisticRegression(C=100, tol=1e-9, max_iter=1000).fit(
        np.tile(values, 2)[:, None], label, sample_weight=weight
    )
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


def fit_isotonic(table: ScoreTables, unit: float) -> Calibrator:
    weight = table.positives + table.negatives
    half_a_row = 0.5 * unit / weight.sum()  # no sample proves a probability of 0 or 1
    fit = IsotonicRegression(y_min=half_a_row, y_max=1 - half_a_row).fit(table.score, table.positives / weight, weight)
    return {"method": "isotonic", "scores": fit.X_thresholds_.tolist(), "probabilities": fit.y_thresholds_.tolist()}


Fits = Mapping[str, Callable[[ScoreTables, float], Calibrator]]
RAW_FITS: Fits = {"platt": fit_platt_to_raw, "isotonic": fit_isotonic}
FITS: Fits = {
    "none": lambda table, unit: {"method": "none"},
    "platt": fit_platt,
    "isotonic": fit_isotonic,
}


def log_error(table: ScoreTables) -> float:
    return float(table.log_error()[0] + table.mirrored().log_error()[0])


def errors_of(calibrator: Calibrator, table: ScoreTables) -> dict[str, float]:
    mapped, weight = recalibrated(calibrator, table), float(table.total_positives[0] + table.total_negatives[0])
    return {
        "log_loss": log_error(mapped) / weight,
        "brier": float(mapped.squared_error()[0]) / weight,
        "ece": float(Reliability.of(mapped).ece()[0]),
    }


def cross_validated(fits: Fits, sample: Sample, class_index: int) -> dict[str, float]:
    """The log loss of each fit."""
    fold, unit = folds(sample, class_index), sample.unit()
    parts = [thin(sample.take(fold == number).score_table(class_index)) for number in range(FOLDS)]
    weight = float(sum(part.total_positives[0] + part.total_negatives[0] for part in parts))
    errors = dict.fromkeys(fits, 0.0)
    for held in parts:
        entries = np.hstack([(part.score, part.positives, part.negatives) for part in parts if part is not held])
        rest = ScoreTables.from_entries(Runs.of_sizes([entries.shape[1]]), *entries)
        for method, fit in fits.items():
            errors[method] += log_error(recalibrated(fit(rest, unit), held)) / weight
    return errors


def maps_table(
    crossed: Mapping[str, float], confirmed: Mapping[str, Mapping[str, float]], earlier: Sample, later: Sample
) -> ReportTable:
    """From `cross_validated` on the earlier rows, and each method's `errors_of` on the later ones."""
    return ReportTable(
        "methods",
        "Maps compared",
        ("method", "cross-validated log loss", "later log loss", "later Brier", "later ECE"),
        [(method, loss, *confirmed[method].values()) for method, loss in crossed.items()],
        f"Fitted in five stratified folds of {earlier.period}; later: {later.period}. Lower is better.",
    )


def odds_inflation(table: ScoreTables) -> float:
    """The one factor by which all odds must be divided for the scores to add up to the cases."""
    logits, weight = _logit(table.score), table.positives + table.negatives

    def surplus(shift: float) -> float:
        return float(weight @ expit(logits - shift) - table.total_positives[0])

    return float(np.exp(brentq(surplus, -_LARGEST_SHIFT, _LARGEST_SHIFT)))


def _logit(score: Floats) -> Floats:
    return np.asarray(logit(np.clip(score, _CLIP, 1 - _CLIP)))
