"""Reading and appending to the event log."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from monitor.results import Event
from monitor.store.causes import with_causes
from monitor.store.documents import JsonObject, decode_event, digest, encode_event, to_text
from monitor.store.events import AlertKey
from monitor.store.schema import EVENTS, MODELS


@dataclass(frozen=True)
class LastLogged:
    """What the event log last said of a model, so that a restart repeats nothing."""

    settings: JsonObject | None = None  # None: not in the config
    alerts: Sequence[AlertKey] = ()  # those that are open


def read_last_logged(connection: Connection) -> dict[str, LastLogged]:
    return {
        row.name: LastLogged(json.loads(row.settings), [AlertKey.from_json(alert) for alert in json.loads(row.alerts)])
        for row in connection.execute(select(MODELS))
    }


def read_events(connection: Connection, model: str) -> list[Event]:
    query = select(EVENTS.c.event).filter_by(model=model).order_by(EVENTS.c.position)
    return list(with_causes(map(decode_event, connection.scalars(query))))


def append_events(connection: Connection, model: str, events: Sequence[Event], last_logged: LastLogged) -> None:
    """Skips events that are already stored, because a commit can succeed even though its reply is lost."""
    texts = {digest(text): text for text in map(encode_event, events)}
    newest = select(EVENTS.c.digest).filter_by(model=model).order_by(EVENTS.c.position.desc()).limit(len(texts))
    known = set(connection.scalars(newest))
    if rows := [{"model": model, "digest": key, "event": text} for key, text in texts.items() if key not in known]:
        connection.execute(insert(EVENTS), rows)
    settings, alerts = to_text(last_logged.settings), to_text([alert.as_json() for alert in last_logged.alerts])
    connection.execute(delete(MODELS).filter_by(name=model))
    connection.execute(insert(MODELS), {"name": model, "settings": settings, "alerts": alerts})
