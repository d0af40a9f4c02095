"""Evidence on PR-AUC and ROC-AUC, over final windows pooled.

Pooling sorts scores, so it is kept for the stretches that an estimate from binned running totals finds suspect.
"""

from typing import NamedTuple

import numpy as np

from monitor.checks import wording
from monitor.checks.batch import BINS, Part
from monitor.checks.proportions import ROUNDING
from monitor.checks.replay import Evidence, Reading
from monitor.checks.tails import RAISE_LEVEL, normal_score
from monitor.stats.counts import effective_size
from monitor.stats.intervals import Z_95, area_interval
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of, thin
from monitor.tables import Bools, Floats, Ints, Objects

_SCREEN_Z = 3.0  # leaves room for the error of binning
_BLOCKS = (512, 64, 8)  # steps whose pooled sketch is kept
_SIDES = slice(0, 5)


class _Area(NamedTuple):
    value: float
    lower: float  # of the 95% interval
    upper: float  # at the level that raises


def _cases(metric: str, sides: Floats) -> Floats:
    positives = effective_size(sides[..., 1], sides[..., 3])
    return positives if metric == "pr_auc" else np.minimum(positives, effective_size(sides[..., 2], sides[..., 4]))


def _binned_area(metric: str, positives: Floats, negatives: Floats) -> Floats:
    """The area if the two sides were evenly mixed within each bin. Bins run from the highest score down."""
    caught = np.cumsum(positives, axis=1)
    if metric == "roc_auc":
        return ratio((negatives * (caught - positives / 2)).sum(axis=1), caught[:, -1] * negatives.sum(axis=1))
    rows = positives + negatives
    precision = (caught - positives / 2) / np.maximum(np.cumsum(rows, axis=1) - rows / 2, 1e-300)
    return ratio((positives * precision).sum(axis=1), caught[:, -1])


def _due(first: Ints | int, stop: Ints | int) -> Bools | bool:
    """A long stretch changes slowly, so it is looked at each time an eighth to a sixteenth of it is new."""
    return stop % 2 ** np.maximum(np.frexp(stop - first)[1] - 4, 0) == 0  # type: ignore[no-any-return]


class AreaEvidence(Evidence):
    def __init__(self, class_index: int, limit: float, metric: str) -> None:
        super().__init__(class_index, limit, _SIDES.stop + 2 * BINS)
        self.metric = metric
        self._sketches: list[Objects] = []
        self._exact: list[tuple[float, float] | None] = []  # the area and its variance, of steps that are one window
        self._blocks: dict[tuple[int, int], ScoreTables] = {}
        self._areas: dict[tuple[int, int], _Area] = {}

    def rewind(self, time: int) -> None:
        super().rewind(time)
        kept = len(self.ledger)
        del self._sketches[kept:], self._exact[kept:]
        self._blocks = {key: block for key, block in self._blocks.items() if kept - self.longest < key[1] <= kept}
        self._areas = {key: area for key, area in self._areas.items() if kept - _BLOCKS[1] < key[1] <= kept}

    def extend(self, part: Part) -> None:
        steps, windows = part.steps, part.batch.windows
        self.ledger.extend(steps.start, steps.end, steps.binned(self.class_index))
        self._sketches += steps.sketches
        place = steps.members[steps.runs.bounds[:-1]], self.class_index
        columns = getattr(windows, self.metric)[place], getattr(windows, f"{self.metric}_variance")[place]
        exact = zip(*(column.tolist() for column in columns), strict=True)
        self._exact += [pair if size == 1 else None for pair, size in zip(exact, steps.runs.sizes, strict=True)]

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        suspect = np.asarray(_due(first, stop))
        sums = self.ledger.over(first[suspect], stop[suspect])
        descending = sums[:, : _SIDES.stop - 1 : -1]
        area = _binned_area(self.metric, descending[:, BINS:], descending[:, :BINS])
        suspect[suspect] = area_interval(area, np.zeros(1), _cases(self.metric, sums), _SCREEN_Z)[1] < self.limit
        return suspect

    def raises(self, first: int, stop: int) -> bool:
        return bool(_due(first, stop)) and self._area(first, stop).upper < self.limit

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        due = (first for first in firsts if stop - first >= quiet and _due(first, stop))
        return any(self._area(first, stop).lower > self.limit for first in due)

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        value = self._area(first, stop).value
        cases, positives, negatives = self.ledger.over(first, stop, slice(3)).tolist()
        prevalence = positives / (positives + negatives) if positives else 0
        return Reading(value, value < self.limit - ROUNDING, wording.area(self.metric, value, cases, prevalence))

    def _area(self, first: int, stop: int) -> _Area:
        if (first, stop) not in self._areas:
            sides = self.ledger.over(first, stop, _SIDES)
            if stop - first == 1 and (exact := self._exact[first]):
                value, variance = np.array(exact)[:, None]
            else:
                tables, units = self._pooled(first, stop), ratio(sides[3:], sides[1:3])
                value = getattr(tables, self.metric)()
                variance = getattr(tables, f"{self.metric}_variance")(*np.nan_to_num(units, nan=1))
            z = np.array([Z_95, normal_score(RAISE_LEVEL)])
            lower, upper = area_interval(value, variance, _cases(self.metric, sides), z)
            self._areas[first, stop] = _Area(float(value[0]), float(lower[0]), float(upper[1]))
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
        del self._areas[len(self.ledger) :], self._prevalences[len(self.ledger) :]

    def extend(self, part: Part) -> None:
        areas = getattr(part.batch.windows, self.metric)[:, self.class_index]
        defined = part.final.where(~np.isnan(areas[part.final.positions]))
        sides = part.batch.sides[defined.positions, self.class_index]
        self.ledger.extend(defined.start, defined.end, sides[:, :1])
        self._areas += areas[defined.positions].tolist()
        self._prevalences += (sides[:, 1] / (sides[:, 1] + sides[:, 2])).tolist()

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        return np.ones(len(first), bool)

    def raises(self, first: int, stop: int) -> bool:
        return self._areas[first] < self.limit - ROUNDING

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        return True

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        value, cases = self._areas[first], self.ledger.over(first, stop).item()
        return Reading(
            value, self.raises(first, stop), wording.area(self.metric, value, cases, self._prevalences[first])
        )
