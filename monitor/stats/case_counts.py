"""The few counts of one class that recall and precision need. They add up, and a year of them reads in a moment."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from monitor.stats.counts import ClassCounts
from monitor.tables import Floats, Windows


@dataclass(frozen=True, eq=False)
class CaseCounts:
    """Arrays of one shape. All but `rows` and `labeled` are sums of weights."""

    rows: Floats
    labeled: Floats
    caught: Floats
    missed: Floats
    false_alarms: Floats
    passed: Floats  # rightly not flagged
    pending_flagged: Floats
    pending_unflagged: Floats
    caught_squares: Floats
    missed_squares: Floats
    false_alarm_squares: Floats

    @classmethod
    def of(cls, summaries: Windows) -> "CaseCounts":
        """(N, K)"""
        weights, squares = ClassCounts.of(summaries.confusion), ClassCounts.of_plain_squares(summaries.confusion)
        return cls(
            rows=np.broadcast_to(summaries.rows[:, None].astype(np.float64), summaries.support.shape),
            labeled=np.broadcast_to(summaries.labeled[:, None].astype(np.float64), summaries.support.shape),
            caught=weights.true_positive,
            missed=weights.false_negative,
            false_alarms=weights.false_positive,
            passed=weights.true_negative,
            pending_flagged=weights.pending_flagged,
            pending_unflagged=weights.pending_unflagged,
            caught_squares=squares.true_positive,
            missed_squares=squares.false_negative,
            false_alarm_squares=squares.false_positive,
        )

    def map(self, change: Callable[[Floats], Floats]) -> "CaseCounts":
        return CaseCounts(**{name: change(column) for name, column in vars(self).items()})

    @property
    def flagged(self) -> Floats:
        """Labelled or not, like `unflagged`."""
        return self.caught + self.false_alarms + self.pending_flagged

    @property
    def unflagged(self) -> Floats:
        return self.missed + self.passed + self.pending_unflagged

    def errors(self, metric: str) -> Floats:
        """Those that count against recall, or against precision."""
        return self.missed if metric == "recall" else self.false_alarms

    def error_squares(self, metric: str) -> Floats:
        return self.missed_squares if metric == "recall" else self.false_alarm_squares


COUNT_NAMES = tuple(field.name for field in fields(CaseCounts))
