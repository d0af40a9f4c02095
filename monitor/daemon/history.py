"""What `history` shows of a state."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pydantic_core

from monitor.config import Model
from monitor.errors import printable
from monitor.refresh.evaluation import conclude
from monitor.refresh.snapshot import ModelResult, UnloadedModel
from monitor.report.encoding import csv_rows
from monitor.results import Event, Record
from monitor.segments import Segments
from monitor.store.records import StoredRecord
from monitor.windows import SECOND, rfc3339


def stored_result(model: Model, record: Record | None, now: int) -> ModelResult:
    """At a time before the last refresh, only the windows that had ended by then."""
    if record and now < record.as_of:
        record = record.until(now)
    return conclude(model, record, now)


def archived_results(name: str, entries: Sequence[StoredRecord], now: int) -> Iterator[ModelResult]:
    for number, entry in enumerate(entries, start=1):
        record, segments = entry.record, entry.record.segments.load()
        final_segments = Segments.of(segments.where(segments.final))
        final = replace(record, windows=record.windows.where(record.windows.final), segments=final_segments)
        yield stored_result(entry.model(f"{name} (archived {number})"), final, now)


def print_events(events: list[Event], format: str, down: Sequence[UnloadedModel] = ()) -> None:
    events = sorted(events, key=lambda event: event.time)
    rows = [("time", "model", "kind", "message")]
    rows += [(rfc3339(event.time // SECOND * SECOND), event.model, event.kind, event.message) for event in events]
    rows += [("", model.name, "down", model.error) for model in down]
    if format == "json":
        entries = [vars(event) | {"time": rfc3339(event.time)} for event in events]
        errors = {"down": {model.name: model.error for model in down}} if down else {}
        lines = [pydantic_core.to_json({"events": entries, **errors}, inf_nan_mode="null"), b"\n"]
    elif format == "csv":
        lines = list(csv_rows(list(np.array(rows, object).T)))
    else:
        model_width = max(len(model) for _, model, _, _ in rows)
        kind_width = max(len(kind) for _, _, kind, _ in rows)
        texts = (
            printable(f"{time:20}  {model:{model_width}}  {kind:{kind_width}}  {message}")
            for time, model, kind, message in rows
        )
        lines = [f"{text}\n".encode() for text in texts]
    sys.stdout.buffer.writelines(lines)
    sys.stdout.buffer.flush()
