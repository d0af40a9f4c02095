"""Which threshold to advise: the best that has its margin, and that brings no page when the past is replayed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from monitor.analysis.config_change import next_start, versions_to_name
from monitor.analysis.decisions import cuts_of, decide, in_force, present_decisions, reaches
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.present_scores import since_the_scores_moved
from monitor.analysis.sample import select_scores, split_in_time
from monitor.analysis.threads import in_pieces
from monitor.analysis.threshold.demands import Demands
from monitor.analysis.threshold.margin import RISK, RISK_TO_KEEP, NextPeriod
from monitor.analysis.threshold.replay import Alerts, ThresholdReplay
from monitor.analysis.threshold.search import LATER, Goal, Search
from monitor.analysis.threshold.staying import Staying
from monitor.analysis.threshold.sweep import Sweep, worth_trying
from monitor.config import Model, Threshold
from monitor.refresh.cases import Cases
from monitor.tables import Floats, Ints

_RISKS = (RISK, 1e-2, 1e-3, 1e-5, 1e-8, 1e-13, 1e-21, 1e-34)  # each page in the replay calls for the next one
_ROUNDS = 4  # in which each class answers the thresholds of the others
_SMALL_GAIN = 0.02  # of F1 or cost, relative: not worth a change in production


def choose(inquiry: Inquiry, cases: Cases, by: str | None) -> tuple["Chooser", "Tried | None"]:
    """Where no threshold has a margin for a short period, one for a long period has to do."""
    model = inquiry.model
    sample, measured = select_scores(model, cases, inquiry.scope, "threshold")
    scored = measured if model.positive_index is None else model.positive_index
    sample = since_the_scores_moved(sample, measured)
    demands, replay = Demands.of(sample, scored, by), ThresholdReplay(inquiry, sample)
    earlier, later = split_in_time(sample, measured)
    choosers = [
        Chooser(Goal(earlier, later, sample, measured, scored, demands, next_period), replay)
        for next_period in NextPeriod.after(sample)
    ]
    anew = _first_holding(chain(choosers, *(_with_other_classes(one, by) for one in choosers)), by)
    staying = choosers[0].values_that_can_stay(by) if by else None
    sparing = _first_holding((replace(one, staying=staying) for one in choosers), by) if staying else None
    if sparing and not (anew and _is_a_gain(anew[1].merit, sparing[1].merit)):
        return sparing
    return anew or (choosers[-1], None)


def _first_holding(choosers: Iterable["Chooser"], by: str | None) -> tuple["Chooser", "Tried"] | None:
    return next(((chooser, advised) for chooser in choosers if (advised := chooser.holding(by))), None)


def _is_a_gain(new: float, old: float) -> bool:
    return new > old + _SMALL_GAIN * abs(old)


def _with_other_classes(chooser: "Chooser", by: str | None) -> Iterator["Chooser"]:
    """Of many classes, each whose floors are at risk gets a threshold in turn, given those of the others."""
    goal, classes = chooser.goal, chooser.model.classes
    if chooser.model.positive_index is not None or classes[goal.scored] not in chooser.present.classes_at_risk(0):
        return
    chosen: dict[str, list[Threshold]] = {}

    def turn_of(name: str) -> Chooser:
        beside = [entry for other, entries in chosen.items() if other != name for entry in entries]
        index = classes.index(name)
        return Chooser(replace(goal, measured=index, scored=index), chooser.replay, beside)

    def take_turn(one: Chooser) -> list[str]:
        search = one.searching(by)
        step = search.best_for_its_class()
        chosen[classes[one.goal.scored]] = one.entries_at(search, step)
        return search.classes_at_risk(step)

    for _ in range(_ROUNDS):
        before = dict(chosen)
        for name in take_turn(chooser):
            if name != classes[goal.scored]:
                take_turn(turn_of(name))
        if chosen == before or len(chosen) == 1:
            return
        yield (chooser := turn_of(classes[goal.scored]))


@dataclass(frozen=True, eq=False)
class Tried:
    search: Search
    step: int
    entries: list[Threshold]  # undated: the shared threshold, then those of segment values, then other classes'
    alerts: Alerts

    @property
    def value(self) -> float:
        return self.entries[0].value

    @property
    def risk(self) -> float:
        return min(float(self.search.risk[self.step]), 1)

    @property
    def merit(self) -> float:
        return float(self.search.merit(LATER)[self.step])

    @property
    def changes_nothing(self) -> bool:
        return bool(self.search.staying) and not self.search.own_steps

    @property
    def is_a_stopgap(self) -> bool:
        """Whether it has kept the floors, and will more likely than not go on doing so."""
        return self.search.is_sound(self.step) and not self.alerts.avoidable_pages and self.risk < 0.5


@dataclass(frozen=True, eq=False)
class Chooser:
    goal: Goal
    replay: ThresholdReplay
    beside: Sequence[Threshold] = ()  # new ones of other classes, which are advised with this one
    staying: Staying | None = None

    @property
    def model(self) -> Model:
        return self.goal.sample.model

    @cached_property
    def start(self) -> int:
        return next_start(self.replay.inquiry)

    @cached_property
    def cuts(self) -> Floats:
        return worth_trying(self.goal.sample.score_table(self.goal.scored))

    @cached_property
    def search(self) -> Search:
        sample, steps = self.goal.sample, len(self.cuts)
        ascending, score = self.cuts[::-1].copy(), sample.rows.score(self.goal.scored)
        reached = in_pieces(lambda rows: ascending.searchsorted(score[rows], "right").astype(np.int16), len(score))
        if_flagged, otherwise = map(sample.pick, self._either_way)
        return Search.of(self.goal, Sweep(sample.rows, steps - np.concatenate(reached), if_flagged, otherwise, steps))

    def logged(self, step: int) -> float:
        return self.model.as_logged(float(self.cuts[step]), self.goal.scored)

    def searching(self, by: str | None, risk: float = RISK) -> Search:
        return self.search if by is None else self.search.by_value(by, risk, self.staying)

    def values_that_can_stay(self, column: str) -> Staying | None:
        goal, segments = self.goal, filter(None, (page.segment for page in self.present_alerts.avoidable_pages))
        paging = {value for name, value in segments if name == column}
        return Staying.of(goal.sample, goal.demands, column, goal.scored, self.start, paging)

    def holding(self, by: str | None) -> Tried | None:
        failed: list[list[Threshold]] = []
        for risk in _RISKS:
            search = self.searching(by, risk)
            # With few cases no threshold is ever that safe, and the safest has to do.
            enough = min(max(risk, search.risk[search.is_useful].min(initial=1)), RISK)
            if (step := search.best((search.risk <= enough) & search.is_useful)) is None:
                break
            if [*self.entries_at(search, step), *self.beside] not in failed:
                if not (tried := self.attempt(search, step)).alerts.avoidable_pages:
                    return tried
                failed.append(tried.entries)
        return None

    def attempt(self, search: Search, step: int) -> Tried:
        entries = [*self.entries_at(search, step), *self.beside]
        cases, scored = self.goal.sample.cases, self.goal.scored
        flagged = reaches(cases.rows.score(scored), cuts_of(self.model, entries, cases)[scored])
        return Tried(search, step, entries, self.replay.of(np.where(flagged, *self._either_way)))

    @cached_property
    def present(self) -> Search:
        """Of today's thresholds, as its only step."""
        sample = self.goal.sample
        return Search.of(self.goal, Sweep.of_decisions(sample.rows, sample.pick(self._present_decisions)))

    @cached_property
    def present_alerts(self) -> Alerts:
        return self.replay.of(self._present_decisions)

    @property
    def present_value(self) -> float | None:
        """If one threshold of the config decides for all these rows."""
        model, sample = self.model, self.goal.sample
        cuts = cuts_of(model, in_force(model.threshold, self.start), sample.cases).get(self.goal.scored, np.nan)
        lowest, highest = (
            extreme(cuts if np.isscalar(cuts) else sample.pick(np.asarray(cuts))) for extreme in (np.min, np.max)
        )
        is_one = lowest == highest and not model.predictions.predicted
        return model.as_logged(float(lowest), self.goal.scored) if is_one else None

    def is_no_gain(self, tried: Tried) -> bool:
        """Whether today's thresholds hold too, and are about as good on the later windows."""
        present = self.present
        return tried.changes_nothing or bool(
            not _is_a_gain(tried.merit, present.merit(LATER)[0])
            and present.risk[0] <= RISK_TO_KEEP
            and present.is_useful[0]
            and not self.present_alerts.avoidable_pages
        )

    @property
    def present_keeps_floors(self) -> bool:
        return self.present.is_sound(0) and not self.present_alerts.avoidable_pages

    def entries_at(self, search: Search, step: int) -> list[Threshold]:
        model = self.model
        name = model.classes[self.goal.scored] if model.question or model.positive_index is None else None
        own = {value: float(self.cuts[steps[step]]) for value, steps in search.own_steps.items()} | dict(search.staying)
        cut = self._for_other_values(search, own) if search.column else float(self.cuts[step])
        logged = partial(model.as_logged, class_index=self.goal.scored)
        shared = Threshold.model_construct(value=logged(cut), class_name=name, version=self.versions)
        return [shared] + [
            shared.model_copy(update={"value": logged(own[value]), "where": {search.column: (value,)}})
            for value in sorted(own)
            if own[value] != cut
        ]

    def _for_other_values(self, search: Search, cuts: Mapping[str, float]) -> float:
        """New values, and empty ones, get the threshold of the median case: of the values that stay, if any do."""
        cases, values = self.goal.cases_by_value(str(search.column)), list(search.staying or cuts)
        negated, weights = [-cuts[value] for value in values], [cases[value] for value in values]
        return -float(np.quantile(negated, 0.5, method="inverted_cdf", weights=weights))

    @cached_property
    def versions(self) -> tuple[str, ...]:
        return versions_to_name(self.replay.inquiry.result, self.goal.sample)

    @cached_property
    def _present_decisions(self) -> Ints:
        return present_decisions(self.model, self.goal.sample.cases, self.start)

    @cached_property
    def _either_way(self) -> tuple[Ints, Ints]:
        """Each case's class if its score reaches the threshold, and if not."""
        model, cases, scored = self.model, self.goal.sample.cases, self.goal.scored
        rows = cases.rows
        kept = [] if model.predictions.predicted else in_force(model.threshold, self.start)
        others = cuts_of(model, [*kept, *self.beside], cases)
        if_flagged, otherwise = (decide(model, rows, others | {scored: cut}) for cut in (-np.inf, np.inf))
        if model.predictions.predicted:  # whatever chose among the other classes goes on doing so
            is_decided = np.isin(rows.predicted, [scored, *others]) | np.isin(otherwise, list(others))
            otherwise = np.where(is_decided, otherwise, rows.predicted)
        return if_flagged, otherwise
