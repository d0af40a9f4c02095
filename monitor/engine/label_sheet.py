"""The labels of a table of predictions, filled in as outcomes are read."""

from collections.abc import Mapping

import numpy as np

from monitor.engine.runner import concat, take
from monitor.tables import Columns, Ints


class LabelSheet:
    """Each outcome is written into its prediction's row. What it overwrites is kept, to choose the latest from."""

    def __init__(self, size: int, blank: Mapping[str, np.generic]) -> None:
        self._blank = blank
        self.labels: Columns = {name: np.empty(size, value.dtype) for name, value in blank.items()}
        self._is_filled = np.zeros(size, bool)
        self._overwritten: list[Columns] = []

    def enter(self, rows: Ints, outcomes: Columns) -> None:
        if len(filled := rows[self._is_filled.take(rows)]):
            self._overwritten.append({"key": filled, **take(self.labels, filled)})
        ordered = np.sort(rows.astype(np.int32))
        if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):  # within this batch
            rivals = np.flatnonzero(np.isin(rows, twice))
            self._overwritten.append({"key": rows[rivals]} | {name: outcomes[name][rivals] for name in self.labels})
        self._is_filled[rows] = True
        self.overwrite(rows, outcomes)

    def overwrite(self, rows: Ints, labels: Columns) -> None:
        for name, column in self.labels.items():
            column[rows] = labels[name]

    def blank_the_rest(self) -> None:
        """For the rows that got no outcome."""
        empty = np.flatnonzero(~self._is_filled)
        for name, column in self.labels.items():
            column[empty] = self._blank[name]

    def rivals(self) -> Columns | None:
        """All the outcomes of the rows that got several, each with its row as `key`."""
        if not self._overwritten:
            return None
        earlier = concat(self._overwritten)
        rows = np.unique(earlier["key"])
        return concat([earlier, {"key": rows, **take(self.labels, rows)}])
