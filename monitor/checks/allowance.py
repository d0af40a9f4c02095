"""How much a stretch of one check's entries is discounted for clusters and uneven days."""

from collections.abc import Sequence

import numpy as np

from monitor.checks.entries import Entries
from monitor.stats.variation import Variation, inflation
from monitor.tables import Floats, Ints
from monitor.windows import Calendar


class Allowance:
    """An entry keeps the factors that it had when it was decided, so a later incident changes no earlier decision."""

    def __init__(self, calendar: Calendar, *, is_blind: bool) -> None:
        """A blind one takes all rows as independent."""
        self.is_blind, self._calendar = is_blind, calendar
        self._entries = Entries.none()
        self._variation: Variation | None = None
        self._by_day = np.empty(0)
        self._sums = np.zeros((1, 4))

    def learn(self, entries: Entries, incidents: Sequence[slice], decided: int) -> None:
        """Gives the entries from `decided` on their factors, which the entries of `incidents` have no say in."""
        if self.is_blind or not len(entries):
            return
        if entries is not self._entries or self._variation is None:
            self._entries, self._variation = entries, Variation(self._calendar, entries)
        calm = np.ones(len(entries), bool)
        for incident in incidents:
            calm[incident] = False
        self._by_day = np.concatenate((self._by_day[:decided], self._variation.by_day(calm)[decided:]))
        size = entries.size
        terms = np.column_stack((size, size * self._by_day, size * self._variation.by_hour, self._variation.days))
        self._sums = np.vstack((np.zeros(4), np.cumsum(terms, axis=0)))

    def of(self, first: int | Ints, stop: int | Ints) -> Floats:
        """The factor on the variance of each stretch."""
        if self.is_blind:
            return np.ones(np.shape(first))
        size, by_day, by_hour, days = (self._sums[stop] - self._sums[first]).T
        size = np.maximum(size, 1e-300)
        duration = self._entries.end[np.subtract(stop, 1)] - self._entries.start[first]
        return inflation(by_day / size, days, by_hour / size, duration)

    def of_each(self) -> Floats | float:
        """The factor of each entry as a part of a long stretch."""
        if self.is_blind or self._variation is None:
            return 1.0
        return np.maximum(self._by_day, self._variation.by_hour)
