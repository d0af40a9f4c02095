"""Confusion matrices that fit a page."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.report.encoding import counts
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import ratio
from monitor.tables import Windows

_MOST_CLASSES = 12


@dataclass(frozen=True)
class Matrix:
    label: str
    classes: list[str]
    rows: list[list[tuple[float, float]]]  # [true][predicted]: the count, and its share of the true class


def matrices(model: Model, pooled: Mapping[str, Windows]) -> list[Matrix]:
    """Over the classes that have the most errors in the first summary."""
    outcomes = ClassCounts.of(next(iter(pooled.values())).confusion)
    errors = (outcomes.false_negative + outcomes.false_positive)[0]
    shown = np.sort(np.argsort(-errors, kind="stable")[:_MOST_CLASSES])
    found = []
    for label, summary in pooled.items():
        full = summary.confusion.dense()[0, shown]
        shares = np.nan_to_num(ratio(full, full.sum(axis=1, keepdims=True)))
        pairs = zip(counts(full)[:, shown].tolist(), shares[:, shown].tolist(), strict=True)
        found.append(
            Matrix(label, [model.classes[index] for index in shown], [list(zip(*pair, strict=True)) for pair in pairs])
        )
    return found
