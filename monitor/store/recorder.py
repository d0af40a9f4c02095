"""One model's account with the state: what it has that the state lacks, kept until a write succeeds."""

import json
import threading
import time
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace

from monitor.config import Model
from monitor.config.definition import settings
from monitor.errors import StateError
from monitor.results import Event, Record, VersionResult
from monitor.store.entries import Change, Entry, Standing, entry_of, key_of, to_text
from monitor.store.events import alert_events, config_events, revision_event
from monitor.store.pages import days_of
from monitor.store.queries import read_entry, write_change, write_events
from monitor.store.writer import Writer
from monitor.tables import Ints

_SLOW_WRITE_SECONDS = 30


class Recorder:
    def __init__(self, writer: Writer, name: str) -> None:
        self._writer, self._name = writer, name
        self._lock = threading.RLock()
        self._entry: Entry | None = None
        self._judged: Sequence[VersionResult] | None = None
        self._standing = writer.standings.get(name, Standing())
        self._changes: dict[str, Change] = {}
        self._events: list[Event] = []
        self._queued: Future[None] | None = None
        self._unwritten_since: float | None = None
        self._failure: BaseException | None = None

    @property
    def trouble(self) -> BaseException | None:
        """Why the state lags behind the results, if it does."""
        since = self._unwritten_since
        if self._failure is None and since is not None and time.monotonic() - since > _SLOW_WRITE_SECONDS:
            return StateError(f"{self._writer.location}: the state has not answered for {_SLOW_WRITE_SECONDS}s.")
        return self._failure

    def open(self, model: Model) -> Entry | None:
        """The newest entry of the model's shape, written or not."""
        key = key_of(model)
        with self._lock:
            if self._entry and self._entry.key == key:
                return self._entry
            if key in self._changes:
                return self._changes[key].entry
        entry = self._writer.read(lambda connection: read_entry(connection, key))
        with self._lock:
            self._entry = self._entry or entry
        return entry

    def note_config(self, model: Model | None, now: int) -> None:
        """None: the model has left the config."""
        current = json.loads(to_text(settings(model))) if model else None
        with self._lock:
            self._events += config_events(now, self._name, self._standing.settings, current)
            self._standing = replace(self._standing, settings=current)
            if model is None:
                self.note_alerts((), now)
                self._entry = None

    def note_rebuild(self, now: int) -> None:
        with self._lock:
            self._events.append(Event(now, self._name, "config", "Rebuilt from the sources.", {"rebuild": True}))

    def note_alerts(self, versions: Sequence[VersionResult], now: int) -> None:
        with self._lock:
            if versions is not self._judged:
                events, alerts = alert_events(now, self._name, self._standing.alerts, versions)
                self._events += events
                self._standing, self._judged = replace(self._standing, alerts=alerts), versions

    def note_record(
        self, model: Model, before: Entry | None, record: Record, changed: Ints, revised: Ints, last_success: int
    ) -> Entry:
        """`changed` and `revised` are starts of windows that differ from those of `before`."""
        entry = entry_of(model, record, last_success)
        new_reference = before is None or record.reference is not before.record.reference
        change = Change(entry, before.last_success if before else None, days_of(changed), new_reference)
        with self._lock:
            if earlier := self._changes.get(entry.key):
                change = Change(
                    entry, earlier.replaces, earlier.days | change.days, earlier.new_reference or new_reference
                )
            self._changes[entry.key], self._entry = change, entry
            if before and len(revised):
                summaries = before.record.windows, record.windows
                self._events.append(revision_event(record.as_of, model, revised, *summaries))
        return entry

    def flush(self) -> Future[None]:
        """Has all that is noted written in one transaction. If that fails, the next flush tries again."""
        with self._lock:
            if self._queued is None:
                self._unwritten_since = self._unwritten_since or time.monotonic()
                self._queued = self._writer.submit(self._write)
            return self._queued

    def _write(self) -> None:
        with self._lock:
            self._queued = None
            changes, events, standing = list(self._changes.values()), list(self._events), self._standing
        try:
            if changes or events:
                with self._writer.database.transaction() as connection:
                    for change in changes:
                        write_change(connection, self._name, change)
                    if events:
                        write_events(connection, self._name, events, standing)
        except Exception as error:
            self._failure = error
            raise
        with self._lock:
            del self._events[: len(events)]
            for change in changes:
                key = change.entry.key
                if (newer := self._changes.pop(key)) is not change:
                    self._changes[key] = replace(newer, replaces=change.entry.last_success)
            self._failure, self._unwritten_since = None, time.monotonic() if self._queued else None


def note_departures(writer: Writer, names: Collection[str], now: int) -> dict[str, Recorder]:
    """Logs the models that the state knows and the config no longer names, and gives their recorders."""
    gone = [name for name, standing in writer.standings.items() if standing.settings and name not in names]
    recorders = {name: Recorder(writer, name) for name in gone}
    for recorder in recorders.values():
        recorder.note_config(None, now)
        recorder.flush()
    return recorders
