"""How much more a metric varies than it would over independent rows: from day to day, and from hour to hour.

The result is a factor on the variance. At a factor of 3, sixty cases say as much as twenty independent ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.stats.bursts import scatter
from monitor.stats.ragged import Runs, ratio
from monitor.tables import Bools, Floats, Ints
from monitor.windows import DAY, HOUR, Calendar

_MEMORY = 91  # days, or pairs of days
_LAG = 3  # days between the two of a pair: a weekend meets a weekday, and a slow trend hardly shows
_FEWEST_PAIRS = 14
_CASES_IN_AN_UNKNOWN_DAY = 100  # until there are enough pairs, no day says more than this many independent cases
_FEWEST_CLUSTERS = 5  # for a window's hours to speak for themselves
_FEWEST_DAYS_WITH_A_FAILURE = 8  # for earlier days to show whether failures come together
_LARGEST_GUESSED_FACTOR = 10
_HOURS_ALIKE = 3  # a weak hour, as at night, seldom comes alone


@dataclass(frozen=True, eq=False)
class Trials:
    """Successes out of trials by window, oldest first and at Kish's effective size. Other axes hold more series."""

    start: Ints  # (N,), like `end`
    end: Ints
    successes: Floats
    size: Floats
    settled: Bools  # no label to come, or missing, bends the window
    by_hour: Floats  # the factor that the window's own hours show; 0 if that is unknown


def inflation(by_day: Floats, days: Floats, by_hour: Floats, duration: Ints) -> Floats:
    """The factor for a stretch that holds `days` of usual days' trials, given the means of its windows' factors."""
    alike = np.where(duration < DAY - HOUR, np.clip(duration / HOUR, 1, _HOURS_ALIKE), 1)
    return np.asarray(1 + np.maximum(np.maximum((by_day - 1) * np.minimum(days, 1), (by_hour - 1) * alike), 0))


class Variation:
    """Each window's factors, learnt from the days before it. A window of a day or longer counts as one day."""

    def __init__(self, calendar: Calendar, trials: Trials, wait: int = 0) -> None:
        """A day teaches only those that start at least `wait` after its end."""
        self.trials, self._width = trials, calendar.width.nominal
        self._days = Runs.of_equal(calendar.day_numbers(trials.start))
        self._day = self._days.spread(np.arange(len(self._days)))
        day_ends = trials.end[self._days.bounds[1:] - 1]
        self._taught_by = self._days.spread(day_ends.searchsorted(trials.start[self._days.bounds[:-1]] - wait, "right"))
        self._day_size = self._days.sum(trials.size)
        self._teaches = self._days.reduce(np.minimum, trials.settled | (trials.size == 0)) & (self._day_size > 0)
        usual, days = _earlier_mean(self._day_size, self._day_size > 0)
        self._so_far = trials.size if self._width >= DAY else _running_sums(self._days, trials.size)
        # Nothing says how large the first day will be. On average it is half over.
        first_day = self._so_far * (1 if self._width >= DAY else 2)
        self._usual = np.maximum(np.where(days[self._day] > 0, usual[self._day], first_day), 1e-300)

    @property
    def days(self) -> Floats:
        """How much of a usual day each window is."""
        return np.ones(self._usual.shape) if self._width >= DAY else self.trials.size / self._usual

    def by_day(self, calm: Bools, *, with_hindsight: bool = False) -> Floats:
        """Only windows that are `calm` teach, since otherwise one incident would hide the next for months."""
        size, teaches = self._day_size, self._teaches & self._days.reduce(np.minimum, calm)
        angle = np.arcsin(np.sqrt(np.clip((self._days.sum(self.trials.successes) + 3 / 8) / (size + 3 / 4), 0, 1)))
        variance = 1 / (4 * size + 2)
        gaps, is_pair = np.zeros(size.shape), np.zeros(size.shape, bool)
        gaps[_LAG:] = np.square(angle[_LAG:] - angle[:-_LAG]) / (variance[_LAG:] + variance[:-_LAG])
        is_pair[_LAG:] = teaches[_LAG:] & teaches[:-_LAG]
        day = np.full(len(self._day), len(self._days)) if with_hindsight else self._taught_by
        seen, pairs = (column[day] for column in _earlier_mean(gaps, is_pair))
        assumed = self._usual / (_CASES_IN_AN_UNKNOWN_DAY * max(1, self._width / DAY))
        # The assumption stands in for the missing pairs, or the first fall would be taken for the usual variation.
        missing = np.maximum(1 - pairs / _FEWEST_PAIRS, 0)
        excess = np.maximum((1 - missing) * (seen - 1) + missing * assumed, assumed * (missing > 0))
        factor = 1 + excess * np.maximum(1, self._so_far / self._usual)  # a large day is still one day
        return np.asarray(factor if self._width < DAY else np.minimum(factor, np.maximum(self.trials.size, 1)))

    @cached_property
    def by_hour(self) -> Floats:
        """Earlier days speak for a window that is under a day, has few clusters, or went nearly all one way."""
        trials = self.trials
        if self._width >= DAY:
            teaches = self._teaches & (trials.by_hour > 0)
            squares, size = (
                _earlier_mean(values, teaches)[0][self._taught_by]
                for values in (trials.by_hour * trials.size, trials.size)
            )
            has_enough = np.minimum(trials.size / _FEWEST_CLUSTERS, trials.successes / 2) >= np.fmax(trials.by_hour, 1)
            is_known = has_enough & (trials.by_hour > 0)
            excess = (np.fmax(ratio(squares, size), self._guessed()) - 1) * np.maximum(1, trials.size / self._usual)
            earlier = np.minimum(1 + excess, trials.size)
            return np.where(is_known, trials.by_hour, np.maximum(trials.by_hour, earlier))
        hours = Runs(np.union1d(Runs.of_equal(trials.start // HOUR).bounds, self._days.bounds))
        days, size = Runs(hours.bounds.searchsorted(self._days.bounds)), hours.sum(trials.size)
        squares = scatter(hours.sum(trials.successes), size, days)
        scattered, day_size, busy_hours = (  # a day that went all one way shows nothing
            _earlier_mean(values, self._teaches & (squares > 0))[0][self._taught_by]
            for values in (squares, self._day_size, days.sum(size > 0))
        )
        usual = np.fmax(ratio(scattered, day_size), self._guessed())
        crowded = 1 + (usual - 1) * np.fmax(ratio(trials.size * busy_hours, day_size), 1)
        return np.asarray(np.maximum(trials.by_hour, np.minimum(crowded, np.maximum(trials.size, usual))))

    def _guessed(self) -> Floats:
        """Clusters show in a day's hours only once some have failed. Until then the days' sizes must tell.

        Trials that come in clusters make a count vary by the very factor that is sought.
        """
        size = self._day_size
        earlier = np.concatenate((0 * size[:1], size[:-1]))
        is_pair = (size > 0) & (earlier > 0)
        factor = ratio(_before(is_pair * np.square(size - earlier)), _before(is_pair * 2 * size))[self._day]
        days_with_a_failure = _before(size - self._days.sum(self.trials.successes) >= 1 / 2)[self._taught_by]
        unseen = np.maximum(1 - days_with_a_failure / _FEWEST_DAYS_WITH_A_FAILURE, 0)
        return np.asarray(1 + unseen * np.minimum(np.fmax(factor - 1, 0), _LARGEST_GUESSED_FACTOR - 1))


def _before(values: Floats | Bools) -> Floats:
    """The sum before each day, and after the last."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def _running_sums(runs: Runs, values: Floats) -> Floats:
    sums = np.cumsum(values, axis=0)
    return np.asarray(sums - runs.spread((sums - values)[runs.bounds[:-1]]))


def _earlier_mean(values: Floats, counts: Bools) -> tuple[Floats, Ints]:
    """Before each day and after the last: the mean of the newest values that count, and their number."""
    shape, series = (len(values) + 1, *values.shape[1:]), int(np.prod(values.shape[1:]))
    sums, seen = np.zeros((shape[0], series)), np.zeros((shape[0], series), np.int64)
    np.cumsum((values * counts).reshape(-1, series), axis=0, out=sums[1:])
    np.cumsum(counts.reshape(-1, series), axis=0, out=seen[1:])
    number = np.minimum(seen, _MEMORY)
    if len(values) > _MEMORY:
        apart = np.arange(series) * shape[0]  # so that one search serves every series
        first = np.searchsorted((seen + apart).T.ravel(), (seen - number + apart).T).T - apart
        sums = sums - np.take_along_axis(sums, first, axis=0)
    return (sums / np.maximum(number, 1)).reshape(shape), number.reshape(shape)
