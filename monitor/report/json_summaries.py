"""The JSON of summaries: their counts, confusion matrices and metrics."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import to_json

from monitor.config import Model
from monitor.confusion import Confusion, opposite
from monitor.report.encoding import counts, encode, json_rows
from monitor.report.measured import Measured
from monitor.results import Baseline
from monitor.stats.calibration import Reliability
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import ratio
from monitor.stats.sketch import RELIABILITY_BINS, sketches_of
from monitor.tables import Windows


class SummaryEncoder:
    """For the summaries of one version of a model."""

    def __init__(self, model: Model, baseline: Baseline | None) -> None:
        self._model, self._baseline = model, baseline
        self._class_keys = [to_json(name) + b":" for name in model.classes]
        self._matrices = _YesOrNoEncoder(model) if model.multi_label else _MatrixEncoder(self._class_keys)

    def members(self, summaries: Windows, *, reliability: bool) -> Iterator[bytes]:
        """For each summary, the members of its object, without the braces."""
        measured, count = Measured.of(self._model, summaries, self._baseline), len(summaries)
        by_class: dict[str, Any] = {metric: column.ravel() for metric, column in measured.classes.items()}
        for metric, limits in measured.intervals.items():
            by_class[f"{metric}_interval"] = np.stack(limits, axis=-1).reshape(-1, 2)
        if reliability and self._model.supports("ece"):
            by_class["reliability"] = _reliability(summaries, len(self._class_keys))
        classes = iter(json_rows(by_class, count * len(self._class_keys)))
        parts = (
            summaries.rows.tolist(),
            summaries.labeled.tolist(),
            self._matrices.encode(summaries.confusion),
            json_rows(measured.overall, count),
            (b",".join([key + next(classes) for key in self._class_keys]) for _ in range(count)),
        )
        for row in zip(*parts, strict=True):
            yield b'"rows":%d,"labeled":%d,"confusion":%b,"overall":%b,"classes":{%b}' % row


def _reliability(summaries: Windows, classes: int) -> dict[str, Any]:
    """Columns with a row per summary and class."""
    by_class = [Reliability.of(sketches_of(summaries.sketch, index)) for index in range(classes)]
    weight = np.hstack([bins.weight for bins in by_class]).reshape(-1, RELIABILITY_BINS)
    expected = np.hstack([bins.expected for bins in by_class]).reshape(-1, RELIABILITY_BINS)
    observed = np.hstack([bins.observed for bins in by_class]).reshape(-1, RELIABILITY_BINS)
    return {"weight": counts(weight), "mean_score": ratio(expected, weight), "observed": ratio(observed, weight)}


class _YesOrNoEncoder:
    """For a multi-label model: each class and its opposite, with the two answers that they can get."""

    def __init__(self, model: Model) -> None:
        self._names = model.answers
        self._pairs = [(index, opposite(index, len(self._names))) for index in range(len(model.classes))]

    def encode(self, confusion: Confusion) -> Iterator[bytes]:
        outcomes, names = ClassCounts.of(confusion), self._names
        for right, wrong in zip(*(counts(side).tolist() for side in outcomes.trials("recall")), strict=True):
            yield to_json(
                {
                    names[true]: {names[said]: (right if said == true else wrong)[true] for said in pair}
                    for pair in self._pairs
                    for true in pair
                }
            )


class _MatrixEncoder:
    """Writes the non-zero cells into the prepared text of an all-zero matrix, which is quick with many classes."""

    def __init__(self, class_keys: Sequence[bytes]) -> None:
        line = b"{%b}" % b",".join(key + b"0" for key in class_keys)
        self._zeros = b"{%b}" % b",".join(key + line for key in class_keys)
        key_lengths = np.array([len(key) for key in class_keys])
        self._line_offsets = np.cumsum(key_lengths + len(line) + len(b",")) - len(line)
        self._zero_offsets = np.cumsum(key_lengths + len(b"0,")) - len(b"0")  # within a line

    def encode(self, confusion: Confusion) -> Iterator[bytes]:
        labeled, zeros = np.flatnonzero(confusion.is_labeled), self._zeros
        offsets = self._line_offsets[confusion.true[labeled]] + self._zero_offsets[confusion.predicted[labeled]]
        places, weights = offsets.tolist(), encode(counts(confusion.weight[labeled]))
        for first, stop in pairwise(labeled.searchsorted(confusion.bounds).tolist()):
            pieces: list[bytes] = []
            written = 0
            for cell in range(first, stop):
                pieces += (zeros[written : places[cell]], weights[cell])
                written = places[cell] + 1
            yield b"".join([*pieces, zeros[written:]])
