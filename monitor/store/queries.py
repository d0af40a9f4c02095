"""Reading and writing the tables of the state."""

import itertools
import json
from collections.abc import Sequence

from monitor.results import DataQuality, Event, Record
from monitor.segments import Segments
from monitor.store.connection import Connection
from monitor.store.entries import Change, Entry, Standing, digest, to_text
from monitor.store.pages import Page, decode, encode, pages_of

_REFERENCE = -(2**31)  # the day under which a record's `reference` is filed


def read_entry(connection: Connection, key: str) -> Entry | None:
    rows = connection.run("SELECT definition, fields, last_success FROM recallwatch_records WHERE key = :key", key=key)
    if not rows:
        return None
    definition, fields, last_success = json.loads(rows[0][0]), json.loads(rows[0][1]), rows[0][2]
    query = f"SELECT {', '.join(Page._fields)} FROM recallwatch_pages WHERE record = :key ORDER BY day"
    pages, classes = [Page(*row) for row in connection.run(query, key=key)], len(definition["classes"])
    summaries = decode(pages[1:], classes)
    record = Record(
        as_of=fields["as_of"],
        windows=summaries.unsegmented(),
        segments=Segments.of(summaries.segmented()),
        reference=decode(pages[:1], classes),
        basis=fields["basis"],
        quality=DataQuality(**fields["feed"]),
    )
    return Entry(key, definition, record, last_success)


def read_keys(connection: Connection, model: str) -> list[str]:
    query = "SELECT key FROM recallwatch_records WHERE model = :model ORDER BY last_success"
    return [key for (key,) in connection.run(query, model=model)]


def read_standings(connection: Connection) -> dict[str, Standing]:
    rows = connection.run("SELECT name, standing FROM recallwatch_models")
    return {name: Standing(**json.loads(standing)) for name, standing in rows}


def read_events(connection: Connection, model: str) -> list[Event]:
    query = "SELECT event FROM recallwatch_events WHERE model = :model ORDER BY position"
    return [Event(**json.loads(text)) for (text,) in connection.run(query, model=model)]


def write_change(connection: Connection, model: str, change: Change) -> None:
    entry, record, key = change.entry, change.entry.record, change.entry.key
    found = connection.run("SELECT last_success FROM recallwatch_records WHERE key = :key", key=key)
    connection.run("DELETE FROM recallwatch_records WHERE key = :key", key=key)
    fields = {"as_of": record.as_of, "basis": record.basis, "feed": vars(record.quality)}
    connection.run(
        "INSERT INTO recallwatch_records VALUES (:key, :model, :definition, :last_success, :fields)",
        key=key,
        model=model,
        definition=to_text(entry.definition),
        last_success=entry.last_success,
        fields=to_text(fields),
    )
    # If the state is not as this process left it (it was restored, or deleted), changed pages alone would not do.
    whole = not found or found[0][0] != change.replaces
    reference = [encode(_REFERENCE, record.reference)] if whole or change.new_reference else []
    if whole:
        connection.run("DELETE FROM recallwatch_pages WHERE record = :key", key=key)
    else:
        days = [*change.days, *(page.day for page in reference)]
        delete = "DELETE FROM recallwatch_pages WHERE record = :key AND day = :day"
        connection.run_each(delete, [{"key": key, "day": day} for day in days])
    insert = "INSERT INTO recallwatch_pages VALUES (:key, :day, :checksum, :header, :numbers, :sketches)"
    pages = itertools.chain(reference, pages_of(record.summaries, None if whole else change.days))
    while batch := list(itertools.islice(pages, 16)):
        connection.run_each(insert, [{"key": key, **page._asdict()} for page in batch])


def write_events(connection: Connection, model: str, new: Sequence[Event], standing: Standing) -> None:
    """Leaves out events that are there: a commit can succeed and its answer be lost."""
    texts = {digest(text): text for text in (to_text(vars(event)) for event in new)}
    newest = "SELECT digest FROM recallwatch_events WHERE model = :model ORDER BY position DESC LIMIT :count"
    known = {key for (key,) in connection.run(newest, model=model, count=len(texts))}
    connection.run_each(
        "INSERT INTO recallwatch_events (model, digest, event) VALUES (:model, :digest, :event)",
        [{"model": model, "digest": key, "event": text} for key, text in texts.items() if key not in known],
    )
    connection.run("DELETE FROM recallwatch_models WHERE name = :model", model=model)
    connection.run("INSERT INTO recallwatch_models VALUES (:model, :text)", model=model, text=to_text(vars(standing)))
