"""Confusion matrices that fit a page."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.config import Model
from monitor.confusion import opposite
from monitor.report.encoding import counts
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import ratio
from monitor.tables import Ints, Windows
from monitor.wording import cell_text

_MOST_CLASSES = 30
_MOST_WITH_SHARES = 4  # columns
# Widths in the printed table, in characters:
_SHEET_WIDTH = 74  # what A4 has left beside the names of the rows
_NARROWEST_COLUMN = 5
_TALLEST_HEADING = 24


@dataclass(frozen=True)
class Matrix:
    label: str
    classes: list[str]
    rows: list[list[tuple[float, float]]]  # [true][predicted]: the count, and its share of the true class
    has_others: bool = False  # a last column, of the classes that are not shown

    @property
    def columns(self) -> list[str]:
        return [*self.classes, "others"] if self.has_others else self.classes

    @property
    def shows_shares(self) -> bool:
        return len(self.columns) <= _MOST_WITH_SHARES

    @property
    def headings(self) -> Literal["level", "upright", "numbered"]:
        """How to head the columns. Names that are too long even when rotated are replaced by the rows' numbers."""
        longest = max(map(_width, self.columns))
        if longest * len(self.columns) <= _SHEET_WIDTH - 2 * len(self.columns) or longest < _NARROWEST_COLUMN:
            return "level"
        return "upright" if longest <= _TALLEST_HEADING else "numbered"

    @property
    def blocks(self) -> list[range]:
        """The columns of each table, where one table would be wider than a sheet."""
        size = len(self.columns)
        widest = max(len(cell_text(count)) for row in self.rows for count, _ in row)
        tables = math.ceil(size / max(_SHEET_WIDTH // max(widest + 1, _NARROWEST_COLUMN), 1))
        each = math.ceil(size / tables)
        return [range(first, min(first + each, size)) for first in range(0, size, each)]


def matrices(model: Model, pooled: Mapping[str, Windows]) -> list[Matrix]:
    """Over the classes that have the most errors in the first summary. A multi-label model has one for each class."""
    first = next(iter(pooled.values())).confusion
    outcomes = ClassCounts.of(first)
    errors = (outcomes.false_negative + outcomes.false_positive)[0, first.named]
    shown = np.sort(np.argsort(-errors, kind="stable")[:_MOST_CLASSES])
    groups = [np.array([index, opposite(index, first.classes)]) for index in shown] if model.multi_label else [shown]
    return [_matrix(model, label, summary, group) for group in groups for label, summary in pooled.items()]


def _matrix(model: Model, label: str, summary: Windows, shown: Ints) -> Matrix:
    full = summary.confusion.dense()[0, shown]
    cells, has_others = full[:, shown], not model.multi_label and len(shown) < len(model.classes)
    if has_others:
        cells = np.column_stack((cells, np.delete(full, shown, axis=1).sum(axis=1)))
    shares = np.nan_to_num(ratio(cells, full.sum(axis=1, keepdims=True)))
    rows = [list(zip(*pair, strict=True)) for pair in zip(counts(cells).tolist(), shares.tolist(), strict=True)]
    return Matrix(label, [model.answers[index] for index in shown], rows, has_others)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
