"""The figures of some periods, as a table shows them. One that still awaits labels shows a range, not a value."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.report import status
from monitor.report.one_class import one_against_rest
from monitor.report.page.choice import Choice, extent
from monitor.report.stages import groups_by, is_unsettled, stages_of
from monitor.stats.counts import COUNTED, ClassCounts
from monitor.stats.metrics import Metrics, measure
from monitor.stats.pooling import pool
from monitor.tables import Ints, Windows
from monitor.windows import Calendar, Span, Width
from monitor.wording import date_range, number

_MOST_LISTED = 62  # periods
MOST_SCORED = 2500  # windows; pooling the scores of more takes most of a second
_COARSER = tuple(map(Width.parse, ("1m", "1h", "1d", "1mo", "1y", "10y")))


@dataclass(frozen=True)
class Period:
    row: int  # of the summaries
    stage: str  # or "baseline"
    dates: str
    span: Span | None  # None for a test set


@dataclass(frozen=True)
class ShownValue:
    value: str
    detail: str = ""


class Counts:
    """Each group of `windows` is a period, and they are listed newest first."""

    def __init__(self, choice: Choice, windows: Windows, groups: list[Ints], *, with_baseline: bool) -> None:
        self._model, self._windows, self._groups = choice.model, windows, groups
        self._baseline = choice.version.baseline if with_baseline else None
        self._scored: dict[int, Metrics] = {}
        summaries = pool(windows.without_scores(), groups)
        spans = map(Span, summaries.start.tolist(), summaries.end.tolist())
        self.periods = [
            Period(row, stage, date_range(self._model.calendar, *span), span)
            for row, (stage, span) in enumerate(zip(stages_of(summaries, choice.result.as_of), spans, strict=True))
        ][::-1]
        if baseline := self._baseline:
            span = None if baseline.start is None or baseline.end is None else Span(baseline.start, baseline.end)
            dates = status.baseline_range(self._model, choice.version)
            self.periods.append(Period(len(summaries), "baseline", dates, span))
            summaries = Windows.concat([summaries, baseline.total.without_scores()])
        self.summaries, self._counted = summaries, measure(summaries)
        self._outcomes, self._is_unsettled = ClassCounts.of(summaries.confusion), is_unsettled(summaries)

    def at_stage(self, stage: str) -> Period | None:
        return next((period for period in self.periods if period.stage == stage), None)

    def labelled(self, period: Period) -> str:
        return status.coverage(self.summaries, period.row)

    def awaits_labels(self, period: Period) -> bool:
        return period.stage != "baseline" and bool(self._is_unsettled[period.row])

    def caught(self, period: Period, class_index: int) -> str:
        """With weights, the caught count is not a number of rows, so only the number of cases is shown."""
        at = period.row, class_index
        cases = f"{self.summaries.support[at]:,}"
        return cases if self._model.has_weights else f"{self._outcomes.true_positive[at]:,.0f} of {cases}"

    def figure(self, metric: str, period: Period, class_index: int) -> ShownValue:
        if metric not in COUNTED:
            return self._figure_from_scores(metric, period, class_index)
        if self.awaits_labels(period):
            lowest, highest = (number(limit[period.row, class_index], 2) for limit in self._outcomes.left_open(metric))
            if lowest != highest:
                return ShownValue(f"{lowest} to {highest}")
        if metric == "accuracy":
            value, majority = (
                number(self._counted.overall[name][period.row]) for name in (metric, "majority_accuracy")
            )
            return ShownValue(value, f"majority class {majority}")
        return _with_interval(self._counted, metric, period.row, class_index)

    def _figure_from_scores(self, metric: str, period: Period, class_index: int) -> ShownValue:
        if self.awaits_labels(period):
            return ShownValue("", "not yet")
        if len(self._windows) > MOST_SCORED:
            return ShownValue("", "too long a range")
        if class_index not in self._scored:
            reference = one_against_rest(self._baseline.total, class_index) if self._baseline else None
            summaries = pool(one_against_rest(self._windows, class_index), self._groups)
            self._scored[class_index] = measure(Windows.concat([summaries, *filter(None, [reference])]), reference)
        return _with_interval(self._scored[class_index], metric, period.row, 1)


def _with_interval(metrics: Metrics, metric: str, row: int, column: int) -> ShownValue:
    value = number(metrics.classes[metric][row, column])
    if value == "-" or metric not in metrics.intervals:
        return ShownValue(value)
    return ShownValue(value, "–".join(number(limit[row, column], 2) for limit in metrics.intervals[metric]))


def by_stage(choice: Choice) -> Counts:
    """The chosen windows, pooled. Without a span: the newest final one, and all that came after it."""
    windows = choice.windows
    if choice.span is None:
        windows = choice.version.windows
        windows = windows.take(slice(np.flatnonzero(windows.final).max(initial=0), None))
    groups = groups_by(np.zeros(len(windows), np.int64), windows, choice.result.as_of)
    return Counts(choice, windows, groups, with_baseline=True)


def by_period(choice: Choice) -> Counts:
    """Each chosen window or, if that makes a long list, each hour, day, month or year."""
    windows = choice.windows
    groups = groups_by(_period_numbers(choice.model, windows), windows, choice.result.as_of)
    return Counts(choice, windows, groups, with_baseline=False)


def _period_numbers(model: Model, windows: Windows) -> Ints:
    if len(windows) <= _MOST_LISTED:
        return np.arange(len(windows))
    span = extent(windows)
    fitting = (width for width in _COARSER if span.end - span.start <= _MOST_LISTED * width.nominal)
    calendar = Calendar(next(fitting, _COARSER[-1]), model.timezone)
    starts, _ = calendar.spanning(np.array([span.start]), np.array([span.end]))
    return starts.searchsorted(windows.start, "right")
