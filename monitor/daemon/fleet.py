"""The daemon's models, each on its schedule. A model whose config breaks keeps running on its last valid one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from monitor import windows
from monitor.config import BrokenModel, Model
from monitor.config.file_set import Entries
from monitor.daemon.audits import Auditor
from monitor.daemon.last_known import last_known_result
from monitor.daemon.logs import log_fault
from monitor.daemon.schedule import Schedule
from monitor.daemon.slots import Slots
from monitor.daemon.worker import Clock, Worker
from monitor.memory import release_freed_memory
from monitor.refresh.snapshot import ModelResult, Snapshot, UnloadedModel
from monitor.store.recorder import Recorder, note_departures
from monitor.store.writer import Writer
from monitor.windows import MINUTE

_STATE_PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class _Member:
    worker: Worker | None = None  # None until its config has once been valid
    last_known: ModelResult | None = None  # shown while there is no worker
    error: str | None = None  # while its config is broken


class Fleet:
    def __init__(
        self,
        writer: Writer,
        entries: Entries,
        auditor: Auditor,
        row_store: Path,
        clock: Clock,
        changed: Callable[[], None],
    ) -> None:
        """Loads the stored results. No source is read until `start`."""
        self._writer, self._auditor, self._row_store = writer, auditor, row_store
        self._clock, self._changed = clock, changed
        # Separate slots, so that quick refreshes never queue behind a first read or a failing model.
        self._quick_slots, self._slow_slots = Slots(), Slots()
        self._recorders = note_departures(writer, entries, windows.clock())
        self._members: Mapping[str, _Member] = {}  # replaced whole, since other threads read it
        self._members = {name: self._member(name, entry) for name, entry in entries.items()}
        for worker in self._workers():
            worker.restore()

    def start(self) -> None:
        self.schedule = Schedule()
        for worker in self._workers():
            self._plan(worker)

    def stop(self) -> None:
        self.schedule.stop()
        self._auditor.stop()
        for worker in self._workers():
            worker.close()

    def snapshot(self) -> Snapshot:
        results, unloaded = [], []
        for name, member in self._members.items():
            known = member.last_known and replace(member.last_known, as_of=self._clock())
            if result := member.worker.result() if member.worker else known:
                results.append(result if member.error is None else result.with_broken_config(member.error))
            else:
                unloaded.append(UnloadedModel(name, member.error or ""))
        return Snapshot(self._clock(), tuple(results), unloaded=tuple(unloaded))

    def adopt(self, entries: Entries) -> int:
        """Applies a new config. Returns the number of models that were added, removed or changed."""
        before = self._members
        gone = [name for name in before if name not in entries]
        for name in gone:
            self._dismiss(name)
        self._members = {name: self._member(name, entry) for name, entry in entries.items()}
        renewed = []
        for name, entry in entries.items():
            if isinstance(entry, Model) and (worker := self._members[name].worker):
                if is_edited := worker.model != entry:
                    worker.reconfigure(entry)
                if is_edited or worker is not before.get(name, _Member()).worker:
                    self._plan(worker)
                    renewed.append(name)
        for name in gone + renewed:
            self._recorder(name).flush()
        return len(gone + renewed)

    def note_broken(self, entries: Entries) -> None:
        """Marks the models that are broken in a config that was not adopted."""
        errors = {name: entry.error.summary for name, entry in entries.items() if isinstance(entry, BrokenModel)}
        self._members = {
            name: replace(member, error=errors.get(name, None if member.worker else member.error))
            for name, member in self._members.items()
        }

    def retry_writes(self) -> None:
        for recorder in self._recorders.values():
            if recorder.trouble:
                recorder.flush()

    def _workers(self) -> list[Worker]:
        return [member.worker for member in self._members.values() if member.worker]

    def _recorder(self, name: str) -> Recorder:
        return self._recorders.setdefault(name, Recorder(self._writer, name))

    def _member(self, name: str, entry: Model | BrokenModel) -> _Member:
        before = self._members.get(name)
        if isinstance(entry, BrokenModel):
            return replace(before or _Member(last_known=self._last_known(name)), error=entry.error.summary)
        if before and before.worker:
            return _Member(before.worker)
        shown = before.last_known if before else None
        return _Member(
            Worker(entry, self._recorder(name), self._clock, self._changed, row_store=self._row_store, shown=shown)
        )

    def _last_known(self, name: str) -> ModelResult | None:
        try:
            return last_known_result(name, self._recorder(name), self._clock())
        except Exception as error:  # one more fault of a model that is down anyway
            log_fault("The stored results cannot be shown", error, model=name)
            return None

    def _dismiss(self, name: str) -> None:
        if worker := self._members[name].worker:
            worker.close()
        self._recorder(name).note_config(None, windows.clock())
        for job in ("refresh", "audit"):
            self.schedule.cancel(f"{job} {name}")

    def _plan(self, worker: Worker) -> None:
        model = worker.model
        self.schedule.every(f"refresh {model.name}", model.refresh, partial(self._refresh, worker))
        self.schedule.cancel(f"audit {model.name}")
        if model.audit:
            self.schedule.every(f"audit {model.name}", min(model.refresh, MINUTE // 6), partial(self._audit, worker))

    def _refresh(self, worker: Worker) -> None:
        health = worker.health
        quick = health.source_up and (health.refresh_seconds or 0) < 1
        slots = self._quick_slots if quick else self._slow_slots
        worker.refresh(turn=slots.turn(), patience=_STATE_PATIENCE_SECONDS)
        if worker.result().quality.rows_read:
            release_freed_memory()

    def _audit(self, worker: Worker) -> None:
        member = self._members.get(worker.model.name)
        if member and member.error is None:  # an audit reads the config from disk
            self._auditor.catch_up(worker)
