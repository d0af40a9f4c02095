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
from monitor.analysis.explain.explanation import Explanation, FreshStart
from monitor.analysis.explain.falls import FAIRLY_SURE, Fall, Search, finest_calendar
from monitor.analysis.explain.ground import Ground, arrival_of, arrivals
from monitor.analysis.explain.incident import alarms_of
from monitor.analysis.explain.outages import as_cause, outages
from monitor.analysis.explain.rates import FEWEST_TRIALS, Contrast, Metric, Observed, Rate, between, evenly
from monitor.analysis.explain.shares import causes_of
from monitor.analysis.explain.thresholds import threshold_change
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import Sample, classes_by_need
from monitor.config import Table
from monitor.results import DEAD_SCORES
from monitor.stats.profiles import Profiles
from monitor.windows import DAY, EARLIEST, LATEST, WEEK, Span

MOST_CLASSES = 10  # searched one by one when none is asked for
_MOST_VALUES = 40  # of a column, whose rates are each followed over time
_FEW_VALUES = 12
_MOST_FOLLOWED = 300_000  # rows
_SURE_OF_ONE_OF_MANY = 4.5  # standard errors
_MINOR_SHARE = 0.1
_MOST_SUSPECTS, _FURTHER = 3, 1.25  # segments searched for a broken input, and how much further they fell than all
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
    dead: tuple[DeadScores, ...]  # newest first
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
        plainest = next((lead for lead in leads if self._dead_during(lead, None)), leads[0])
        lead, fall = next((pair for pair in found if pair[1] is not None), (plainest, None))
        part, index = lead.part, lead.class_index
        inputs = self._changed_inputs(lead, fall)
        known: list[DeadScores | BrokenInput] = [
            *self._dead_during(lead, fall),
            *(
                BrokenInput(since=one.since, until=one.until, input=one)
                for one in inputs
                if one.is_broken and one.effect
            ),
        ]
        causes: list[Cause] = list(known)
        if fall is not None:
            causes = causes_of(fall, known, threshold_change(part.rows, fall), self._columns.searched)
            causes = [self._placed(cause, lead, fall) for cause in causes]
            causes.sort(key=lambda one: (_is_beside_the_point(one, fall), BY_WORTH.index(type(one))))
        untried = None if causes else self._untried(lead)
        since = untried.time if untried else arrival_of(lead.ground.rows)
        span = fall.span if fall else known[0].span if known else None if since is None else Span(since, LATEST)
        recall, flags = (self._figures(lead, Rate(metric, index), span, fall) for metric in ("recall", "flag_rate"))
        return Explanation(
            ground=lead.ground,
            columns=self._columns,
            class_index=index,
            segment=lead.segment,
            alarm=self._alarm,
            fall=fall,
            recall=recall,
            flags=flags,
            causes=tuple(causes),
            inputs=inputs,
            untried=untried,
            last_outage=next(iter(lead.dead), None),
            new_flags=None if causes else next(filter(None, map(_new_flags, leads)), None),
        )

    def _untried(self, lead: _Lead) -> FreshStart | None:
        rows, now = lead.ground.rows, self._inquiry.result_at_end.as_of
        starts = [FreshStart(time, version) for version, time in arrivals(rows).items()]
        starts += [FreshStart(time, None) for time in rows.model.fixes if time < now]
        if (newest := max(starts, key=lambda one: one.time, default=None)) is None:
            return None
        cases = lead.part.history(Rate("recall", lead.class_index)).between(newest.time)
        return newest if len(cases) < FEWEST_TRIALS else None

    def _dead_scores(self, ground: Ground, earliest: int) -> tuple[DeadScores, ...]:
        """With an open incident that the rows do not show, such as one that only its baseline tells."""
        rows = between(ground.rows, earliest, LATEST)
        unscored = [between(part, earliest, LATEST).rows.time for part in self._unscored(ground)]
        times = np.concatenate([rows.rows.time[:0], *unscored])
        found = list(outages(rows, times, has_versions=bool(arrivals(rows))))
        alarmed = [as_cause(one.incident) for one in self._alarms if one.incident.metric == DEAD_SCORES]
        return (*(one for one in alarmed[:1] if not any(own.span.end > one.since for own in found)), *found)

    def _dead_during(self, lead: _Lead, fall: Fall | None) -> list[DeadScores]:
        """Those that last, and those of the period asked about or else of the fall or the incident."""
        period = Span(LATEST, LATEST)
        if self._scope.start is not None:
            period = Span(self._scope.start, LATEST)
        elif fall is not None:
            period = Span(fall.since, int(fall.contrast.after.time[-1]))
        elif self._incident and self._incident.kind in ("floor", "output"):
            period = Span(self._incident.since, self._incident.last_alarm)
        return [one for one in lead.dead if one.until is None or (one.until > period.start and one.since < period.end)]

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
            search = Search(model, span, test_set, self._scope.start)
            dead = self._dead_scores(ground, search.earliest)
            search = replace(search, events=self._events(ground.rows, dead))
            for index in self._class_indexes(ground):
                lead = _Lead(ground, index, search, dead)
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
        for version in list(arrivals(rows))[-1:]:
            ground = Ground.of(self._inquiry, rows.model, self._cases, version)
            yield replace(lead, ground=ground, dead=self._dead_scores(ground, lead.search.earliest))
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
        real = (fall for way in ways for fall in way() if fall is not None and fall.is_real)
        arrival = arrival_of(lead.ground.rows)  # a fall of the earlier versions' rows alone is not this one's
        return next((fall for fall in real if arrival is None or fall.contrast.after.time[-1] >= arrival), None)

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

    def _events(self, rows: Sample, dead: Sequence[DeadScores]) -> tuple[int, ...]:
        times = {one.since for one in self._breaks} | {entry.start for entry in rows.model.threshold if entry.start}
        times |= {one.since for one in dead}
        return tuple(sorted({*times, *arrivals(rows).values()}))

    def _profiles_of(self, ground: Ground) -> dict[str, Profiles]:
        """With the rows that have no score, since a broken input may be why."""
        parts = [replace(ground.rows, cases=self._cases), *(self._unscored(ground) if ground is self._ground else ())]
        return changed_inputs.profiles_by_column(parts, self._columns.inputs)

    def _unscored(self, ground: Ground) -> Iterator[Sample]:
        if (unscored := self._cases.unscored) is not None:
            version = ground.rows.scope.version
            wanted = unscored.rows.time < (LATEST if self._scope.end is None else self._scope.end)
            wanted &= unscored.live if version is None else unscored.version == version
            yield Sample(ground.rows.model, unscored, np.flatnonzero(wanted), self._scope)

    def _breaks_within(self, ground: Ground, segment: tuple[str, str] | None) -> list[ChangedInput]:
        model, now = ground.rows.model, self._inquiry.result_at_end.as_of
        own = self._profiles_of(ground if segment is None else ground.within(segment))
        return [
            replace(one, segment=segment)
            for one in changed_inputs.broken_inputs(own, finest_calendar(model), model, now)
        ]

    def _broken_inputs(self) -> list[ChangedInput]:
        """With those that have a ticket, which rests on another sample of the rows."""
        model, now = self._ground.rows.model, self._inquiry.result_at_end.as_of
        breaks = list(changed_inputs.broken_inputs(self._profiles, finest_calendar(model), model, now))
        ticketed = {one.incident.column for one in self._alarms} & set(self._columns.inputs)
        ticketed -= {one.column for one in breaks if one.until is None}
        stored = {name: own for name, own in self._inquiry.result.versions[0].profiles.items() if name in ticketed}
        return [*breaks, *changed_inputs.broken_inputs(stored, model.calendar, model, now)]

    def _changed_inputs(self, lead: _Lead, fall: Fall | None) -> tuple[ChangedInput, ...]:
        start = self._scope.start if self._scope.start is not None else fall.since if fall else None

        def counts(one: ChangedInput) -> bool:
            return one.since >= lead.search.earliest and (
                one.until is None or (start is not None and one.until > start)
            )

        changed = list(filter(counts, self._breaks))
        own: list[ChangedInput] = []  # an input may be broken in a version or a segment alone
        if lead.segment is not None or lead.ground.rows.scope.version != self._version:
            own += self._breaks_within(lead.ground, lead.segment)
        if lead.segment is None and fall is not None:
            for segment in _most_fallen(lead.ground, fall, self._columns.searched):
                own += [one for one in self._breaks_within(lead.ground, segment) if abs(one.since - fall.since) <= WEEK]
        for one in filter(counts, own):
            if all(one.column != other.column for other in changed):
                changed.append(one)
        if fall is not None and not fall.contrast.before.sample.offline:
            changed += changed_inputs.drifted_inputs(self._profiles, fall)
        return changed_inputs.ranked(changed, lead.ground.rows, self._columns.inputs, lead.class_index)


def _new_flags(lead: _Lead) -> Fall | None:
    part, rate = lead.part, Rate("flag_rate", lead.class_index)
    if part.unsettled_since is None:
        return None
    return replace(lead.search, sure=_SURE_OF_ONE_OF_MANY).change_since(rate, part.history(rate), part.unsettled_since)


def _most_fallen(ground: Ground, fall: Fall, columns: Sequence[str]) -> list[tuple[str, str]]:
    """The segments that fell further than the whole, the surest first."""
    history = ground.history(fall.rate).between(int(fall.contrast.before.time[0]), fall.span.end)
    contrasts = {
        segment: Contrast(own.between(EARLIEST, fall.since), own.between(fall.since))
        for segment, own in _by_segment(history.take(evenly(len(history), _MOST_FOLLOWED)), columns)
    }
    fallen = {segment: own.sureness for segment, own in contrasts.items() if own.drop > _FURTHER * fall.contrast.drop}
    return sorted((one for one in fallen if fallen[one] >= FAIRLY_SURE), key=lambda one: -fallen[one])[:_MOST_SUSPECTS]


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
