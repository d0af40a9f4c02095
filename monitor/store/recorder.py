"""Buffers a model's results and events until they have been written to the state."""

import json
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace

from monitor.config import Model
from monitor.config.definition import settings
from monitor.errors import StateError
from monitor.results import Event, Record, RevisionCause, VersionResult
from monitor.store.documents import JsonObject, definition_of, to_text
from monitor.store.event_log import LastLogged, append_events
from monitor.store.events import alert_events, config_events, revision_event
from monitor.store.record_writer import RecordWriter, UnwrittenRecord
from monitor.store.records import StoredRecord, key_of, read_keys
from monitor.store.writer import Writer
from monitor.tables import Ints
from monitor.windows import DAY

_SLOW_WRITE_SECONDS = 30


class Recorder:
    def __init__(self, writer: Writer, name: str) -> None:
        self._writer, self._name = writer, name
        self._lock = threading.RLock()
        self._newest: StoredRecord | None = None
        self._judged: Sequence[VersionResult] | None = None
        self._last_logged = writer.last_logged.get(name, LastLogged())
        self._record_writers: dict[str, RecordWriter] = {}  # by key, like the next
        self._unwritten: dict[str, UnwrittenRecord] = {}
        self._events: list[Event] = []
        self._has_lost_segments = False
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

    @property
    def is_written(self) -> bool:
        """Whether all that was noted is in the state."""
        with self._lock:
            return not (self._unwritten or self._events)

    def take_lost_segments(self) -> bool:
        """True once after segment days were lost from the state. They load as empty until they are recomputed."""
        with self._lock:
            has_lost, self._has_lost_segments = self._has_lost_segments, False
            return has_lost

    def open(self, model: Model) -> StoredRecord | None:
        """The newest record of the model's shape, written or not."""
        key = key_of(model)
        with self._lock:
            if self._newest and self._newest.key == key:
                return self._newest
            if key in self._unwritten:
                return self._unwritten[key].stored
        stored = self._writer.read(self._record_writer(key).read)
        with self._lock:
            self._newest = self._newest or stored
        return stored

    @property
    def logged_settings(self) -> JsonObject | None:
        """The model's config as the event log has it. None if it is not monitored."""
        return self._last_logged.settings

    def open_last_used(self) -> StoredRecord | None:
        """The most recently used record, for a model whose config is broken and whose shape is therefore unknown."""
        keys = self._writer.read(lambda connection: read_keys(connection, self._name))
        return self._writer.read(self._record_writer(keys[-1]).read) if keys else None

    def note_config(self, model: Model | None, now: int) -> None:
        """None: the model has left the config."""
        current = json.loads(to_text(settings(model))) if model else None
        with self._lock:
            self._events += config_events(now, self._name, self._last_logged.settings, current)
            self._last_logged = replace(self._last_logged, settings=current)
            if model is None:
                self.note_alerts((), now)
                self._newest = None

    def note_events(self, events: Sequence[Event]) -> None:
        with self._lock:
            self._events += events

    def note_alerts(self, versions: Sequence[VersionResult], now: int) -> None:
        with self._lock:
            if versions is not self._judged:
                events, alerts = alert_events(now, self._name, self._last_logged.alerts, versions)
                self._events += events
                self._last_logged, self._judged = replace(self._last_logged, alerts=alerts), versions

    def note_record(
        self,
        model: Model,
        before: StoredRecord | None,
        record: Record,
        changed: Ints,
        revised: Ints,
        last_success: int,
        cause: RevisionCause = "data",
    ) -> StoredRecord:
        """`changed` and `revised` are starts of windows that differ from those of `before`."""
        stored = StoredRecord(key_of(model), definition_of(model), record, last_success)
        follows, days = before.last_success if before else None, set((changed // DAY).tolist())
        with self._lock:
            if earlier := self._unwritten.get(stored.key):
                follows, days = earlier.follows, earlier.changed_days | days
            self._unwritten[stored.key], self._newest = UnwrittenRecord(stored, follows, days), stored
            if before and len(revised):
                old, new = before.record.windows, record.windows
                self._events.append(revision_event(record.as_of, model, revised, old, new, cause))
        return stored

    def flush(self) -> Future[None]:
        """Queues one transaction that writes everything noted so far. If it fails, the next flush tries again."""
        with self._lock:
            if self._queued is None:
                self._unwritten_since = self._unwritten_since or time.monotonic()
                self._queued = self._writer.submit(self._write)
            return self._queued

    def _write(self) -> None:
        with self._lock:
            self._queued = None
            records, events, last_logged = dict(self._unwritten), list(self._events), self._last_logged
        try:
            if records or events:
                self._commit(records, events, last_logged)
        except Exception as error:
            self._failure = error
            raise
        with self._lock:
            del self._events[: len(events)]
            for key, written in records.items():
                if (newer := self._unwritten.pop(key)) is not written:
                    self._unwritten[key] = replace(newer, follows=written.stored.last_success)
            self._failure, self._unwritten_since = None, time.monotonic() if self._queued else None

    def _commit(self, records: dict[str, UnwrittenRecord], events: list[Event], last_logged: LastLogged) -> None:
        with self._writer.transaction() as connection:
            days = {key: self._record_writer(key).write(connection, record) for key, record in records.items()}
            if events:
                append_events(connection, self._name, events, last_logged)
        for key, written in records.items():
            self._record_writer(key).note_commit(written.stored.record, days[key])

    def _record_writer(self, key: str) -> RecordWriter:
        with self._lock:
            if key not in self._record_writers:
                self._record_writers[key] = RecordWriter(self._name, key, self._writer.page_reader, self._note_loss)
            return self._record_writers[key]

    def _note_loss(self) -> None:
        with self._lock:
            self._has_lost_segments = True


def monitored(last_logged: Mapping[str, LastLogged]) -> list[str]:
    """The models that were in the config when the state was last written."""
    return [name for name, logged in last_logged.items() if logged.settings]


def note_departures(writer: Writer, names: Collection[str], now: int) -> dict[str, Recorder]:
    """Logs the models that the state knows and the config no longer names, and gives their recorders."""
    gone = [name for name in monitored(writer.last_logged) if name not in names]
    recorders = {name: Recorder(writer, name) for name in gone}
    for recorder in recorders.values():
        recorder.note_config(None, now)
        recorder.flush()
    return recorders
