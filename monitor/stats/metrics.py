"""Every metric, from summaries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.stats.kernels import MetricInputs
from monitor.stats.registry import CLASS_METRICS, COST_AND_DELAY_METRICS, OVERALL_METRICS
from monitor.tables import Floats, Windows


@dataclass(frozen=True, eq=False)
class Metrics:
    """Metrics by name; NaN where undefined. K counts the classes that the config names."""

    overall: dict[str, Floats]  # (N,)
    classes: dict[str, Floats]  # (N, K)
    intervals: dict[str, tuple[Floats, Floats]]  # (N, K) lower and upper 95% limits


def measure(
    windows: Windows, reference: Windows | None = None, costs: Sequence[Sequence[float]] | None = None
) -> Metrics:
    """`reference` is what calibration drift compares with: one summary for all, or one for each."""
    inputs = MetricInputs(windows, reference, None if costs is None else np.array(costs))
    intervals = {metric.name: metric.interval(inputs) for metric in CLASS_METRICS if metric.interval}
    return Metrics(
        overall={metric.name: metric.kernel(inputs) for metric in (*OVERALL_METRICS, *COST_AND_DELAY_METRICS)},
        classes={metric.name: metric.kernel(inputs)[inputs.named] for metric in CLASS_METRICS},
        intervals={name: (lower[inputs.named], upper[inputs.named]) for name, (lower, upper) in intervals.items()},
    )


def matching_segments(segments: Windows, pooled: Windows) -> Windows:
    """For each of `segments`, the summary of its segment value in `pooled`, or an empty one."""
    known = {key: indexes[0] for key, indexes in pooled.indexes_by("segment", "value").items()}
    keys = zip(segments.segment.tolist(), segments.value.tolist(), strict=True)
    padded = Windows.concat([pooled, Windows.blank(1, pooled.classes)])
    return padded.take(np.array([known.get(key, len(pooled)) for key in keys], np.intp))
