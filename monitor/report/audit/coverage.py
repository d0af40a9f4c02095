"""How much of a period was seen: which of its days have predictions, labels and final results."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Any

import numpy as np

from monitor.config import Model
from monitor.refresh.snapshot import ModelResult
from monitor.report.audit.rhythm import usually_silent
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Ints, Objects
from monitor.windows import DAY, EARLIEST, HOUR, LATEST, Calendar, Span, Width, rfc3339
from monitor.wording import plural

_ENOUGH = 0.85  # one day of a week may be missing, or four of a month
_LONGEST_GAP = 14 * DAY
_TRICKLE = 0.1  # of the usual rows, or of the usual share of labelled ones
_UNITS_AROUND = 1200  # on each side of the period, which show what is usual


class Sight(StrEnum):
    JUDGED = "judged"
    PROVISIONAL = "provisional"
    UNLABELED = "unlabeled"
    NO_PREDICTIONS = "no_predictions"
    TO_COME = "to_come"
    USUALLY_SILENT = "usually_silent"


_WORDS = {
    Sight.JUDGED: "predictions and final labels",
    Sight.PROVISIONAL: "labels that are not final yet",
    Sight.UNLABELED: "no labels, or next to none",
    Sight.NO_PREDICTIONS: "no predictions, or next to none",
    Sight.TO_COME: "not happened yet",
    Sight.USUALLY_SILENT: "no rows, as is usual at those times",
}


@dataclass(frozen=True)
class Run:
    """Consecutive units that were seen alike."""

    sight: Sight
    span: Span
    units: int


@dataclass(frozen=True, eq=False)
class Coverage:
    """The period as units: days, unless its windows are longer or it is shorter."""

    calendar: Calendar
    start: Ints
    end: Ints
    sight: Objects
    is_open_ended: bool

    @property
    def unit(self) -> str:
        return {"1h": "hour", "1d": "day", "1w": "week", "1mo": "month"}.get(str(self.calendar.width), "window")

    @property
    def is_judged(self) -> Bools:
        return np.asarray(self.sight == Sight.JUDGED)

    @property
    def is_due(self) -> Bools:
        return np.asarray(self.sight != Sight.USUALLY_SILENT)

    @property
    def reaches_the_end(self) -> bool:
        return bool(self.is_judged[self.is_due][-1:].any())

    @property
    def parts(self) -> dict[Sight, str]:
        """Such as "3 days have no labels", for each sight that occurs."""
        counts = {sight: self.count(sight) for sight in Sight if self.count(sight)}
        return {
            sight: f"{plural(count, self.unit)} {'has' if count == 1 else 'have'} {_WORDS[sight]}"
            for sight, count in counts.items()
        }

    @property
    def due(self) -> str:
        return plural(int(self.is_due.sum()), self.unit)

    @property
    def seen(self) -> str:
        """Such as "1 of 31 days"."""
        usual = " with rows expected" * (not self.is_due.all())
        return f"{self.count(Sight.JUDGED):,} of {self.due}{usual}"

    @property
    def runs(self) -> list[Run]:
        groups = ((sight, list(run)) for sight, run in groupby(range(len(self.sight)), self.sight.item))
        return [Run(sight, Span(int(self.start[run[0]]), int(self.end[run[-1]])), len(run)) for sight, run in groups]

    @property
    def has_enough_in_all(self) -> bool:
        """Whether only the length of a gap can stand against the period."""
        return bool(self.count(Sight.JUDGED) >= _ENOUGH * self.is_due.sum())

    @property
    def longest_gap(self) -> Span | None:
        due = np.flatnonzero(self.is_due).tolist()
        gaps = [list(run) for is_judged, run in groupby(due, self.is_judged.item) if not is_judged]
        longest = max(gaps, key=len, default=None)
        return Span(int(self.start[longest[0]]), int(self.end[longest[-1]])) if longest else None

    def count(self, sight: Sight) -> int:
        return int(np.count_nonzero(self.sight == sight))

    def is_enough(self, is_seen: Bools) -> bool:
        """Whether these units can speak for the period."""
        sights, seen = self.sight[self.is_due], is_seen[self.is_due]
        # A period with no end given always has labels still to come. They may be up to half of it.
        waiting = int(np.cumprod(sights[::-1] == Sight.PROVISIONAL).sum())
        if self.is_open_ended and 2 * waiting <= len(seen):
            seen = seen[: len(seen) - waiting]
        longest_gap = max((len(list(run)) for is_one, run in groupby(seen) if not is_one), default=0)
        allowed_gap = max(_LONGEST_GAP // self.calendar.width.nominal, 1)
        return bool(seen.any() and seen.mean() >= _ENOUGH and longest_gap <= allowed_gap)

    def sums(self, times: Ints, values: Floats | Ints) -> Floats:
        return _sums(self.start, self.end, times, values)

    def as_json(self) -> dict[str, Any]:
        due, judged = int(self.is_due.sum()), self.count(Sight.JUDGED)
        return {
            "unit": str(self.calendar.width),
            "expected": due,
            **{str(sight): self.count(sight) for sight in Sight},
            "share": judged / due if due else 0.0,
            "enough": self.is_enough(self.is_judged),
            "gaps": [
                {"from": rfc3339(run.span.start), "to": rfc3339(run.span.end), "kind": str(run.sight)}
                for run in self.runs
                if run.sight not in (Sight.JUDGED, Sight.USUALLY_SILENT)
            ],
        }


def coverage_of(history: ModelResult, span: Span, *, is_open_ended: bool = False) -> Coverage:
    """`span` is of whole windows."""
    model, windows = history.config, history.versions[0].windows
    calendar = _units_for(model, span)
    if span.start >= span.end:
        return Coverage(calendar, np.empty(0, int), np.empty(0, int), np.empty(0, object), is_open_ended)
    around = _UNITS_AROUND * calendar.width.nominal
    first, last = max(span.start - around, EARLIEST), min(span.end + around, LATEST - 1)
    start, end = calendar.spanning(np.array([first]), np.array([last]))
    rows, labeled = (_sums(start, end, windows.start, column) for column in (windows.rows, windows.labeled))
    so_far = start < span.end
    fewest_rows, least_labeled = (_TRICKLE * _usual(values[so_far]) for values in (rows, ratio(labeled, rows)))
    is_silent = usually_silent(calendar, start, (rows > 0) & (rows >= fewest_rows))

    inside = (end > span.start) & (start < span.end)
    start, end = np.maximum(start[inside], span.start), np.minimum(end[inside], span.end)
    rows, labeled, final_rows = (
        _sums(start, end, windows.start, column)
        for column in (windows.rows, windows.labeled, windows.rows * windows.final)
    )
    has_rows, has_labels = (rows > 0) & (rows >= fewest_rows), (labeled > 0) & (labeled >= least_labeled * rows)
    is_final = 2 * final_rows > rows
    may_get_labels = end + (model.labels_complete_after or 0) > history.as_of
    first_that_applies = {
        Sight.JUDGED: has_rows & has_labels & is_final,
        Sight.USUALLY_SILENT: is_silent[inside] & ~has_rows,
        Sight.TO_COME: start >= history.as_of,
        Sight.PROVISIONAL: (end > history.as_of) | (has_rows & ~is_final & (has_labels | may_get_labels)),
        Sight.UNLABELED: has_rows,
        Sight.NO_PREDICTIONS: ~has_rows,
    }
    sight = np.array(list(first_that_applies), object)[np.argmax(list(first_that_applies.values()), axis=0)]
    return Coverage(calendar, start, end, sight, is_open_ended)


def _units_for(model: Model, span: Span) -> Calendar:
    for unit in (DAY, HOUR):
        if model.window.nominal < unit <= (span.end - span.start) / 2:
            return Calendar(Width(unit), model.timezone)
    return model.calendar


def _sums(start: Ints, end: Ints, times: Ints, values: Floats | Ints) -> Floats:
    """By unit, of the values whose times lie in it."""
    unit = start.searchsorted(times, "right") - 1
    is_inside = (unit >= 0) & (times < end.max(initial=EARLIEST))
    return np.bincount(unit[is_inside], values[is_inside], len(start)).astype(float)


def _usual(values: Floats) -> float:
    return float(np.median(values[values > 0])) if (values > 0).any() else 0.0
