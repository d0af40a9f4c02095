"""Reading a state beside its writer, for `history`, `audit` and `backfill`. Nothing here changes it."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial

from sqlalchemy import Connection

from monitor.config import Config, Model, Settings
from monitor.results import Event, Record
from monitor.segments import SegmentDay
from monitor.store import revisions
from monitor.store.database import engine_for, explaining_errors
from monitor.store.event_log import read_events, read_last_logged
from monitor.store.location import Location
from monitor.store.page_tables import read_days
from monitor.store.pages import decode
from monitor.store.recorder import monitored
from monitor.store.records import StoredRecord, key_of, read_keys, read_record
from monitor.store.schema import SEGMENT_PAGES
from monitor.tables import Windows

_DECODED_DAYS = 4


@dataclass(frozen=True, eq=False)
class ModelState:
    """All that the state holds of a model."""

    record: Record | None  # for the model's present shape (see `config/definition.py`)
    events: list[Event]
    archived: list[StoredRecord]  # under its other shapes, oldest first
    last_success: int | None


def read_state(
    config: Config, names: Collection[str] | None = None, *, archived: bool = False
) -> dict[str, ModelState]:
    """Of the config's models, or of those named; {} if there is no state."""
    with _connected(config) as connection:
        if connection is None:
            return {}
        chosen = config.models if names is None else names
        return {name: _read_model(connection, config.models[name], archived) for name in chosen}


def monitored_names(settings: Settings) -> list[str]:
    with _connected(settings) as connection:
        return [] if connection is None else monitored(read_last_logged(connection))


@contextmanager
def _connected(settings: Settings) -> Iterator[Connection | None]:
    """None if there is no state."""
    location = Location(settings.state)
    if location.missing:
        yield None
        return
    with explaining_errors(location), ExitStack() as stack:
        engine = engine_for(location)
        stack.callback(engine.dispose)
        connection = stack.enter_context(engine.connect())
        revision = revisions.revision_of(connection, location)
        if revision is not None and revision != revisions.REVISION:
            connection = stack.enter_context(revisions.upgraded_copy(connection, revision))
        yield None if revision is None else connection


def _read_model(connection: Connection, model: Model, archived: bool) -> ModelState:
    key = key_of(model)
    present = read_record(connection, key, _fetch_segments)
    others = [other for other in read_keys(connection, model.name) if other != key] if archived else []
    return ModelState(
        record=present.record if present else None,
        events=read_events(connection, model.name),
        archived=[found for other in others if (found := read_record(connection, other, _fetch_segments))],
        last_success=present.last_success if present else None,
    )


def _fetch_segments(connection: Connection, key: str, classes: int) -> dict[int, SegmentDay]:
    """The pages are fetched now, since the writer may replace them once this transaction ends."""
    pages = read_days(connection, SEGMENT_PAGES, key)
    for page in pages.values():
        page.verify()

    @lru_cache(_DECODED_DAYS)
    def load(day: int) -> Windows:
        return decode([pages[day]], classes)

    return {day: SegmentDay(partial(load, day)) for day in pages}
