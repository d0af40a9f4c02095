"""How much a stretch of one check's entries is discounted for clusters and uneven days."""

from collections.abc import Sequence

import numpy as np

from monitor.checks.entries import Entries
from monitor.config import Model
from monitor.stats.variation import Trials, Variation, inflation
from monitor.tables import Floats, Ints
from monitor.windows import WEEK

_LONGEST_WAIT = WEEK  # after that long, a fall has far more evidence


class Allowance:
    """An entry keeps the factors that it had when it was decided, so a later incident changes no earlier decision."""

    def __init__(self, model: Model, *, is_blind: bool) -> None:
        """A blind one takes all rows as independent."""
        self.is_blind, self._calendar = is_blind, model.calendar
        # The first days of a fall must not explain it away as they become final, which would end its page.
        self._wait = min(model.labels_complete_after or 0, _LONGEST_WAIT)
        self._trials: Trials = Entries.none()
        self._variation: Variation | None = None
        self._by_day = self._by_hour = np.empty(0)
        self._sums = np.zeros((1, 4))

    def learn(self, trials: Trials, incidents: Sequence[slice], decided: int) -> None:
        """Gives the entries from `decided` on their factors, which the entries of `incidents` have no say in.

        Of several series, the first is the whole, and the one that varies most sets the factors.
        """
        count = len(trials.start)
        if self.is_blind or not count:
            return
        if trials is not self._trials or self._variation is None:
            self._trials, self._variation = trials, Variation(self._calendar, trials, self._wait)
        calm = np.ones(trials.size.shape, bool)
        for incident in incidents:
            calm[incident] = False
        by_day, by_hour, size, days = (
            column.reshape(count, -1)
            for column in (self._variation.by_day(calm), self._variation.by_hour, trials.size, self._variation.days)
        )
        self._by_day = np.concatenate((self._by_day[:decided], by_day[decided:].max(axis=1)))
        self._by_hour, whole = by_hour.max(axis=1), size[:, 0]
        terms = np.column_stack((whole, whole * self._by_day, whole * self._by_hour, days[:, 0]))
        self._sums = np.vstack((np.zeros(4), np.cumsum(terms, axis=0)))

    def of(self, first: int | Ints, stop: int | Ints) -> Floats:
        """The factor on the variance of each stretch."""
        if self.is_blind:
            return np.ones(np.shape(first))
        size, by_day, by_hour, days = (self._sums[stop] - self._sums[first]).T
        size = np.maximum(size, 1e-300)
        duration = self._trials.end[np.subtract(stop, 1)] - self._trials.start[first]
        return inflation(by_day / size, days, by_hour / size, duration)

    def of_each(self) -> Floats | float:
        """The factor of each entry as a part of a long stretch."""
        if self.is_blind or self._variation is None:
            return 1.0
        return np.maximum(self._by_day, self._by_hour)
