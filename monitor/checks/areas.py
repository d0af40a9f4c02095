"""Evidence on PR-AUC and ROC-AUC, from pooled final windows.

Pooling has to sort scores, which is slow. So a cheap estimate from binned running totals screens the stretches first,
and only the suspect ones are pooled.
"""

from typing import NamedTuple

import numpy as np

from monitor.checks import sentences
from monitor.checks.batch import BINS, SIDES, Part, Steps
from monitor.checks.entries import Entries
from monitor.checks.evidence import ROUNDING, Evidence, Reading, Target
from monitor.checks.left_out import entries_of
from monitor.checks.tails import RAISE_LEVEL, may_raise, normal_score, shortfall
from monitor.stats.counts import effective_size
from monitor.stats.intervals import area_interval, area_size
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of, thin
from monitor.tables import Bools, Floats, Ints, Objects

_BLOCKS = (512, 64, 8)  # sizes, in steps, of the blocks whose pooled sketch is cached
_LOSS = SIDES + 2 * BINS  # index of the column that holds the area lost by binning, times the step's cases


class _Area(NamedTuple):
    value: float
    variance: float
    size: float


def _cases(metric: str, sides: Floats) -> Floats:
    positives = effective_size(sides[..., 1], sides[..., 3])
    return positives if metric == "pr_auc" else np.minimum(positives, effective_size(sides[..., 2], sides[..., 4]))


def binned_area(metric: str, sums: Floats) -> Floats:
    """The area if all scores in a bin were tied."""
    negatives, positives = np.split(sums[:, _LOSS - 1 : SIDES - 1 : -1], 2, axis=1)  # highest scores first
    caught = np.cumsum(positives, axis=1)
    if metric == "roc_auc":
        return ratio((negatives * (caught - positives / 2)).sum(axis=1), caught[:, -1] * negatives.sum(axis=1))
    precision = caught / np.maximum(caught + np.cumsum(negatives, axis=1), 1e-300)
    return ratio((positives * precision).sum(axis=1), caught[:, -1])


def _due(first: int, stop: int) -> bool:
    """Whether to test this stretch now. A long one changes slowly, so it is tested after every 1/16 to 1/8 of it."""
    return stop % (1 << max((stop - first).bit_length() - 4, 0)) == 0


class AreaEvidence(Evidence):
    def __init__(self, target: Target) -> None:
        super().__init__(target, _LOSS + 1)
        self.metric, self.class_index, self.share = target.metric, target.class_index, target.limit
        self._sketches: list[Objects] = []
        self._exact: list[_Area | None] = []  # None for a step of several windows
        self._blocks: dict[tuple[int, int], ScoreTables] = {}
        self._areas: dict[tuple[int, int], _Area] = {}

    def rewind(self, time: int) -> None:
        super().rewind(time)
        kept = len(self.totals)
        del self._sketches[kept:], self._exact[kept:]
        self._blocks = {key: block for key, block in self._blocks.items() if kept - self.longest < key[1] <= kept}
        self._areas = {key: area for key, area in self._areas.items() if kept - _BLOCKS[1] < key[1] <= kept}

    def measure(self, part: Part) -> tuple[Entries, Floats]:
        steps, windows = self._steps(part), part.batch.windows
        place, alone = (steps.members[steps.runs.bounds[:-1]], self.class_index), steps.runs.sizes == 1
        value, variance = getattr(windows, self.metric)[place], getattr(windows, f"{self.metric}_variance")[place]
        sums = steps.binned(self.class_index)
        binned, cases = binned_area(self.metric, sums), _cases(self.metric, sums)
        size = area_size(value, variance, cases)
        self._sketches += steps.sketches
        exact = np.column_stack((value, variance, size)).tolist()
        self._exact += [_Area(*area) if one else None for area, one in zip(exact, alone.tolist(), strict=True)]
        # An area is biased upwards on few cases. Take one case off, so that the screen errs low.
        loss = np.nan_to_num(value - binned) * sums[:, 0] * alone
        area = np.where(alone, value, binned)
        size = np.where(alone, size, cases) * ~np.isnan(area)
        entries = entries_of(steps, self.class_index, np.nan_to_num(area) * size, size)
        return entries, np.column_stack((sums, loss - np.clip(loss, 0, 1)))

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        suspect = np.fromiter(map(_due, first.tolist(), stop.tolist()), bool, len(first))
        suspect[suspect] = super().suspects(first[suspect], stop[suspect])
        return suspect

    def screen(self, sums: Floats, inflation: Floats) -> Bools:
        area, cases = binned_area(self.metric, sums) + ratio(sums[:, _LOSS], sums[:, 0]), _cases(self.metric, sums)
        return may_raise(area * cases / inflation, cases / inflation, self.limit)

    def raises(self, first: int, stop: int) -> bool:
        if not _due(first, stop):
            return False
        value, _, size = self._area(first, stop)
        if not value < self.limit:
            return False
        size /= float(self.allowance.of(first, stop))
        return shortfall(value * size, size, self.limit) >= normal_score(RAISE_LEVEL) ** 2 / 2

    def clears(self, first: int, stop: int, incident_first: int, quiet: int) -> bool:
        if not _due(first, stop) or not (area := self._area(first, stop)).value > self.limit:
            return False
        size = np.array([area.size / self.allowance.of(first, stop)])
        return bool(area_interval(np.array([self._at_worst(first, stop)]), size)[0] > self.limit)

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        value = self._area(first, stop).value
        cases, positives, negatives = self.totals.over(first, stop, slice(3)).tolist()
        prevalence = positives / (positives + negatives) if positives else 0
        return Reading(value, value < self.limit - ROUNDING, sentences.area(self.metric, value, cases, prevalence))

    def _steps(self, part: Part) -> Steps:
        return part.steps

    def _at_worst(self, first: int, stop: int) -> float:
        """The area if the cases that may have been left out had all had the lowest scores."""
        cases, hidden = self.entries.cases[first:stop].sum(), sum(self.hidden_failures(first, stop).values())
        return float(self._area(first, stop).value * cases / (cases + hidden))

    def _area(self, first: int, stop: int) -> _Area:
        if stop - first == 1 and (exact := self._exact[first]):
            return exact
        if (first, stop) not in self._areas:
            sides, tables = self.totals.over(first, stop, slice(SIDES)), self._pooled(first, stop)
            units = np.nan_to_num(ratio(sides[3:], sides[1:3]), nan=1)
            value, variance = getattr(tables, self.metric)(), getattr(tables, f"{self.metric}_variance")(*units)
            size = area_size(value, variance, _cases(self.metric, sides))
            self._areas[first, stop] = _Area(value.item(), variance.item(), size.item())
        return self._areas[first, stop]

    def _pooled(self, first: int, stop: int, largest: int = _BLOCKS[0]) -> ScoreTables:
        parts, loose = [], []
        while first < stop:
            size = next((size for size in _BLOCKS if first % size == 0 and size <= min(largest, stop - first)), 1)
            if size == 1:
                loose.append(self._sketches[first])
            else:
                parts.append(self._block(first, first + size))
            first += size
        if loose:
            parts.append(sketches_of(np.concatenate(loose), self.class_index))
        score, positives, negatives = np.hstack([(part.score, part.positives, part.negatives) for part in parts])
        return ScoreTables.from_entries(Runs.of_sizes([len(score)]), score, positives, negatives)

    def _block(self, first: int, stop: int) -> ScoreTables:
        if (first, stop) not in self._blocks:
            self._blocks[first, stop] = thin(self._pooled(first, stop, stop - first - 1))
        return self._blocks[first, stop]


class PlainArea(AreaEvidence):
    """Each final window's own area against the limit."""

    longest = 1

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        return np.ones(len(first), bool)

    def raises(self, first: int, stop: int) -> bool:
        return self._area(first, stop).value < self.limit - ROUNDING

    def clears(self, first: int, stop: int, incident_first: int, quiet: int) -> bool:
        return self._at_worst(first, stop) >= self.limit - ROUNDING

    def _steps(self, part: Part) -> Steps:
        areas = getattr(part.batch.windows, self.metric)[part.final.positions, self.class_index]
        members = part.final.positions[~np.isnan(areas)]
        return Steps(part.batch, members, Runs(np.arange(len(members) + 1)))
