"""Every threshold held against every floor, and the best of those that hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monitor.analysis.decisions import reaches
from monitor.analysis.sample import FOLDS, Sample, folds
from monitor.analysis.threshold.demands import FEWEST_CASES, Demand, Demands
from monitor.analysis.threshold.margin import RISK, Margin, NextPeriod
from monitor.analysis.threshold.staying import Staying
from monitor.analysis.threshold.sweep import Sweep
from monitor.config.policy import Costs
from monitor.stats.counts import ClassCounts, as_share, from_share
from monitor.stats.intervals import proportion_interval
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Ints

# Rows are counted in parts: the folds of the earlier windows, and then the later windows.
EARLIER, LATER, ALL = list(range(FOLDS)), [FOLDS], list(range(FOLDS + 1))

# A useful threshold flags the other rows at most this much as often as the class. Flagging at random gives 1.
_USEFUL_RATIO = 0.85
_USEFUL_RECALL = 0.02  # nor does it meet a floor on precision by flagging next to nothing
_RISK_FOR_VALUES = 0.8  # of the whole risk, when each segment value has its own threshold


@dataclass(frozen=True, eq=False)
class Goal:
    """What is asked for: the lowest cost or, without costs, the best F1 of one class, within the floors."""

    earlier: Sample
    later: Sample
    sample: Sample  # both
    measured: int
    scored: int  # the class whose score is cut. Of two it is the positive one, whichever is measured.
    demands: Demands
    next_period: NextPeriod

    @cached_property
    def costs(self) -> Costs | None:
        costs = self.sample.model.costs
        return costs if costs and (costs.false_negative or costs.false_positive) else None

    @cached_property
    def part(self) -> Ints:
        return np.append(folds(self.earlier, self.scored), np.full(len(self.later), FOLDS, np.uint8))

    def cases_by_value(self, column: str) -> dict[str, int]:
        is_case = self.sample.rows.label == self.scored
        return {value: int(is_case[rows].sum()) for value, rows in self.demands.members[column].items()}


def _typical_steps(own_steps: Mapping[str, Ints], cases: Mapping[str, int], shared: Ints) -> Ints:
    """At each shared step, that of the median case. The shared one may be far from every value's, and decide no row."""
    of_the_rest = sum(count for value, count in cases.items() if value not in own_steps)
    weights = [of_the_rest, *(cases[value] for value in own_steps)]
    steps = np.array([shared, *own_steps.values()])
    return np.asarray(np.quantile(steps, 0.5, axis=0, method="inverted_cdf", weights=weights))


@dataclass(frozen=True, eq=False)
class FloorStanding:
    """How one floor stands at each step."""

    demand: Demand
    successes: Floats  # by part and step
    failures: Floats
    margin: Margin
    stays: bool = False  # its segment value keeps today's threshold, whatever the step

    @classmethod
    def of(cls, demand: Demand, goal: Goal, sweep: Sweep) -> "FloorStanding":
        index = None if demand.class_name is None else goal.sample.model.classes.index(demand.class_name)
        trials = sweep.trials(index, demand.metric, goal.demands.rows[demand])
        margin = Margin.of(trials, as_share(demand.metric, demand.limit), goal.next_period)
        return cls(demand, *trials.sums(goal.part[trials.positions], len(ALL)), margin)

    @cached_property
    def risk(self) -> Floats:
        """By the weakest season."""
        return np.where(self.is_missed, 1, self.margin.risks.max(axis=0))

    @cached_property
    def is_missed(self) -> Bools:
        if self.stays:  # nothing was chosen on the earlier windows, so the later ones have nothing to confirm
            return self.value(ALL) < self.demand.limit
        return (self.value(EARLIER) < self.demand.limit) | (self.value(LATER) < self.demand.limit)

    def value(self, parts: list[int]) -> Floats:
        successes, failures = self.successes[parts].sum(axis=0), self.failures[parts].sum(axis=0)
        # Rounded, so that an F1 right on its floor is not put under it by way of its share.
        return from_share(self.demand.metric, ratio(successes, successes + failures)).round(12)

    def take(self, steps: Ints) -> "FloorStanding":
        margin = replace(self.margin, risks=self.margin.risks[:, steps])
        return FloorStanding(self.demand, self.successes[:, steps], self.failures[:, steps], margin)

    def staying_with(self, margin: Margin) -> "FloorStanding":
        risks = margin.risks.repeat(self.successes.shape[1], axis=1)
        return replace(self, margin=replace(margin, risks=risks), stays=True)


@dataclass(frozen=True, eq=False)
class Search:
    goal: Goal
    sweep: Sweep
    standings: list[FloorStanding]
    column: str | None = None  # whose values have thresholds of their own
    own_steps: Mapping[str, Ints] = field(default_factory=dict)  # for each such value, its step at each shared one
    staying: Mapping[str, float] = field(default_factory=dict)  # the cuts of the values that keep today's

    @classmethod
    def of(cls, goal: Goal, sweep: Sweep) -> "Search":
        return cls(goal, sweep, [FloorStanding.of(demand, goal, sweep) for demand in goal.demands.rows])

    def by_value(self, column: str, risk: float, staying: Staying | None = None) -> "Search":
        """Each value of a column that does not stay is as near to the shared threshold as its own floors allow."""
        goal, members = self.goal, self.goal.demands.members[column]
        cuts, margins = (staying.cuts, staying.margins) if staying else ({}, {})
        own: dict[str, list[FloorStanding]] = {}
        for one in self.standings:
            if one.demand.segment and one.demand.segment[0] == column and one.demand not in margins:
                own.setdefault(one.demand.segment[1], []).append(one)
        shared, cases = np.arange(self.sweep.steps), goal.cases_by_value(column)
        own_steps: dict[str, Ints] = {
            value: shared for value in members if value not in cuts and cases[value] >= FEWEST_CASES
        }
        moved = dict[Demand, FloorStanding]()
        for value, standings in own.items():
            risks = np.sum([one.risk for one in standings], axis=0)
            allowed = np.flatnonzero(risks <= max(_RISK_FOR_VALUES * risk / len(own), risks.min()))
            steps = own_steps[value] = allowed[np.minimum(allowed.searchsorted(shared), len(allowed) - 1)]
            moved |= {one.demand: one.take(steps) for one in standings}
        typical = _typical_steps(own_steps, cases, shared)
        own_steps = {value: own_steps.get(value, typical) for value in members if value not in cuts}
        flagged_from, score = self.sweep.flagged_from.copy(), goal.sample.rows.score(goal.scored)
        for value, rows in members.items():
            if value in cuts:
                flagged_from[rows] = np.where(reaches(score[rows], cuts[value]), 0, self.sweep.steps)
            else:
                flagged_from[rows] = own_steps[value].searchsorted(flagged_from[rows])
        sweep = replace(self.sweep, flagged_from=flagged_from)
        standings = [moved.get(one.demand) or FloorStanding.of(one.demand, goal, sweep) for one in self.standings]
        standings = [one.staying_with(margins[one.demand]) if one.demand in margins else one for one in standings]
        return Search(goal, sweep, standings, column, own_steps, cuts)

    @cached_property
    def risk(self) -> Floats:
        """At most this is the chance that the next period misses any floor, but for those of values that stay."""
        return sum((one.risk for one in self.standings if not one.stays), np.zeros(self.sweep.steps))

    def keeps(self, parts: list[int]) -> Bools:
        """The steps that keep every floor as measured, with no margin."""
        kept = np.ones(self.sweep.steps, bool)
        for one in self.standings:
            kept &= one.value(parts) >= one.demand.limit
        return kept

    def is_sound(self, step: int) -> bool:
        """Whether it is useful, and misses no floor on the earlier or the later windows."""
        return bool(self.is_useful[step]) and not any(one.is_missed[step] for one in self.standings)

    @cached_property
    def is_useful(self) -> Bools:
        """The steps that do clearly better than chance."""
        sample, counts = self.goal.sample, self.counts(self.goal.scored, ALL)
        cases = counts.positives / sample.unit(sample.rows.label == self.goal.scored)
        recall = proportion_interval(counts.value("recall"), cases)[0]
        return (1 - counts.value("specificity") <= _USEFUL_RATIO * recall) & (recall >= _USEFUL_RECALL)

    def merit(self, parts: list[int]) -> Floats:
        if (costs := self.goal.costs) is None:
            return np.nan_to_num(self.counts(self.goal.measured, parts).value("f1"))
        counts = self.counts(self.goal.scored, parts)
        return -(costs.false_negative * counts.false_negative + costs.false_positive * counts.false_positive)

    def best(self, allowed: Bools, parts: list[int] = EARLIER) -> int | None:
        """Of equally good thresholds the highest wins."""
        return int(np.where(allowed, self.merit(parts), -np.inf).argmax()) if allowed.any() else None

    def classes_at_risk(self, step: int) -> list[str]:
        """Those with a floor that takes more than its share of the risk."""
        names = (one.demand.class_name for one in self.standings if one.risk[step] > RISK / len(self.standings))
        return list(dict.fromkeys(filter(None, names)))

    def best_for_its_class(self) -> int:
        """It keeps the scored class's own floors first, and then the others, as far as they can be kept."""
        name, allowed = self.goal.sample.model.classes[self.goal.scored], self.is_useful | ~self.is_useful.any()
        own = sum((one.risk for one in self.standings if one.demand.class_name == name), np.zeros(self.sweep.steps))
        for risk in (own, self.risk):
            allowed = allowed & (risk <= risk[allowed].min() + RISK / (2 * len(self.standings)))
        return self.best(allowed) or 0

    def closest(self) -> int:
        """Where none holds: the safest of those that keep the floors as measured, or else the best without floors."""
        allowed = self.is_useful if self.is_useful.any() else ~self.is_useful
        if (keeping := allowed & self.keeps(ALL)).any():
            allowed = keeping & (self.risk == self.risk[keeping].min())
        return self.best(allowed) or 0

    def conflict(self) -> list[FloorStanding]:
        """Floors that no useful threshold holds together, none of which can be spared. Empty if all can be held."""
        is_measured = not (self.keeps(ALL) & self.is_useful).any()
        risks = {
            one: 1.0 * ~(one.value(ALL) >= one.demand.limit) if is_measured else one.risk for one in self.standings
        }
        total = sum(risks.values(), np.zeros(self.sweep.steps))
        if ((total <= RISK) & self.is_useful).any():
            return []
        for one in self.standings[::-1]:
            if len(risks) > 1 and not ((total - risks[one] <= RISK) & self.is_useful).any():
                total -= risks.pop(one)
        return list(risks)

    def counts(self, class_index: int, parts: list[int]) -> ClassCounts:
        """By step."""
        return ClassCounts(*(cells[parts].sum(axis=0) for cells in vars(self._counts[class_index]).values()))

    @cached_property
    def _counts(self) -> dict[int, ClassCounts]:
        goal = self.goal
        return {index: self.sweep.counts(index, goal.part, len(ALL)) for index in {goal.measured, goal.scored}}
