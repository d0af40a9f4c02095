"""The checked rows of both sources, in parts that fit in memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from monitor import progress
from monitor.engine.buckets import Buckets, BucketsOnDisk, Filed
from monitor.engine.checked import Scanner
from monitor.engine.keys import mixed
from monitor.engine.runner import in_larger_batches, read_ahead
from monitor.engine.time_tally import TimeTally
from monitor.results import Side
from monitor.tables import Columns

_BYTES_AT_ONCE = 600_000_000  # of joined rows. Joining them takes about as much again
_BYTES_OF = {"predicted": 1, "fault": 1, "label": 1, "version": 1, "segment_": 1, "file": 4}  # the others take 8


class SplitRows:
    """All rows with one key are in one part."""

    def __init__(self, scanner: Scanner, tally: TimeTally | None = None) -> None:
        self._scanner, self._tally, query = scanner, tally, scanner.query
        self._aliases: dict[Side, list[str]] = {"predictions": scanner.aliases("predictions")}
        if not query.dates_labels_in_their_source:
            self._aliases["predictions"].append("file")
        if query.outcomes:
            self._aliases["outcomes"] = [*scanner.aliases("outcomes"), "file"]
        self._has_keys = bool(query.aliases("id_"))
        self._rows = {
            side: scanner.runner.number(f"SELECT count(*) FROM ({scanner.source(side).sql}) AS every")
            for side in self._aliases
        }
        # Outcomes are not held, but their labels are.
        held = {*self._aliases["predictions"], *scanner.aliases("outcomes"), *["key"] * self._has_keys}
        size = self._rows["predictions"] * _width(held)
        self.count = 1 if size <= _BYTES_AT_ONCE else 1 + 2 * size // _BYTES_AT_ONCE

    def __iter__(self) -> Iterator[tuple[list[Columns], Iterable[Columns]]]:
        """Predictions, and outcomes that are read as they are taken."""
        if self.count == 1:
            yield list(self._scan("predictions")), read_ahead(self._scan("outcomes"))
        elif not self._has_keys:
            yield from (([batch], []) for batch in in_larger_batches(self._scan("predictions")))
        else:
            predictions, outcomes = self._spilled("predictions"), self._spilled("outcomes")
            for part in progress.counted(range(self.count), "Joining"):
                yield list(in_larger_batches(predictions.between(part, part))), outcomes.between(part, part)

    def _scan(self, side: Side) -> Iterator[Columns]:
        if side in self._aliases:
            with progress.step(f"Reading {self._rows[side]:,} {side}"):
                yield from self._scanner.scan(side, self._aliases[side], self._tally)

    def _spilled(self, side: Side) -> Buckets:
        buckets = BucketsOnDisk()
        for batch in in_larger_batches(self._scan(side)):
            part = (mixed(batch["key"].copy()) >> 32) * self.count >> 32
            buckets.add(Filed.of(batch, part.view(np.int64)))
        return buckets


def _width(aliases: Iterable[str]) -> int:
    return sum(_BYTES_OF.get(alias.rstrip("0123456789"), 8) for alias in aliases)
