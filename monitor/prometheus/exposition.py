"""The text of `/metrics`. Each model's lines are kept until its results change."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, zip_longest
from typing import TypeVar

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from monitor import limits
from monitor.config.directions import Directions
from monitor.errors import StateError
from monitor.prometheus import catalog
from monitor.prometheus.active_alerts import data_alerts, incident_alerts, unloaded_alert
from monitor.prometheus.alert_gauges import AlertGauges
from monitor.prometheus.catalog import Gauge
from monitor.prometheus.collector import RESULT_PARTS, closed_count, health_blocks, seconds
from monitor.prometheus.samples import Block, family_text
from monitor.refresh.snapshot import ModelResult, Snapshot

CONTENT_TYPE: str = CONTENT_TYPE_PLAIN_0_0_4

_log = logging.getLogger(__name__)
_Item = TypeVar("_Item")


class _Part:
    """Series that are exported all together or not at all. They are rendered only once they are known to fit."""

    def __init__(self, blocks: Iterable[Block], model: str = "") -> None:
        self._model, self.failed, self.worth_retrying = model, False, False
        self._blocks = self._guarded(block for block in blocks if block.size)
        self.size = sum(block.size for block in self._blocks)

    @cached_property
    def lines(self) -> list[tuple[Gauge, bytes]]:
        blocks, self._blocks = self._blocks, []
        return self._guarded((block.gauge, family_text(block.gauge, block.samples())[1]) for block in blocks)

    def _guarded(self, items: Iterator[_Item]) -> list[_Item]:
        try:
            return list(items)
        except StateError as error:
            _log.error("Some gauges of the model %r could not be loaded: %s", self._model, error)
            self.failed = self.worth_retrying = True
            return []
        except Exception:  # the other models, and this one's other parts, must still be served
            _log.exception("Some gauges of the model %r could not be made", self._model)
            self.failed = True
            return []


class _ModelParts:
    def __init__(self, result: ModelResult, directions: Directions | None, before: "_ModelParts | None") -> None:
        self.result, self.directions = result, directions
        self._closed = [closed_count(version.windows, result.as_of) for version in result.versions]
        incidents = AlertGauges(incident_alerts(result), result.as_of, directions)
        troubles = AlertGauges(data_alerts(result), result.as_of, directions)
        of_results = [incidents.firing(), incidents.texts(), *(blocks_of(result) for blocks_of in RESULT_PARTS)]
        is_unchanged = (
            before is not None
            and before.result.versions is result.versions
            and before.result.config is result.config
            and before.directions == directions
            and before._closed == self._closed
        )
        self._of_results: list[_Part] = [
            kept if kept and not kept.worth_retrying else _Part(blocks, result.name)
            for blocks, kept in zip_longest(of_results, before._of_results if before and is_unchanged else ())
        ]
        self._incidents, *others = self._of_results
        health = (_Part(blocks, result.name) for blocks in (health_blocks(result), troubles.firing(), troubles.texts()))
        self.parts = [self._incidents, *health, *others]

    @property
    def knows_its_alerts(self) -> bool:
        health = self.result.health
        has_results = health.source_up or (health.last_success is not None and not health.is_starting)
        return has_results and not self._incidents.failed


@cache
def _header(gauge: Gauge) -> bytes:
    return family_text(gauge, ())[0]


class Exposition:
    """Not for several threads at once."""

    def __init__(self) -> None:
        self._models: dict[str, _ModelParts] = {}

    def render(self, snapshot: Snapshot) -> bytes:
        self._models = {result.name: self._parts_of(result, snapshot.directions) for result in snapshot.models}
        lines: dict[Gauge, list[bytes]] = {gauge: [] for group in catalog.GROUPS for gauge in group.gauges}
        for part in self._fitting(snapshot):
            for gauge, text in part.lines:
                lines[gauge].append(text)
        return b"".join(text for gauge, texts in lines.items() if texts for text in (_header(gauge), *texts))

    def _parts_of(self, result: ModelResult, directions: Directions | None) -> _ModelParts:
        before = self._models.get(result.name)
        is_same = before is not None and before.result is result and before.directions == directions
        return before if before and is_same else _ModelParts(result, directions, before)

    def _fitting(self, snapshot: Snapshot) -> Iterator[_Part]:
        """The parts within the limit, and those that say what was left out.

        Every model's alerts and checks come before any model's metrics, and small parts before large ones.
        """
        models = self._models
        yield (always := _Part(self._daemon_blocks(snapshot)))
        dropped = dict.fromkeys(models, 0)
        room = limits.SERIES - always.size - 2 * len(models)
        for rank in zip(*(model.parts for model in models.values()), strict=True):
            for name, part in sorted(zip(models, rank, strict=True), key=lambda pair: pair[1].size):
                if part.size <= room:
                    room -= part.size
                    yield part
                else:
                    dropped[name] += part.size
        rows = [(name,) for name in models]
        whole = [not dropped[name] and not any(part.failed for part in models[name].parts) for name in models]
        yield _Part((Block.of(catalog.EXPORT_OK, rows, whole), Block.of(catalog.DROPPED, rows, list(dropped.values()))))

    def _daemon_blocks(self, snapshot: Snapshot) -> Iterator[Block]:
        """The daemon's own gauges, and all those of the models that are not loaded."""
        yield Block.of(catalog.RELOAD_OK, [()], snapshot.reload_ok)
        yield Block.of(catalog.LAST_RELOAD, [()], seconds(snapshot.last_reload))
        unloaded = [one.name for one in snapshot.unloaded]
        known = {name: parts.knows_its_alerts for name, parts in self._models.items()} | dict.fromkeys(unloaded, False)
        yield Block.of(catalog.ALERTS_KNOWN, [(name,) for name in known], list(known.values()))
        if directions := snapshot.directions:
            yield Block.of(catalog.MODEL_INFO, [(name, directions.url) for name in known], [1] * len(known))
        yield Block.of(catalog.SOURCE_UP, [(name,) for name in unloaded], [0] * len(unloaded))
        alerts = AlertGauges(map(unloaded_alert, snapshot.unloaded), snapshot.as_of, directions)
        yield from chain(alerts.firing(), alerts.texts())
