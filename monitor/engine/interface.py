"""What the pipeline asks of whatever runs the query: the embedded engine, or a cluster."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from monitor.engine.query import Mark, Query
from monitor.tables import Ints, Windows
from monitor.windows import NO_TIME

Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class WindowPlan:
    """Windows to summarise, oldest first. No prediction falls between them."""

    starts: Ints
    ends: Ints
    rows: Ints  # about how many each has
    final_before: int = NO_TIME  # `unlabeled_as` applies to earlier predictions
    outlook_from: int | None = None  # windows that start here or later get an outlook


@dataclass(frozen=True, eq=False)
class Rejections:
    """Rows per window and Mark."""

    start: Ints
    mark: Ints
    rows: Ints
    time: Ints  # of the newest of these rows

    @classmethod
    def concat(cls, parts: Sequence["Rejections"]) -> "Rejections":
        names = ("start", "mark", "rows", "time")
        return cls(*(np.concatenate([np.empty(0, np.int64), *(getattr(p, name) for p in parts)]) for name in names))

    def before(self, instant: int) -> "Rejections":
        return Rejections(*(column[self.start < instant] for column in vars(self).values()))

    def repeats(self) -> Counter[int]:
        """How many rows repeat an earlier id, by the start of their window."""
        found: Counter[int] = Counter()
        for at in np.flatnonzero(self.mark == int(Mark.REPEATED_ID)):
            found[int(self.start[at])] += int(self.rows[at])
        return found


class Engine(Protocol):
    query: Query

    def fetch(self, sql: str) -> Columns:
        """Runs SQL in DuckDB's dialect, binding those of the query's parameters that it names. For small results."""

    def survey_ids(self) -> tuple[int, int]:
        """Sets the query's repeats. Returns how many outcomes there are, and how many match no prediction."""

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        """Summaries that have rows, of every version and segment value, in any order, none marked final."""
