"""What the view of a model and the view of an incident both show, worked out when a template asks for it."""

from dataclasses import dataclass
from functools import cached_property

from monitor.analysis.segments.falls import SegmentFall
from monitor.config import Model
from monitor.errors import StateError
from monitor.refresh import verdicts
from monitor.refresh.snapshot import ModelResult
from monitor.report import status
from monitor.report.confusion import Matrix, matrices
from monitor.report.page import counts, signals
from monitor.report.page.choice import Choice, extent
from monitor.report.page.incidents import ListedIncident, listed_incidents
from monitor.report.page.segments import SegmentsView, segments_view
from monitor.report.page.standing import ListedCheck, notable_checks
from monitor.report.timeline import Timeline
from monitor.results import Subject
from monitor.stats.counts import COUNTED
from monitor.stats.pooling import pool
from monitor.windows import Span

_MOST_CHARTED_CLASSES = 3


@dataclass(frozen=True, eq=False)
class LoadedSegments:
    view: SegmentsView | None  # None for a model without segments
    has_failed: bool = False


@dataclass(frozen=True, eq=False)
class Details:
    choice: Choice
    subject: Subject | None = None  # of the incident on show

    @property
    def model(self) -> Model:
        return self.choice.model

    @cached_property
    def judged(self) -> ModelResult:
        return self.choice.result.of_version(self.choice.version)

    @cached_property
    def verdict(self) -> verdicts.Verdict:
        return verdicts.verdict_on(self.choice.result, self.choice.version)

    @cached_property
    def checks(self) -> list[ListedCheck]:
        return notable_checks(self.choice.result, self.choice.version)

    @cached_property
    def incidents(self) -> list[ListedIncident]:
        return listed_incidents(self.choice.result, self.choice.version)

    @cached_property
    def outputs(self) -> list[ListedCheck]:
        return [] if self.choice.version.retired else signals.output_checks(self.choice)

    @cached_property
    def class_levels(self) -> dict[int, verdicts.Level]:
        """The chosen class first, then those of most concern."""
        levels = status.class_levels(self.judged, self.judged.versions[0])
        if self.choice.version.retired:
            levels = dict.fromkeys(levels, "unknown")
        chosen = self.choice.class_index
        return levels if chosen is None else {chosen: levels[chosen]} | levels

    @cached_property
    def charted_classes(self) -> list[int]:
        if self.choice.class_index is not None:
            return [self.choice.class_index]
        leading = status.leading_classes(self.model, self.class_levels)[:_MOST_CHARTED_CLASSES]
        return [index for index in leading if self.class_levels[index] == "breach"] or leading

    @cached_property
    def timelines(self) -> dict[int, Timeline]:
        choice, now = self.choice, self.choice.result.as_of
        has_own_shading = self.subject and self.subject.kind != "input" and not self.subject.segment
        chosen = None if has_own_shading else choice.span

        def timeline(index: int) -> Timeline:
            def link(span: Span) -> str:
                return choice.link(
                    span=span, class_index=choice.class_index if len(self.charted_classes) == 1 else index
                )

            return Timeline(self.model, choice.version, choice.charted, index, now=now, chosen=chosen, link=link)

        return {index: timeline(index) for index in self.charted_classes if len(choice.charted)}

    def charted_metrics(self, class_index: int) -> list[str]:
        """Over a long range, only the first class gets the charts that need scores."""
        metrics = self.timelines[class_index].metrics()
        if class_index == self.charted_classes[0] or len(self.choice.charted) <= counts.MOST_SCORED:
            return metrics
        return [metric for metric in metrics if metric in COUNTED]

    @cached_property
    def by_stage(self) -> counts.Counts:
        return counts.by_stage(self.choice)

    @cached_property
    def by_period(self) -> counts.Counts:
        return counts.by_period(self.choice)

    @property
    def matrices(self) -> list[Matrix]:
        windows = self.choice.windows
        if not windows.labeled.any():
            return []
        return matrices(self.model, {"labelled rows": pool(windows.without_scores())})

    @property
    def lasting_falls(self) -> list[SegmentFall]:
        """Of single segments, whether or not they have floors."""
        view = self.segments.view
        return view.lasting if view and not view.ranking.all_fell else []

    def link_to_segments(self, span: Span | None = None, segment: tuple[str, str] | None = None) -> str:
        return self.choice.link(span=span or self.choice.span, segment=segment) + "#segments"

    @cached_property
    def segments(self) -> LoadedSegments:
        choice, subject = self.choice, self.subject or next((one.check for one in self.checks), None)
        if not len(choice.windows):
            return LoadedSegments(None)
        try:
            view = segments_view(
                self.model,
                choice.version,
                self.charted_classes[0],
                extent(choice.windows),
                extent(choice.charted),
                metric="precision" if subject and subject.metric == "precision" else "recall",
                chosen=choice.segment,
            )
        except StateError:  # the error may name the state's server, so it is not shown
            return LoadedSegments(None, has_failed=True)
        return LoadedSegments(view)
