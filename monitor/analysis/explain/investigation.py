"""Finds an explanation: the class and the rows that fell, the inputs that changed, and then the causes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from monitor.analysis.asking import class_asked_for, models_to_analyse
from monitor.analysis.explain import changed_inputs
from monitor.analysis.explain.causes import (
    BY_WORTH,
    BrokenInput,
    Cause,
    DeadScores,
    FallenSegment,
    FallEverywhere,
)
from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.columns import choose_columns, columns_to_read
from monitor.analysis.explain.explanation import Explanation
from monitor.analysis.explain.falls import FAIRLY_SURE, Fall, Search, finest_calendar
from monitor.analysis.explain.ground import Ground
from monitor.analysis.explain.incident import alarms_of
from monitor.analysis.explain.rates import FEWEST_TRIALS, Metric, Observed, Rate, between, evenly
from monitor.analysis.explain.shares import causes_of
from monitor.analysis.explain.thresholds import threshold_change
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import Sample, classes_by_need
from monitor.config import Table
from monitor.results import DEAD_SCORES
from monitor.stats.profiles import Profiles
from monitor.windows import DAY, LATEST, Span

MOST_CLASSES = 10  # searched one by one when none is asked for
_MOST_VALUES = 40  # of a column, whose rates are each followed over time
_FEW_VALUES = 12
_MOST_FOLLOWED = 300_000  # rows
_SURE_OF_ONE_OF_MANY = 4.5  # standard errors
_MINOR_SHARE = 0.1
_LONGEST_BURST = 2 * DAY
_METRICS: dict[str, tuple[Metric, ...]] = {
    **{metric: (metric,) for metric in ("recall", "precision", "specificity", "accuracy")},
    **dict.fromkeys(("f1", "pr_auc", "roc_auc"), ("recall", "precision")),
}


def explain(inquiry: Inquiry, named: Sequence[str] = ()) -> Explanation:
    return _Investigation(inquiry, named).conclude()


@dataclass(frozen=True, eq=False)
class _Lead:
    """A class, and perhaps a segment, in which to look for a fall."""

    ground: Ground
    class_index: int
    search: Search
    segment: tuple[str, str] | None = None

    @property
    def part(self) -> Ground:
        return self.ground if self.segment is None else self.ground.within(self.segment)


class _Investigation:
    def __init__(self, inquiry: Inquiry, named: Sequence[str]) -> None:
        self._inquiry, self._scope, self._alarms = inquiry, inquiry.scope, alarms_of(inquiry)
        self._alarm = next(iter(self._alarms), None)
        self._incident = self._alarm.incident if self._alarm else None
        self._version = self._alarm.version if self._alarm and self._scope.version is None else self._scope.version
        self._class_name = self._scope.class_name or (self._incident.class_name if self._incident else None)
        self._models = models_to_analyse(inquiry.result, replace(self._scope, class_name=self._class_name))
        self._cases_of = inquiry.read(columns_to_read(self._models[0], named))
        self._cases = self._cases_of(self._models[0])
        self._ground = Ground.of(inquiry, self._models[0], self._cases, self._version)
        self._columns = choose_columns(self._models[0], named, self._cases)
        self._segment = self._incident.segment if self._incident else None
        if self._segment and not len(self._ground.within(self._segment).rows):  # such as the folded "(other)"
            self._segment = None
        self._profiles = self._profiles_of(self._ground)
        self._breaks = self._broken_inputs()

    def conclude(self) -> Explanation:
        leads = list(self._leads())
        found = ((lead, self._fall_in(lead)) for lead in self._with_parts(leads))
        lead, fall = next((pair for pair in found if pair[1] is not None), (leads[0], None))
        part, index = lead.part, lead.class_index
        inputs = self._changed_inputs(lead, fall)
        dead = [one.incident for one in self._alarms if one.incident.metric == DEAD_SCORES]
        known: list[DeadScores | BrokenInput] = [DeadScores(since=one.since, words=one.message) for one in dead[:1]]
        known += [BrokenInput(since=one.since, input=one) for one in inputs if one.is_broken and one.effect]
        causes: list[Cause] = list(known)
        if fall is not None:
            causes = causes_of(fall, known, threshold_change(part.rows, fall), self._columns.searched)
            causes = [self._placed(cause, lead, fall) for cause in causes]
            causes.sort(key=lambda one: (_is_beside_the_point(one, fall), BY_WORTH.index(type(one))))
        span = fall.span if fall else Span(known[0].since, LATEST) if known else None
        recall, flags = (self._figures(lead, Rate(metric, index), span, fall) for metric in ("recall", "flag_rate"))
        return Explanation(
            lead.ground, self._columns, index, lead.segment, self._alarm, fall, recall, flags, tuple(causes), inputs
        )

    def _leads(self) -> Iterator[_Lead]:
        """The class that was asked for or has the incident; else each, the most needy first."""
        baseline = self._inquiry.result.versions[0].baseline
        span = Span(baseline.start, baseline.end) if baseline and baseline.start and baseline.end else None
        for model in self._models[:MOST_CLASSES]:
            is_first = model is self._models[0]
            cases = self._cases if is_first else self._cases_of(model)
            ground = self._ground if is_first else Ground.of(self._inquiry, model, cases, self._version)
            is_set = isinstance(model.baseline, Table)
            test_set = self._inquiry.baseline(model, cases, self._columns.searched) if is_set else None
            search = Search(model, span, test_set, self._scope.start, events=self._events(ground.rows))
            for index in self._class_indexes(ground):
                lead = _Lead(ground, index, search)
                yield lead if self._segment is None else _narrowed(lead, self._segment)

    def _class_indexes(self, ground: Ground) -> list[int]:
        model = ground.rows.model
        named = [] if self._class_name is None else [class_asked_for(model, self._class_name)]
        if model.positive_index is None:
            return named or classes_by_need(ground.labeled)[:MOST_CLASSES]
        # Of two classes the positive one matters most, unless the other is asked for or under a floor.
        is_meant = self._scope.class_name is not None or (self._incident is not None and self._incident.kind != "drift")
        return named if named and is_meant else list(dict.fromkeys([model.positive_index, *named]))

    def _with_parts(self, leads: list[_Lead]) -> Iterator[_Lead]:
        """A new version with few rows, or a small segment, can fall far and hardly move the whole."""
        yield from leads
        lead, rows = leads[0], leads[0].ground.rows
        if self._segment is not None or self._version is not None:
            return
        for version in list(_arrivals(rows))[-1:]:
            yield replace(lead, ground=Ground.of(self._inquiry, rows.model, self._cases, version))
        search = replace(lead.search, sure=_SURE_OF_ONE_OF_MANY)
        metrics: list[Metric] = ["recall"] if lead.ground.unsettled_since is None else ["recall", "flag_rate"]
        for rate in (Rate(metric, lead.class_index) for metric in metrics):
            whole = lead.ground.history(rate)
            whole = whole.take(evenly(len(whole), _MOST_FOLLOWED))
            for segment, history in _by_segment(whole, self._columns.searched):
                narrowed = _narrowed(replace(lead, search=search), segment)
                if (fall := narrowed.search.find(rate, history)) and fall.is_real and _matters(fall, whole):
                    yield narrowed

    def _fall_in(self, lead: _Lead) -> Fall | None:
        """Settled labels speak first. Where there are none, the flags do, and the labels that have come so far."""
        part, incident, search = lead.part, self._incident, lead.search
        name = search.model.classes[lead.class_index]
        is_own = incident is not None and lead.segment == self._segment and incident.class_name in (None, name)
        metrics = _METRICS.get(incident.metric) if incident and is_own else None
        told = replace(search, incident=incident) if is_own else search
        rates = [Rate(metric, lead.class_index) for metric in metrics or ("recall",)]

        def settled() -> Iterator[Fall | None]:
            return ((told if metrics else search).find(rate, part.history(rate)) for rate in rates)

        def provisional() -> Iterator[Fall | None]:
            if part.unsettled_since is not None:
                lately = replace(told if metrics else search, lasts_from=part.unsettled_since)
                yield from (lately.find(rate, part.so_far(rate)) for rate in rates)

        def flags() -> Iterator[Fall | None]:
            yield self._fall_of_flags(
                part, lead.class_index, told if incident and incident.kind == "output" else search
            )

        ways = (settled, provisional, flags) if metrics else (settled, flags, provisional)
        return next((fall for way in ways for fall in way() if fall is not None and fall.is_real), None)

    def _fall_of_flags(self, part: Ground, class_index: int, search: Search) -> Fall | None:
        """Unless settled labels show that the cases left with the flags."""
        rate, recall = Rate("flag_rate", class_index), Rate("recall", class_index)
        fall = search.find(rate, part.history(rate))
        if fall is None or not fall.is_real or part.labels_are_selected:
            return fall
        by_labels = search.at(recall, part.history(recall), fall.span)
        if by_labels.contrast.sureness >= search.sure:
            return replace(by_labels, is_real=True)
        is_settled = 2 * len(between(part.settled, *fall.span)) > len(between(part.rows, *fall.span))
        has_settled = is_settled or part.unsettled_since is None
        return None if has_settled and by_labels.contrast.has_enough else fall

    def _figures(self, lead: _Lead, rate: Rate, span: Span | None, fall: Fall | None) -> Fall | None:
        if fall is not None and fall.rate == rate:
            return fall
        history = lead.part.history(rate)
        found = lead.search.find(rate, history) if span is None else lead.search.at(rate, history, span)
        return found if found is not None and found.contrast.has_enough else None

    def _placed(self, cause: Cause, lead: _Lead, fall: Fall) -> Cause:
        """A fall throughout a segment is that segment's, unless the rest fell too."""
        if lead.segment is None or not isinstance(cause, FallEverywhere):
            return cause
        rest = lead.search.at(fall.rate, lead.ground.outside(lead.segment).history(fall.rate), fall.span).contrast
        if rest.sureness >= FAIRLY_SURE and 2 * rest.drop > fall.contrast.drop:
            return cause
        return FallenSegment(
            since=cause.since,
            share=cause.share,
            where=dict([lead.segment]),
            description=" = ".join(lead.segment),
            before=fall.contrast.before.value,
            after=fall.contrast.after.value,
        )

    def _events(self, rows: Sample) -> tuple[int, ...]:
        times = {one.since for one in self._breaks} | {entry.start for entry in rows.model.threshold if entry.start}
        times |= {one.incident.since for one in self._alarms if one.incident.metric == DEAD_SCORES}
        return tuple(sorted({*times, *_arrivals(rows).values()}))

    def _profiles_of(self, ground: Ground) -> dict[str, Profiles]:
        """With the rows that have no score, since a broken input may be why."""
        parts = [replace(ground.rows, cases=self._cases)]
        if (unscored := self._cases.unscored) is not None and ground is self._ground:
            wanted = unscored.rows.time < (LATEST if self._scope.end is None else self._scope.end)
            wanted &= unscored.live if self._version is None else unscored.version == self._version
            parts.append(Sample(ground.rows.model, unscored, np.flatnonzero(wanted), self._scope))
        return changed_inputs.profiles_by_column(parts, self._columns.inputs)

    def _broken_inputs(self) -> list[ChangedInput]:
        """With those that have a ticket, which rests on another sample of the rows."""
        model, now = self._ground.rows.model, self._inquiry.result_at_end.as_of
        breaks = list(changed_inputs.broken_inputs(self._profiles, finest_calendar(model), model.fixes, now))
        ticketed = {one.incident.column for one in self._alarms} & set(self._columns.inputs)
        ticketed -= {one.column for one in breaks if one.until is None}
        stored = {name: own for name, own in self._inquiry.result.versions[0].profiles.items() if name in ticketed}
        return [*breaks, *changed_inputs.broken_inputs(stored, model.calendar, model.fixes, now)]

    def _changed_inputs(self, lead: _Lead, fall: Fall | None) -> tuple[ChangedInput, ...]:
        start = self._scope.start if self._scope.start is not None else fall.since if fall else None
        breaks = self._breaks
        if lead.segment is not None or lead.ground.rows.scope.version != self._version:  # it may be broken there alone
            model, now, own = lead.search.model, self._inquiry.result_at_end.as_of, self._profiles_of(lead.part)
            breaks = [*breaks, *changed_inputs.broken_inputs(own, finest_calendar(model), model.fixes, now)]
        changed = [
            one
            for one in breaks
            if one.since >= lead.search.earliest and (one.until is None or (start is not None and one.until > start))
        ]
        if fall is not None and not fall.contrast.before.sample.offline:
            changed += changed_inputs.drifted_inputs(self._profiles, fall)
        return changed_inputs.ranked(changed, lead.ground.rows, self._columns.inputs, lead.class_index)


def _arrivals(rows: Sample) -> dict[str, int]:
    """When each version but the first came in, oldest first."""
    if rows.cases.version is None:
        return {}
    firsts = pd.Series(rows.pick(rows.cases.version)).drop_duplicates().iloc[1:]
    return dict(zip(firsts, rows.pick(rows.cases.rows.time)[firsts.index].tolist(), strict=True))


def _by_segment(history: Observed, columns: Sequence[str]) -> Iterator[tuple[tuple[str, str], Observed]]:
    """The commonest values of the model's segments, and of other columns that have few."""
    sample = history.sample
    for name in (name for name in columns if sample.cases.columns[name].dtype == object):
        codes, values = pd.factorize(sample.pick(sample.cases.columns[name]))
        counts = np.bincount(codes[codes >= 0])
        if len(values) > 1 and (name in sample.model.segments or len(values) <= _FEW_VALUES):
            for code in np.argsort(-counts, kind="stable")[:_MOST_VALUES]:
                if counts[code] >= 2 * FEWEST_TRIALS:
                    yield (name, str(values[code])), history.take(codes == code)


def _matters(fall: Fall, whole: Observed) -> bool:
    """Whether a segment's fall outlasts one ring or storm, and is a fair part of all the misses or flags."""
    time = fall.contrast.after.time
    if not fall.contrast.has_enough or time[-1] - time[0] < _LONGEST_BURST:
        return False
    during = whole.between(*fall.span)
    share = 1 - during.value if fall.rate.needs_labels else during.value
    return fall.excess >= _MINOR_SHARE * share * during.total


def _narrowed(lead: _Lead, segment: tuple[str, str]) -> _Lead:
    column, value = segment
    test_set = lead.search.test_set
    if test_set is not None:
        own = test_set.cases.columns.get(column)
        test_set = None if own is None else test_set.take(test_set.pick(own) == value)
    return replace(lead, segment=segment, search=replace(lead.search, test_set=test_set))


def _is_beside_the_point(cause: Cause, fall: Fall) -> bool:
    """It came before the fall, and has little part in it."""
    return cause.since < fall.since and cause.share is not None and cause.share < _MINOR_SHARE
