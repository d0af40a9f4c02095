"""How each metric follows from summaries. A kernel gives (N, K) values by class, or (N,) overall ones."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from monitor.stats.calibration import OddsBins, OddsComparison, Reliability
from monitor.stats.counts import ClassCounts, effective_size, from_share
from monitor.stats.intervals import area_interval, area_size, proportion_interval
from monitor.stats.quantiles import on_own_quantiles
from monitor.stats.ragged import ratio
from monitor.stats.sketch import sketches_of
from monitor.stats.variation import inflation
from monitor.tables import AREAS, PROPORTIONS, Floats, Scoring, Windows
from monitor.windows import DAY, HOUR, SECOND

_SUMMARIES_AT_ONCE = 500  # their bins then fit the processor's cache


@dataclass(frozen=True, eq=False)
class BinnedMetrics:
    """(N, K) values that come from one pass over the bins of the scores."""

    ece: Floats
    mean_score: Floats
    drift: Floats
    tilt: Floats
    unseen_share: Floats


@dataclass(frozen=True, eq=False)
class MetricInputs:
    """What kernels work from. Sums that several of them share are taken once."""

    windows: Windows
    reference: Windows | None = None  # what calibration drift compares with: one summary for all, or one for each
    costs: Floats | None = None  # of each [true][predicted] pair
    miss_weight: Floats | None = None  # that of `Sampling`

    @cached_property
    def outcomes(self) -> ClassCounts:
        return ClassCounts.of(self.windows.confusion)

    @cached_property
    def squares(self) -> ClassCounts:
        return ClassCounts.of_squares(self.windows, self.miss_weight)

    @cached_property
    def labeled_weight(self) -> Floats:
        """(N,) of a model that asks one question; NaN for a multi-label one, which has no one right answer."""
        weight = self.outcomes.positives.sum(axis=1)
        return np.asarray(weight if self.windows.confusion.questions == 1 else np.full(len(weight), np.nan))

    @property
    def named(self) -> tuple[slice, slice]:
        """Selects the classes that averages are taken over."""
        return slice(None), self.windows.confusion.named

    @cached_property
    def binned(self) -> BinnedMetrics:
        return _binned(self.windows, self.reference)


def proportion(metric: str, inputs: MetricInputs) -> Floats:
    return inputs.outcomes.value(metric)


def proportion_limits(metric: str, inputs: MetricInputs) -> tuple[Floats, Floats]:
    successes, failures = inputs.outcomes.trials(metric)
    lower, upper = proportion_interval(ratio(successes, successes + failures), independent_cases(inputs, metric))
    return from_share(metric, lower), from_share(metric, upper)


def area_limits(metric: str, inputs: MetricInputs) -> tuple[Floats, Floats]:
    return area_interval(getattr(inputs.windows, metric), independent_cases(inputs, metric))


def independent_cases(inputs: MetricInputs, metric: str) -> Floats:
    """(N, K) how many independent trials would know one of PROPORTIONS or AREAS as well as each summary does."""
    windows = inputs.windows
    duration = (windows.end - windows.start)[:, None]
    by_day, by_hour = variance_factors(inputs, metric)
    return effective_trials(inputs, metric) / inflation(by_day, duration / (DAY - HOUR), by_hour, duration)


def effective_trials(inputs: MetricInputs, metric: str) -> Floats:
    """(N, K) like `independent_cases`, but allowing for weights and `cluster` alone."""
    if metric in PROPORTIONS:
        return effective_size(np.add(*inputs.outcomes.trials(metric)), np.add(*inputs.squares.trials(metric)))
    area = getattr(inputs.windows, metric)
    size = area_size(area, getattr(inputs.windows, f"{metric}_variance"), area_cases(inputs, metric))
    return np.asarray(size * ~np.isnan(area))


def variance_factors(inputs: MetricInputs, metric: str) -> tuple[Floats, Floats]:
    """(N, K) by day and by hour; 0 where unknown. The cases of an area cluster as those of recall do."""
    windows, counted = inputs.windows, metric if metric in PROPORTIONS else "recall"
    squares = np.maximum(np.add(*inputs.squares.trials(counted)), 1e-300)
    return (
        windows.day_squares[..., (PROPORTIONS + AREAS).index(metric)] / squares,
        windows.hour_squares[..., PROPORTIONS.index(counted)] / squares,
    )


def area_cases(inputs: MetricInputs, metric: str) -> Floats:
    """(N, K) effective cases that limit how well an area is known."""
    outcomes, squares = inputs.outcomes, inputs.squares
    positives = effective_size(outcomes.positives, squares.positives)
    if metric == "pr_auc":
        return positives
    return np.minimum(positives, effective_size(outcomes.negatives, squares.negatives))


def prevalence(inputs: MetricInputs) -> Floats:
    return ratio(inputs.outcomes.positives, inputs.windows.confusion.total(inputs.outcomes.positives))


def predicted_share(inputs: MetricInputs) -> Floats:
    return ratio(inputs.windows.predicted, inputs.windows.confusion.total(inputs.windows.predicted))


def brier(inputs: MetricInputs) -> Floats:
    windows, outcomes = inputs.windows, inputs.outcomes
    if windows.scoring is Scoring.CONFIDENCE:
        return ratio(windows.squared_error, outcomes.true_positive + outcomes.false_positive)
    return ratio(windows.squared_error, windows.confusion.total(outcomes.positives))


def accuracy(inputs: MetricInputs) -> Floats:
    return ratio(inputs.outcomes.true_positive.sum(axis=1), inputs.labeled_weight)


def majority_accuracy(inputs: MetricInputs) -> Floats:
    return ratio(inputs.outcomes.positives.max(axis=1), inputs.labeled_weight)


def balanced_accuracy(inputs: MetricInputs) -> Floats:
    return np.where(np.isnan(inputs.labeled_weight), np.nan, macro_average("recall", inputs))


def micro_average(metric: str, inputs: MetricInputs) -> Floats:
    if inputs.windows.confusion.questions == 1:  # each error is one class's miss and another's false alarm
        return accuracy(inputs)
    added = {name: column[inputs.named].sum(axis=1) for name, column in vars(inputs.outcomes).items()}
    return ClassCounts(**added).value(metric)


def macro_average(metric: str, inputs: MetricInputs) -> Floats:
    values = inputs.outcomes.value(metric)[inputs.named]
    return ratio(np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1))


def weighted_average(metric: str, inputs: MetricInputs) -> Floats:
    values, cases = inputs.outcomes.value(metric)[inputs.named], inputs.outcomes.positives[inputs.named]
    weighted = ratio(np.nansum(values * cases, axis=1), (~np.isnan(values) * cases).sum(axis=1))
    return np.where(np.isnan(weighted), macro_average(metric, inputs), weighted)


def kappa(inputs: MetricInputs) -> Floats:
    outcomes = inputs.outcomes
    flagged = outcomes.true_positive + outcomes.false_positive
    return ratio(_covariance(inputs), (flagged * outcomes.negatives).sum(axis=1))


def mcc(inputs: MetricInputs) -> Floats:
    outcomes = inputs.outcomes
    flagged = outcomes.true_positive + outcomes.false_positive
    unflagged = outcomes.true_negative + outcomes.false_negative
    spread = np.sqrt((outcomes.positives * outcomes.negatives).sum(axis=1) * (flagged * unflagged).sum(axis=1))
    # A model that always gives one answer has no correlation; with one true class there is nothing to correlate.
    correlation = np.where(np.count_nonzero(flagged, axis=1) > 1, ratio(_covariance(inputs), spread), 0)
    return np.where(np.count_nonzero(outcomes.positives, axis=1) > 1, correlation, np.nan)


def _covariance(inputs: MetricInputs) -> Floats:
    """Written in each class's own four cells, which loses no digits when one class has nearly all the weight."""
    outcomes = inputs.outcomes
    agreement = outcomes.true_positive * outcomes.true_negative - outcomes.false_positive * outcomes.false_negative
    return np.where(np.isnan(inputs.labeled_weight), np.nan, agreement.sum(axis=1))


def log_loss(inputs: MetricInputs) -> Floats:
    return ratio(inputs.windows.log_error.sum(axis=1), inputs.labeled_weight)


def label_coverage(inputs: MetricInputs) -> Floats:
    return ratio(inputs.windows.labeled, inputs.windows.rows)


def cost(inputs: MetricInputs) -> Floats:
    windows, cells = inputs.windows, inputs.windows.confusion
    if inputs.costs is None:
        return np.full(len(windows), np.nan)
    unlabeled_is_free = np.vstack((inputs.costs, np.zeros(windows.classes)))
    total = cells.sum(cells.weight * unlabeled_is_free[cells.true, cells.predicted])
    return np.where(windows.labeled > 0, total, np.nan)


def mean_label_delay(inputs: MetricInputs) -> Floats:
    return ratio(inputs.windows.delay_sum, inputs.windows.delay_count) / SECOND


def longest_label_delay(inputs: MetricInputs) -> Floats:
    return np.where(inputs.windows.delay_count > 0, inputs.windows.delay_max / SECOND, np.nan)


def _binned(windows: Windows, reference: Windows | None) -> BinnedMetrics:
    found = BinnedMetrics(**{field.name: np.full(windows.support.shape, np.nan) for field in fields(BinnedMetrics)})
    if not windows.has_scores:
        return found
    for first in range(0, len(windows), _SUMMARIES_AT_ONCE):
        part = slice(first, first + _SUMMARIES_AT_ONCE)
        some = windows.take(part)
        against = reference if reference is None or len(reference) == 1 else reference.take(part)
        unit, baseline_unit = _row_unit(some), _row_unit(some if against is None else against)
        for index in range(windows.classes)[windows.confusion.named]:
            tables = sketches_of(some.sketch, index)
            if windows.scoring is not Scoring.RAW:
                reliability = Reliability.of(tables)
                found.ece[part, index] = reliability.ece()
                found.mean_score[part, index] = ratio(reliability.expected.sum(1), reliability.weight.sum(1))
            if against is not None:
                usual = sketches_of(against.sketch, index)
                if windows.scoring is Scoring.RAW:
                    tables, usual = on_own_quantiles(tables, usual), on_own_quantiles(usual, usual)
                bins, baseline = OddsBins.of(tables, unit), OddsBins.of(usual, baseline_unit)
                comparison = OddsComparison.of(bins, baseline)
                unseen = (bins.rows * (baseline.rows == 0)).sum(axis=1)
                found.drift[part, index] = comparison.log_odds_ratio()
                found.tilt[part, index] = comparison.log_odds_ratio(comparison.tilt_contrast())
                found.unseen_share[part, index] = ratio(unseen, bins.rows.sum(axis=1))
    return found


def _row_unit(windows: Windows) -> Floats:
    """(N,) the weight of one effective labelled row."""
    cells = windows.confusion
    return np.nan_to_num(
        ratio(cells.sum(cells.squares * cells.is_labeled), cells.sum(cells.weight * cells.is_labeled)), nan=1
    )
