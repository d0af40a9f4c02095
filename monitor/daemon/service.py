"""The daemon: models on their schedules behind an HTTP server. It follows its files until a signal ends it."""

import gc
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from logging import ERROR, INFO, WARNING
from pathlib import Path

from monitor import windows
from monitor.config import Address, FileSet
from monitor.config.directions import Directions
from monitor.daemon.access import Access
from monitor.daemon.audits import Auditor
from monitor.daemon.explanations import Explanations
from monitor.daemon.fleet import Fleet
from monitor.daemon.logs import log, log_fault, start_logging
from monitor.daemon.reloader import Reload, Reloader, first_load
from monitor.daemon.response_cache import ResponseCache
from monitor.daemon.routes import Routes
from monitor.daemon.safeguards import is_exposed, refuse_a_stray_state, refuse_exposure
from monitor.daemon.server import Server, listen_on
from monitor.daemon.signals import Signals
from monitor.daemon.state_login import StateLogin
from monitor.daemon.watch import FileWatch
from monitor.daemon.worker import Clock
from monitor.memory import share_memory_between_threads
from monitor.refresh.snapshot import Snapshot
from monitor.report.page import PageContext, render_page
from monitor.store.recorder import monitored
from monitor.store.writer import Writer
from monitor.wording import listing

_RETRY_TICKS = 5


class Daemon:
    """It runs while it is entered."""

    def __init__(
        self,
        path: Path,
        listen: Address | None = None,
        *,
        clock: Clock = windows.clock,
        log_level: int = INFO,
        banner: str | None = None,
    ) -> None:
        """`banner` stands at the top of every page."""
        self._path, self._listen, self._clock, self._log_level = path, listen, clock, log_level
        self._banner = banner
        self._changed = threading.Event()
        self._logged: set[str] = set()  # config problems that have already been logged

    def __enter__(self) -> "Daemon":
        load = first_load(FileSet(self._path))
        settings = load.settings
        refuse_a_stray_state(load.files, settings)
        start_logging(settings.log_format, self._log_level)
        share_memory_between_threads()
        with ExitStack() as stack:
            self._login = StateLogin(settings.state)
            stack.callback(self._login.close)
            writer = Writer(settings.state)
            stack.callback(_close, writer)
            listener = stack.enter_context(listen_on(self._listen or settings.listen))
            self._address = address = Address(*listener.getsockname()[:2])
            refuse_exposure(load.files, settings, address)
            if load.files.may_hide_models:
                load = first_load(load.files.remembering(monitored(writer.last_logged)))
            self._load, self._watch = load, FileWatch(self._path, load.stamps)
            self._reload_ok, self._last_reload = load.is_ok, windows.clock()
            auditor, row_store = Auditor(self._path), Path(settings.row_store)
            self._fleet = Fleet(writer, load.entries, auditor, row_store, self._clock, self._changed.set)
            stack.callback(self._fleet.retry_writes)
            responses = ResponseCache(self.snapshot, self._changed)
            stack.callback(responses.stop)
            explanations = Explanations(self._path, self._clock)
            stack.callback(explanations.stop)
            context = PageContext(explanations.of, self._banner)
            self._routes = Routes(responses, Access(settings, load.tls), partial(render_page, context=context))
            stack.callback(Server(listener, self._routes).stop)
            self.url = f"{'https' if load.tls else 'http'}://{address}"
            log(INFO, f"Listening on {self.url}", models=len(load.entries), state=str(writer.location))
            if is_exposed(settings, address):
                log(WARNING, f"Anyone who can reach {address} can read the results. Set `auth` and `tls`.")
            self._log_faults(load, "Down, since its config cannot be used")
            self._fleet.start()
            stack.callback(self._fleet.stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        log(INFO, "Stopped.")

    def serve(self, signals: Signals, tick: Callable[[], None] = lambda: None) -> None:
        """Returns on SIGTERM or SIGINT."""
        # Keep scrapes fast: make refresh threads release the GIL sooner, and keep imported objects out of garbage
        # collection.
        sys.setswitchinterval(0.001)
        gc.freeze()
        gc.set_threshold(700)  # the command line collects rarely, which suits short runs only
        ticks = 0
        while (received := signals.next(timeout=1)) in (None, signal.SIGHUP):
            if received:
                self.reload()
            else:
                self.follow_files()
            if step := self._fleet.schedule.follow_clock():
                log(WARNING, "The system clock has stepped, so every model refreshes now.", seconds=round(step))
            if (ticks := ticks + 1) % _RETRY_TICKS == 0:
                self._fleet.retry_writes()
            tick()

    def snapshot(self) -> Snapshot:
        # Read these before the fleet's snapshot, so that a reload is never reported before its models are.
        reload_ok, last_reload = self._reload_ok, self._last_reload
        directions = Directions.of(self._load.settings, self._path, self._address)
        return replace(self._fleet.snapshot(), reload_ok=reload_ok, last_reload=last_reload, directions=directions)

    def reload(self) -> None:
        """At once, as SIGHUP asks."""
        self._logged.clear()
        self._apply(self._read(is_asked_for=True), is_retry=False)

    def follow_files(self) -> None:
        if self._watch.is_due(has_failed=not self._reload_ok):
            load = self._read(is_asked_for=False)
            if not self._watch.has_stirred():
                self._apply(load, is_retry=load.stamps == self._load.stamps)

    def _read(self, *, is_asked_for: bool) -> Reload:
        reloader = Reloader(self._login, follows_listen=self._listen is None)
        return reloader.read(self._load, self._watch.look(), is_asked_for=is_asked_for)

    def _apply(self, load: Reload, *, is_retry: bool) -> None:
        start_logging(load.settings.log_format, self._log_level)
        self._login.take_password(load.settings.state)
        self._routes.access, self._load = Access(load.settings, load.tls), load
        self._watch.note_loaded(load.stamps)
        changed = 0
        if load.adopts_models:
            changed = self._fleet.adopt(load.entries)
        elif load.entries:
            self._fleet.note_broken(load.entries)
        self._log_faults(load, "Reload failed for some models, which are down")
        if changed or load.is_ok or not (load.faults or is_retry):
            self._last_reload = windows.clock()
            log(INFO, "Reloaded.", models=len(load.entries), changed=changed)
        self._reload_ok = load.is_ok
        self._changed.set()

    def _log_faults(self, load: Reload, about_models: str) -> None:
        """Logs each fault once, and again only if it goes away and comes back."""
        faults = {str(fault): fault for fault in load.faults}
        names_by_message = defaultdict(list)
        for model in load.broken:
            names_by_message[str(model.error)].append(model.name)
        skipped = list(load.files.skipped())
        for message in faults.keys() - self._logged:
            log_fault("Reload failed, so the old config stays", faults[message])
        for message, names in names_by_message.items():
            if message not in self._logged and message not in faults:
                log(ERROR, f"{about_models}: {message}", models=listing(names))
        for sentence in skipped:
            if sentence not in self._logged:
                log(WARNING, sentence)
        self._logged = {*faults, *names_by_message, *skipped}


def _close(writer: Writer) -> None:
    with suppress(TimeoutError):  # what is not written is read again from the sources
        writer.close(timeout=3)
