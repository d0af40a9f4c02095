"""Where to look for a fall: in each class, in the newest version, and in each segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.analysis.asking import class_asked_for
from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.causes import DeadScores
from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.falls import FAIRLY_SURE, SURE_OF_ONE_OF_MANY, Fall, FallSearch
from monitor.analysis.explain.ground import Ground, arrivals
from monitor.analysis.explain.outages import outages_in
from monitor.analysis.explain.rates import FEWEST_TRIALS, Contrast, Metric, Observed, Rate, evenly
from monitor.analysis.features import Feature
from monitor.analysis.sample import Sample, classes_by_need
from monitor.config import Table
from monitor.refresh.cases import Texts
from monitor.tables import Bools
from monitor.windows import DAY, EARLIEST, WEEK, Span

MOST_CLASSES = 10  # searched one by one when none is asked for
_MOST_VALUES = 40  # of a column, whose rates are each followed over time
_FEW_VALUES = 12
_MOST_FOLLOWED = 300_000  # rows
_MINOR_SHARE = 0.1
_MOST_SUSPECTS, _FURTHER = 3, 1.25  # segments searched for a broken input, and how much further they fell than all
_LONGEST_BURST = 2 * DAY


@dataclass(frozen=True, eq=False)
class Lead:
    """A class, and perhaps a segment, in which to look for a fall."""

    ground: Ground
    class_index: int
    search: FallSearch
    dead: tuple[DeadScores, ...]  # newest first
    segment: tuple[str, str] | None = None

    @cached_property
    def part(self) -> Ground:
        return self.ground if self.segment is None else self.ground.within(self.segment)


def leads_of(brief: Brief, breaks: Sequence[ChangedInput]) -> Iterator[Lead]:
    """The class that was asked for or has the incident; else each, the most needy first."""
    baseline = brief.inquiry.result.versions[0].baseline
    span = Span(baseline.start, baseline.end) if baseline and baseline.start and baseline.end else None
    if span and brief.alarm and brief.alarm.is_named and brief.alarm.incident.since < span.start + WEEK:
        span = None  # it would hide what came before the incident
    for model in brief.models[:MOST_CLASSES]:
        is_first = model is brief.models[0]
        cases = brief.cases if is_first else brief.cases_of(model)
        ground = brief.ground if is_first else Ground.of(brief.inquiry, model, cases, brief.version)
        is_set = isinstance(model.baseline, Table)
        test_set = brief.inquiry.baseline(model, cases, brief.columns.searched) if is_set else None
        search = FallSearch(model, span, test_set, brief.scope.start)
        dead = outages_in(brief, ground, search.earliest)
        search = replace(search, events=_events(ground.rows, [*breaks, *dead]))
        for index in _class_indexes(brief, ground):
            lead = Lead(ground, index, search, dead)
            yield lead if brief.segment is None else _narrowed(lead, brief.segment)


def with_parts(brief: Brief, leads: list[Lead]) -> Iterator[Lead]:
    """A new version with few rows, or a small segment, can fall far and hardly move the whole."""
    yield from leads
    lead, rows = leads[0], leads[0].ground.rows
    if brief.segment is not None or brief.version is not None:
        return
    for version in list(arrivals(rows))[-1:]:
        ground = Ground.of(brief.inquiry, rows.model, brief.cases, version)
        yield replace(lead, ground=ground, dead=outages_in(brief, ground, lead.search.earliest))
    search = replace(lead.search, sure=SURE_OF_ONE_OF_MANY)
    metrics: list[Metric] = ["recall"] if lead.ground.unsettled_since is None else ["recall", "flag_rate"]
    for rate in (Rate(metric, lead.class_index) for metric in metrics):
        whole = lead.ground.history(rate)
        whole = whole.take(evenly(len(whole), _MOST_FOLLOWED))
        for segment, history in _by_segment(whole, brief.columns.searched):
            narrowed = _narrowed(replace(lead, search=search), segment)
            if (fall := narrowed.search.find(rate, history)) and fall.is_real and _matters(fall, whole):
                yield narrowed


def segments_of(sample: Sample, columns: Sequence[str]) -> Iterator[tuple[tuple[str, str], Bools]]:
    """The commonest values of the model's segments, and of other columns that have few, each with its rows."""
    for name in (name for name in columns if isinstance(sample.cases.columns[name], Texts)):
        feature = Feature.of(name, sample.column(name))
        codes, values = feature.codes, feature.labels
        counts = np.bincount(codes)[: len(values)]
        if len(values) > 1 and (name in sample.model.segments or len(values) <= _FEW_VALUES):
            for code in np.argsort(-counts, kind="stable")[:_MOST_VALUES].tolist():
                if counts[code] >= 2 * FEWEST_TRIALS:
                    yield (name, values[code]), codes == code


def most_fallen(ground: Ground, fall: Fall, columns: Sequence[str]) -> list[tuple[str, str]]:
    """The segments that fell further than the whole, the surest first."""
    history = ground.history(fall.rate).between(int(fall.contrast.before.time[0]), fall.span.end)
    contrasts = {
        segment: Contrast(own.between(EARLIEST, fall.since), own.between(fall.since))
        for segment, own in _by_segment(history.take(evenly(len(history), _MOST_FOLLOWED)), columns)
    }
    fallen = {segment: own.sureness for segment, own in contrasts.items() if own.drop > _FURTHER * fall.contrast.drop}
    return sorted((one for one in fallen if fallen[one] >= FAIRLY_SURE), key=lambda one: -fallen[one])[:_MOST_SUSPECTS]


def _class_indexes(brief: Brief, ground: Ground) -> list[int]:
    model = ground.rows.model
    named = [] if brief.class_name is None else [class_asked_for(model, brief.class_name)]
    if model.positive_index is None:
        return named or classes_by_need(ground.labeled)[:MOST_CLASSES]
    # Of two classes the positive one matters most, unless the other is asked for or under a floor.
    is_meant = brief.scope.class_name is not None or (brief.incident is not None and brief.incident.kind != "drift")
    is_meant |= brief.alarm is not None and brief.alarm.is_named
    return named if named and is_meant else list(dict.fromkeys([model.positive_index, *named]))


def _events(rows: Sample, known: Sequence[ChangedInput | DeadScores]) -> tuple[int, ...]:
    times = {one.since for one in known} | {entry.start for entry in rows.model.threshold if entry.start}
    return tuple(sorted({*times, *arrivals(rows).values()}))


def _by_segment(history: Observed, columns: Sequence[str]) -> Iterator[tuple[tuple[str, str], Observed]]:
    return ((segment, history.take(inside)) for segment, inside in segments_of(history.sample, columns))


def _matters(fall: Fall, whole: Observed) -> bool:
    """Whether a segment's fall outlasts one ring or storm, and is a fair part of all the misses or flags."""
    time = fall.contrast.after.time
    if not fall.contrast.has_enough or time[-1] - time[0] < _LONGEST_BURST:
        return False
    during = whole.between(*fall.span)
    share = 1 - during.value if fall.rate.needs_labels else during.value
    return fall.excess >= _MINOR_SHARE * share * during.total


def _narrowed(lead: Lead, segment: tuple[str, str]) -> Lead:
    column, value = segment
    test_set = lead.search.test_set
    if test_set is not None:
        test_set = test_set.take(test_set.have(column, value)) if column in test_set.cases.columns else None
    return replace(lead, segment=segment, search=replace(lead.search, test_set=test_set))
