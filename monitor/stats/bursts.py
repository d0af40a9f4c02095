"""How much the hours of a window differ. Cases that stand or fall together, such as one ring's, make them differ."""

import numpy as np

from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import Runs, ratio
from monitor.tables import PROPORTIONS, Bools, Floats, Ints
from monitor.windows import DAY, HOUR

_BUSY = 3 + 1e-9  # times the trials of a mean hour; the rounding of sums must not decide a tie
_LONGEST_BURST = 6  # hours


def scatter(successes: Floats, trials: Floats, runs: Runs, joins_previous: Bools | None = None) -> Floats:
    """For each run of groups: the sum of squared weights at which independent rows would scatter as the groups do.

    Groups that are joined also count as one, if that shows more.
    """
    share = np.nan_to_num(ratio(runs.sum(successes), runs.sum(trials)))
    residuals = successes - runs.spread(share) * trials
    squares, joined = runs.sum(np.square(residuals)), joins_previous
    products = np.zeros_like(residuals)
    for lag in range(1, _LONGEST_BURST):
        if joined is None or not joined.any():
            break
        products[lag:] += 2 * residuals[lag:] * residuals[:-lag] * joined[lag:]
        joined = joined & np.roll(joined, 1, axis=0)
    variance = share * (1 - share)
    return np.nan_to_num(ratio(squares + np.maximum(runs.sum(products), 0), variance * (variance > 1e-12)))


def squares_by_period(
    runs: Runs, classes: int, period: Ints, label: Ints, predicted: Ints, weight: Floats | None
) -> Floats:
    """`Windows.hour_squares` for each run of entries, if `period` is their hour. An entry is one row or several."""
    slot, slots, periods = _slots(runs, period)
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
    squares = []
    for successes, failures in map(counts.trials, PROPORTIONS):
        trials = successes + failures
        squares.append(scatter(successes, trials, slots, _in_one_burst(trials, slots, periods)))
    return np.stack(squares, axis=-1)


def _in_one_burst(trials: Floats, slots: Runs, periods: Ints) -> Bools:
    """Whether a period and the one just before it are both unusually busy, as while a ring is at work."""
    span = np.maximum(slots.reduce(np.maximum, periods) - slots.reduce(np.minimum, periods) + 1, DAY // HOUR)
    is_busy = trials > slots.spread(_BUSY * slots.sum(trials) / span[:, None])
    follows = np.diff(periods, prepend=0) == 1
    follows[slots.bounds[:-1][slots.sizes > 0]] = False
    return np.asarray(is_busy & np.roll(is_busy, 1, axis=0) & follows[:, None])


def _slots(runs: Runs, period: Ints) -> tuple[Ints, Runs, Ints]:
    """A number for each pair of run and period, the runs of those numbers, and the period of each."""
    first, last = runs.reduce(np.minimum, period), runs.reduce(np.maximum, period)
    slots = Runs.of_sizes(last - first + 1)
    offsets = slots.bounds[:-1] - first
    slot, filled = period + runs.spread(offsets), np.arange(min(slots.bounds[-1], len(period)))
    if slots.bounds[-1] > len(period):  # most would be empty
        filled, slot = np.unique(slot, return_inverse=True)
        slots = slots.keeping(filled)
    return slot, slots, filled - slots.spread(offsets)
