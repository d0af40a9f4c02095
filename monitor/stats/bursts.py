"""How much the hours of a window differ. Cases that stand or fall together, such as one ring's, make them differ."""

import numpy as np

from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import Runs, ratio
from monitor.tables import PROPORTIONS, Floats, Ints


def scatter(successes: Floats, trials: Floats, runs: Runs) -> Floats:
    """For each run of groups: the sum of squared weights at which independent rows would scatter as the groups do."""
    total = runs.sum(trials)
    share = np.nan_to_num(ratio(runs.sum(successes), total))
    residuals = successes - runs.spread(share) * trials
    variance = share * (1 - share)
    return np.nan_to_num(ratio(runs.sum(np.square(residuals)), variance * (variance > 1e-12)))


def squares_by_period(
    runs: Runs, classes: int, period: Ints, label: Ints, predicted: Ints, weight: Floats | None
) -> Floats:
    """`Windows.hour_squares` for each run of entries, if `period` is their hour. An entry is one row or several."""
    slot, slots = _slots(runs, period)
    count, is_right = int(slots.bounds[-1]), label == predicted
    cell = slot * (classes + 1)
    cell += label
    cell *= 2
    cell += is_right
    by_label = np.bincount(cell, weight, count * (classes + 1) * 2).reshape(count, classes + 1, 2)
    missed, caught = np.moveaxis(by_label[:, :classes].astype(np.float64), -1, 0)
    errors = np.flatnonzero(~is_right & (label < classes))
    false_alarms = np.bincount(
        slot[errors] * classes + predicted[errors], None if weight is None else weight[errors], count * classes
    ).reshape(count, classes)
    others = (caught + missed).sum(axis=1, keepdims=True) - caught - missed
    nothing = np.zeros_like(caught)
    counts = ClassCounts(caught, missed, false_alarms + nothing, np.maximum(others - false_alarms, 0), nothing, nothing)
    trials = map(counts.trials, PROPORTIONS)
    return np.stack([scatter(successes, successes + failures, slots) for successes, failures in trials], axis=-1)


def _slots(runs: Runs, period: Ints) -> tuple[Ints, Runs]:
    """A number for each pair of run and period, and the runs of those numbers."""
    first, last = runs.reduce(np.minimum, period), runs.reduce(np.maximum, period)
    slots = Runs.of_sizes(last - first + 1)
    slot = period + runs.spread(slots.bounds[:-1] - first)
    if slots.bounds[-1] <= len(period):
        return slot, slots
    filled, slot = np.unique(slot, return_inverse=True)
    return slot, slots.keeping(filled)
