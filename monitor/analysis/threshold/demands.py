"""The floors that a threshold can move, and the rows that each is about."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.analysis.sample import Sample
from monitor.config import Floors
from monitor.engine.grouping import runs_of
from monitor.tables import PROPORTIONS, Ints
from monitor.wording import metric_name, percent

FEWEST_CASES = 20  # of a segment value or another class. Fewer would let one odd case set the threshold for all.


@dataclass(frozen=True)
class Demand:
    class_name: str | None  # None for accuracy
    metric: str
    limit: float
    segment: tuple[str, str] | None = None

    def __str__(self) -> str:
        where = " where {} is {}".format(*self.segment) if self.segment else ""
        whose = "" if self.class_name is None else f" on class {self.class_name}"
        return f"{percent(self.limit)} {metric_name(self.metric)}{whose}{where}"

    def as_json(self) -> dict[str, Any]:
        return {"class": self.class_name, "metric": self.metric, "limit": self.limit, "segment": self.segment}


@dataclass(frozen=True, eq=False)
class Demands:
    rows: dict[Demand, Ints | slice]  # positions in the sample
    too_small: list[Demand]  # these get no margin. Only the replay watches over them.
    members: dict[str, dict[str, Ints]]  # by segment column and value

    @classmethod
    def of(cls, sample: Sample, scored: int, by: str | None) -> "Demands":
        """If the column `by` has no floors of its own, each of its values is held to those of all rows."""
        model, label = sample.model, sample.rows.label
        floored = [entry.segment for entry in model.segment_floors]
        members = {column: _members(sample, column) for column in dict.fromkeys([*floored, *filter(None, [by])])}
        found = cls({}, [], members)

        def add(floors: Floors, rows: Ints | slice, segment: tuple[str, str] | None) -> None:
            cases = np.bincount(label[rows], minlength=len(model.classes))
            for demand in _demands(floors, segment):
                index = model.classes.index(str(demand.class_name))
                is_main = segment is None and (index == scored or len(model.classes) == 2)
                if is_main or FEWEST_CASES <= cases[index] < cases.sum():
                    found.rows[demand] = rows
                else:
                    found.too_small.append(demand)

        add(model.floors, slice(None), None)
        for metric, floor in model.overall_floors.items():
            found.rows[Demand(None, metric, floor.limit)] = slice(None)
        for column, by_value in members.items():
            for value, rows in by_value.items():
                add(model.floors_for(column, value) if column in floored else model.floors, rows, (column, value))
        return found


def _demands(floors: Floors, segment: tuple[str, str] | None) -> Iterator[Demand]:
    for name, by_metric in floors.items():
        for metric, floor in by_metric.items():
            if metric in PROPORTIONS:
                yield Demand(name, metric, floor.limit, segment)


def _members(sample: Sample, column: str) -> dict[str, Ints]:
    texts = sample.texts(column)
    order, runs = runs_of(texts.codes)
    members = {str(texts.values[texts.codes[order[rows.start]]]): order[rows] for rows in runs.slices()}
    return dict(sorted(members.items()))
