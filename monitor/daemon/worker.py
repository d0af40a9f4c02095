"""One model in a running process: its refreshes, what they store, and how they are going."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from logging import ERROR, INFO, WARNING
from pathlib import Path
from typing import Any

from monitor import windows
from monitor.config import Model
from monitor.daemon.logs import log, log_fault
from monitor.errors import InputError, StateError
from monitor.refresh.evaluation import conclude
from monitor.refresh.refresher import Refresher, Update
from monitor.refresh.snapshot import ModelResult
from monitor.results import Health
from monitor.store.recorder import Recorder
from monitor.store.records import StoredRecord
from monitor.windows import SECOND, Span, format_duration

Clock = Callable[[], int]

_REMEMBERED_WARNINGS = 200


class _Attempt:
    """A refresh in progress. It owns the refresher, so that a refresh which hangs can be abandoned with it."""

    def __init__(self, model: Model, refresher: Refresher | None, stored: StoredRecord | None) -> None:
        self.model, self.refresher, self.stored = model, refresher, stored
        self.began: float | None = None  # None while it waits its turn

    @property
    def seconds(self) -> float:
        return 0 if self.began is None else time.monotonic() - self.began

    def outlasts(self, timeouts: int) -> bool:
        return self.seconds > timeouts * self.model.timeout / SECOND + 1


class Worker:
    """`clock` is the time that results are judged at. Health and events carry the real time."""

    def __init__(
        self,
        model: Model,
        recorder: Recorder,
        clock: Clock = windows.clock,
        changed: Callable[[], None] = lambda: None,
        *,
        row_store: Path,
        shown: ModelResult | None = None,
    ) -> None:
        """`shown` is the result to show until the model has its own."""
        self.model, self.recorder, self._row_store = model, recorder, row_store
        self._has_lost_segments = False
        self._clock, self._changed = clock, changed
        self._lock = threading.RLock()
        self._refresher: Refresher | None = None
        self._stored: StoredRecord | None = None
        self._attempt: _Attempt | None = None
        self._result = shown
        self._health = Health(source_up=False, is_starting=True, error="The first read has not finished.")
        self._warned: dict[str, None] = {}
        self.closed = False
        recorder.note_config(model, windows.clock())

    def result(self) -> ModelResult:
        """The last results, at the present time and with the present health."""
        with self._lock:
            now, health, attempt = self._clock(), self._health, self._attempt
            self._result = self._result or conclude(self.model, None, now)
            if attempt and attempt.outlasts(timeouts=1):
                allowed = format_duration(attempt.model.timeout)
                health = replace(
                    health, source_up=False, is_starting=False, error=f"A read hangs. `timeout` allows {allowed}."
                )
            if self.recorder.trouble:
                health = replace(health, state_up=False)
            return replace(self._result, as_of=now, health=health)

    @property
    def health(self) -> Health:
        return self._health

    def report(self, **health: Any) -> None:
        with self._lock:
            self._health = replace(self._health, **health)
        self._changed()

    def restore(self) -> None:
        """Shows what is stored. Call it before the first refresh, or not at all."""
        attempt = _Attempt(self.model, None, None)
        self._attempt = attempt
        self._result = self._load(attempt).result(self._clock())
        self._refresher, self._stored, self._attempt = attempt.refresher, attempt.stored, None

    def reconfigure(self, model: Model) -> None:
        """The results stay on show until those of the new config replace them."""
        with self._lock:
            self.model, self._refresher, self._attempt = model, None, None
            self.recorder.note_config(model, windows.clock())
            self.report(refreshing_since=None)
            if model.audit is None:
                self.report(audit_ok=None, audit_last_success=None, audit_due=None)

    def close(self) -> None:
        """A refresh under way will change nothing."""
        with self._lock:
            self.closed, self._attempt = True, None

    def refresh(
        self,
        *,
        rebuild: Span | None = None,
        turn: AbstractContextManager[Any] | None = None,
        patience: float | None = None,
    ) -> None:
        """Reads once it is its `turn`, and waits `patience` seconds for the state. Faults go to health and the log."""
        with self._lock:
            if self.closed or (self._attempt and not self._attempt.outlasts(timeouts=2)):
                return
            if self._attempt:
                self._health = self.result().health
                log(ERROR, "A read hangs, so it is abandoned and a new one starts.", model=self.model.name)
            attempt = self._attempt = _Attempt(self.model, self._refresher, self._stored)
            self._refresher = None
        with turn or nullcontext():
            if self._attempt is not attempt:
                return
            attempt.began, began = time.monotonic(), windows.clock()
            self.report(refreshing_since=began)
            outcome = self._read(attempt, rebuild)
        seconds = attempt.seconds
        with self._lock:
            if self._attempt is not attempt:
                return
            if isinstance(outcome, Update):
                self._note(attempt, outcome)
            result = outcome.result if isinstance(outcome, Update) else self._result
            if result:
                self.recorder.note_alerts(result.versions, windows.clock())
            written = self.recorder.flush()
        wait([written], patience)  # so that whoever sees new gauges finds the same in `history`
        with self._lock:
            if self._attempt is not attempt:
                return
            self._refresher, self._stored, self._attempt = attempt.refresher, attempt.stored, None
            self._result = result
            if attempt.refresher and self.recorder.is_written:
                attempt.refresher.remove_litter()
            self.report(
                source_up=isinstance(outcome, Update),
                is_starting=False,
                error=None if isinstance(outcome, Update) else _public(outcome),
                last_success=attempt.stored.last_success if attempt.stored else self._health.last_success,
                refresh_seconds=seconds,
                refreshing_since=None,
            )
        self._log(outcome, seconds)

    def _load(self, attempt: _Attempt) -> Refresher:
        stored = attempt.stored = self.recorder.open(attempt.model)
        attempt.refresher = Refresher(attempt.model, stored.record if stored else None, self._row_store)
        if stored and self._attempt is attempt:
            self.report(last_success=stored.last_success)
        return attempt.refresher

    def _read(self, attempt: _Attempt, rebuild: Span | None) -> Update | Exception:
        try:
            refresher = attempt.refresher or self._load(attempt)
            if attempt.stored and self._result and self._result.config is not attempt.model:
                self._show(attempt, refresher.result(self._clock()))  # a new floor need not wait for the source
            self._has_lost_segments |= self.recorder.take_lost_segments()
            try:
                update = refresher.refresh(self._clock(), rebuild=rebuild, recomputes_all=self._has_lost_segments)
            except InputError as error:
                self._show(attempt, refresher.result(self._clock()))
                return error
            self._has_lost_segments &= update.result.quality.outage is not None
            return update
        except Exception as error:
            attempt.refresher = None  # it may be half updated
            return error

    def _show(self, attempt: _Attempt, result: ModelResult) -> None:
        with self._lock:
            if self._attempt is attempt:
                self._result = result
        self._changed()

    def _note(self, attempt: _Attempt, update: Update) -> None:
        self.recorder.note_events(update.events)
        attempt.stored = self.recorder.note_record(
            attempt.model, attempt.stored, update.record, update.changed, update.revised, windows.clock(), update.cause
        )

    def _log(self, outcome: Update | Exception, seconds: float) -> None:
        trouble = self.recorder.trouble
        fields: dict[str, Any] = {"model": self.model.name, "seconds": round(seconds, 3)}
        if not isinstance(outcome, Update):
            log_fault("Refresh failed", outcome, **fields)
            return
        for event in outcome.events:
            log(WARNING if event.kind in ("outage", "row_store") else INFO, event.message, model=self.model.name)
        # Ignore a warning's example when comparing, or each new example would log the warning again.
        warnings = {warning.partition(" For example, ")[0]: warning for warning in outcome.warnings}
        for gist, warning in warnings.items():
            if gist not in self._warned:
                log(WARNING, warning, model=self.model.name)
        recent = [old for old in self._warned if old not in warnings][-_REMEMBERED_WARNINGS:]
        self._warned = dict.fromkeys((*recent, *warnings))
        result = outcome.result
        fields |= {
            "rows_read": int(result.quality.rows_read),
            "windows_changed": len(outcome.changed),
            "windows_revised": len(outcome.revised),
            "breached": result.breached,
            "stale": bool(result.stale),
        }
        if trouble:
            log_fault("Refreshed, but not stored", trouble, **fields)
        else:
            log(INFO, "Refreshed.", **fields)


def _public(error: Exception) -> str:
    """A message that is safe to serve over HTTP. The text of other errors could quote a row."""
    if isinstance(error, InputError):
        return error.summary
    if isinstance(error, StateError):
        return "The stored results could not be loaded. The log says why."
    if isinstance(error, MemoryError):
        return "The refresh ran out of memory."
    return f"Unexpected {type(error).__name__}. The log has the details."
