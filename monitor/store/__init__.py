"""The state: stored windows and the event log, in SQLite or PostgreSQL."""

from collections.abc import Collection
from contextlib import closing

from monitor.config import Config
from monitor.errors import StateError
from monitor.store import queries, schema
from monitor.store.database import StateDatabase
from monitor.store.entries import Stored, key_of
from monitor.store.location import Location

__all__ = ["Stored", "read_state"]


def read_state(config: Config, names: Collection[str] | None = None, *, archived: bool = False) -> dict[str, Stored]:
    """What is stored about the config's models, or those named; {} if there is no state. Works beside the writer."""
    location = Location(config.state)
    if location.missing:
        return {}
    with closing(StateDatabase(location, writer=False)) as database, database.transaction() as connection:
        revision = schema.revision_of(connection, str(location))
        if revision is None:
            return {}
        if revision != schema.REVISION:
            raise StateError(f"{location}: this state is from an older release. `recallwatch run` upgrades it.")
        stored = {}
        for name in config.models if names is None else names:
            key = key_of(config.models[name])
            entry = queries.read_entry(connection, key)
            others = [other for other in queries.read_keys(connection, name) if other != key] if archived else []
            stored[name] = Stored(
                record=entry.record if entry else None,
                events=queries.read_events(connection, name),
                archived=[found for other in others if (found := queries.read_entry(connection, other))],
                last_success=entry.last_success if entry else None,
            )
        return stored
