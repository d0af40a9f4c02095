"""The figures of some periods, as a table shows them. One that still awaits labels shows a range, not a value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.config import Model
from monitor.report import status
from monitor.report.measured import Measured
from monitor.report.page.choice import Choice, extent
from monitor.report.stages import groups_by, is_unsettled, stages_of
from monitor.stats.counts import COUNTED, ClassCounts
from monitor.stats.pooling import pool
from monitor.tables import Bools, Ints, Windows
from monitor.windows import Calendar, Span, Width
from monitor.wording import date_range, number

_MOST_LISTED = 62  # periods
_COARSER = tuple(map(Width.parse, ("1m", "1h", "1d", "1mo", "1y", "10y")))


@dataclass(frozen=True)
class Period:
    row: int  # of the summaries
    stage: str  # or "baseline"
    dates: str
    span: Span | None  # None for a test set


@dataclass(frozen=True)
class Figure:
    value: str
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Counts:
    choice: Choice
    summaries: Windows
    periods: list[Period]

    @classmethod
    def of(cls, choice: Choice, summaries: Windows, *, with_baseline: bool) -> "Counts":
        calendar, baseline = choice.model.calendar, choice.version.baseline
        spans = map(Span, summaries.start.tolist(), summaries.end.tolist())
        periods = [
            Period(row, stage, date_range(calendar, *span), span)
            for row, (stage, span) in enumerate(zip(stages_of(summaries, choice.result.as_of), spans, strict=True))
        ][::-1]
        if not (with_baseline and baseline and len(baseline.total)):
            return cls(choice, summaries, periods)
        span = None if baseline.start is None or baseline.end is None else Span(baseline.start, baseline.end)
        periods.append(Period(len(summaries), "baseline", status.baseline_range(choice.model, choice.version), span))
        return cls(choice, Windows.concat([summaries, baseline.total]), periods)

    def at_stage(self, stage: str) -> Period | None:
        return next((period for period in self.periods if period.stage == stage), None)

    def labelled(self, period: Period) -> str:
        return status.coverage(self.summaries, period.row)

    def awaits_labels(self, period: Period) -> bool:
        return period.stage != "baseline" and bool(self._is_unsettled[period.row])

    def caught(self, period: Period, class_index: int) -> str:
        """Weighted counts are no numbers of cases, so a model with weights shows only how many there were."""
        at = period.row, class_index
        cases = f"{self.summaries.support[at]:,}"
        return cases if self.choice.model.has_weights else f"{self._outcomes.true_positive[at]:,.0f} of {cases}"

    def figure(self, metric: str, period: Period, class_index: int) -> Figure:
        at, measured = (period.row, class_index), self._measured
        if self.awaits_labels(period):
            if metric not in COUNTED:
                return Figure("", "awaits labels")
            lowest, highest = (number(limit[at], 2) for limit in self._outcomes.left_open(metric))
            if lowest != highest:
                return Figure(f"{lowest} to {highest}", "awaits labels")
        if metric == "accuracy":
            majority = number(measured.overall["majority_accuracy"][period.row])
            return Figure(number(measured.overall[metric][period.row]), f"majority class {majority}")
        value = number(measured.classes[metric][at])
        if value == "-" or metric not in measured.intervals:
            return Figure(value)
        return Figure(value, "–".join(number(limit[at], 2) for limit in measured.intervals[metric]))

    @cached_property
    def _measured(self) -> Measured:
        return Measured.of(self.choice.model, self.summaries, self.choice.version.baseline)

    @cached_property
    def _outcomes(self) -> ClassCounts:
        return ClassCounts.of(self.summaries.confusion)

    @cached_property
    def _is_unsettled(self) -> Bools:
        return is_unsettled(self.summaries)


def by_stage(choice: Choice) -> Counts:
    """The chosen windows, pooled. Without a span: the newest final one, and all that came after it."""
    windows = choice.windows
    if choice.span is None:
        windows = choice.version.windows
        windows = windows.take(slice(np.flatnonzero(windows.final).max(initial=0), None))
    groups = groups_by(np.zeros(len(windows), np.int64), windows, choice.result.as_of)
    return Counts.of(choice, pool(windows, groups), with_baseline=True)


def by_period(choice: Choice) -> Counts:
    """Each chosen window or, if that makes a long list, each hour, day, month or year."""
    windows = choice.windows.without_scores()
    groups = groups_by(_period_numbers(choice.model, windows), windows, choice.result.as_of)
    return Counts.of(choice, pool(windows, groups), with_baseline=False)


def _period_numbers(model: Model, windows: Windows) -> Ints:
    if len(windows) <= _MOST_LISTED:
        return np.arange(len(windows))
    span = extent(windows)
    fitting = (width for width in _COARSER if span.end - span.start <= _MOST_LISTED * width.nominal)
    calendar = Calendar(next(fitting, _COARSER[-1]), model.timezone)
    starts, _ = calendar.spanning(np.array([span.start]), np.array([span.end]))
    return starts.searchsorted(windows.start, "right")
