"""Values on their way to text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from prometheus_client.utils import floatToGoString

from monitor.prometheus.catalog import Gauge
from monitor.tables import Floats

Labels = tuple[str, ...]
Sample = tuple[Labels, float]


@dataclass(frozen=True, eq=False)
class Block:
    """One gauge's values as a grid. A series has its row's labels, then its column's. NaN values are not exported."""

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


def family_text(gauge: Gauge, samples: Iterable[Sample]) -> tuple[bytes, bytes]:
    """The gauge's header and its samples' lines, apart, so that several models' lines can follow one header.

    The client library writes the same text, but takes several times as long.
    """
    line = _line_format(gauge.name, gauge.labels).format
    lines = [line(*map(_escaped, labels), value=floatToGoString(value)) for labels, value in samples]  # type: ignore[no-untyped-call]
    return f"# HELP {gauge} {gauge.help}\n# TYPE {gauge} gauge\n".encode(), "".join(lines).encode()


@cache
def _line_format(name: str, labels: Labels) -> str:
    pairs = ",".join(f'{label}="{{{labels.index(label)}}}"' for label in sorted(labels))
    return name + ("{{" + pairs + "}}" if labels else "") + " {value}\n"


@lru_cache(maxsize=10_000)
def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
