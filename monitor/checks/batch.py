"""The summaries that one call of `judge` looks at, and the values that several checks compute from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from monitor.checks.selection import coverage_terms, unevenly_labeled
from monitor.confusion import opposite
from monitor.stats.counts import ClassCounts, for_every_class
from monitor.stats.quantiles import Quantiles
from monitor.stats.ragged import Runs, ratio
from monitor.stats.sampling import Sampling, miss_weight
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import CALIBRATION_EDGES, bin_sums, calibration_bin, sketches_of
from monitor.tables import PROPORTIONS, Bools, Floats, Ints, Objects, Windows
from monitor.windows import HOUR

BINS = len(CALIBRATION_EDGES) + 1
SIDES = 5  # the terms of `Batch.sides`
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Batch:
    """Summaries of closed windows, ordered by start. They cover either all rows or many segment values."""

    windows: Windows
    outcome_weights: bool = False  # weights come with the labels, so an unlabelled row's weight is unknown
    hourly_from: int | None = None  # from this time on, the rules that need scores pool the windows of each hour
    final_until: int = 0  # the end of the model's newest final window
    quantiles: Sequence[Quantiles] = ()  # by class, for raw scores
    sampling: Sampling | None = None  # estimated from the summaries of all rows, not of segments
    _shared: dict[Any, Any] = field(default_factory=dict)

    def shared(self, compute: Callable[["Batch", str], T], metric: str) -> T:
        """Caches `compute(self, metric)`, which covers all classes and segment values, for the other checks."""
        if (compute, metric) not in self._shared:
            self._shared[compute, metric] = compute(self, metric)
        return self._shared[compute, metric]  # type: ignore[no-any-return]

    @cached_property
    def outcomes(self) -> ClassCounts:
        return ClassCounts.of(self.windows.confusion)

    @cached_property
    def squares(self) -> ClassCounts:
        return ClassCounts.of_squares(self.windows, miss_weight(self.sampling, self.windows))

    @cached_property
    def seen_squares(self) -> ClassCounts:
        """The squared weights used to raise an incident.

        They count only the misses that a review sample found. Unfound misses could only make the model worse, so their
        uncertainty must not hold back a page.
        """
        if self.sampling is None:
            return self.squares
        return ClassCounts.of_squares(self.windows, self.sampling.at(self.windows).seen_miss_weight)

    @cached_property
    def sides(self) -> Floats:
        """(N, K, SIDES): cases, the weights of positives and of negatives, and their squared weights."""
        weights, squares = self.outcomes, self.squares
        terms = (self.windows.support, weights.positives, weights.negatives, squares.positives, squares.negatives)
        return np.stack(terms, axis=-1)

    @cached_property
    def coverage(self) -> Floats:
        return coverage_terms(self.windows)

    @cached_property
    def is_sampled(self) -> Bools:
        """(N, K): true where a weighted review sample represents the unlabelled rows."""
        if self.sampling is None:
            return np.zeros(self.windows.support.shape, bool)
        return self.sampling.at(self.windows).is_covered

    @cached_property
    def representative(self) -> Bools:
        """(N, K): final, and labelled without regard to whether the class was predicted."""
        result = np.repeat(self.windows.final[:, None], self.windows.classes, axis=1)
        partial = np.flatnonzero(self.windows.final & self.windows.lacks_labels)
        result[partial] = ~unevenly_labeled(self.coverage[partial], self.windows.confusion.questions)
        if self.sampling is None:
            return result
        # A small window with no sampled row passes the test above for lack of data, so exclude it here.
        counts = self.outcomes
        is_one_sided = ((counts.flagged == 0) & (counts.pending_flagged > 0)) | (
            (counts.unflagged == 0) & (counts.pending_unflagged > 0)
        )
        return np.where(self.is_sampled, self.windows.final[:, None], result & ~is_one_sided)

    @cached_property
    def shows_misses(self) -> Bools:
        """(N, K): whether a miss could be seen. False if all unflagged rows got their label from `unlabeled_as`."""
        assumed = self.windows.confusion.others(self.windows.assumed)
        labeled = self.outcomes.true_negative + self.outcomes.false_negative
        return np.asarray((assumed == 0) | (labeled > assumed * (1 + 1e-9)))

    @cached_property
    def row_weight(self) -> Floats:
        """(N,) the mean weight of a labelled row."""
        mean = ratio(self.outcomes.positives.sum(axis=1), self.windows.support.sum(axis=1))
        return np.fmax(np.nan_to_num(mean, nan=1), 1e-300)

    def by_hour(self, metric: str) -> Floats:
        """(N, K) `Trials.by_hour` of one of PROPORTIONS, or of accuracy."""
        if metric == "accuracy":  # its errors are the misses of all classes, so average the classes by their variance
            recall = np.nan_to_num(self.outcomes.value("recall"))
            variance = recall * (1 - recall) * self.squares.positives
            return np.nan_to_num(ratio(for_every_class(variance * self.by_hour("recall")), for_every_class(variance)))
        squares = np.add(*self.seen_squares.trials(metric))
        return np.nan_to_num(ratio(self.windows.hour_squares[..., PROPORTIONS.index(metric)], squares))


@dataclass(frozen=True, eq=False)
class Steps:
    """Groups of final windows, called steps, for the rules that need scores. A step is usually one window."""

    batch: Batch
    members: Ints  # positions in the batch
    runs: Runs
    _bins: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def each_of(cls, summaries: Windows, quantiles: Sequence[Quantiles] = ()) -> "Steps":
        return cls(
            Batch(summaries, quantiles=quantiles), np.arange(len(summaries)), Runs(np.arange(len(summaries) + 1))
        )

    @cached_property
    def start(self) -> Ints:
        return self.batch.windows.start[self.members[self.runs.bounds[:-1]]]

    @cached_property
    def end(self) -> Ints:
        return self.batch.windows.end[self.members[self.runs.bounds[1:] - 1]]

    @cached_property
    def sketch(self) -> Objects:
        return self.batch.windows.sketch[self.members]

    @cached_property
    def sketches(self) -> list[Objects]:
        """Each step's rows of `Windows.sketch`."""
        return [self.sketch[part] for part in self.runs.slices()]

    @cached_property
    def sides(self) -> Floats:
        return self.runs.sum(self.batch.sides[self.members])

    def tables(self, class_index: int) -> ScoreTables:
        """One score table per step. The entries are unsorted, so use them only for binning."""
        tables = sketches_of(self.sketch, class_index)
        if self.batch.quantiles:
            tables = self.batch.quantiles[class_index].applied_to(tables)
        return ScoreTables(Runs(tables.runs.bounds[self.runs.bounds]), tables.score, tables.positives, tables.negatives)

    def binned(self, class_index: int) -> Floats:
        """(steps, SIDES + 2 BINS): `sides`, then positives and negatives by calibration bin, lowest scores first."""
        return np.hstack((self.sides[:, class_index], self._binned(class_index)))

    def _binned(self, class_index: int) -> Floats:
        if len(self.sketch) and self.sketch[0, class_index] is None:
            return self._binned(opposite(class_index, self.batch.windows.classes))[:, ::-1]
        if class_index not in self._bins:
            tables = self.tables(class_index)
            bins = calibration_bin(tables.score)
            sums = [bin_sums(tables, bins, BINS, side) for side in (tables.positives, tables.negatives)]
            self._bins[class_index] = np.hstack(sums)
        return self._bins[class_index]


@dataclass(frozen=True, eq=False)
class Part:
    """The summaries in a batch that belong to one series of windows."""

    batch: Batch
    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    def where(self, condition: Bools) -> "Part":
        return self if condition.all() else Part(self.batch, self.positions[condition])

    @cached_property
    def start(self) -> Ints:
        return self.batch.windows.start[self.positions]

    @cached_property
    def end(self) -> Ints:
        return self.batch.windows.end[self.positions]

    @cached_property
    def final(self) -> "Part":
        return self.where(self.batch.windows.final[self.positions])

    @cached_property
    def steps(self) -> Steps:
        batch, windows = self.batch, self.batch.windows
        members = self.final.positions[windows.labeled[self.final.positions] > 0]
        if batch.outcome_weights:  # windows with no sampled row show no misses, and would bias the pool upwards
            members = members[batch.representative[members].any(axis=1)]
        keys = windows.start[members]
        if batch.hourly_from is not None:
            hour = keys // HOUR * HOUR
            alone = hour < batch.hourly_from
            whole = alone | (hour + HOUR <= batch.final_until)
            members, keys = members[whole], np.where(alone, keys, hour)[whole]
        return Steps(batch, members, Runs.of_equal(keys))
