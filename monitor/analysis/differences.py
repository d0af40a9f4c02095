"""Differences of metrics between two sets of rows, with 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.analysis.measured import plain, summary_of
from monitor.stats.metrics import Metrics, measure
from monitor.stats.pooling import pool
from monitor.stats.ragged import Runs, ratio
from monitor.stats.summarise import summarise
from monitor.tables import NO_CLUSTER, PROPORTIONS, Floats, Ints, Rows
from monitor.windows import DAY

_GROUPS = 40
_FEWEST_DAYS = 20  # to leave out whole days
_T_95 = 2.09  # Student's t for the fewest groups that there can be


@dataclass(frozen=True)
class Difference:
    before: float
    after: float
    low: float
    high: float

    @property
    def change(self) -> float:
        return self.after - self.before

    def direction(self, stretch: float = 1) -> int:
        """1 or -1 if the interval, stretched about the change, leaves out 0."""
        low, high = (self.change + stretch * (limit - self.change) for limit in (self.low, self.high))
        return int(low > 1e-12) - int(high < -1e-12)

    def json(self) -> dict[str, object]:
        interval = None if math.isnan(self.low) else [self.low, self.high]
        return {
            "before": plain(self.before),
            "after": plain(self.after),
            "difference": plain(self.change),
            "interval": interval,
        }


class Differences:
    """If `paired`, row i of each side is the same case.

    A jackknife that leaves out one of up to 40 groups at a time gives each metric's error, and how the two sides move
    together. Whatever a day does to paired sides, it does to both, so only unpaired ones are grouped by day.

    Proportions join their Wilson intervals by Newcombe's method, which also holds with few cases.
    """

    def __init__(self, before: Rows, after: Rows, *, paired: bool) -> None:
        self._paired = paired
        self._whole = [
            measure(summarise(rows, Runs.of_sizes([len(rows)])) if paired else summary_of(rows))
            for rows in (before, after)
        ]
        self._left_out = [
            _jackknife(rows, _groups(before if paired else rows, by_day=not paired)) for rows in (before, after)
        ]

    def of(self, metric: str, class_index: int | None) -> Difference:
        def values(metrics: Metrics) -> Floats:
            return metrics.overall[metric] if class_index is None else metrics.classes[metric][:, class_index]

        before, after = (float(values(metrics)[0]) for metrics in self._whole)
        old, new = (values(metrics) - values(metrics).mean() for metrics in self._left_out)
        together = old @ new if self._paired else 0.0
        change = after - before
        if metric not in PROPORTIONS:
            half = _T_95 * np.sqrt(max(old @ old + new @ new - 2 * together, 0) * (1 - 1 / _GROUPS))
            return Difference(before, after, float(change - half), float(change + half))
        correlation = np.nan_to_num(ratio(np.asarray(together), np.sqrt((old @ old) * (new @ new))))
        (old_low, old_high), (new_low, new_high) = (
            [limit[0, class_index].item() for limit in metrics.intervals[metric]] for metrics in self._whole
        )

        def joined(first: float, second: float) -> float:
            return float(np.sqrt(np.maximum(first**2 + second**2 - 2 * correlation * first * second, 0)))

        low, high = joined(after - new_low, old_high - before), joined(new_high - after, before - old_low)
        return Difference(before, after, change - low, change + high)


def _groups(rows: Rows, *, by_day: bool) -> Ints:
    """Of rows that are ordered by time: whole days if there are enough, or else whole clusters at random."""
    if by_day and len(days := Runs.of_equal(rows.time // DAY)) >= _FEWEST_DAYS:
        return days.spread((np.arange(len(days)) % _GROUPS).astype(np.uint8))
    group = np.random.default_rng(0).integers(0, _GROUPS, len(rows), np.uint8)
    return (
        group
        if rows.cluster is None
        else np.where(rows.cluster == NO_CLUSTER, group, rows.cluster % _GROUPS).astype(np.uint8)
    )


def _jackknife(rows: Rows, group: Ints) -> Metrics:
    sizes = np.bincount(group, minlength=_FEWEST_DAYS)
    summaries = summarise(rows.take(np.argsort(group, kind="stable")), Runs.of_sizes(sizes))
    others: list[Ints] = [np.delete(np.arange(len(sizes)), left_out) for left_out in range(len(sizes))]
    return measure(pool(summaries, others))
