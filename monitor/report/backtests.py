"""What `backtest` prints."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from monitor.errors import printable
from monitor.refresh.backtest import Backtest
from monitor.refresh.snapshot import UnloadedModel
from monitor.refresh.verdicts import describe, what_can_page
from monitor.report.encoding import spreadsheet_text
from monitor.report.json_results import subject_fields
from monitor.windows import format_duration, rfc3339
from monitor.wording import plural

COLUMNS = (
    "model",
    "version",
    "kind",
    "class",
    "metric",
    "segment",
    "segment_value",
    "raised",
    "cleared",
    "message",
    "column",
)


def alert_rows(backtests: Sequence[Backtest]) -> list[list[Any]]:
    """A row of COLUMNS per alert."""
    rows = []
    for backtest in backtests:
        for alert in backtest.alerts:
            segment, value = alert.incident.segment or (None, None)
            own = {"model": backtest.config.name, "version": alert.version, "segment": segment, "segment_value": value}
            fields = subject_fields(alert.incident) | own
            rows.append([fields.get(name) for name in COLUMNS])
    return rows


def as_text(backtests: Sequence[Backtest], format: str, down: Sequence[UnloadedModel] = ()) -> str:
    if format == "json":
        entries = [
            {
                "model": backtest.config.name,
                "version": version,
                "incidents": [subject_fields(alert.incident) for alert in backtest.alerts if alert.version == version],
            }
            for backtest in backtests
            for version in backtest.versions
        ]
        errors = {"down": {model.name: model.error for model in down}} if down else {}
        return to_json({"as_of": rfc3339(backtests[0].as_of), **errors, "models": entries}).decode() + "\n"
    if format == "table":
        return "\n".join("".join(f"{printable(line)}\n" for line in _lines(backtest)) for backtest in backtests)
    text = io.StringIO()
    failures = [{"model": model.name, "kind": "down", "message": model.error} for model in down]
    cells = [*alert_rows(backtests), *([fields.get(name) for name in COLUMNS] for fields in failures)]
    rows = ([cell and spreadsheet_text(cell) for cell in row] for row in cells)
    csv.writer(text, lineterminator="\n").writerows([COLUMNS, *rows])
    return text.getvalue()


def _lines(backtest: Backtest) -> list[str]:
    model, label, steps = backtest.config, backtest.config.calendar.label, backtest.steps
    if not len(steps):
        return [f"{model.name}: there are no predictions to replay."]
    pages = sum(alert.incident.pages for alert in backtest.alerts)
    lines = [
        f"{model.name}: {plural(pages, 'page')} and {plural(len(backtest.alerts) - pages, 'ticket')}, "
        f"in {plural(len(steps), 'look')} from {label(steps[0])} to {label(steps[-1])}."
    ]
    if not model.has_floors:
        lines.append(f"No floor is set, so {what_can_page(model)}.")
    if not model.has_label_times:
        lines.append("The labels carry no times, so each is taken as known from the moment of its prediction.")
    for alert in backtest.alerts:
        incident = alert.incident
        until = "still open"
        if incident.cleared is not None:
            ended = "cleared" if incident.pages else "ended"  # a ticket may have been replaced by a page, not cleared
            until = f"{ended} {label(incident.cleared)}, after {format_duration(incident.cleared - incident.raised)}"
        kind = "PAGE  " if incident.pages else "ticket"
        lines += [
            "",
            f"{kind} {label(incident.raised)}  {describe(incident, alert.version)} ({until})",
            f"       {incident.message}",
        ]
    return lines
