"""Maps from a score to a probability: fitted to score tables, and applied from plain JSON."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from monitor.stats.scores import ScoreTables
from monitor.tables import Floats

Calibrator = Mapping[str, Any]  # exactly what is exported

_CLIP = 1e-9  # keeps the logit of 0 and 1 finite
_LARGEST_SHIFT = 50  # in log odds


def apply(calibrator: Calibrator, score: Floats) -> Floats:
    if calibrator["method"] == "platt":
        return np.asarray(expit(calibrator["slope"] * _logit(score) + calibrator["intercept"]))
    if calibrator["method"] == "isotonic":
        return np.interp(score, calibrator["scores"], calibrator["probabilities"])
    return score


def recalibrated(calibrator: Calibrator, table: ScoreTables) -> ScoreTables:
    """Fit for errors and reliability, but not for areas: ties are not merged."""
    return replace(table, score=apply(calibrator, table.score))


def fit_platt(table: ScoreTables, unit: float) -> Calibrator:
    """`unit` is the weight of one effective row. A slight penalty keeps the slope finite on separable classes."""
    logits = np.tile(_logit(table.score), 2)[:, None]
    label, weight = np.repeat([1, 0], len(table.score)), np.concatenate((table.positives, table.negatives)) / unit
    fit = LogisticRegression(C=100, tol=1e-9, max_iter=1000).fit(logits, label, sample_weight=weight)
    return {"method": "platt", "slope": float(fit.coef_[0, 0]), "intercept": float(fit.intercept_[0]), "clip": _CLIP}


def fit_isotonic(table: ScoreTables, unit: float) -> Calibrator:
    weight = table.positives + table.negatives
    half_a_row = 0.5 * unit / weight.sum()  # no sample proves a probability of 0 or 1
    fit = IsotonicRegression(y_min=half_a_row, y_max=1 - half_a_row).fit(table.score, table.positives / weight, weight)
    return {"method": "isotonic", "scores": fit.X_thresholds_.tolist(), "probabilities": fit.y_thresholds_.tolist()}


FITS: dict[str, Callable[[ScoreTables, float], Calibrator]] = {
    "none": lambda table, unit: {"method": "none"},
    "platt": fit_platt,
    "isotonic": fit_isotonic,
}


def odds_inflation(table: ScoreTables) -> float:
    """The one factor by which all odds must be divided for the scores to add up to the cases."""
    logits, weight = _logit(table.score), table.positives + table.negatives

    def surplus(shift: float) -> float:
        return float(weight @ expit(logits - shift) - table.total_positives[0])

    return float(np.exp(brentq(surplus, -_LARGEST_SHIFT, _LARGEST_SHIFT)))


def _logit(score: Floats) -> Floats:
    return np.asarray(logit(np.clip(score, _CLIP, 1 - _CLIP)))
