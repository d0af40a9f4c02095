"""What the event log says about lost rows, outages, rebuilds and the row store."""

from typing import Any

import numpy as np

from monitor.config import Model
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.losses import Loss, side_of
from monitor.results import DataQuality, Event, EventKind
from monitor.tables import Windows
from monitor.windows import DAY, EARLIEST, LATEST, Span, clock, rfc3339
from monitor.wording import plural


def loss_events(model: Model, before: Checkpoint, losses: list[Loss]) -> list[Event]:
    """At most one of each kind for predictions, and for labels."""
    events = {}
    for loss in losses:
        side, noun = side_of(model, loss.what), loss.what.removesuffix("s")
        logged, until = before.bookmark(side).expired_until, loss.expired_until
        # Some sources expire rows every few minutes, so this is logged once for each day that it reaches.
        if until is not None and (logged is None or until // DAY > logged // DAY):
            newest = model.calendar.label(until - 1)
            message = f"Expired from the source: {plural(loss.expired, noun)}, up to {newest}. Results stand."
            if logged is None:
                message += " If they were wrong and not just old, `--rebuild` this model for just their range."
            details = {"source": side, "rows": loss.expired, "until": rfc3339(until)}
            events["expiry", loss.what] = _event(model, "expiry", message, details)
        if removed := loss.removed + loss.superseded:
            message = f"Removed from the source: {plural(removed, noun)}. This correction applies."
            events["correction", loss.what] = _event(model, "correction", message, {"source": side, "rows": removed})
    return list(events.values())


def trouble_events(model: Model, before: DataQuality, after: DataQuality) -> list[Event]:
    """When an outage or a fault of the row store begins or ends."""
    events = []
    if outage := after.outage or before.outage:
        details = {"source": outage.source, "reason": outage.reason, "ended": after.outage is None}
        if after.outage is None:
            events.append(_event(model, "outage", "The outage is over.", details))
        elif before.outage is None:
            events.append(_event(model, "outage", outage.message, details))
    if after.row_store_lost != before.row_store_lost:
        message = "Files of the row store were missing or damaged, so the sources are read again."
        events.append(_event(model, "row_store", message, {"state": "lost"}))
    if after.row_store_fault and not before.row_store_fault:
        events.append(_event(model, "row_store", after.row_store_fault, {"state": "failed"}))
    if before.row_store_fault and not after.row_store_fault:
        events.append(_event(model, "row_store", "The row store works again.", {"state": "ok"}))
    return events


def rebuild_event(model: Model, span: Span, before: Windows, after: Windows) -> Event:
    ends = {word: time for word, time in (("from", span.start), ("to", span.end)) if EARLIEST < time < LATEST}
    words = "".join(f" {word} {model.calendar.label(time)}" for word, time in ends.items())
    message = f"Rebuilt from the sources{',' * bool(words)}{words}."
    if dropped := len(np.setdiff1d(before.start, after.start)):
        message += f" This dropped {plural(dropped, 'window')} whose rows they no longer have."
    if len(spared := np.setdiff1d(after.start[after.kept], before.start[before.kept])):
        first = model.calendar.label(int(spared[0]))
        message += f" Lost rows outside that range still count, in {plural(len(spared), 'window')} from {first} on."
    details = {"rebuild": True} | {word: rfc3339(time) for word, time in ends.items()}
    return _event(model, "config", message, details)


def _event(model: Model, kind: EventKind, message: str, details: dict[str, Any]) -> Event:
    return Event(clock(), model.name, kind, message, details)
