"""The product's metrics of one class in one set of rows, as plain numbers."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.stats.bursts import squares_by_period
from monitor.stats.counts import ClassCounts
from monitor.stats.metrics import measure
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise
from monitor.tables import Bools, Rows, Windows
from monitor.windows import DAY, HOUR


def plain(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def against_rest(rows: Rows, class_index: int, flagged: Bools | None = None, *, scores: bool = False) -> Rows:
    """Labelled rows as two classes, of which this one is 1."""
    flagged = rows.predicted == class_index if flagged is None else flagged
    columns = (None, np.ascontiguousarray(rows.score(class_index))) if scores and rows.ranks_every_class else ()
    label = (rows.label == class_index).view(np.int8)
    predicted, weight = flagged.view(np.int8), rows.weight
    return Rows(2, rows.time, label, predicted, columns, weight, weight, cluster=rows.cluster, scoring=rows.scoring)


def summary_of(rows: Rows) -> Windows:
    """One summary, whose intervals allow for how its hours and its days differ."""
    runs = Runs.of_sizes([len(rows)])
    squares = [
        squares_by_period(runs, rows.classes, rows.time // period, rows.label, rows.predicted, rows.weight)
        for period in (HOUR, DAY)
    ]
    return summarise(rows, runs).replace(hour_squares=np.maximum(*squares))


@dataclass(frozen=True)
class ClassMetrics:
    values: dict[str, float]  # NaN where undefined. Metrics of the class and overall ones, and weighted counts.
    intervals: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, rows: Rows, class_index: int = 1) -> "ClassMetrics":
        summary = summary_of(rows)
        metrics, outcomes, at = measure(summary), ClassCounts.of(summary.confusion), (0, class_index)
        counts = {
            "flagged": outcomes.true_positive + outcomes.false_positive,
            "caught": outcomes.true_positive,
            "missed": outcomes.false_negative,
            "false_alarms": outcomes.false_positive,
        }
        values = {name: float(column[0]) for name, column in metrics.overall.items()}
        values |= {name: float(column[at]) for name, column in (metrics.classes | counts).items()}
        return cls(values, {name: (float(low[at]), float(high[at])) for name, (low, high) in metrics.intervals.items()})

    def __getitem__(self, metric: str) -> float:
        return self.values[metric]

    def json(self, *metrics: str) -> dict[str, float | None]:
        return {metric: plain(self[metric]) for metric in metrics}
