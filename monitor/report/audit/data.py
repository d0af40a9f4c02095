"""What an audit rests on: the source merged with the state, cut to the audited period."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import columns_ahead
from monitor.config import Model
from monitor.engine.time_index import first_settled
from monitor.errors import InputError
from monitor.refresh.cases.scan import SpareScan, refresh_with_scan
from monitor.refresh.evaluation import conclude
from monitor.refresh.period import within
from monitor.refresh.refresher import Refresher
from monitor.refresh.snapshot import ModelResult
from monitor.report.audit.analyses import columns_of_an_audit, every_finding
from monitor.results import Event, Health, Record
from monitor.store.reader import ModelState
from monitor.tables import Windows
from monitor.windows import EARLIEST, LATEST, Span


@dataclass(frozen=True)
class AuditPeriod:
    start: int | None
    end: int | None
    now: int
    is_as_of: bool = False  # whether `now` was asked for, and is not the clock

    @property
    def bounds(self) -> Span:
        return Span(EARLIEST if self.start is None else self.start, LATEST if self.end is None else self.end)


@dataclass(frozen=True, eq=False)
class AuditData:
    period: AuditPeriod
    history: ModelResult  # of all time up to now
    events: list[Event] | None  # the whole log up to now; None without a state
    analyses: list[Finding]  # those that need rows; none if the source cannot be read

    @cached_property
    def result(self) -> ModelResult:
        """The period's windows and incidents, and the checks as they stood at its end."""
        return within(self.history, self.history.config.calendar.windows_starting_in(self.period.bounds))

    @cached_property
    def span(self) -> Span:
        """The period in whole windows. An end that was not given is that of the data."""
        model, windows = self.history.config, self.result.versions[0].windows
        start, end = model.calendar.windows_starting_in(self.period.bounds)
        if not len(windows):
            edge = start if self.period.start is not None else min(end, self.period.now)
            return Span(edge, edge if self.period.end is None else end)
        first = first_settled(windows.start, windows.end, windows.rows, model.window.nominal)
        return Span(
            int(windows.start[first]) if self.period.start is None else start,
            int(windows.end[-1]) if self.period.end is None else end,
        )

    @cached_property
    def final(self) -> Windows:
        """The period's final windows, of all versions together."""
        windows = self.result.versions[0].windows
        return windows.where(windows.final)


def gather(model: Model, stored: ModelState | None, period: AuditPeriod, warn: Callable[[str], None]) -> AuditData:
    now = period.now
    record = _as_of(model, stored.record, now) if stored and stored.record else None
    try:
        if record is None:
            update, scan = refresh_with_scan(model, now, columns_ahead(model, columns_of_an_audit))
        else:  # it reads only what has changed since, which would not do for the analyses
            update, scan = Refresher(model, record).refresh(now), SpareScan()
    except InputError as error:
        if record is None:
            raise
        warn(f"{model.name} is audited from the state alone. {error}")
        result, analyses = replace(conclude(model, record, now), health=Health(False, error=error.summary)), []
    else:
        for warning in update.warnings:
            warn(warning)
        result, analyses = update.result, _analyses(update.result, period, scan)
    events = [event for event in stored.events if event.time <= now] if stored and stored.events else None
    return AuditData(period, result, events, analyses)


def _as_of(model: Model, record: Record, now: int) -> Record:
    """A state that is ahead of `now` lends only the windows that could have been final by then."""
    if record.as_of <= now:
        return record
    record = record.until(now - (model.labels_complete_after or 0))
    quality = record.quality
    quality = replace(
        quality,
        newest_prediction=int(record.windows.newest.max()) if len(record.windows) else None,
        newest_label=quality.newest_label and min(quality.newest_label, now),
    )
    return replace(record, as_of=now, quality=replace(quality, outage=None), checkpoint=None)


def _analyses(result: ModelResult, period: AuditPeriod, scan: SpareScan) -> list[Finding]:
    start, end = result.config.calendar.windows_starting_in(period.bounds)
    scope = Scope(start=None if period.start is None else start, end=None if period.end is None else end)
    try:
        return every_finding(result, scope, scan)
    except InputError as error:  # the rows could not be read a second time; the windows still tell their part
        title = "The sections that need rows"
        return [Finding(kind="rows", model=result.name, title=title, status="unknown", verdict=error.summary)]
