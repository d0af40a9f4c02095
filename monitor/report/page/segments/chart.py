"""One segment's chart."""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.segments.grid import Segment
from monitor.analysis.segments.levels import Levels
from monitor.config import Model
from monitor.report.page.segments.periods import Figures, Link, SegmentPeriods
from monitor.report.plots import SHARES, Axis, Line, Plot, Stretch
from monitor.stats.intervals import proportion_interval
from monitor.tables import Bools
from monitor.windows import Span
from monitor.wording import capitalised, date_range, number

_MOST_POINTS = 100
_FEWEST_POINTS = 12
_ENOUGH_CASES = 20  # in a point; with fewer, a line shows mostly chance


@dataclass(frozen=True, kw_only=True)
class Marks:
    usual: float  # NaN if it is unknown
    floor: float | None
    fall: Span | None


class SegmentChart:
    def __init__(self, model: Model, levels: Levels, steps: slice, axis: Axis, segment: Segment, marks: Marks) -> None:
        self._model, self._metric, self._axis, self._segment, self._marks = model, levels.metric, axis, segment, marks
        self._row = levels.grid.segments.index(segment)
        cases = levels.evidence.tries.size[self._row, steps].sum()
        most = np.clip(cases / _ENOUGH_CASES, _FEWEST_POINTS, _MOST_POINTS)
        # No point mixes the fall with the time around it.
        self._points = SegmentPeriods.even(model.calendar, levels, steps, most, marks.fall or ())

    def points(self) -> list[tuple[Span, Figures]]:
        """Those that have rows."""
        figures = ((span, self._points.figures(self._row, place)) for place, span in enumerate(self._points.spans()))
        return [(span, one) for span, one in figures if one.rows]

    def plot(self, link: Link, *, links_every_point: bool) -> Plot:
        marks, ends, provisional = self._marks, (self._axis.low, self._axis.high), self._points.provisional
        lines = [self._line("final", "series-0", ~provisional), self._line("provisional", "provisional", provisional)]
        lines = [line for line in lines if not np.isnan(line.y).all()]
        if not np.isnan(marks.usual):
            lines.insert(0, Line(f"usual {number(marks.usual, 2)}", "reference", ends, [marks.usual] * 2))
        if marks.floor is not None:
            lines.append(Line(f"floor {marks.floor:g}", "floor", ends, [marks.floor] * 2))
        stretches = (
            [Stretch(*marks.fall, "", "fall", link(span=marks.fall, segment=self._segment))] if marks.fall else []
        )
        for span, one in self.points() if links_every_point else ():
            text = f"{date_range(self._model.calendar, *span)}: {one.caught:,.0f} of {one.trials:,.0f}"
            stretches.append(Stretch(*span, text, link=link(span=span, segment=self._segment)))
        note = "Not drawn where too few labels have come." if self._hidden().any() else ""
        return Plot(capitalised(self._metric), self._axis, SHARES, lines, stretches, note)

    def _hidden(self) -> Bools:
        """Hides points that lack labels, except inside a fall, because they could look healthy when they are not."""
        in_fall = (self._marks.fall or Span(0, 0)).holds(self._points.end - 1)
        return np.asarray(self._points.lacks_labels[self._row] & ~in_fall)

    def _line(self, label: str, style: str, chosen: Bools) -> Line:
        points = self._points
        rate = np.where(chosen & ~self._hidden(), points.rate[self._row], np.nan)
        gaps = np.flatnonzero(points.start[1:] - points.end[:-1] > (points.end - points.start).max()) + 1
        columns = ((points.start + points.end) / 2, rate, *proportion_interval(rate, points.tries.size[self._row]))
        x, y, low, high = (np.insert(column, gaps, np.nan) for column in columns)
        return Line(label, style, x, y, (low, high), dots=len(rate) <= 45)
