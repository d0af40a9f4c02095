"""Differences of metrics between two sets of rows, with 95% intervals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from monitor.analysis.measured import plain, summary_of
from monitor.analysis.threads import in_blocks
from monitor.stats.metrics import Metrics, measure
from monitor.stats.pooling import pool
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.summarise import summarise
from monitor.tables import NO_CLUSTER, PROPORTIONS, Floats, Ints, Rows, Windows
from monitor.windows import DAY, HOUR

_GROUPS = 40
_FEWEST_PERIODS = 4  # days or hours, to tell how they differ
_DAYS_THAT_SUFFICE = 20  # with fewer, bursts show better in hours


@dataclass(frozen=True)
class Difference:
    before: float
    after: float
    low: float
    high: float
    degrees: float = math.inf  # of freedom

    @property
    def change(self) -> float:
        return self.after - self.before

    def direction(self, looks: int = 1) -> int:
        """1 or -1 if it is beyond chance. Many looks would find something by chance, so they widen the interval."""
        stretch = _quantile(self.degrees, looks) / _quantile(self.degrees)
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


def _quantile(degrees: float, looks: int = 1) -> float:
    return float(stdtrit(degrees, 1 - 0.025 / looks))


class Differences:
    """If `paired`, row i of each side is the same case. Rows with scores have two classes, and are asked about class 1.

    A jackknife leaves out one of up to 40 groups at a time: of rows or clusters, of days, and of hours. The widest
    interval stands. In place of the first, proportions join their Wilson intervals by Newcombe's method, which also
    holds with few cases.
    """

    def __init__(self, before: Rows, after: Rows, *, paired: bool) -> None:
        self._paired, sides = paired, (before, after)
        self._counted = [
            measure(summarise(rows, Runs.of_sizes([len(rows)])) if paired else summary_of(rows))
            for rows in (replace(side, scores=()) for side in sides)
        ]
        self._scored = list(map(_metrics_of_scores, sides))
        self._jackknives = [
            [_Jackknife.of(rows, groups) for rows, groups in zip(sides, grouping, strict=True)]
            for grouping in _groupings(before, before if paired else after)
        ]

    def of(self, metric: str, class_index: int | None) -> Difference:
        before, after = (
            scored[metric] if metric in scored else float(_values(counted, metric, class_index)[0])
            for counted, scored in zip(self._counted, self._scored, strict=True)
        )
        found: list[Difference] = []
        for sides in self._jackknives:
            old, new = (side.errors(metric, class_index) for side in sides)
            if not found and metric in PROPORTIONS:
                found.append(self._newcombe(metric, class_index, old, new))
                continue
            degrees = max(min(side.groups for side in sides) - 1, 1)
            half = _quantile(degrees) * float(np.linalg.norm(new - old))
            found.append(Difference(before, after, after - before - half, after - before + half, degrees))
        return max(found, key=lambda one: np.nan_to_num(one.high - one.low, nan=-1))

    def _newcombe(self, metric: str, class_index: int | None, old: Floats, new: Floats) -> Difference:
        before, after = (float(_values(metrics, metric, class_index)[0]) for metrics in self._counted)
        correlation = np.nan_to_num(ratio(old @ new, np.sqrt((old @ old) * (new @ new)))) if self._paired else 0.0
        (old_low, old_high), (new_low, new_high) = (
            [limit[0, class_index].item() for limit in metrics.intervals[metric]] for metrics in self._counted
        )

        def joined(first: float, second: float) -> float:
            return float(np.sqrt(np.maximum(first**2 + second**2 - 2 * correlation * first * second, 0)))

        low, high = joined(after - new_low, old_high - before), joined(new_high - after, before - old_low)
        return Difference(before, after, after - before - low, after - before + high)


@dataclass(frozen=True, eq=False)
class _Jackknife:
    without_each: Metrics
    groups: int  # that have rows

    @classmethod
    def of(cls, rows: Rows, group: Ints) -> "_Jackknife":
        sizes, order = np.bincount(group, minlength=_GROUPS), np.argsort(group, kind="stable")
        runs = Runs.of_sizes(sizes)

        def summaries_of(block: slice) -> Windows:
            some = order[runs.bounds[block.start] : runs.bounds[block.stop]]
            return summarise(rows.take(some), Runs.of_sizes(sizes[block]))

        summaries = Windows.concat(in_blocks(summaries_of, runs))
        others: list[Ints] = [np.delete(np.arange(_GROUPS), left_out) for left_out in range(_GROUPS)]
        return cls(measure(pool(summaries, others)), int(np.count_nonzero(sizes)))

    def errors(self, metric: str, class_index: int | None) -> Floats:
        """Each group's part in the metric's error. Their squares add up to its variance."""
        values = _values(self.without_each, metric, class_index)
        return np.asarray((values - values.mean()) * math.sqrt(1 - 1 / self.groups))


def _metrics_of_scores(rows: Rows) -> dict[str, float]:
    """Of class 1 of two. A summary would work out the other class's too, which takes twice the memory."""
    if not rows.scores:
        return {}
    table = ScoreTables.from_rows(Runs.of_sizes([len(rows)]), rows.score(1), rows.label == 1, rows.weight)
    brier = ratio(table.squared_error(), table.total_positives + table.total_negatives)
    return {"pr_auc": table.pr_auc().item(), "roc_auc": table.roc_auc().item(), "brier": brier.item()}


def _values(metrics: Metrics, metric: str, class_index: int | None) -> Floats:
    return metrics.overall[metric] if class_index is None else metrics.classes[metric][:, class_index]


def _groupings(*sides: Rows) -> Iterator[list[Ints]]:
    """Each gives the group of each side's rows. A side with too few days or hours, like a test set, keeps its first."""
    at_random = list(map(_at_random, sides))
    yield at_random
    for period in (DAY, HOUR):
        runs = [Runs.of_equal(rows.time // period) for rows in sides]
        numbers = [rows.time[own.bounds[:-1]] // period for rows, own in zip(sides, runs, strict=True)]
        each = list(map(np.unique, numbers))
        every = np.union1d(*each)
        if max(map(len, each)) >= _FEWEST_PERIODS:
            yield [
                runs[side].spread((every.searchsorted(numbers[side]) % _GROUPS).astype(np.uint8))
                if len(each[side]) >= _FEWEST_PERIODS
                else at_random[side]
                for side in range(len(sides))
            ]
        if min(map(len, each)) >= _DAYS_THAT_SUFFICE:
            return


def _at_random(rows: Rows) -> Ints:
    """A cluster stays whole."""
    group = np.random.default_rng(0).integers(0, _GROUPS, len(rows), np.uint8)
    if rows.cluster is None:
        return group
    return np.where(rows.cluster == NO_CLUSTER, group, rows.cluster % _GROUPS).astype(np.uint8)
