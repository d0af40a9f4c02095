"""Reading and writing the tables of the state."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from monitor.results import Event, Feed, Record
from monitor.store.entries import Change, Entry, Standing, digest, to_text
from monitor.store.pages import Page, decode, encode, pages_of
from monitor.store.schema import events, models, pages, records

_REFERENCE = -(2**31)  # the day under which a record's `reference` is filed

_LAST_SUCCESS = select(records.c.last_success).where(records.c.key == bindparam("key"))
_DELETE_PAGE = pages.delete().where(pages.c.record == bindparam("key"), pages.c.day == bindparam("day"))


def read_entry(connection: Connection, key: str) -> Entry | None:
    row = connection.execute(records.select().where(records.c.key == key)).first()
    if row is None:
        return None
    definition, fields = json.loads(row.definition), json.loads(row.fields)
    query = select(*(pages.c[name] for name in Page._fields)).where(pages.c.record == key).order_by(pages.c.day)
    stored = [Page(*page) for page in connection.execute(query)]
    classes = len(definition["classes"])
    record = Record(
        as_of=fields["as_of"],
        summaries=decode(stored[1:], classes),
        reference=decode(stored[:1], classes),
        basis=fields["basis"],
        feed=Feed(**fields["feed"]),
    )
    return Entry(key, definition, record, row.last_success)


def read_keys(connection: Connection, model: str) -> Sequence[str]:
    query = select(records.c.key).where(records.c.model == model).order_by(records.c.last_success)
    return connection.scalars(query).all()


def read_standings(connection: Connection) -> dict[str, Standing]:
    return {name: Standing(**json.loads(standing)) for name, standing in connection.execute(models.select())}


def read_events(connection: Connection, model: str) -> list[Event]:
    query = select(events.c.event).where(events.c.model == model).order_by(events.c.position)
    return [Event(**json.loads(text)) for text in connection.scalars(query)]


def write_change(connection: Connection, model: str, change: Change) -> None:
    entry, record = change.entry, change.entry.record
    found = connection.scalar(_LAST_SUCCESS, {"key": entry.key})
    # If the state is not as this process left it (it was restored, or deleted), changed pages alone would not do.
    whole = found is None or found != change.replaces
    new_reference = whole or change.new_reference
    if whole:
        connection.execute(pages.delete().where(pages.c.record == entry.key))
    elif days := [*change.days, *([_REFERENCE] if new_reference else [])]:
        connection.execute(_DELETE_PAGE, [{"key": entry.key, "day": day} for day in days])
    batch, size = [encode(_REFERENCE, record.reference)] if new_reference else [], 0
    for page in pages_of(record.summaries, None if whole else change.days):
        batch.append(page)
        size += len(page.numbers) + len(page.sketches)
        if size > 4_000_000:
            _insert_pages(connection, entry.key, batch)
            batch, size = [], 0
    _insert_pages(connection, entry.key, batch)

    fields = {
        "as_of": record.as_of,
        "basis": record.basis,
        "feed": vars(record.feed) | {"rejected": dict(record.feed.rejected)},
    }
    row: dict[str, Any] = {"definition": to_text(entry.definition), "fields": to_text(fields)}
    statement = records.insert() if found is None else records.update().where(records.c.key == entry.key)
    connection.execute(statement, row | {"key": entry.key, "model": model, "last_success": entry.last_success})


def _insert_pages(connection: Connection, key: str, batch: list[Page]) -> None:
    if batch:
        connection.execute(pages.insert(), [{"record": key, **page._asdict()} for page in batch])


def write_events(connection: Connection, model: str, new: Sequence[Event], standing: Standing) -> None:
    """Leaves out events that are there: a commit can succeed and its answer be lost."""
    texts = {digest(text): text for text in (to_text(vars(event)) for event in new)}
    newest = select(events.c.digest).where(events.c.model == model).order_by(events.c.position.desc())
    known = set(connection.scalars(newest.limit(len(texts))))
    if rows := [{"model": model, "digest": key, "event": text} for key, text in texts.items() if key not in known]:
        connection.execute(events.insert(), rows)
    connection.execute(models.delete().where(models.c.name == model))
    connection.execute(models.insert(), {"name": model, "standing": to_text(vars(standing))})
