"""Score tables, and the metrics that need scores in order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.stats.ragged import Runs, ratio
from monitor.tables import Bools, Floats

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class ScoreTables:
    """One table per run: distinct scores, descending, with the weight of positives and negatives at each."""

    runs: Runs
    score: Floats
    positives: Floats
    negatives: Floats
    whole: bool = False  # the weights are counts of rows, which add up exactly in any order
    mirror_of: "ScoreTables | None" = None  # the same entries in reverse, whose running sums give these tables' own

    @classmethod
    def from_rows(cls, runs: Runs, score: Floats, positive: Bools, weight: Floats | None = None) -> "ScoreTables":
        if weight is not None:
            return cls.from_entries(runs, score, weight * positive, weight * ~positive)
        if len(score) and score.min() < 0:
            entries = cls.from_entries(runs, score, positive.astype(np.float64), (~positive).astype(np.float64))
            return replace(entries, whole=True)
        # The bits of a score from 0 up sort as the score does, and leave room for the label: no argsort is needed.
        keys = score.view(np.uint64) << 1
        keys |= positive
        np.invert(keys, out=keys)
        for batch in runs.batches:
            if isinstance(batch, slice):
                keys[batch].sort()
            else:
                keys[batch] = np.sort(keys[batch])
        np.invert(keys, out=keys)
        positives = (keys.astype(np.uint8) & 1).astype(np.float64)
        keys >>= 1
        return cls(runs, keys.view(np.float64), positives, 1 - positives, whole=True).merging_ties()

    @classmethod
    def from_entries(cls, runs: Runs, score: Floats, positives: Floats, negatives: Floats) -> "ScoreTables":
        """Tables from entries in any order, with repeats."""
        kept = np.flatnonzero(positives + negatives)
        runs, descending = runs.keeping(kept), -score[kept]
        for batch in runs.batches:
            kept[batch] = np.take_along_axis(kept[batch], np.argsort(descending[batch]), axis=-1)
        return cls(runs, score[kept], positives[kept], negatives[kept]).merging_ties()

    def one(self, index: int) -> "ScoreTables":
        part = slice(*self.runs.bounds[index : index + 2])
        score = self.score[part]
        return ScoreTables(Runs.of_sizes([len(score)]), score, self.positives[part], self.negatives[part], self.whole)

    def merging_ties(self) -> "ScoreTables":
        distinct = self.runs.changes(self.score)
        if distinct.all():
            return self
        firsts = np.flatnonzero(distinct)
        if len(firsts) < 0.8 * len(distinct):
            positives, negatives = (np.add.reduceat(side, firsts) for side in (self.positives, self.negatives))
        else:  # reduceat is slow per group, so a few ties are added one by one
            repeats = np.flatnonzero(~distinct)
            positives, negatives = self.positives[firsts], self.negatives[firsts]
            groups = repeats - np.arange(1, len(repeats) + 1)
            np.add.at(positives, groups, self.positives[repeats])
            np.add.at(negatives, groups, self.negatives[repeats])
        return ScoreTables(self.runs.keeping(firsts), self.score[firsts], positives, negatives, self.whole)

    def mirrored(self) -> "ScoreTables":
        """The tables of the other class of two, last run first."""
        runs = Runs(self.runs.bounds[-1] - self.runs.bounds[::-1])
        mirror = ScoreTables(runs, 1 - self.score[::-1], self.negatives[::-1], self.positives[::-1], self.whole, self)
        return mirror.merging_ties()

    @cached_property
    def caught(self) -> Floats:
        """The weight of positives at or above each score."""
        if self.whole and (other := self.mirror_of):
            return other._from_below(other.negatives, other.false_alarms, other.total_negatives)
        return self.runs.cumsum(self.positives, whole=self.whole)

    @cached_property
    def false_alarms(self) -> Floats:
        if self.whole and (other := self.mirror_of):
            return other._from_below(other.positives, other.caught, other.total_positives)
        return self.runs.cumsum(self.negatives, whole=self.whole)

    def _from_below(self, weight: Floats, from_above: Floats, total: Floats) -> Floats:
        """Running sums in reverse, by subtraction, which is exact for whole weights and quicker than adding up."""
        remaining: Floats = self.runs.spread(total)
        remaining -= from_above
        remaining += weight
        return remaining[::-1]

    @cached_property
    def total_positives(self) -> Floats:
        return self.runs.sum(self.positives)

    @cached_property
    def total_negatives(self) -> Floats:
        return self.runs.sum(self.negatives)

    def pr_auc(self) -> Floats:
        precision = self.caught + self.false_alarms
        np.divide(self.caught, precision, out=precision)
        precision *= self.positives
        return np.minimum(ratio(self.runs.sum(precision), self.total_positives), 1)

    def roc_auc(self) -> Floats:
        outranked = self.caught - 0.5 * self.positives
        outranked *= self.negatives
        return np.clip(ratio(self.runs.sum(outranked), self.total_positives * self.total_negatives), 0, 1)

    def squared_error(self) -> Floats:
        missed, overshot = 1 - self.score, np.square(self.score)
        missed *= missed
        missed *= self.positives
        overshot *= self.negatives
        missed += overshot
        return self.runs.sum(missed)

    def log_error(self) -> Floats:
        """Minus the log of the score, summed over positives. Scores are clipped as scikit-learn clips them."""
        logs = np.clip(self.score, _EPSILON, 1 - _EPSILON)
        np.log(logs, out=logs)
        logs *= self.positives
        return -self.runs.sum(logs)

    def pr_auc_variance(self, positive_unit: Floats, negative_unit: Floats) -> Floats:
        """By the influence of each row. A unit is the weight of one effective row: 1 without weights."""
        runs, flagged = self.runs, self.caught + self.false_alarms
        share = self.positives / np.square(flagged)
        of_positive = self.caught / flagged - runs.spread(self.pr_auc()) + self._tail(share * self.false_alarms)
        of_negative = self._tail(share * self.caught)
        spread = positive_unit * runs.sum(self.positives * np.square(of_positive))
        spread += negative_unit * runs.sum(self.negatives * np.square(of_negative))
        return ratio(spread, np.square(self.total_positives))

    def roc_auc_variance(self, positive_unit: Floats, negative_unit: Floats) -> Floats:
        """DeLong's variance."""
        runs, area = self.runs, self.runs.spread(self.roc_auc())
        of_positive = 1 - ratio(self.false_alarms - 0.5 * self.negatives, runs.spread(self.total_negatives)) - area
        of_negative = ratio(self.caught - 0.5 * self.positives, runs.spread(self.total_positives)) - area
        return ratio(
            positive_unit * runs.sum(self.positives * np.square(of_positive)), np.square(self.total_positives)
        ) + ratio(negative_unit * runs.sum(self.negatives * np.square(of_negative)), np.square(self.total_negatives))

    def _tail(self, values: Floats) -> Floats:
        """Sums from each score downwards."""
        return self.runs.spread(self.runs.sum(values)) - self.runs.cumsum(values) + values  # type: ignore[no-any-return]
