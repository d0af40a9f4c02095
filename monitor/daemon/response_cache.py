"""The cached HTTP responses. They are rendered when results change, so that a scrape only sends bytes."""

import gzip
import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from monitor.daemon.logs import log_fault
from monitor.prometheus.exposition import Exposition
from monitor.refresh.snapshot import ModelResult, Snapshot

_RESTAMP_SECONDS = 10  # how old the `as_of` on show may be
_READY_SECONDS = 10


@dataclass(frozen=True)
class Body:
    plain: bytes
    gzipped: bytes

    @classmethod
    def of(cls, plain: bytes) -> "Body":
        return cls(plain, gzip.compress(plain, compresslevel=1))


@dataclass(frozen=True, eq=False)
class Edition:
    snapshot: Snapshot
    metrics: Body
    ready: bool
    number: int
    last_news: dict[str, int]  # by model, the number of the last edition in which more than its times changed


class ResponseCache:
    def __init__(self, take_snapshot: Callable[[], Snapshot], changed: threading.Event) -> None:
        self.edition: Edition | None = None  # None while rendering fails: a failed scrape is better than a frozen one
        self._take_snapshot, self._changed = take_snapshot, changed
        self._exposition = Exposition()
        self._shown: dict[str, tuple[ModelResult, float]] = {}
        self._started = time.monotonic()
        self._numbers = itertools.count()
        self._ready = False
        self._stopped = threading.Event()
        self._publish()
        threading.Thread(target=self._keep_up, name="responses", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._changed.set()

    def _keep_up(self) -> None:
        rest = 0.0
        while not self._stopped.wait(rest):
            self._changed.wait(1)  # staleness and hangs arise without any change, so check every second
            self._changed.clear()
            began = time.thread_time()
            try:
                self._publish()
            except Exception as error:
                if self.edition:
                    log_fault("The results could not be rendered", error)
                self.edition = None
            rest = min(max(0.02, 4 * (time.thread_time() - began)), 1)

    def _publish(self) -> None:
        snapshot, before = self._take_snapshot(), self.edition
        self._shown = {result.name: self._keep_or_restamp(result) for result in snapshot.models}
        snapshot = replace(snapshot, models=tuple(result for result, _ in self._shown.values()))
        self._ready = self._ready or self._is_ready(snapshot)
        if before and before.ready == self._ready and _content(before.snapshot) == _content(snapshot):
            return
        number = next(self._numbers)
        metrics = Body.of(self._exposition.render(snapshot))
        self.edition = Edition(snapshot, metrics, self._ready, number, _last_news(snapshot, number, before))

    def _keep_or_restamp(self, result: ModelResult) -> tuple[ModelResult, float]:
        """Keeps the result already shown if nothing has changed, so that its gauges are not rendered again."""
        shown, since = self._shown.get(result.name, (None, 0.0))
        if shown and _gist(shown) == _gist(result) and time.monotonic() - since < _RESTAMP_SECONDS:
            return shown, since
        return result, time.monotonic()

    def _is_ready(self, snapshot: Snapshot) -> bool:
        """Ready once every model has tried its sources, or after `_READY_SECONDS` if any model has results."""
        healths = [model.health for model in snapshot.models if not model.is_misconfigured]
        waited = time.monotonic() - self._started > _READY_SECONDS
        tried = all(health.refresh_seconds is not None for health in healths)
        return tried or (waited and any(health.last_success for health in healths))


def _gist(result: ModelResult) -> tuple[object, ...]:
    by_the_clock = result.predictions_stale, result.labels_stalled, result.row_store_ok
    return id(result.config), id(result.versions), result.health, result.quality, by_the_clock


def _last_news(snapshot: Snapshot, number: int, before: Edition | None) -> dict[str, int]:
    last_news = dict.fromkeys(snapshot.names, number)
    if before and _surroundings(before.snapshot) == _surroundings(snapshot):
        for old, new in zip(before.snapshot.models, snapshot.models, strict=False):
            if old is new or _news(old) == _news(new):
                last_news[new.name] = before.last_news[old.name]
        # Unloaded models are shown on the overview, which changes whenever any model does.
        newest = max((last_news[model.name] for model in snapshot.models), default=max(before.last_news.values()))
        last_news |= {model.name: newest for model in snapshot.unloaded}
    return last_news


def _news(result: ModelResult) -> tuple[object, ...]:
    health = replace(result.health, last_success=None, refresh_seconds=None, refreshing_since=None)
    return id(result.config), id(result.versions), health, result.obstacle, result.row_store_ok


def _content(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.models, _surroundings(snapshot)


def _surroundings(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.unloaded, snapshot.directions, snapshot.reload_ok, snapshot.last_reload
