"""Made-up recall by the hour, with clusters and uneven days, and the summaries that the engine would make of it."""

from typing import NamedTuple

import numpy as np

from monitor.stats.bursts import squares_by_period
from monitor.stats.ragged import Runs
from monitor.windows import DAY, HOUR
from tests.checks.histories import recalls

FIRST_SATURDAY = 2  # the histories start on a Thursday


class Hours(NamedTuple):
    """(days, 24) counts."""

    caught: np.ndarray
    cases: np.ndarray

    def plus(self, other):
        return Hours(self.caught + other.caught, self.cases + other.cases)

    def daily(self):
        days = len(self.cases)
        counts = np.stack((self.caught, self.cases - self.caught), axis=-1).ravel().astype(float)
        hour, predicted = np.arange(days * 48) // 2, np.tile([1, 0], days * 24)
        squares = squares_by_period(Runs.of_sizes([48] * days), 2, hour, np.ones_like(hour), predicted, counts)
        return recalls(self.caught.sum(axis=1), self.cases.sum(axis=1), width=DAY).replace(hour_squares=squares)

    def hourly(self):
        return recalls(self.caught.ravel(), self.cases.ravel(), width=HOUR)


def independent(random, truth, cases=20, size=1):
    """`truth` is the recall of each day, or of each day and hour. Cases come in clusters of `size`."""
    truth = np.clip(np.reshape(truth, (len(truth), -1)), 0, 1)
    clusters = random.poisson(cases / size / 24, (len(truth), 24))
    return Hours(size * random.binomial(clusters, truth), size * clusters)


def cards(random, truth):
    return independent(random, truth, size=3)


def rare_gangs(random, truth, a_day=2, mean_size=4):
    """A few clusters a day, mostly small and now and then of a dozen. Weeks may pass before one is missed."""
    hours = Hours(*np.zeros((2, len(truth), 24), int))
    day = np.repeat(np.arange(len(truth)), random.poisson(a_day, len(truth)))
    at, size = (day, random.integers(24, size=len(day))), random.geometric(1 / mean_size, len(day))
    np.add.at(hours.cases, at, size)
    np.add.at(hours.caught, at, size * (random.random(len(day)) < truth[day]))
    return hours


def rings(random, truth, hours=1):
    """Once a week, 50 more cases within some hours are caught or missed as one."""
    days = len(truth)
    cases = np.zeros((days, 24), int)
    for week in range(days // 7):
        first = random.integers(25 - hours)
        cases[7 * week + random.integers(7), first : first + hours] = random.multinomial(50, [1 / hours] * hours)
    return independent(random, truth).plus(Hours(cases * (random.random(days) < truth)[:, None], cases))


def uneven_days(random, truth, deviation, cases=20_000):
    return independent(random, random.normal(truth, deviation), cases)


def weak_nights(random, truth, night=0.7):
    return independent(random, np.where(np.arange(24) < 6, night, truth[:, None]), 2000)


def weak_weekends(random, truth, weekend=0.74):
    is_weekend = (np.arange(len(truth)) - FIRST_SATURDAY) % 7 < 2
    return independent(random, np.where(is_weekend, weekend, truth), 2000)
