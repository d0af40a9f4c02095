"""How likely each row is to be a case. A poor guess costs reviews, but never bends recall."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from monitor.analysis.calibrators import fit_platt
from monitor.analysis.reviews.candidates import Candidates
from monitor.analysis.threads import in_pieces
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import thin
from monitor.tables import Bools, Floats, Ints, Rows, Scoring, Selection

_CLIP = 1e-9
_FEWEST_CASES = 20  # and as many other rows, to learn from
_USUAL_PRECISION, _USUAL_MISSES = 0.5, 0.25  # for a model without scores. The misses are per case that is caught.
_SLOPE_STEP, _INTERCEPT_STEP = 0.25, 0.5


@dataclass(frozen=True, eq=False)
class ClassOdds:
    """One class, with a line from the model's log odds to the true ones."""

    name: str
    is_flagged: Bools
    is_case: Bools
    log_odds: Floats
    slope: float
    intercept: float
    miss_factor: float | None = None  # labelled misses per miss that the line expects; None if no label could be one

    def probability(self, rows: Selection) -> Floats:
        by_line = expit(self.slope * self.log_odds[rows] + self.intercept)
        return np.asarray(np.where(self.is_flagged[rows], by_line, np.minimum(by_line * (self.miss_factor or 1), 1)))

    def steady_probability(self, rows: Selection) -> Floats:
        """By a rounded line, which neither a few more labels nor another release of a library is likely to move."""
        slope = round(self.slope / _SLOPE_STEP) * _SLOPE_STEP
        intercept = round(self.intercept / _INTERCEPT_STEP) * _INTERCEPT_STEP
        return np.asarray(expit(slope * self.log_odds[rows] + intercept))


def odds_of(candidates: Candidates, class_index: int, asked: Bools, teaches: Bools) -> ClassOdds:
    """`asked` marks the period's rows, and `teaches` those whose labels may be learnt from."""
    rows, index = candidates.rows_for(class_index)
    is_flagged, is_case, weight = rows.predicted == index, rows.label == index, candidates.label_weight
    log_odds, name = _log_odds(rows, index, asked), candidates.model.classes[class_index]
    unflagged = teaches & ~is_flagged
    misses, total = weight[unflagged & is_case].sum(), weight.sum(where=unflagged)
    has_only_reports = 2 * misses > total  # of misses, and no reviews
    teaches = teaches & is_flagged if has_only_reports else teaches
    weights = weight[teaches] if "label_weight" in candidates.columns else None
    odds = ClassOdds(name, is_flagged, is_case, log_odds, *_line(log_odds[teaches], is_case[teaches], weights))
    if has_only_reports or not unflagged.any():
        return odds
    expected = sum(in_pieces(lambda some: (weight[some] * unflagged[some]) @ odds.probability(some), len(rows)))
    one = total / np.count_nonzero(unflagged)  # so that a few reviews without a miss do not promise that there are none
    return replace(odds, miss_factor=(misses + one) / (expected + one))


def _line(log_odds: Floats, is_case: Bools, weight: Floats | None) -> tuple[float, float]:
    """Slope and intercept. With too few labels, the model is taken at its word."""
    if min(np.count_nonzero(is_case), np.count_nonzero(~is_case)) < _FEWEST_CASES or not np.ptp(log_odds):
        return 1.0, 0.0

    def entries(some: slice) -> Floats:
        score, weights = expit(log_odds[some]), None if weight is None else weight[some]
        table = thin(ScoreTables.from_rows(Runs.of_sizes([len(score)]), score, is_case[some], weights))
        return np.stack((table.score, table.positives, table.negatives))

    every = np.hstack(in_pieces(entries, len(log_odds)))
    fit = fit_platt(thin(ScoreTables.from_entries(Runs.of_sizes([every.shape[1]]), *every)), 1)
    return (fit["slope"], fit["intercept"]) if fit["slope"] > 0 else (0.0, logit(np.average(is_case, weights=weight)))


def worth_of_a_review(classes: list[ClassOdds], asked: Bools, pool: Ints) -> Floats:
    """For one class, the square root of its probability. Of several, a rare class's case is worth more."""
    if len(classes) == 1:
        return np.sqrt(classes[0].steady_probability(pool))
    squares = sum(one.steady_probability(pool) / expit(one.log_odds[asked]).sum() ** 2 for one in classes)
    return np.asarray(np.sqrt(squares))


def _log_odds(rows: Rows, index: int, asked: Bools) -> Floats:
    """What the model's own output suggests."""
    is_flagged = rows.predicted == index
    flagged_share = np.clip(is_flagged[asked].mean(), 1e-3, 0.5)
    if not rows.scores:
        missed = _USUAL_MISSES * _USUAL_PRECISION * flagged_share / (1 - flagged_share)
        return np.asarray(logit(np.where(is_flagged, _USUAL_PRECISION, missed)))
    score = rows.score(index)
    if rows.scoring is Scoring.RAW:  # by rank, with even odds at the threshold
        ordered = np.sort(score[asked])
        ranks = (ordered.searchsorted(score, "left") + ordered.searchsorted(score, "right") + 1) / 2
        return np.asarray(logit(ranks / (len(ordered) + 1)) + logit(flagged_share))
    if rows.scoring is Scoring.CONFIDENCE:
        score = np.where(is_flagged, score, (1 - score) / (rows.classes - 1))
    clipped = np.clip(score, _CLIP, 1 - _CLIP)
    return np.asarray(logit(clipped, out=clipped))
