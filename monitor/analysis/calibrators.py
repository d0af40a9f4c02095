"""Maps from a score to a probability: fitted to score tables, and applied from plain JSON."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq, isotonic_regression, minimize
from scipy.special import expit, logit

from monitor.analysis.finding import ReportTable, Status
from monitor.analysis.sample import FOLDS, Sample, folds, split_in_time
from monitor.analysis.threads import in_blocks
from monitor.engine.runner import in_threads
from monitor.stats.calibration import Reliability
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import thin
from monitor.tables import Floats
from monitor.windows import DAY

Calibrator = Mapping[str, Any]  # exactly what is exported

_CLIP = 1e-9  # keeps the logit of 0 and 1 finite
_LARGEST_SHIFT = 50  # in log odds, like the next
_TILT = 0.01
_PENALTY = 0.01  # on the square of a slope, in effective rows
_FEWEST_EXPECTED = 0.5  # cases in doubt on a day. With fewer, one case would swamp all other days.
_FEWEST_STEPS = 5  # from day to day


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
    total = (table.positives + table.negatives).sum()
    cases, rows, penalty = table.positives / total, (table.positives + table.negatives) / total, _PENALTY * unit / total
    terms = np.stack((values, np.ones(len(values))))

    def loss(line: Floats) -> tuple[float, Floats]:
        odds = line @ terms
        value = rows @ np.logaddexp(0, odds) - cases @ odds + penalty * line[0] ** 2 / 2
        return value, terms @ (rows * expit(odds) - cases) + [penalty * line[0], 0]

    fit = minimize(loss, np.zeros(2), method="L-BFGS-B", jac=True, options={"gtol": 1e-9, "ftol": 1e-14, "maxls": 50})
    return float(fit.x[0]), float(fit.x[1])


def fit_isotonic(table: ScoreTables, unit: float) -> Calibrator:
    score, cases, weight = table.score[::-1], table.positives[::-1], (table.positives + table.negatives)[::-1]
    half_a_row = 0.5 * unit / weight.sum()  # no sample proves a probability of 0 or 1
    level = isotonic_regression(cases / weight, weights=weight).x.clip(half_a_row, 1 - half_a_row)
    is_an_end = (np.diff(level, prepend=np.nan) != 0) | (np.diff(level, append=np.nan) != 0)
    # A flat step would tie scores that differed, and no threshold could part them again.
    tilted = expit(logit(level[is_an_end]) + np.linspace(-_TILT, _TILT, np.count_nonzero(is_an_end)))
    return {"method": "isotonic", "scores": score[is_an_end].tolist(), "probabilities": tilted.tolist()}


Fits = Mapping[str, Callable[[ScoreTables, float], Calibrator]]
RAW_FITS: Fits = {"platt": fit_platt_to_raw, "isotonic": fit_isotonic}
FITS: Fits = {
    "none": lambda table, unit: {"method": "none"},
    "platt": fit_platt,
    "isotonic": fit_isotonic,
}


def log_error(table: ScoreTables) -> float:
    return float(table.log_error()[0] + table.mirrored().log_error()[0])


def _errors_of(calibrator: Calibrator, table: ScoreTables) -> dict[str, float]:
    mapped, weight = recalibrated(calibrator, table), float(table.total_positives[0] + table.total_negatives[0])
    return {
        "log_loss": log_error(mapped) / weight,
        "brier": float(mapped.squared_error()[0]) / weight,
        "ece": float(Reliability.of(mapped).ece()[0]),
    }


def _cross_validated(fits: Fits, sample: Sample, class_index: int) -> dict[str, float]:
    """The log loss of each fit."""
    fold, unit = folds(sample, class_index), sample.unit()
    parts = list(in_threads(lambda one: thin(sample.take(fold == one).score_table(class_index)), range(FOLDS)))
    weight = float(sum(part.total_positives[0] + part.total_negatives[0] for part in parts))
    errors = dict.fromkeys(fits, 0.0)
    for held in parts:
        entries = np.hstack([(part.score, part.positives, part.negatives) for part in parts if part is not held])
        rest = ScoreTables.from_entries(Runs.of_sizes([entries.shape[1]]), *entries)
        for method, fit in fits.items():
            errors[method] += log_error(recalibrated(fit(rest, unit), held)) / weight
    return errors


@dataclass(frozen=True, eq=False)
class Maps:
    """Each method, fitted to the earlier windows and tried on the later ones."""

    earlier: Sample
    later: Sample
    fitted_to: ScoreTables  # thinned, like the next: a fit to these is as good, and takes no time
    tried_on: ScoreTables
    calibrators: dict[str, Calibrator]
    crossed: dict[str, float]  # log loss in folds of the earlier rows
    confirmed: dict[str, dict[str, float]]  # errors on the later rows

    @classmethod
    def of(cls, fits: Fits, sample: Sample, class_index: int) -> "Maps":
        earlier, later = split_in_time(sample, class_index)
        fitted_to, held = thin(earlier.score_table(class_index)), later.score_table(class_index)
        calibrators = {method: fit(fitted_to, earlier.unit()) for method, fit in fits.items()}
        confirmed = dict(
            zip(fits, in_threads(lambda method: _errors_of(calibrators[method], held), list(fits)), strict=True)
        )
        crossed = _cross_validated(fits, earlier, class_index)
        return cls(earlier, later, fitted_to, thin(held), calibrators, crossed, confirmed)

    def table(self) -> ReportTable:
        return ReportTable(
            "methods",
            "Maps compared",
            ("method", "cross-validated log loss", "later log loss", "later Brier", "later ECE"),
            [(method, loss, *self.confirmed[method].values()) for method, loss in self.crossed.items()],
            f"Fitted in five stratified folds of {self.earlier.period}; later: {self.later.period}. Lower is better.",
        )


@dataclass(frozen=True, eq=False)
class MapChoice:
    """What `calibrate` makes of the maps."""

    status: Status
    verdict: str
    advice: list[str]
    calibrator: Calibrator  # in the units of the log
    drift: float | None
    curves: dict[str, ScoreTables]  # for `reliability`
    curves_note: str
    odds_inflation: float | None = None
    is_inflated: bool = False


def day_dispersion(maps: Maps, class_index: int) -> float:
    """How many times more the count of cases varies by the day than independent rows would make it.

    Each part is set against its own map and each day against the day before, so that no real change counts as noise.
    """
    parts = (maps.earlier, maps.fitted_to), (maps.later, maps.tried_on)
    steps = np.concatenate([np.diff(_daily_surplus(part, table, class_index)) for part, table in parts])
    return max(float(np.mean(np.square(steps))) / 2, 1) if len(steps) >= _FEWEST_STEPS else 1


def _daily_surplus(sample: Sample, table: ScoreTables, class_index: int) -> Floats:
    """Of cases over those that its own map expects, in standard errors."""
    unit, days = sample.unit(), Runs.of_equal(sample.time // DAY)
    fit = fit_platt(table, unit)

    def sums(block: slice) -> Floats:
        some, own = sample.take(slice(*days.bounds[[block.start, block.stop]])), Runs.of_sizes(days.sizes[block])
        chance, weight = apply(fit, some.score(class_index)), (1 if some.weight is None else some.weight) / unit
        return np.stack(
            [own.sum(weight * ((some.label == class_index) - chance)), own.sum(weight * chance * (1 - chance))]
        )

    surplus, variance = np.hstack(in_blocks(sums, days))
    is_telling = variance >= _FEWEST_EXPECTED
    return np.asarray(surplus[is_telling] / np.sqrt(variance[is_telling]))


def odds_inflation(table: ScoreTables) -> float:
    """The one factor by which all odds must be divided for the scores to add up to the cases."""
    logits, weight = _logit(table.score), table.positives + table.negatives

    def surplus(shift: float) -> float:
        return float(weight @ expit(logits - shift) - table.total_positives[0])

    return float(np.exp(brentq(surplus, -_LARGEST_SHIFT, _LARGEST_SHIFT)))


def _logit(score: Floats) -> Floats:
    return np.asarray(logit(np.clip(score, _CLIP, 1 - _CLIP)))
