"""What a refresh asks of whatever runs the query: the embedded engine, or a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from monitor.engine.query import Query
from monitor.errors import InputError
from monitor.tables import Columns, Ints, Selection, Windows
from monitor.windows import DAY, NO_TIME


@dataclass(frozen=True, eq=False)
class WindowPlan:
    """Windows to summarise, oldest first. No prediction falls between them."""

    starts: Ints
    ends: Ints
    rows: Ints  # about how many each has
    final_before: int = NO_TIME  # `unlabeled_as` applies to earlier predictions

    def take(self, part: slice) -> "WindowPlan":
        return WindowPlan(self.starts[part], self.ends[part], self.rows[part], self.final_before)


@dataclass(frozen=True, eq=False)
class Rejections:
    """Rows per window and Mark."""

    start: Ints
    mark: Ints
    rows: Ints
    time: Ints  # of the newest of these rows
    live: Ints  # 1 if all versions together would have counted them, else 0

    @classmethod
    def concat(cls, parts: Sequence["Rejections"]) -> "Rejections":
        names = ("start", "mark", "rows", "time", "live")
        return cls(*(np.concatenate([np.empty(0, np.int64), *(getattr(p, name) for p in parts)]) for name in names))

    def take(self, selection: Selection) -> "Rejections":
        return Rejections(**{name: column[selection] for name, column in vars(self).items()})


class Engine(Protocol):
    query: Query

    def fetch(self, sql: str) -> Columns:
        """Runs SQL in DuckDB's dialect, binding those of the query's parameters that it names. For small results."""

    def match_outcomes(self) -> tuple[int, int]:
        """How many outcomes there are, and how many of them match no prediction."""

    def unmatched_id(self) -> list[str | None] | None:
        """The parts of the id of an outcome that matches no prediction, as it is written; None if all match."""

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        """Summaries of every version and segment value that has rows, scored or not. In any order, none final."""


def refuse_too_many_in_a_day(engine: Engine, alias: str, most: int) -> None:
    """The limit on versions and segment values is by day, so that no model reaches it through age alone."""
    query, model = engine.query, engine.query.model
    seen = query.seen_predictions()
    daily = f'SELECT count(DISTINCT {query.name(alias)}) AS n FROM ({seen}) AS seen GROUP BY "time" // {DAY}'
    if len(engine.fetch(f"SELECT n FROM ({daily}) AS daily WHERE n > {most} LIMIT 1")["n"]):
        columns = {f"segment_{index}": name for index, name in enumerate(model.segments)}
        raise InputError(
            f"models.{model.name}: the column {columns.get(alias, model.predictions.version)!r} has more than "
            f"{most:,} distinct values in one day, which is the limit. "
            "Group them with `query`, or choose another column."
        )
