"""The segments of the status page: those that fell, each with its chart, then a map and a table of all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.analysis.segments import Ranking, rank_segments
from monitor.analysis.segments.falls import SegmentFall, SegmentLoss
from monitor.analysis.segments.grid import Segment
from monitor.analysis.segments.usual import FEWEST_FOR_A_LEVEL
from monitor.config import Model
from monitor.report.page.segments.chart import Marks, SegmentChart
from monitor.report.page.segments.heat_map import SHADES, HeatMap, Strip
from monitor.report.page.segments.periods import Figures, SegmentPeriods
from monitor.report.plots import Axis
from monitor.report.timeline import without_strays
from monitor.results import Check, VersionResult
from monitor.stats.ragged import Runs
from monitor.windows import DAY, EARLIEST, Span

_MOST_CHARTS = 6
_FEWEST_CELLS, _MOST_CELLS = 12, 62  # in a row of the map
_CASES_IN_A_CELL = 10
_SHORT_RANGE = 7 * DAY


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A segment, with its figures in the chosen range."""

    segment: Segment
    row: int  # in the grid
    figures: Figures
    usual: float  # NaN if it is unknown
    fall: SegmentFall | None
    suspicion: SegmentLoss | None
    floor: float | None
    check: Check | None  # of that floor

    @property
    def name(self) -> str:
        return " = ".join(self.segment)

    @property
    def marked(self) -> Span | None:
        found = self.fall or self.suspicion
        return found.span if found else None

    @property
    def shortfall(self) -> float:
        """How many successes are missing compared with the usual level, at best. Chance is not allowed for."""
        figures = self.figures
        hoped_for = figures.pending_flagged if figures.lacks_labels else 0
        return float(np.fmax(self.usual * (figures.trials + hoped_for) - figures.caught - hoped_for, 0))

    @property
    def is_breached(self) -> bool:
        return self.check is not None and self.check.state == "breach"


@dataclass(frozen=True, eq=False)
class SegmentsView:
    model: Model
    version: VersionResult
    class_name: str
    metric: str
    span: Span
    context: Span
    chosen: Segment | None
    ranking: Ranking

    shades = SHADES

    @property
    def fallen(self) -> list[SegmentFall]:
        return self.ranking.fallen

    @cached_property
    def lasting(self) -> list[SegmentFall]:
        """The falls that last to within a day of the newest final window."""
        windows = self.version.windows
        newest = windows.end[windows.final].max(initial=EARLIEST) - max(DAY, self.model.window.nominal)
        return [fall for fall in self.fallen if fall.span.end >= newest]

    @property
    def is_short(self) -> bool:
        return self.span.end - self.span.start <= max(_SHORT_RANGE, 1.1 * self.model.window.nominal)

    @cached_property
    def entries(self) -> list[Entry]:
        """In order: the chosen segment, ongoing falls, past falls, suspected falls, breaches, then by cases lost."""
        levels, ranking = self.ranking.levels, self.ranking
        within = levels.grid.steps.within(self.span)
        if within.start == within.stop:
            return []
        whole, usual = SegmentPeriods.of(levels, within, Runs.of_sizes([within.stop - within.start])), self._usual
        falls = {(one.column, one.value): one for one in ranking.fallen}
        suspicions = {(one.column, one.value): one for one in ranking.suspected}
        about = "floor", self.class_name, self.metric
        checks = {one.segment: one for one in self.version.checks if (one.kind, one.class_name, one.metric) == about}
        entries = []
        for row, segment in enumerate(levels.grid.segments):
            floor = self.model.floors_for(*segment).get(self.class_name, {}).get(self.metric)
            fall = falls.get(segment)
            entries.append(
                Entry(
                    segment=segment,
                    row=row,
                    figures=whole.figures(row, 0),
                    usual=fall.usual if fall else usual[row],
                    fall=fall,
                    suspicion=suspicions.get(segment),
                    floor=floor.limit if floor else None,
                    check=checks.get(segment),
                )
            )
        return sorted(entries, key=self._concern)

    @property
    def leading(self) -> list[Entry]:
        """Those that have a chart."""
        notable = (one for one in self.entries if one.segment == self.chosen or one.marked or one.is_breached)
        return list(notable)[:_MOST_CHARTS]

    @cached_property
    def axis(self) -> Axis:
        return Axis.of_time(*self.ranking.levels.grid.steps.span_of(self._drawn), self.model.timezone)

    @property
    def provisional(self) -> Span | None:
        """From the first provisional step that is drawn to the last."""
        steps = self.ranking.levels.grid.steps
        places = self._drawn.start + np.flatnonzero(steps.provisional[self._drawn])
        return steps.span_of(slice(places[0], places[-1] + 1)) if len(places) else None

    def chart(self, entry: Entry) -> SegmentChart:
        marks = Marks(usual=entry.usual, floor=entry.floor, fall=entry.marked)
        return SegmentChart(self.model, self.ranking.levels, self._drawn, self.axis, entry.segment, marks)

    def strip(self, entry: Entry) -> Strip:
        return self._map.strip(entry.row, entry.fall)

    @cached_property
    def _map(self) -> HeatMap:
        levels = self.ranking.levels
        typical = np.median(levels.evidence.tries.size[:, self._drawn].sum(axis=1))
        columns = np.clip(typical / _CASES_IN_A_CELL, _FEWEST_CELLS, _MOST_CELLS)
        return HeatMap(
            self.axis, SegmentPeriods.even(self.model.calendar, levels, self._drawn, columns), self.ranking.usual
        )

    @cached_property
    def _usual(self) -> list[float]:
        usual = self.ranking.usual
        return list(np.where(usual.size >= FEWEST_FOR_A_LEVEL, usual.rate, np.nan)[:, 0])

    @cached_property
    def _drawn(self) -> slice:
        windows = without_strays(self.version.windows.starting_between(*self.context))
        return self.ranking.levels.grid.steps.within(Span(int(windows.start[0]), self.context.end))

    def _concern(self, entry: Entry) -> tuple[float, ...]:
        found = entry.fall or entry.suspicion
        # Over a long range, good and bad days cancel out.
        lost = found.lost if found else 0 if self.is_short else self._map.lost(entry.row, self.span)
        leads = entry.segment == self.chosen, entry.fall in self.lasting, entry.fall, entry.suspicion, entry.is_breached
        return *(not reason for reason in leads), -lost, -entry.shortfall


def segments_view(
    model: Model,
    version: VersionResult,
    class_index: int,
    span: Span,
    context: Span,
    *,
    metric: str = "recall",
    chosen: Segment | None = None,
) -> SegmentsView | None:
    """`span` is ranked, and `context`, which holds it, is drawn. None without segments. Raises StateError."""
    if not model.segments:
        return None
    context = Span(min(span.start, context.start), max(span.end, context.end))
    needed = [*model.named_segments, *([chosen] if chosen else [])]
    ranking = rank_segments(model, version, class_index, span, context, metric=metric, needed=needed)
    return SegmentsView(model, version, model.classes[class_index], metric, span, context, chosen, ranking)
