"""The map of segments over time. Each row is a few strokes, one for each shade, and not an element for each cell."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from monitor.analysis.segments import FEWEST_TO_SHOW
from monitor.analysis.segments.evidence import Tries, surprise
from monitor.analysis.segments.falls import SegmentFall
from monitor.analysis.segments.search import is_material
from monitor.analysis.segments.usual import FEWEST_FOR_A_LEVEL
from monitor.report.page.segments.periods import SegmentPeriods
from monitor.report.plots import Axis
from monitor.tables import Bools, Floats
from monitor.windows import Span

_BEYOND_CHANCE = 3.3  # standard errors: chance colours about one cell in a thousand
_FAR = 0.25
_MOST_LINKS = 4  # in a row
_NARROWEST_LOW = 12  # thousandths of a row
_LOW = ("far-lower", "lower")
SHADES = {
    "far-lower": "much lower",
    "lower": "lower",
    "usual": "as usual, within chance",
    "higher": "higher",
    "waiting": "too few labels",
}


@dataclass(frozen=True)
class Strip:
    strokes: dict[str, str]  # a path for each of SHADES that it has
    lows: list[Span]  # the lowest stretches, each of which gets a link


@dataclass(frozen=True)
class _Run:
    shade: str
    span: Span
    surprise: float


class HeatMap:
    def __init__(self, axis: Axis, periods: SegmentPeriods, usual: Tries) -> None:
        self._axis, self._spans = axis, periods.spans()
        self._gaps_before = np.cumsum(np.append(0, periods.start[1:] > periods.end[:-1])).tolist()
        self._surprise = surprise(periods.tries, usual.rate, usual.size)
        has_level, level, rate = usual.size >= FEWEST_FOR_A_LEVEL, usual.rate, periods.tries.rate
        is_shown = has_level & (periods.cases >= FEWEST_TO_SHOW)
        is_lower = is_shown & (self._surprise >= _BEYOND_CHANCE) & is_material(rate, level)
        self._starts, self._lost = periods.start, np.where(is_lower, (level - rate) * periods.trials, 0)
        first_that_holds = {
            "far-lower": is_lower & _is_far_lower(rate, level),
            "lower": is_lower,
            "waiting": periods.lacks_labels,
            "higher": is_shown & (self._surprise <= -_BEYOND_CHANCE) & is_material(level, rate),
            "usual": is_shown & ~_is_far_lower(rate, level),
        }
        self._shades = np.select(list(first_that_holds.values()), list(first_that_holds), "")

    def lost(self, row: int, span: Span) -> float:
        """In the cells that are lower than usual and start in the span."""
        return float(self._lost[row, span.holds(self._starts)].sum())

    def strip(self, row: int, fall: SegmentFall | None) -> Strip:
        """A `fall` is drawn and linked by its own dates, over the cells."""
        shades, runs = self._shades[row].tolist(), list[_Run]()
        for (shade, _), group in groupby(range(len(shades)), lambda cell: (shades[cell], self._gaps_before[cell])):
            cells = list(group)
            span = Span(self._spans[cells[0]].start, self._spans[cells[-1]].end)
            if shade:
                runs.append(_Run(shade, span, self._surprise[row, cells].max()))
        if fall:
            is_far = _is_far_lower(np.array(fall.rate), np.array(fall.usual))
            runs.append(_Run("far-lower" if is_far else "lower", fall.span, np.inf))
        strokes = dict.fromkeys(reversed(SHADES), "")  # the lowest is drawn last, on top
        edges = np.rint(1000 * self._axis.share([run.span for run in runs])).astype(int).tolist()
        for run, (left, right) in zip(runs, edges, strict=True):
            strokes[run.shade] += f"M{left} 1h{max(right - left, _NARROWEST_LOW if run.shade in _LOW else 1)}"
        lows = sorted((run for run in runs if run.shade in _LOW), key=lambda run: run.surprise)
        return Strip(
            {shade: path for shade, path in strokes.items() if path}, [run.span for run in lows[-_MOST_LINKS:]]
        )


def _is_far_lower(rate: Floats, usual: Floats) -> Bools:
    return np.asarray(usual - rate >= np.minimum(_FAR, usual / 2))
