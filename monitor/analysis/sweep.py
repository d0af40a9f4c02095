"""What every threshold worth trying would have done, held against the floors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from monitor.analysis.measured import ClassMetrics, against_rest, plain
from monitor.analysis.other_classes import OtherClasses
from monitor.analysis.sample import Sample
from monitor.config import Floors
from monitor.config.policy import Costs
from monitor.stats.counts import ClassCounts, from_share
from monitor.stats.intervals import proportion_interval
from monitor.stats.ragged import ratio
from monitor.stats.scores import ScoreTables
from monitor.tables import PROPORTIONS, Bools, Floats
from monitor.wording import metric_name, percent

_SEGMENT_CASES = 20  # fewer would let one odd case set the threshold for all
# A useful threshold flags the other rows at most this much as often as the class. Flagging at random gives 1.
_USEFUL_RATIO = 0.85
_USEFUL_RECALL = 0.02  # nor does it meet a floor on precision by flagging next to nothing


@dataclass(frozen=True)
class Demand:
    """A floor that a threshold can move. Side 1 is the class that high scores flag, and side 0 the other of two."""

    class_name: str | None
    side: int
    metric: str
    limit: float
    segment: tuple[str, str] | None = None

    def __str__(self) -> str:
        where = " where {} is {}".format(*self.segment) if self.segment else ""
        whose = "" if self.class_name is None else f" on class {self.class_name}"
        return f"{percent(self.limit)} {metric_name(self.metric)}{whose}{where}"


@dataclass(frozen=True)
class Shortfall:
    demand: Demand
    value: float | None
    beyond_chance: bool


@dataclass(frozen=True, eq=False)
class Sweep:
    thresholds: Floats  # descending
    outcomes: ClassCounts  # by threshold and side

    @classmethod
    def of(cls, table: ScoreTables, thresholds: Floats | None = None) -> "Sweep":
        if thresholds is None:
            # Lowering a threshold past negatives alone improves nothing, so the best is among these.
            worth_trying = table.positives > 0
            worth_trying[0] = True
            thresholds = table.score[worth_trying]
            last = np.flatnonzero(worth_trying)
        else:
            last = len(table.score) - 1 - np.searchsorted(table.score[::-1], thresholds)
        caught, alarms = (np.where(last >= 0, side[last], 0) for side in (table.caught, table.false_alarms))
        missed, passed = table.caught[-1] - caught, table.false_alarms[-1] - alarms
        return cls(thresholds, ClassCounts.of_two_sides(caught, missed, alarms, passed))

    def minus(self, other: "Sweep") -> "Sweep":
        cells = zip(vars(self.outcomes).values(), vars(other.outcomes).values(), strict=True)
        return Sweep(self.thresholds, ClassCounts(*(mine - theirs for mine, theirs in cells)))

    def value(self, metric: str, side: int = 1) -> Floats:
        return self.outcomes.value(metric)[:, side]

    def interval(self, metric: str, side: int, unit: float) -> tuple[Floats, Floats]:
        """`unit` is the weight of one effective row."""
        successes, failures = (column[:, side] for column in self.outcomes.trials(metric))
        low, high = proportion_interval(ratio(successes, successes + failures), (successes + failures) / unit)
        return from_share(metric, low), from_share(metric, high)


@dataclass(frozen=True)
class Goal:
    """The lowest cost or, without costs, the best F1 of one side. Of equally good thresholds the highest wins."""

    side: int
    costs: Costs | None

    def best_of_all(self, sweep: Sweep) -> float:
        return float(sweep.thresholds[np.argmax(self._merit(sweep))])

    def best(self, sweep: Sweep, allowed: Bools) -> float | None:
        return float(sweep.thresholds[allowed][np.argmax(self._merit(sweep)[allowed])]) if allowed.any() else None

    def _merit(self, sweep: Sweep) -> Floats:
        if self.costs is None:
            return np.nan_to_num(sweep.value("f1", self.side))
        misses, alarms = sweep.outcomes.false_negative[:, 1], sweep.outcomes.false_positive[:, 1]
        return -(self.costs.false_negative * misses + self.costs.false_positive * alarms)


@dataclass(frozen=True, eq=False)
class Search:
    """The thresholds of one sample."""

    sample: Sample
    scored: int  # the class whose score is cut

    @cached_property
    def table(self) -> ScoreTables:
        return self.sample.score_table(self.scored)

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep.of(self.table)

    @cached_property
    def demands(self) -> dict[Demand, "Search"]:
        """Each floor, with the rows that it is about."""
        model, sample = self.sample.model, self.sample
        found = self._demands_of(model.floors)
        for metric, floor in model.overall_floors.items():
            whole = self if len(model.classes) == 2 else _SearchOfOthers(sample, self.scored, None)
            found[Demand(None, 1, metric, floor.limit)] = whole
        for column in dict.fromkeys(entry.segment for entry in model.segment_floors):
            import pandas as pd

            values = pd.Series(sample.pick(sample.cases.columns[column]), dtype=object)
            for value, members in values.groupby(values).indices.items():
                part = sample.take(members)
                if _SEGMENT_CASES <= part.count(self.scored) < len(part):
                    found |= Search(part, self.scored)._demands_of(model.floors_for(column, value), (column, value))
        return found

    def _demands_of(self, floors: Floors, segment: tuple[str, str] | None = None) -> dict[Demand, "Search"]:
        classes, found = self.sample.model.classes, {}
        for name, by_metric in floors.items():
            index, side, search = classes.index(name), 1, self
            if index != self.scored and len(classes) == 2:
                side = 0
            elif index != self.scored:
                if self.sample.count(index) < _SEGMENT_CASES:
                    continue
                search = _SearchOfOthers(self.sample, self.scored, index)
            for metric, floor in by_metric.items():
                if metric in PROPORTIONS:
                    found[Demand(name, side, metric, floor.limit, segment)] = search
        return found

    def sweep_at(self, thresholds: Floats) -> Sweep:
        return Sweep.of(self.table, thresholds)

    def as_run(self, demand: Demand) -> float:
        """The demand's metric for the predictions as they were made."""
        return ClassMetrics.of(against_rest(self.sample.rows, self.scored), demand.side)[demand.metric]

    @cached_property
    def keeping(self) -> Bools:
        """Which thresholds keep every floor."""
        return self._keeping(self._sweep_of)

    def leaving_out(self, held: Bools) -> tuple[Sweep, Bools]:
        """`sweep` and `keeping` without some of the cases. Subtracting those spares sorting the rest again."""

        @cache
        def rest_of(part: Search) -> Sweep:
            whole, left_out = self._sweep_of(part), part.sample.take(part.sample.pick(held))
            return whole.minus(replace(part, sample=left_out).sweep_at(whole.thresholds)) if left_out else whole

        return rest_of(self), self._keeping(rest_of)

    def surely_keeping(self) -> Bools:
        """Which thresholds keep every floor with the whole of its 95% interval."""
        kept = self.keeping.copy()
        for demand, part in self.demands.items():
            kept &= part.interval(self._sweep_of(part), demand.metric, demand.side)[0] >= demand.limit
        return kept

    @cached_property
    def selective(self) -> Bools:
        """Which thresholds do clearly better than chance."""
        recall = self.interval(self.sweep, "recall", 1)[0]
        return (1 - self.sweep.value("specificity") <= _USEFUL_RATIO * recall) & (recall >= _USEFUL_RECALL)

    @property
    def reaches_floors(self) -> bool:
        return not self.demands or bool((self.keeping & self.selective).any())

    def at(self, threshold: float) -> Sweep:
        return self.sweep_at(np.array([threshold]))

    def missed_at(self, threshold: float) -> list[Shortfall]:
        missed = []
        for demand, part in self.demands.items():
            sweep = part.at(threshold)
            if not (value := sweep.value(demand.metric, demand.side)[0]) >= demand.limit:
                highest = part.interval(sweep, demand.metric, demand.side)[1][0]
                missed.append(Shortfall(demand, plain(value), not highest >= demand.limit))
        return missed

    def production_keeps_floors(self) -> bool:
        return all(part.as_run(demand) >= demand.limit for demand, part in self.demands.items())

    def interval(self, sweep: Sweep, metric: str, side: int) -> tuple[Floats, Floats]:
        return sweep.interval(metric, side, self._units[1 - side if metric == "specificity" else side])

    @cached_property
    def _units(self) -> list[float]:
        return [self.sample.unit((self.sample.rows.label == self.scored) == side) for side in (False, True)]

    def _keeping(self, sweep_of: Callable[["Search"], Sweep]) -> Bools:
        kept = np.ones(len(self.sweep.thresholds), bool)
        for demand, part in self.demands.items():
            kept &= sweep_of(part).value(demand.metric, demand.side) >= demand.limit
        return kept

    def _sweep_of(self, part: "Search") -> Sweep:
        return self.sweep if part is self else part.sweep_at(self.sweep.thresholds)


@dataclass(frozen=True, eq=False)
class _SearchOfOthers(Search):
    """Of many classes, the floors of another one than `scored`."""

    other: int | None  # None: the accuracy of all

    @cached_property
    def _others(self) -> OtherClasses:
        return OtherClasses(self.sample, self.scored)

    def sweep_at(self, thresholds: Floats) -> Sweep:
        if self.other is None:
            return Sweep(thresholds, self._others.right_and_wrong(thresholds))
        return Sweep(thresholds, self._others.outcomes(self.other, thresholds))

    def as_run(self, demand: Demand) -> float:
        return ClassMetrics.of(replace(self.sample.rows, scores=()), self.other or 0)[demand.metric]
