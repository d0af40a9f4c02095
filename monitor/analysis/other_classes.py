"""What a threshold on one of many classes does to the others: it takes rows from them, or leaves rows to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.analysis.sample import Sample
from monitor.stats.counts import ClassCounts
from monitor.tables import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class OtherClasses:
    sample: Sample
    scored: int  # the class whose score is cut

    def outcomes(self, class_index: int, thresholds: Floats) -> ClassCounts:
        """By threshold, of the rest and then of the class."""
        is_case, is_chosen = self.sample.rows.label == class_index, self._fallback == class_index
        caught, alarms = self._under(thresholds, is_chosen & is_case), self._under(thresholds, is_chosen & ~is_case)
        return ClassCounts.of_two_sides(
            caught, self._weight @ is_case - caught, alarms, self._weight @ ~is_case - alarms
        )

    def right_and_wrong(self, thresholds: Floats) -> ClassCounts:
        """By threshold, counts whose accuracy is that of all classes."""
        label = self.sample.rows.label
        is_flagged_rightly = label == self.scored
        right = self._weight @ is_flagged_rightly - self._under(thresholds, is_flagged_rightly)
        right += self._under(thresholds, label == self._fallback)
        nothing = np.zeros(len(right))
        return ClassCounts.of_two_sides(right, self._weight.sum() - right, nothing, nothing)

    @cached_property
    def _fallback(self) -> Ints:
        """Each row's class if it is not flagged: as it was predicted, or else the highest of the others."""
        rows = self.sample.rows
        flagged = np.flatnonzero(rows.predicted == self.scored)
        others = np.delete(np.arange(rows.classes), self.scored)
        fallback = rows.predicted.copy()
        fallback[flagged] = others[np.argmax([rows.score(index)[flagged] for index in others.tolist()], axis=0)]
        return fallback

    @cached_property
    def _weight(self) -> Floats:
        weight = self.sample.rows.weight
        return np.ones(len(self.sample)) if weight is None else weight

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.sample.rows.score(self.scored))

    def _under(self, thresholds: Floats, chosen: Bools) -> Floats:
        """The weight of the chosen rows that each threshold does not flag."""
        order = self._order[chosen[self._order]]
        below = self.sample.rows.score(self.scored)[order].searchsorted(thresholds)
        return np.asarray(np.append(0, np.cumsum(self._weight[order]))[below])
