"""The audited period beside the one before it. It needs summaries alone, so expired rows do not matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from statistics import NormalDist
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np

from monitor.analysis.finding import ReportTable
from monitor.checks.standing import FEWEST_CASES
from monitor.config import Model
from monitor.report.audit.coverage import Coverage, coverage_of
from monitor.report.audit.data import AuditData
from monitor.report.audit.figures import cases_of, values_of
from monitor.stats.counts import as_share
from monitor.stats.intervals import proportion_interval
from monitor.stats.kernels import MetricInputs, independent_cases
from monitor.stats.pooling import pool
from monitor.tables import Windows
from monitor.windows import EARLIEST, Span, rfc3339, to_datetime, to_micros
from monitor.wording import listing, metric_name, stretch_of_time

_FALSE_ALARMS = 0.05  # of all the comparisons together
Change = Literal["worse", "better", "within chance", "too few cases"]


@dataclass(frozen=True)
class PeriodDifference:
    class_name: str
    metric: str
    before: float | None
    now: float | None
    change: Change


@dataclass(frozen=True, eq=False)
class PreviousPeriod:
    span: Span
    coverage: Coverage
    verdict: str
    differences: list[PeriodDifference]

    @property
    def table(self) -> ReportTable:
        rows = [(one.class_name, metric_name(one.metric), one.before, one.now, one.change) for one in self.differences]
        note = "Chance allows for cases that come in clusters, for uneven days, and for the number of comparisons."
        return ReportTable("previous", "", ("class", "metric", "before", "this period", "change"), rows, note)

    def as_json(self) -> dict[str, Any]:
        return {
            "from": rfc3339(self.span.start),
            "to": rfc3339(self.span.end),
            "verdict": self.verdict,
            "coverage": self.coverage.as_json(),
            "differences": [
                {
                    "class": one.class_name,
                    "metric": one.metric,
                    "before": one.before,
                    "after": one.now,
                    "change": one.change,
                    "beyond_chance": one.change in ("worse", "better"),
                }
                for one in self.differences
            ],
        }


def previous_period(evidence: AuditData, classes: Sequence[int], own: Coverage) -> PreviousPeriod | None:
    """None unless the period has both its ends, and final windows."""
    model, period = evidence.result.config, evidence.period
    if period.start is None or period.end is None or not len(evidence.final):
        return None
    span = model.calendar.windows_starting_in(_before(period.bounds, model.timezone))
    if span.start >= span.end:  # the period is shorter than a window
        span = Span(*model.calendar.window_of(evidence.span.start - 1))
    windows, coverage = (
        evidence.history.versions[0].windows.starting_between(*span),
        coverage_of(evidence.history, span),
    )
    when = stretch_of_time(model.calendar, *span)
    if not windows.final.any():
        return PreviousPeriod(span, coverage, f"There is nothing to compare with: no window is final {when}.", [])
    both = Windows.concat([pool(windows.where(windows.final)), pool(evidence.final)])
    differences = differences_between(model, both, classes)
    verdict = f"Compared with the period before, {when}, {_in_words(differences)}."
    for which, seen in (("that", coverage), ("this", own)):
        if not seen.is_enough(seen.is_judged):
            verdict += f" Of {which} period only {seen.seen} could be judged."
    return PreviousPeriod(span, coverage, verdict, differences)


def differences_between(
    model: Model, both: Windows, classes: Sequence[int], false_alarms: float = _FALSE_ALARMS
) -> list[PeriodDifference]:
    """Of two pooled summaries, the earlier first, by Newcombe's interval on their independent cases."""
    compared = [
        (index, metric)
        for index in classes
        for metric in dict.fromkeys(("recall", "precision", *model.floors.get(model.classes[index], ())))
    ]
    z, inputs = NormalDist().inv_cdf(1 - false_alarms / 2 / len(compared)), MetricInputs(both)
    differences = []
    for index, metric in compared:
        values = values_of(both, metric, index)
        change: Change = "too few cases"
        if np.isfinite(values).all() and cases_of(both, metric)[:, index].min().round() >= FEWEST_CASES:
            shares = np.array([as_share(metric, value) for value in values])
            low, high = proportion_interval(shares, independent_cases(inputs, metric)[:, index], z)
            lower, higher = shares.argsort()
            is_sure = shares[higher] - shares[lower] > np.hypot((shares - low)[higher], (high - shares)[lower])
            change = "within chance" if not is_sure else "better" if values[1] > values[0] else "worse"
        before, now = (None if np.isnan(value) else value for value in values.tolist())
        differences.append(PeriodDifference(model.classes[index], metric, before, now, change))
    return differences


def _before(period: Span, zone: ZoneInfo) -> Span:
    """As many months, if it is of whole months, and else as long on the wall clock."""
    start, end = (to_datetime(edge, zone) for edge in period)
    if all(edge.day == 1 and edge.time() == time() for edge in (start, end)):
        year, month = divmod(2 * (12 * start.year + start.month) - (12 * end.year + end.month) - 1, 12)
        first = datetime(year, month + 1, 1, tzinfo=zone)
    else:
        first = start - (end - start)
    return Span(max(to_micros(first), EARLIEST), period.start)


def _in_words(differences: list[PeriodDifference]) -> str:
    def named(change: Change) -> str:
        return listing(
            f"{metric_name(one.metric)} of class {one.class_name}" for one in differences if one.change == change
        )

    changes: tuple[Change, ...] = ("worse", "better")
    if parts := [f"{change} in {named(change)}" for change in changes if named(change)]:
        return f"it did {', and '.join(parts)}, by more than chance"
    if not named("within chance"):
        return "there are too few cases to tell a difference"
    untold = f", but there are too few cases for {named('too few cases')}" * bool(named("too few cases"))
    return f"no difference is more than chance{untold}"
