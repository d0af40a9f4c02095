"""Evidence on PR-AUC and ROC-AUC, over final windows pooled.

Pooling sorts scores, so it is kept for the stretches that an estimate from binned running totals finds suspect.
"""

from typing import NamedTuple

import numpy as np

from monitor.checks import sentences
from monitor.checks.batch import BINS, SIDES, Part
from monitor.checks.proportions import ROUNDING
from monitor.checks.replay import Evidence, Reading
from monitor.checks.tails import RAISE_LEVEL, may_raise, normal_score, shortfall
from monitor.stats.counts import effective_size
from monitor.stats.intervals import area_interval, area_size
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of, thin
from monitor.tables import Bools, Floats, Ints, Objects

_BLOCKS = (512, 64, 8)  # steps whose pooled sketch is kept
_LOSS = SIDES + 2 * BINS  # the area that binning loses in each step, times its cases


class _Area(NamedTuple):
    value: float
    variance: float
    size: float


def _cases(metric: str, sides: Floats) -> Floats:
    positives = effective_size(sides[..., 1], sides[..., 3])
    return positives if metric == "pr_auc" else np.minimum(positives, effective_size(sides[..., 2], sides[..., 4]))


def _binned_area(metric: str, sums: Floats) -> Floats:
    """The area if all scores in a bin were tied."""
    negatives, positives = np.split(sums[:, _LOSS - 1 : SIDES - 1 : -1], 2, axis=1)  # highest scores first
    caught = np.cumsum(positives, axis=1)
    if metric == "roc_auc":
        return ratio((negatives * (caught - positives / 2)).sum(axis=1), caught[:, -1] * negatives.sum(axis=1))
    precision = caught / np.maximum(caught + np.cumsum(negatives, axis=1), 1e-300)
    return ratio((positives * precision).sum(axis=1), caught[:, -1])


def _due(first: int, stop: int) -> bool:
    """A long stretch changes slowly, so it is looked at each time an eighth to a sixteenth of it is new."""
    return stop % (1 << max((stop - first).bit_length() - 4, 0)) == 0


class AreaEvidence(Evidence):
    def __init__(self, class_index: int, limit: float, metric: str) -> None:
        super().__init__(class_index, limit, _LOSS + 1)
        self.metric = metric
        self._sketches: list[Objects] = []
        self._exact: list[_Area | None] = []  # of steps that are one window
        self._blocks: dict[tuple[int, int], ScoreTables] = {}
        self._areas: dict[tuple[int, int], _Area] = {}

    def rewind(self, time: int) -> None:
        super().rewind(time)
        kept = len(self.totals)
        del self._sketches[kept:], self._exact[kept:]
        self._blocks = {key: block for key, block in self._blocks.items() if kept - self.longest < key[1] <= kept}
        self._areas = {key: area for key, area in self._areas.items() if kept - _BLOCKS[1] < key[1] <= kept}

    def extend(self, part: Part) -> None:
        steps, windows = part.steps, part.batch.windows
        place, alone = (steps.members[steps.runs.bounds[:-1]], self.class_index), steps.runs.sizes == 1
        value, variance = getattr(windows, self.metric)[place], getattr(windows, f"{self.metric}_variance")[place]
        sums = steps.binned(self.class_index)
        # One case less, since an area reads high on few cases and the estimate must not.
        loss = np.nan_to_num(value - _binned_area(self.metric, sums)) * sums[:, 0] * alone
        self.totals.extend(steps.start, steps.end, np.column_stack((sums, loss - np.clip(loss, 0, 1))))
        self._sketches += steps.sketches
        exact = np.column_stack((value, variance, area_size(value, variance, _cases(self.metric, sums)))).tolist()
        self._exact += [_Area(*area) if one else None for area, one in zip(exact, alone.tolist(), strict=True)]

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        suspect = np.fromiter(map(_due, first.tolist(), stop.tolist()), bool, len(first))
        sums = self.totals.over(first[suspect], stop[suspect])
        area, cases = _binned_area(self.metric, sums) + ratio(sums[:, _LOSS], sums[:, 0]), _cases(self.metric, sums)
        suspect[suspect] = may_raise(area * cases, cases, self.limit)
        return suspect

    def raises(self, first: int, stop: int) -> bool:
        if not _due(first, stop):
            return False
        value, _, size = self._area(first, stop)
        return value < self.limit and shortfall(value * size, size, self.limit) >= normal_score(RAISE_LEVEL) ** 2 / 2

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        areas = [self._area(first, stop) for first in firsts if stop - first >= quiet and _due(first, stop)]
        better = [area for area in areas if area.value > self.limit]
        return bool(better and (area_interval(*np.transpose(better))[0] > self.limit).any())

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        value = self._area(first, stop).value
        cases, positives, negatives = self.totals.over(first, stop, slice(3)).tolist()
        prevalence = positives / (positives + negatives) if positives else 0
        return Reading(value, value < self.limit - ROUNDING, sentences.area(self.metric, value, cases, prevalence))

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


class PlainArea(Evidence):
    """Each final window's own area against the limit."""

    longest = 1

    def __init__(self, class_index: int, limit: float, metric: str) -> None:
        super().__init__(class_index, limit, 1)
        self.metric = metric
        self._areas: list[float] = []
        self._prevalences: list[float] = []

    def rewind(self, time: int) -> None:
        super().rewind(time)
        del self._areas[len(self.totals) :], self._prevalences[len(self.totals) :]

    def extend(self, part: Part) -> None:
        areas = getattr(part.batch.windows, self.metric)[:, self.class_index]
        defined = part.final.where(~np.isnan(areas[part.final.positions]))
        sides = part.batch.sides[defined.positions, self.class_index]
        self.totals.extend(defined.start, defined.end, sides[:, :1])
        self._areas += areas[defined.positions].tolist()
        self._prevalences += (sides[:, 1] / (sides[:, 1] + sides[:, 2])).tolist()

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        return np.ones(len(first), bool)

    def raises(self, first: int, stop: int) -> bool:
        return self._areas[first] < self.limit - ROUNDING

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        return True

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        value, cases = self._areas[first], self.totals.over(first, stop).item()
        return Reading(
            value, self.raises(first, stop), sentences.area(self.metric, value, cases, self._prevalences[first])
        )
