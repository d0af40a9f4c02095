"""Every segment's counts over a few periods: the points of a chart, the cells of the map, or a whole range."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.analysis.segments.evidence import Tries
from monitor.analysis.segments.levels import Levels
from monitor.stats.case_counts import CaseCounts
from monitor.stats.counts import effective_size
from monitor.stats.ragged import Runs, ratio
from monitor.tables import Bools, Floats, Ints
from monitor.windows import Calendar, Span, Width

Link = Callable[..., str]  # takes `span` and `segment`, and gives an address

_WIDTHS = "1s 5s 15s 1m 5m 15m 30m 1h 2h 3h 6h 12h 1d 2d 3d 4d 1w 2w 1mo 3mo 1y 10y"


@dataclass(frozen=True, kw_only=True)
class Figures:
    rows: int
    labelled: str  # rounded down, so that 100% means every row
    caught: float
    trials: float
    pending_flagged: float
    rate: float
    lacks_labels: bool


@dataclass(frozen=True, eq=False)
class SegmentPeriods:
    start: Ints  # (periods,), like the next two
    end: Ints
    provisional: Bools
    counts: CaseCounts  # (segments, periods), like the rest
    tries: Tries
    trials: Floats  # labelled ones
    cases: Floats  # the effective number of cases, given the weights
    rate: Floats  # on the labels that have come
    lacks_labels: Bools

    @classmethod
    def of(cls, levels: Levels, steps: slice, runs: Runs) -> Self:
        """`runs` divide the steps, and none is empty."""
        start, end, provisional = (getattr(levels.grid.steps, name)[steps] for name in ("start", "end", "provisional"))
        counts, tries = levels.pooled(steps, runs)
        trials, provisional = counts.caught + counts.errors(levels.metric), runs.sum(provisional) > 0
        first, last = runs.bounds[:-1], runs.bounds[1:] - 1
        return cls(
            start=start[first],
            end=end[last],
            provisional=provisional,
            counts=counts,
            tries=tries,
            trials=trials,
            cases=effective_size(trials, counts.caught_squares + counts.error_squares(levels.metric)),
            rate=ratio(counts.caught, trials),
            lacks_labels=levels.lack_labels(counts, provisional),
        )

    @classmethod
    def even(cls, calendar: Calendar, levels: Levels, steps: slice, most: float, cuts: Iterable[int] = ()) -> Self:
        """About `most` periods of one round length. They are also cut at `cuts`, and where the final windows end."""
        start, end, provisional = (getattr(levels.grid.steps, name)[steps] for name in ("start", "end", "provisional"))
        shortest = max((end[-1] - start[0]) / most, 0.85 * (end - start).max())
        widths = [Width.parse(text) for text in _WIDTHS.split()]
        width = next((width for width in widths if width.nominal >= shortest), widths[-1])
        edges = np.union1d(
            Calendar(width, calendar.zone).spanning(start[:1], start[-1:])[0], np.array([*cuts], np.int64)
        )
        return cls.of(levels, steps, Runs.of_equal(2 * edges.searchsorted(start, "right") + provisional))

    def figures(self, row: int, period: int) -> Figures:
        counts = self.counts.map(lambda column: column[row, period])
        return Figures(
            rows=int(counts.rows),
            labelled=f"{100 * int(counts.labeled) // max(int(counts.rows), 1)}%",
            caught=float(counts.caught),
            trials=float(self.trials[row, period]),
            pending_flagged=float(counts.pending_flagged),
            rate=float(self.rate[row, period]),
            lacks_labels=bool(self.lacks_labels[row, period]),
        )

    def spans(self) -> list[Span]:
        return list(map(Span, self.start.tolist(), self.end.tolist()))
