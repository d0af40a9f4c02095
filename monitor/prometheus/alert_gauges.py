"""Active alerts as gauges. Firing and text are separate gauges, so a rejected long label cannot lose a page."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import urlencode

from monitor.analysis.pointers import command_line, with_config_named
from monitor.config.directions import Directions
from monitor.prometheus.active_alerts import ActiveAlert
from monitor.prometheus.catalog import ALERT, ALERT_TEXT
from monitor.prometheus.samples import Block, Labels
from monitor.windows import SECOND

_LONGEST_TEXT = 1000  # characters. Mimir, for one, refuses a label of over 2,048 bytes


class AlertGauges:
    """Nothing is worked out until blocks are asked for."""

    def __init__(self, alerts: Iterable[ActiveAlert], as_of: int, directions: Directions | None) -> None:
        self._found, self._as_of, self._directions = alerts, as_of, directions

    @cached_property
    def _alerts(self) -> list[ActiveAlert]:
        return list(self._found)

    def firing(self) -> Iterator[Block]:
        yield Block.of(ALERT, list(map(_identity, self._alerts)), [1] * len(self._alerts))

    def texts(self) -> Iterator[Block]:
        """The text is a label, so an open alert starts a new series whenever its counts change."""
        rows = [(*_identity(active), self._description(active)) for active in self._alerts]
        yield Block.of(ALERT_TEXT, rows, [self._as_of / SECOND] * len(rows))

    def _description(self, active: ActiveAlert) -> str:
        """The link and the command have a line each, so that either can be copied whole."""
        text = active.text if len(active.text) <= _LONGEST_TEXT else f"{active.text[:_LONGEST_TEXT]}..."
        if self._directions is None:
            return text
        link = self._directions.url + (active.link or f"?{urlencode({'model': active.model})}")
        command = command_line(self._directions, active.command, active.model, self._as_of, active.options)
        return "\n".join((with_config_named(text, self._directions.config_path), link, command))


def _identity(active: ActiveAlert) -> Labels:
    labels = {"alert": active.alert.name, "model": active.model, **active.labels}
    return tuple(labels.get(name, "") for name in ALERT.labels)
