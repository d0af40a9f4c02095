"""The map of segments over time. Each row is a few strokes, one for each shade, and not an element for each cell."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from monitor.report.page.segments.periods import Periods
from monitor.report.plots import Axis
from monitor.report.segments import FEWEST_TO_SHOW
from monitor.report.segments.evidence import Tries, surprise
from monitor.report.segments.search import FEWEST_FOR_A_LEVEL, is_material
from monitor.windows import Span

_BEYOND_CHANCE = 2.5  # standard errors
_FAR = 0.25
_MOST_LINKS = 4  # in a row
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
    lows: list[Span]  # the lowest stretches, which lead to their own time


class HeatMap:
    def __init__(self, axis: Axis, periods: Periods, usual: Tries) -> None:
        self._spans = periods.spans()
        self._left, self._right = (
            np.rint(1000 * axis.share(edge)).astype(int) for edge in (periods.start, periods.end)
        )
        self._surprise = surprise(periods.tries, usual.rate, usual.size)
        has_level, level, rate = usual.size >= FEWEST_FOR_A_LEVEL, usual.rate, periods.tries.rate
        is_shown = has_level & (periods.cases >= FEWEST_TO_SHOW)
        is_lower = is_shown & (self._surprise >= _BEYOND_CHANCE) & is_material(rate, level)
        first_that_holds = {
            "far-lower": is_lower & (level - rate >= np.minimum(_FAR, level / 2)),
            "lower": is_lower,
            "waiting": periods.lacks_labels,
            "higher": is_shown & (self._surprise <= -_BEYOND_CHANCE) & is_material(level, rate),
            "usual": is_shown,
        }
        self._shades = np.select(list(first_that_holds.values()), list(first_that_holds), "")

    def strip(self, row: int, fall: Span | None) -> Strip:
        """A `fall` is linked by its own dates, in place of the cells that it touches."""
        strokes, lows = dict[str, str](), list[tuple[float, Span]]()
        gaps = np.cumsum(np.append(0, self._left[1:] > self._right[:-1])).tolist()
        shades = self._shades[row].tolist()
        for (shade, _), run in groupby(range(len(shades)), lambda cell: (shades[cell], gaps[cell])):
            cells = list(run)
            first, last = cells[0], cells[-1]
            if shade:
                length = max(self._right[last] - self._left[first], 3)
                strokes[shade] = strokes.get(shade, "") + f"M{self._left[first]} 1h{length}"
            if shade in ("far-lower", "lower"):
                span = Span(self._spans[first].start, self._spans[last].end)
                lows.append((self._surprise[row, cells].max(), span))
        apart = [span for _, span in sorted(lows) if not fall or span.end <= fall.start or span.start >= fall.end]
        return Strip(strokes, [*apart, *([fall] if fall else [])][-_MOST_LINKS:])
