"""The segment values that keep their floors at today's threshold, and so need no new one."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from monitor.analysis.config_change import entries_of
from monitor.analysis.decisions import cuts_of, in_force, present_decisions, reaches
from monitor.analysis.finding import CannotAnalyse
from monitor.analysis.present_scores import since_the_scores_moved
from monitor.analysis.sample import Sample, select
from monitor.analysis.threshold.demands import Demand, Demands
from monitor.analysis.threshold.margin import RISK_TO_KEEP, Margin, NextPeriod
from monitor.analysis.threshold.sweep import Sweep, SweptTrials, shortened
from monitor.stats.counts import as_share
from monitor.tables import Floats

_Margins = Mapping[Demand, Margin]


@dataclass(frozen=True, eq=False)
class Staying:
    cuts: Mapping[str, float]  # by value
    margins: _Margins  # of their floors, with one step

    @classmethod
    def of(
        cls, sample: Sample, demands: Demands, column: str, scored: int, time: int, paging: Collection[str]
    ) -> "Staying | None":
        """None if no value that has a floor can stay. Those without one, or too small to tell, stay with the rest."""
        today, members = _cuts_of_today(sample, scored, time), demands.members[column]
        floors = {value: [one for one in demands.rows if one.segment == (column, value)] for value in members}
        fair_risk = RISK_TO_KEEP / max(sum(map(bool, floors.values())), 1)
        able: dict[str, _Margins] = {}
        for value, rows in members.items():
            own, has_one_cut = sample.take(rows), today[rows].min() == today[rows].max()
            if has_one_cut and value not in paging and _has_kept(own, floors[value], time):
                able[value] = _margins(sample, own, floors[value], time, fair_risk)
        safest_first = sorted(able, key=lambda value: _risk(able[value]))
        within = np.cumsum([_risk(able[value]) for value in safest_first]) <= RISK_TO_KEEP
        staying = sorted(compress(safest_first, within))
        margins = {demand: margin for value in staying for demand, margin in able[value].items()}
        return cls({value: float(today[members[value][0]]) for value in staying}, margins) if margins else None


def _cuts_of_today(sample: Sample, scored: int, time: int) -> Floats:
    """By row; NaN where no threshold decides. Logged decisions may show one that the config does not have."""
    model, cases = sample.model, sample.cases
    cuts = cuts_of(model, in_force(entries_of(model), time), cases).get(scored, np.nan)
    own = sample.pick(np.broadcast_to(cuts, len(cases.rows)))
    score, flagged = sample.rows.score(scored), sample.rows.predicted == scored
    if not model.predictions.predicted or (reaches(score, own) == flagged).all():
        return own
    lowest, highest = float(score[flagged].min(initial=np.inf)), float(score[~flagged].max(initial=-np.inf))
    return np.full(len(sample), shortened(lowest, highest) if -np.inf < highest < lowest < np.inf else np.nan)


def _has_kept(own: Sample, demands: list[Demand], time: int) -> bool:
    for demand, trials in _trials(own, demands, time).items():
        successes, failures = (float(total.sum()) for total in trials.sums())
        if successes < as_share(demand.metric, demand.limit) * (successes + failures):
            return False
    return True


def _margins(whole: Sample, own: Sample, demands: list[Demand], time: int, fair_risk: float) -> _Margins:
    """Of one value's floors, for a long next period."""
    ahead = NextPeriod.after(whole)[-1]

    def judged_on(rows: Sample) -> _Margins:
        as_long = replace(ahead, share=ahead.share * len(own) / len(rows))
        return {
            demand: Margin.of(trials, as_share(demand.metric, demand.limit), as_long)
            for demand, trials in _trials(rows, demands, time).items()
        }

    found = judged_on(own)
    return found if _risk(found) <= fair_risk else min(found, judged_on(_with_its_past(own, demands[0])), key=_risk)


def _risk(margins: _Margins) -> float:
    return float(sum(margin.risks.max() for margin in margins.values()))


def _with_its_past(own: Sample, demand: Demand) -> Sample:
    """A period that starts at another value's fall has too few of this one's cases to vouch for it."""
    assert demand.segment
    model, (column, value) = own.model, demand.segment
    with suppress(CannotAnalyse):
        cases = own.cases.take(own.cases.have(column, value))
        rows = select(model, cases, replace(own.scope, start=None))
        return since_the_scores_moved(rows, model.classes.index(str(demand.class_name)))
    return own


def _trials(rows: Sample, demands: list[Demand], time: int) -> dict[Demand, SweptTrials]:
    model, cases = rows.model, rows.cases.take(rows.selection)
    sweep = Sweep.of_decisions(cases.rows, present_decisions(model, cases, time))
    return {demand: sweep.trials(model.classes.index(str(demand.class_name)), demand.metric) for demand in demands}
