"""A share of rows, such as recall, and whether it differs between two sets of rows by more than chance."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import logit

from monitor.analysis.sample import Sample, positions_of
from monitor.checks.inputs.traits import angle
from monitor.config import Model
from monitor.stats.bursts import scatter
from monitor.stats.ragged import Runs, ratio
from monitor.tables import NO_CLUSTER, Bools, Floats, Ints, Scoring, Selection
from monitor.windows import DAY, HOUR, LATEST

Metric = Literal["recall", "precision", "specificity", "accuracy", "flag_rate"]

FEWEST_TRIALS = 20
_MOST_SEARCHED = 200_000
_FEWEST_PERIODS = 5  # to tell how far they differ
_USUAL_LIKENESS, _LEAST_LIKENESS = 0.01, 0.001
_SUREST = 1e-6  # probabilities nearer than this to 0 or 1 count as alike


@dataclass(frozen=True)
class Rate:
    metric: Metric
    class_index: int

    @property
    def needs_labels(self) -> bool:
        return self.metric != "flag_rate"

    def floor_in(self, model: Model) -> float:
        """0 without one."""
        floors = (
            model.overall_floors if self.metric == "accuracy" else model.floors.get(model.classes[self.class_index], {})
        )
        return next((floor.limit for metric, floor in floors.items() if metric == self.metric), 0)

    def observe(self, sample: Sample, among: Bools | None = None) -> "Observed":
        """The rows that the rate is a share of."""
        every = sample.cases.rows
        label, predicted = sample.label, sample.pick(every.predicted)
        is_case, is_flagged = label == self.class_index, predicted == self.class_index
        is_labeled = label < every.classes
        counts, success = {
            "recall": (is_case, is_flagged),
            "precision": (is_labeled & is_flagged, is_case),
            "specificity": (is_labeled & ~is_case, ~is_flagged),
            "accuracy": (is_labeled, label == predicted),
            "flag_rate": (np.ones(len(label), bool), is_flagged),
        }[self.metric]
        counts = counts if among is None else counts & among
        weights = every.weight if self.needs_labels else every.prediction_weight
        kept = positions_of(counts if weights is None else counts & (sample.pick(weights) > 0))
        sample, success = sample.take(kept), success[kept]
        weight = np.ones(len(sample)) if weights is None else sample.pick(weights)
        failures = weight[~success]
        failure_weight = float(np.square(failures).sum() / failures.sum()) if failures.any() else 0
        return Observed(sample, sample.time, weight, success, failure_weight)


@dataclass(frozen=True, eq=False)
class Observed:
    """Rows in order of time, each a success or a failure. For recall they are cases, caught or missed."""

    sample: Sample
    time: Ints
    weight: Floats
    success: Bools
    failure_weight: float = 0  # of a typical one, in the rows that these were taken from

    def __len__(self) -> int:
        return len(self.time)

    def take(self, selection: Selection) -> "Observed":
        selection = positions_of(selection)
        columns = self.time[selection], self.weight[selection], self.success[selection]
        return Observed(self.sample.take(selection), *columns, self.failure_weight)

    def between(self, start: int, end: int = LATEST) -> "Observed":
        return self.take(slice(*self.time.searchsorted((start, end)).tolist()))

    def followed_by(self, later: "Observed") -> "Observed":
        """Both must be of the same cases."""
        return Observed(
            replace(self.sample, selection=np.append(self.sample.positions, later.sample.positions)),
            np.append(self.time, later.time),
            np.append(self.weight, later.weight),
            np.append(self.success, later.success),
            self.failure_weight,
        )

    def thinned(self) -> "Observed":
        """Few enough rows to search quickly."""
        return self.take(evenly(len(self), _MOST_SEARCHED))

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

    @cached_property
    def value(self) -> float:
        return float(self.weight[self.success].sum() / self.total) if len(self) else math.nan

    @cached_property
    def squares(self) -> float:
        """The sum of squared weights, which gives the variance of independent rows."""
        return float(np.square(self.weight).sum())

    def size(self, usual: "Observed") -> float:
        """How many independent rows these are worth, if hours and days differ at least as the `usual` ones do."""
        squares = [self.squares, self._cluster_squares]
        for own, other in zip(self._periods, usual._periods, strict=True) if not self.sample.offline else ():
            squares += [own.scatter, self.squares + other.likeness * own.pairs]
        # Sampled reviews may find no miss for days, and the hits alone would pass for many cases.
        with_one_more = (self.total + self.failure_weight) ** 2 / (self.squares + self.failure_weight**2)
        return min(self.total**2 / max(squares), with_one_more)

    @cached_property
    def _cluster_squares(self) -> float:
        if (clusters := self.sample.cases.rows.cluster) is None:
            return 0
        cluster = self.sample.pick(clusters)
        has_one = cluster != NO_CLUSTER
        sizes = np.bincount(np.unique(cluster[has_one], return_inverse=True)[1], self.weight[has_one])
        return float(np.square(sizes).sum() + np.square(self.weight[~has_one]).sum())

    @cached_property
    def _periods(self) -> list["_Periods"]:
        return [_Periods.of(self, Runs.of_equal(self.time // length)) for length in (HOUR, DAY)]


@dataclass(frozen=True)
class _Periods:
    """How rows that share an hour, or a day, stand or fall together."""

    scatter: float  # the sum of squared weights at which independent rows would scatter as the periods do
    pairs: float  # the weight of all pairs of rows that share a period
    likeness: float  # the correlation within such a pair

    @classmethod
    def of(cls, rows: Observed, periods: Runs) -> "_Periods":
        count, trials = len(periods), periods.sum(rows.weight)
        seen = float(scatter(periods.sum(rows.weight * rows.success), trials, Runs.of_sizes([count]))[0])
        pairs = max(float(np.square(trials).sum()) - rows.squares, 0)
        if count < _FEWEST_PERIODS or not pairs:
            return cls(seen, pairs, _USUAL_LIKENESS)
        return cls(seen, pairs, min(max((seen * count / (count - 1) - rows.squares) / pairs, _LEAST_LIKENESS), 1))


@dataclass(frozen=True, eq=False)
class Contrast:
    before: Observed
    after: Observed

    def thinned(self) -> "Contrast":
        return Contrast(self.before.thinned(), self.after.thinned())

    @property
    def drop(self) -> float:
        return self.before.value - self.after.value

    @property
    def has_enough(self) -> bool:
        return min(len(self.before), len(self.after)) >= FEWEST_TRIALS

    @cached_property
    def sizes(self) -> Floats:
        return np.array([side.size(self.before) for side in (self.before, self.after)])

    @cached_property
    def _cautious_values(self) -> Floats:
        """A little nearer to a half, so that none of a few does not pass for a certainty (Anscombe)."""
        return ratio(np.array([self.before.value, self.after.value]) * self.sizes + 3 / 8, self.sizes + 3 / 4)

    @property
    def variance(self) -> float:
        return float((self._cautious_values * (1 - self._cautious_values) / self.sizes).sum())

    @property
    def sureness(self) -> float:
        """The drop in standard errors, allowing for clusters and uneven days."""
        if not (len(self.before) and len(self.after)):
            return 0
        before, after = angle(self._cautious_values)
        return float(2 * (before - after) / math.sqrt((1 / self.sizes).sum()))

    def score_shift(self, class_index: int) -> float:
        """How far the rows' scores moved, in log odds. Without scores, how far the rate did."""
        if not self.before.sample.cases.rows.ranks_every_class:
            before, after = logit(self._cautious_values)
        else:
            sides = self.before, self.after
            before, after = (np.average(model_output(side.sample, class_index), weights=side.weight) for side in sides)
        return float(after - before)


def withdrawal(time: Ints, is_own: Bools) -> int | None:
    """When some kind of row stopped, if so many rows have come since that there should have been more."""
    own = np.flatnonzero(is_own)
    expected = (len(is_own) - 1 - own[-1]) * len(own) / (own[-1] - own[0] + 1)
    return int(time[own[-1] + 1]) if expected >= FEWEST_TRIALS else None


def evenly(count: int, most: int) -> Ints | slice:
    """At most so many of `count` positions, ascending. They are random, since a log may repeat with any stride."""
    return slice(None) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def model_output(sample: Sample, class_index: int) -> Floats:
    """What the model made of each row, on the scale where inputs tend to add up: log odds, a raw score, or 0 and 1."""
    rows = sample.cases.rows
    if not rows.ranks_every_class:
        return np.asarray(sample.pick(rows.predicted) == class_index, np.float64)
    score = sample.score(class_index)
    return score if rows.scoring is Scoring.RAW else np.asarray(logit(np.clip(score, _SUREST, 1 - _SUREST)))
