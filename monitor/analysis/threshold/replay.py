"""The alerts that other decisions would have brought: the past's rows are summarised anew, and judged as ever."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.analysis.asking import period_of
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import Sample
from monitor.analysis.threads import in_blocks
from monitor.checks import judge
from monitor.checks.notifications import Notification, alerts_of
from monitor.engine.grouping import Coded, summarise_groups
from monitor.refresh.cases import Texts
from monitor.refresh.verdicts import describe
from monitor.refresh.versions import judged_as_of
from monitor.results import DEAD_SCORES, Baseline, Incident, Subject, VersionResult
from monitor.segments import Segments
from monitor.stats.ragged import Runs
from monitor.stats.side_by_side import one_question
from monitor.tables import AREAS, Ints, Windows
from monitor.windows import EARLIEST, LATEST, Span


def is_moved_by_thresholds(subject: Subject) -> bool:
    return subject.kind == "floor" and subject.metric not in AREAS


@dataclass(frozen=True)
class Alerts:
    """Those of a period, oldest first."""

    all: list[Notification]
    still_open: list[Incident]  # at the end, with those that another alert tells of

    @property
    def pages(self) -> list[Incident]:
        return [alert.incident for alert in self.all if alert.incident.pages]

    @property
    def tickets(self) -> list[Incident]:
        return [alert.incident for alert in self.all if not alert.incident.pages]

    @property
    def avoidable_pages(self) -> list[Incident]:
        return list(filter(is_moved_by_thresholds, self.pages))

    def tickets_left_open(self, unless_in: "Alerts | None") -> list[Incident]:
        known = {alert.key for alert in (unless_in.all if unless_in else ()) if alert.incident.cleared is None}
        return [
            alert.incident
            for alert in self.all
            if alert.incident.cleared is None and not alert.incident.pages and alert.key not in known
        ]

    def incidents_beside(self, tickets: list[Incident], unless_in: "Alerts | None") -> list[Incident]:
        """Those left open that get no ticket of their own, since another tells of the same."""
        known = set(map(describe, (*tickets, *(unless_in.still_open if unless_in else ()))))
        return [one for one in self.still_open if not one.pages and describe(one) not in known]


@dataclass(frozen=True, eq=False)
class ThresholdReplay:
    """Of the sample's version and period, with the unlabelled and provisional rows that the sample leaves out."""

    inquiry: Inquiry
    sample: Sample

    @cached_property
    def span(self) -> Span:
        return Span(int(self._windows[0][0]), int(self._windows[1][-1]))

    @cached_property
    def as_run(self) -> Alerts:
        """The alerts that there were, as they stood at the period's end."""
        incidents = [
            one if (one.cleared or LATEST) <= self.span.end else replace(one, cleared=None)
            for one in self._version.incidents
            if one.raised <= self.span.end and (one.cleared or LATEST) > self.span.start
        ]
        return self._alerts(incidents)

    @property
    def has_open_page(self) -> bool:
        """Now, and of a floor that a threshold moves."""
        versions = () if self.is_shadow else (self.inquiry.result.versions[0], self._version)
        still_open = [one for version in versions for one in version.incidents if one.cleared is None]
        return bool(self._alerts(still_open).avoidable_pages)

    @property
    def is_shadow(self) -> bool:
        """If so, its alerts are those that it would have had, had it been live."""
        version = self.sample.scope.version
        return version is not None and self.sample.model.is_shadow(version, self.inquiry.result.as_of)

    def of(self, predicted: Ints) -> Alerts:
        """`predicted` has a class for each of the sample's `cases`."""
        model, stored, start = self.sample.model, self._version, self.sample.scope.start
        fresh = self._summarised(predicted)
        whole = fresh.unsegmented()
        known = self._own(stored.windows).starting_between(EARLIEST, self.span.end)
        same = np.minimum(known.start.searchsorted(whole.start), len(known) - 1)
        whole = whole.replace(
            rejected_cases=np.ceil(known.rejected_cases[same] * self.sample.cases.share).astype(np.int64)
        )
        windows = Windows.concat([known.where(~np.isin(known.start, whole.start)), whole]).by_start()
        segments = [fresh.segmented()]
        if model.segment_floors:
            before = stored.segments.between(EARLIEST, self.span.start).chunks()
            segments[:0] = (self._own(chunk).replace(version=np.full(len(chunk), None)) for chunk in before)
        if start is not None:  # what went wrong before the period is not held against it
            model = model.model_copy(update={"fixes": (*model.fixes, start)})
        now = judged_as_of(model, self.inquiry.result_at_end.as_of)
        _, incidents = judge(model, windows, Segments.of(Windows.concat(segments)), self._baseline, now)
        # Dead scores are the same at any threshold, and show in rows that no analysis gets.
        dead = [one for one in self.as_run.pages if one.metric == DEAD_SCORES]
        others = [one for one in incidents if one.metric != DEAD_SCORES]
        return self._alerts([one for one in (*others, *dead) if one.raised > self.span.start])

    def _alerts(self, incidents: list[Incident]) -> Alerts:
        model = self.sample.model
        names = [model.positive] if model.question else [None, *model.classes]
        own = tuple(one for one in incidents if one.class_name in names and one.kind != "input")
        alerts = alerts_of(model, [replace(self._version, version=None, shadow=False, incidents=own)])
        return Alerts(alerts, [one for one in own if one.cleared is None])

    @cached_property
    def _version(self) -> VersionResult:
        found = next(one for one in self.inquiry.result.versions if one.version == self.sample.scope.version)
        return found.unwidened or found

    @cached_property
    def _baseline(self) -> Baseline | None:
        """As it is, since a dated entry leaves it alone."""
        if (stored := self._version.baseline) is None:
            return None
        windows, total = self._own(stored.windows), self._own(stored.total)
        return replace(stored, windows=windows, total=total, pool_segments=lambda: self._own(stored.segments))

    def _own(self, summaries: Windows) -> Windows:
        question = self.sample.model.question
        return one_question(summaries, question.index) if question else summaries

    @cached_property
    def _judged(self) -> Sample:
        cases, scope = self.sample.cases, self.sample.scope
        return Sample.where(self.sample.model, cases, cases.are_of(scope.version), scope).between(*period_of(scope))

    @cached_property
    def _windows(self) -> tuple[Ints, Ints, Runs]:
        """Starts and ends of those that have rows, and their runs among `_judged`."""
        stored, rows = self._version.windows, self._judged
        firsts = rows.rows_before(stored.start)
        filled = firsts < rows.rows_before(stored.end)
        return stored.start[filled], stored.end[filled], Runs(np.append(firsts[filled], len(rows)))

    @cached_property
    def _floored_segments(self) -> dict[str, Coded]:
        model, coded = self.sample.model, {}
        for column in {entry.segment for entry in model.segment_floors}:
            texts = self.sample.cases.columns[column]
            assert isinstance(texts, Texts)
            coded[f"segment_{model.segments.index(column)}"] = Coded.of(texts.values.tolist()).take(texts.codes)
        return coded

    def _summarised(self, predicted: Ints) -> Windows:
        cases, (starts, ends, runs), segments = self.sample.cases, self._windows, self._floored_segments
        rows, final = (
            replace(cases.rows, predicted=predicted, label_time=None),
            self._judged.pick(cases.final)[runs.bounds[:-1]],
        )

        def summarise(block: slice) -> Windows:
            bounds = runs.bounds[block.start : block.stop + 1]
            some = self._judged.take(slice(bounds[0], bounds[-1])).selection
            columns = {alias: Coded(coded.codes[some], coded.values) for alias, coded in segments.items()}
            found = summarise_groups(self.sample.model, rows.take(some), Runs(bounds - bounds[0]), columns)
            window = block.start + found.start
            return found.replace(start=starts[window], end=ends[window], final=final[window])

        return Windows.concat(in_blocks(summarise, runs)).by_start()
