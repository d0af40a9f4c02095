"""Values on their way to text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from prometheus_client import Metric, generate_latest

from monitor.prometheus.catalog import Gauge
from monitor.tables import Floats

Labels = tuple[str, ...]
Sample = tuple[Labels, float]


@dataclass(frozen=True, eq=False)
class Block:
    """One gauge's values as a grid. A series has its row's labels, then its column's; NaN is no series."""

    gauge: Gauge
    rows: Sequence[Labels]
    columns: Sequence[Labels]
    values: Floats

    @classmethod
    def of(cls, gauge: Gauge, rows: Sequence[Labels], values: Any, columns: Sequence[Labels] = ((),)) -> "Block":
        """None among the values becomes NaN."""
        return cls(gauge, rows, columns, np.asarray(values, float).reshape(len(rows), len(columns)))

    @property
    def size(self) -> int:
        return int(np.count_nonzero(np.isfinite(self.values)))

    def samples(self) -> list[Sample]:
        rows, columns = np.nonzero(np.isfinite(self.values))
        cells = zip(rows.tolist(), columns.tolist(), self.values[rows, columns].tolist(), strict=True)
        return [(self.rows[row] + self.columns[column], value) for row, column, value in cells]


@dataclass(frozen=True)
class _Collector:
    family: Metric

    def collect(self) -> list[Metric]:
        return [self.family]


def family_text(gauge: Gauge, samples: Iterable[Sample]) -> tuple[bytes, bytes]:
    """The gauge's header and its samples' lines, apart, so that several models' lines can follow one header."""
    family = Metric(gauge.name, gauge.help, "gauge")
    for labels, value in samples:
        family.add_sample(gauge.name, dict(zip(gauge.labels, labels, strict=True)), value)
    text = generate_latest(_Collector(family))
    lines = text.split(b"\n", 2)[2]
    return text[: len(text) - len(lines)], lines
