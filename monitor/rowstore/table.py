"""Checked predictions or outcomes in memory, as the row store keeps them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.engine.runner import concat, row_count, take
from monitor.rowstore.key_search import key_order
from monitor.tables import Bools, Columns, Objects, Selection


@dataclass(frozen=True, eq=False)
class RowTable:
    """The query's checked columns, with `key` in place of the id, and `origin`: the serial of the row's file."""

    columns: Columns
    names: Mapping[str, Objects] = field(default_factory=dict)  # of version and segment_N: each code's value, sorted

    @classmethod
    def concat(cls, tables: Sequence["RowTable"]) -> "RowTable":
        names = common_names(tables)
        return cls(concat([table.recoded(names).columns for table in tables]), names)

    def __len__(self) -> int:
        return row_count(self.columns)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def take(self, selection: Selection) -> "RowTable":
        return RowTable(take(self.columns, selection), self.names)

    def where(self, chosen: Bools) -> "RowTable":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def by_key(self) -> "RowTable":
        if "key" not in self:
            return self
        order = key_order(self["key"])
        return self if order is None else self.take(order)

    def recoded(self, names: Mapping[str, Objects]) -> "RowTable":
        """With the codes of other names, which include those that it uses."""
        codes = {
            alias: values.searchsorted(self.names[alias]).astype(np.min_scalar_type(len(values)))[self[alias]]
            for alias, values in names.items()
            if not np.array_equal(values, self.names[alias])
        }
        return RowTable({**self.columns, **codes}, names)

    def with_own_names(self) -> "RowTable":
        """Without the values that no row has."""
        return self.recoded(
            {alias: values[np.flatnonzero(np.bincount(self[alias]))] for alias, values in self.names.items()}
        )


def common_names(tables: Sequence[RowTable]) -> dict[str, Objects]:
    return {
        alias: np.array(sorted({value for table in tables for value in table.names[alias].tolist()}), object)
        for alias in tables[0].names
    }
