"""Which version of a model is the newest."""

import re
from dataclasses import dataclass

import numpy as np

from monitor.analysis.finding import CannotAnalyse
from monitor.errors import suggest
from monitor.tables import Bools, Ints, Objects
from monitor.windows import Calendar


@dataclass(frozen=True, eq=False)
class Versions:
    names: list[str]  # oldest first
    rank: Ints  # each row's index into `names`

    @classmethod
    def of(cls, column: Objects, time: Ints, calendar: Calendar) -> "Versions":
        """In order of their last window, so that one rolled back is old; then of their first; then of their names."""
        import pandas as pd

        codes, names = pd.factorize(column)
        spans = pd.Series(time).groupby(codes).agg(["max", "min"]).to_numpy().tolist()

        def age(code: int) -> tuple[object, ...]:
            natural = re.sub(r"\d+", lambda digits: digits[0].zfill(20), names[code])
            return *map(calendar.window_of, spans[code]), natural

        order = sorted(range(len(names)), key=age)
        return cls(names[order].tolist(), np.argsort(order)[codes])

    def find(self, name: str) -> int:
        if name not in self.names:
            hint = suggest(name, reversed(self.names))
            raise CannotAnalyse(f"Version {name!r} has no labelled row in a final window of this period. {hint}")
        return self.names.index(name)

    def newest_of_each(self, ids: Objects) -> Bools:
        """The rows whose id no newer version scored."""
        if len(self.names) == 1:
            return np.ones(len(ids), bool)
        import pandas as pd

        codes, distinct = pd.factorize(ids, use_na_sentinel=False)
        newest = np.zeros(len(distinct), self.rank.dtype)
        np.maximum.at(newest, codes, self.rank)
        return np.asarray(self.rank == newest[codes])
