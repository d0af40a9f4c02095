"""Columns cut into a few bins, and the conditions that can be put on them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitor.analysis.sample import Sample
from monitor.refresh.cases import Column, Texts, joined
from monitor.tables import MISSING, Bools, Floats, Ints

_RANGES = 20
_FEW_VALUES = 32  # numbers with no more values than this get a bin each
_QUANTILE_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Feature:
    """A condition is a stretch of bins: one value of a text column, or a range of an ordered one."""

    name: str
    codes: Ints  # each row's bin. The last bin holds empty values.
    labels: list[str]  # each bin's value, or lowest value
    ordered: bool = False
    single_values: bool = True

    @classmethod
    def of(cls, name: str, column: Column) -> "Feature":
        if isinstance(column, Texts):
            texts = column.by_appearance()
            return cls(name, texts.codes, [value for value in texts.values.tolist() if value is not None])
        empty = np.isnan(column)
        known = column[~empty]
        some = np.sort(known[:: len(known) // _QUANTILE_ROWS + 1])
        edges = np.unique(some)
        single_values = len(edges) <= _FEW_VALUES and bool(np.isin(known, edges).all())
        if not single_values:
            edges = np.unique(some[np.arange(_RANGES) * len(some) // _RANGES])
            if column.dtype.kind == "f":
                edges = _rounded(edges)
        codes = np.searchsorted(edges[1:], column, side="right").astype(np.uint8)
        codes[empty] = len(edges)
        return cls(name, codes, [_text(edge) for edge in edges], ordered=True, single_values=single_values)

    @cached_property
    def stretches(self) -> tuple[Ints, Ints]:
        """The first bin of each condition, and the one after its last."""
        count = len(self.labels)
        if not self.ordered:
            return np.arange(count + 1), np.arange(1, count + 2)
        first, after = np.triu_indices(count + 1, 1)
        return np.append(first, count), np.append(after, count + 1)

    def sums(self, members: Ints, columns: Floats) -> Floats:
        """(columns, conditions) sums over those members that meet each condition."""
        shifted = self.codes[members].astype(np.intp) + 1
        running = np.cumsum([np.bincount(shifted, column, len(self.labels) + 2) for column in columns], axis=1)
        first, after = self.stretches
        return np.asarray(running[:, after] - running[:, first])


@dataclass(frozen=True)
class Condition:
    feature: Feature
    index: int  # into the feature's stretches

    @property
    def bins(self) -> tuple[int, int]:
        first, after = self.feature.stretches
        return int(first[self.index]), int(after[self.index])

    def holds(self, members: Ints | slice = slice(None)) -> Bools:
        (first, after), codes = self.bins, self.feature.codes[members]
        return (codes >= first) & (codes <= after - 1)

    @property
    def is_range(self) -> bool:
        first, after = self.bins
        return first < len(self.feature.labels) and (after > first + 1 or not self.feature.single_values)

    @property
    def value(self) -> str:
        (first, after), labels = self.bins, self.feature.labels
        if not self.is_range:
            return labels[first] if first < len(labels) else MISSING
        bounds = [f">= {labels[first]}"] * (first > 0) + [f"< {label}" for label in labels[after : after + 1]]
        return " and ".join(bounds) or "not empty"

    def __str__(self) -> str:
        return f"{self.feature.name} {'' if self.is_range else '= '}{self.value}"


def stacked(first: Sample, second: Sample, names: Collection[str]) -> dict[str, Column]:
    """Those of the columns that two samples share, end to end. If they differ in kind, they are text."""
    shared = {}
    for name in first.cases.columns:
        if name in names and name in second.cases.columns:
            parts = [sample.column(name) for sample in (first, second)]
            kinds = {Texts if isinstance(part, Texts) else part.dtype for part in parts}
            shared[name] = joined(parts if len(kinds) == 1 else list(map(as_text, parts)))
    return shared


def as_text(column: Column) -> Texts:
    if isinstance(column, Texts):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Texts.of([None if np.isnan(value) else _text(value) for value in values], codes)


def _rounded(edges: Floats) -> Floats:
    """In as few digits as keep them apart, so that a range reads well and means exactly what it says."""
    for digits in range(3, 17):
        rounded = np.unique([float(f"{edge:.{digits}g}") for edge in edges])
        if len(rounded) == len(edges):
            return rounded
    return edges


def _text(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    return f"{value:.15g}" if isinstance(value, float) else str(value)
