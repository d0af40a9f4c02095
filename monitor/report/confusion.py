"""Confusion matrices that fit a page."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.confusion import opposite
from monitor.report.encoding import counts
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import ratio
from monitor.tables import Ints, Windows

_MOST_CLASSES = 12


@dataclass(frozen=True)
class Matrix:
    label: str
    classes: list[str]
    rows: list[list[tuple[float, float]]]  # [true][predicted]: the count, and its share of the true class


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
    shares = np.nan_to_num(ratio(full, full.sum(axis=1, keepdims=True)))
    pairs = zip(counts(full)[:, shown].tolist(), shares[:, shown].tolist(), strict=True)
    return Matrix(label, [model.answers[index] for index in shown], [list(zip(*pair, strict=True)) for pair in pairs])
