"""The factor by which clustered rows and day-to-day variation inflate the variance of a stretch of entries."""

from collections.abc import Sequence

import numpy as np

from monitor.config import Model
from monitor.stats.variation import Trials, Variation, inflation
from monitor.tables import Floats, Ints
from monitor.windows import WEEK

_LONGEST_WAIT = WEEK  # after a week, a real drop has built up far more evidence


class Allowance:
    """An entry's factors are frozen once it is decided, so a later incident cannot change an earlier decision."""

    def __init__(self, model: Model, *, is_blind: bool) -> None:
        """With `is_blind`, all rows count as independent and every factor is 1."""
        self.is_blind, self._calendar = is_blind, model.calendar
        # Recent days are held back from the estimate. Otherwise the first days of a drop would count as normal
        # variation once they became final, and that would end the page.
        self._wait = min(model.labels_complete_after or 0, _LONGEST_WAIT)
        self._variation: Variation | None = None
        self._by_day = self._sums = np.empty(0)

    def learn(self, trials: Trials, incidents: Sequence[slice], decided: int) -> None:
        """Computes the factors of the entries from `decided` on.

        Entries in `incidents` are left out of the estimate.
        """
        if self.is_blind or not len(trials.start):
            return
        if self._variation is None or trials is not self._variation.trials:
            self._variation = Variation(self._calendar, trials, self._wait)
        size, calm = trials.size, np.ones(trials.size.shape, bool)
        for incident in incidents:
            calm[incident] = False
        by_day = self._variation.by_day(calm)
        if decided:
            by_day[:decided] = self._by_day[:decided]
        terms = np.stack((size, size * by_day, size * self._variation.by_hour, self._variation.days), axis=1)
        self._by_day, self._sums = by_day, np.cumsum(np.concatenate((0 * terms[:1], terms)), axis=0)

    def of(self, first: int | Ints, stop: int | Ints) -> Floats:
        """The factor on the variance of each stretch, and of each series if the trials have several."""
        if self._variation is None:
            return np.ones(np.shape(first))
        trials = self._variation.trials
        size, by_day, by_hour, days = np.moveaxis(self._sums[stop] - self._sums[first], np.ndim(first), 0)
        duration = trials.end[np.subtract(stop, 1)] - trials.start[first]
        if trials.size.ndim > 1:
            duration = np.expand_dims(duration, -1)
        size = np.maximum(size, 1e-300)
        return inflation(by_day / size, days, by_hour / size, duration)

    def of_each(self) -> Floats | float:
        """Each entry's largest variance factor, for use in a long stretch."""
        if self._variation is None:
            return 1.0
        return np.asarray(np.maximum(self._by_day, self._variation.by_hour).reshape(len(self._by_day), -1).max(axis=1))
