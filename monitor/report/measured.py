"""The named values of summaries, which the JSON, the CSV, the DataFrames and the pages share."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from monitor.config import Model
from monitor.results import Baseline
from monitor.stats.metrics import matching_segments, measure
from monitor.tables import Floats, Windows

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Measured:
    """NaN stands for undefined."""

    overall: Columns  # (N,)
    classes: Columns  # (N, K)
    intervals: dict[str, tuple[Floats, Floats]]  # (N, K) lower and upper 95% limits

    @classmethod
    def of(cls, model: Model, summaries: Windows, baseline: Baseline | None) -> "Measured":
        """The summaries are either all of segment values or all unsegmented."""
        reference = baseline.total if baseline else None
        if baseline and len(summaries) and summaries.segment[0] is not None:
            reference = matching_segments(summaries, baseline.segments)
        metrics = measure(summaries, reference, model.cost_matrix)
        return cls(
            metrics.overall,
            {"support": summaries.support[:, : len(model.classes)], **metrics.classes},
            metrics.intervals,
        )
