"""The audit's account of what happened: alerts, revisions and config changes from the log, and the data's condition."""

from typing import Any

import numpy as np

from monitor.analysis.finding import Cell, ReportTable
from monitor.config import Model
from monitor.config.written import may_be_secret
from monitor.report.audit.data import AuditData
from monitor.results import Event
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import ratio
from monitor.store.causes import cause_in_words
from monitor.store.events import describe_change
from monitor.windows import LATEST, format_duration, parse_time
from monitor.wording import date_range, number, plural, wall_clock

_ALERT_KEY = ("version", "kind", "class", "metric", "segment", "segment_value", "column")


def log_tables(evidence: AuditData) -> list[ReportTable]:
    """What bears on the period, including what was decided after its end while its labels came in."""
    if evidence.events is None:
        return []
    model, (start, end) = evidence.result.config, evidence.period.bounds
    settled = end + (model.labels_complete_after or 0) + model.refresh

    def when(time: int | None) -> str | None:
        return None if time is None else wall_clock(time, model.timezone)

    alerts = [
        (when(raised.time), when(cleared) or "still open", raised.message)
        for raised, cleared in _alerts(evidence.events)
        if raised.time < settled and (cleared or LATEST) > start
    ]
    revised = [event for event in evidence.events if event.kind == "revised"]
    revisions = [(when(event.time), *row) for event in revised for row in _revisions(model, event, start, end)]
    recomputations = [(when(event.time), *row) for event in revised for row in _recomputed(model, event, start, end)]
    changes = [
        (when(one.time), _config_change(one))
        for one in evidence.events
        if one.kind == "config" and start <= one.time < end
    ]
    return [
        ReportTable("alerts", "Alerts as they were really raised", ("raised", "cleared", "alert"), alerts),
        ReportTable(
            "revisions", "Final windows revised by late or corrected data", ("revised", "window", "change"), revisions
        ),
        ReportTable(
            "recomputations",
            "Final windows recomputed after a config change or a rebuild",
            ("recomputed", "windows", "cause"),
            recomputations,
        ),
        ReportTable("config_changes", "Config changes", ("time", "change"), changes),
    ]


def _config_change(event: Event) -> str:
    """The log has values with their environment variables filled in, so only those that cannot be secret are given."""
    if "changes" not in event.details:
        return event.message
    said = [
        key if may_be_secret(key) else describe_change(key, change) for key, change in event.details["changes"].items()
    ]
    return f"Changed {'; '.join(said)}."


def _alerts(events: list[Event]) -> list[tuple[Event, int | None]]:
    """Each raising, with the time of its clearing."""
    following: dict[tuple[Any, ...], int] = {}
    alerts = []
    for event in reversed(events):
        key = tuple(map(event.details.get, _ALERT_KEY))
        if event.kind == "cleared":
            following[key] = event.time
        elif event.kind == "raised":
            alerts.append((event, following.pop(key, None)))
    return alerts[::-1]


def _revisions(model: Model, event: Event, start: int, end: int) -> list[tuple[str, str]]:
    """The period's windows that late or corrected data changed."""
    details, label = event.details, model.calendar.label
    windows = {parse_time(window["start"], model.timezone): window for window in details["windows"]}
    rows = [
        (label(time), _change(one["before"], one["after"]))
        for time, one in windows.items()
        if start <= time < end and one["cause"] == "data"
    ]
    first, detailed = parse_time(details["from"], model.timezone), min(windows)
    if details["cause"] == "data" and details["count"] > len(windows) and first < end and detailed > start:
        rows.insert(0, (f"from {label(first)}", f"{details['count'] - len(windows):,} windows, not logged one by one"))
    return rows


def _recomputed(model: Model, event: Event, start: int, end: int) -> list[tuple[str, str]]:
    """One row for all the windows of the event, if they reach into the period."""
    details = event.details
    first, last = (parse_time(details[key], model.timezone) for key in ("from", "to"))
    if details["cause"] == "data" or first >= end or last < start:
        return []
    dates = date_range(model.calendar, first, model.calendar.window_of(last)[1])
    return [(f"{plural(details['count'], 'window')}, {dates}", cause_in_words(details["cause"], details["keys"]))]


def _change(before: dict[str, Any] | None, after: dict[str, Any] | None) -> str:
    if before is None or after is None:
        return "added" if after else "removed"
    parts = [
        f"{noun} from {before[key]:,} to {after[key]:,}"
        for key, noun in (("rows", "rows"), ("labeled", "labelled rows"))
        if before[key] != after[key]
    ]
    for name in before["recall"] | after["recall"]:
        old, new = before["recall"].get(name), after["recall"].get(name)
        if old != new:
            parts.append(f"recall of {name} from {number(old)} to {number(new)}")
    return "; ".join(parts) or "the same counts, with other labels or scores"


def quality_table(evidence: AuditData) -> ReportTable:
    result = evidence.result
    windows, quality = result.versions[0].windows, result.quality
    gaps = np.rint((windows.start[1:] - windows.end[:-1]) / result.config.window.nominal)
    rows: list[tuple[str, Cell]] = [
        ("Rows", int(windows.rows.sum())),
        ("Labelled by the source", int(windows.sourced.sum())),
        ("Labelled by unlabeled_as", int((windows.labeled - windows.sourced).sum())),
        ("Left unlabelled in final windows", int((windows.rows - windows.labeled)[windows.final].sum())),
        ("Final windows", int(windows.final.sum())),
        ("Provisional windows, which only the charts and the CSV show", int((~windows.final).sum())),
        ("Windows with no rows", int(gaps.sum())),
        ("Windows kept from the state", int(windows.kept.sum())),
        ("Outcomes that match no prediction (whole source)", quality.unmatched_outcomes),
        ("Rows rejected (whole source)", sum(quality.rejected.values())),
        *((f"Rejected as {reason}", count) for reason, count in sorted(quality.rejected.items())),
    ]
    if windows.delay_count.any():
        mean = float(ratio(windows.delay_sum.sum(), windows.delay_count.sum()))
        rows += [
            ("Mean label delay", format_duration(mean)),
            ("Longest delay", format_duration(windows.delay_max.max())),
        ]
    return ReportTable("data_quality", "Data quality", ("measure", "value"), rows)


def versions_table(evidence: AuditData, class_index: int) -> ReportTable:
    model, rows = evidence.result.config, []
    for version in evidence.result.versions[1:]:
        windows = version.windows
        outcomes = ClassCounts.of(windows.confusion[windows.final])
        caught, cases = outcomes.true_positive[:, class_index].sum(), outcomes.positives[:, class_index].sum()
        rows.append(
            (
                version.version,
                date_range(model.calendar, windows.start[0], windows.end[-1]),
                int(windows.rows.sum()),
                float(caught / cases) if cases else None,
                sum(incident.kind == "floor" for incident in version.incidents),
            )
        )
    columns = ("version", "period", "rows", f"recall of {model.classes[class_index]}", "floor incidents")
    return ReportTable("versions", "Versions", columns, rows)
