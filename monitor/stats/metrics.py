"""Every metric, from summaries."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.calibration import OddsBins, OddsComparison, Reliability
from monitor.stats.counts import PROPORTIONS, ClassCounts, effective_size, from_share
from monitor.stats.intervals import area_interval, proportion_interval
from monitor.stats.ragged import ratio
from monitor.stats.sketch import sketches_of
from monitor.tables import Floats, Windows

_SUMMARIES_AT_ONCE = 2_000  # bounds the memory that binning takes


@dataclass(frozen=True, eq=False)
class Metrics:
    """Metrics by name; NaN where undefined."""

    overall: dict[str, Floats]  # (N,)
    classes: dict[str, Floats]  # (N, K)
    intervals: dict[str, tuple[Floats, Floats]]  # (N, K) lower and upper 95% limits


def measure(windows: Windows, reference: Windows | None = None) -> Metrics:
    """`reference` is what calibration drift compares with: one summary for all, or one for each."""
    outcomes, squares = ClassCounts.of(windows.confusion), ClassCounts.of_squares(windows.confusion)
    total = outcomes.positives.sum(axis=1)
    classes, intervals = {}, {}
    for metric in PROPORTIONS:
        successes, failures = outcomes.trials(metric)
        share = ratio(successes, successes + failures)
        limits = proportion_interval(share, effective_size(successes + failures, np.add(*squares.trials(metric))))
        classes[metric] = outcomes.value(metric)
        intervals[metric] = from_share(metric, limits[0]), from_share(metric, limits[1])
    for metric in ("pr_auc", "roc_auc"):
        classes[metric] = getattr(windows, metric)
        variance = getattr(windows, f"{metric}_variance")
        intervals[metric] = area_interval(classes[metric], variance, area_cases(windows, metric))
    classes["prevalence"] = ratio(outcomes.positives, total[:, None])
    classes["predicted_share"] = ratio(windows.predicted, windows.predicted.sum(axis=1, keepdims=True))
    classes["brier"] = ratio(windows.squared_error, total[:, None])
    classes |= _calibration(windows, reference)
    return Metrics(_overall(windows, outcomes, classes), classes, intervals)


def area_cases(windows: Windows, metric: str) -> Floats:
    """(N, K) effective cases that limit how well an area is known."""
    outcomes, squares = ClassCounts.of(windows.confusion), ClassCounts.of_squares(windows.confusion)
    positives = effective_size(outcomes.positives, squares.positives)
    if metric == "pr_auc":
        return positives
    return np.minimum(positives, effective_size(outcomes.negatives, squares.negatives))


def cost(windows: Windows, costs: Floats) -> Floats:
    """(N,) cost of the labelled rows, given the cost of each [true][predicted] pair."""
    cells = windows.confusion
    unlabeled_is_free = np.vstack((costs, np.zeros(windows.classes)))
    total = cells.sum(cells.weight * unlabeled_is_free[cells.true, cells.predicted])
    return np.where(windows.labeled > 0, total, np.nan)


def matching_segments(segments: Windows, pooled: Windows) -> Windows:
    """For each of `segments`, the summary of its segment value in `pooled`, or an empty one."""
    known = {key: indexes[0] for key, indexes in pooled.indexes_by("segment", "value").items()}
    keys = zip(segments.segment.tolist(), segments.value.tolist(), strict=True)
    padded = Windows.concat([pooled, Windows.blank(1, pooled.classes)])
    return padded.take(np.array([known.get(key, len(pooled)) for key in keys], np.intp))


def _overall(windows: Windows, outcomes: ClassCounts, classes: dict[str, Floats]) -> dict[str, Floats]:
    actual, flagged = outcomes.positives, outcomes.true_positive + outcomes.false_positive
    total = actual.sum(axis=1)
    accuracy = ratio(outcomes.true_positive.sum(axis=1), total)
    overall = {"accuracy": accuracy, "majority_accuracy": ratio(actual.max(axis=1), total)}
    for metric in ("precision", "recall", "f1"):
        defined, values = ~np.isnan(classes[metric]), np.nan_to_num(classes[metric])
        macro = ratio(values.sum(axis=1), defined.sum(axis=1))
        weighted = ratio((values * actual).sum(axis=1), (defined * actual).sum(axis=1))
        overall[f"{metric}_macro"] = macro
        overall[f"{metric}_micro"] = accuracy
        overall[f"{metric}_weighted"] = np.where(np.isnan(weighted), macro, weighted)
    overall["balanced_accuracy"] = overall["recall_macro"]

    # Written in each class's own four cells, which loses no digits when one class has nearly all the weight.
    agreement = outcomes.true_positive * outcomes.true_negative - outcomes.false_positive * outcomes.false_negative
    covariance, unflagged = agreement.sum(axis=1), outcomes.true_negative + outcomes.false_negative
    overall["kappa"] = ratio(covariance, (flagged * outcomes.negatives).sum(axis=1))
    spread = np.sqrt((actual * outcomes.negatives).sum(axis=1) * (flagged * unflagged).sum(axis=1))
    # A model that always gives one answer has no correlation; with one true class there is nothing to correlate.
    mcc = np.where(np.count_nonzero(flagged, axis=1) > 1, ratio(covariance, spread), 0)
    overall["mcc"] = np.where(np.count_nonzero(actual, axis=1) > 1, mcc, np.nan)
    overall["log_loss"] = ratio(windows.log_error.sum(axis=1), total)
    overall["label_coverage"] = ratio(windows.labeled, windows.rows)
    return overall


def _calibration(windows: Windows, reference: Windows | None) -> dict[str, Floats]:
    names = ("ece", "mean_score", "calibration_drift", "calibration_tilt", "unseen_score_share")
    metrics = {name: np.full(windows.support.shape, np.nan) for name in names}
    for first in range(0, len(windows), _SUMMARIES_AT_ONCE):
        part = slice(first, first + _SUMMARIES_AT_ONCE)
        some = windows.take(part)
        against = reference if reference is None or len(reference) == 1 else reference.take(part)
        unit, baseline_unit = _row_unit(some), _row_unit(some if against is None else against)
        for index in range(windows.classes):
            tables = sketches_of(some.sketch, index)
            reliability = Reliability.of(tables)
            metrics["ece"][part, index] = reliability.ece()
            metrics["mean_score"][part, index] = ratio(reliability.expected.sum(1), reliability.weight.sum(1))
            if against is not None:
                bins = OddsBins.of(tables, unit)
                baseline = OddsBins.of(sketches_of(against.sketch, index), baseline_unit)
                comparison = OddsComparison.of(bins, baseline)
                unseen = (bins.rows * (baseline.rows == 0)).sum(axis=1)
                metrics["calibration_drift"][part, index] = comparison.log_odds_ratio()
                metrics["calibration_tilt"][part, index] = comparison.log_odds_ratio(comparison.tilt_contrast())
                metrics["unseen_score_share"][part, index] = ratio(unseen, bins.rows.sum(axis=1))
    return metrics


def _row_unit(windows: Windows) -> Floats:
    """(N,) the weight of one effective labelled row."""
    cells = windows.confusion
    return np.nan_to_num(ratio(cells.sum(cells.squares * cells.is_labeled), cells.labeled_weight()), nan=1)
