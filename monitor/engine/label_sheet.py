"""The labels of a table of predictions, filled in as outcomes are read."""

from collections.abc import Mapping

import numpy as np

from monitor.engine.runner import concat, take
from monitor.tables import Columns, Ints


class LabelSheet:
    """Each outcome is written into its prediction's row. What it overwrites is kept, to choose the latest from."""

    def __init__(self, size: int, blank: Mapping[str, np.generic]) -> None:
        self.labels: Columns = {name: np.full(size, value) for name, value in blank.items()}
        self._writer = np.zeros(size, np.int32)  # the number, from 1, that a row's last outcome had in its batch
        self._overwritten: list[Columns] = []

    def enter(self, rows: Ints, outcomes: Columns) -> None:
        if len(filled := rows[self._writer.take(rows) > 0]):
            self._overwritten.append({"key": filled, **take(self.labels, filled)})
        numbers = np.arange(1, len(rows) + 1, dtype=np.int32)
        self._writer[rows] = numbers
        self.overwrite(rows, outcomes)
        if len(lost := np.flatnonzero(self._writer.take(rows) != numbers)):  # to a later one in this batch
            self._overwritten.append({"key": rows[lost]} | {name: outcomes[name][lost] for name in self.labels})

    def overwrite(self, rows: Ints, labels: Columns) -> None:
        for name, column in self.labels.items():
            column[rows] = labels[name]

    def rivals(self) -> Columns | None:
        """All the outcomes of the rows that got several, each with its row as `key`."""
        if not self._overwritten:
            return None
        earlier = concat(self._overwritten)
        rows = np.unique(earlier["key"])
        return concat([earlier, {"key": rows, **take(self.labels, rows)}])
