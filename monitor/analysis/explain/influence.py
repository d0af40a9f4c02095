"""How far the model leans on each input, learnt from its scores alone.

The model itself is not at hand, so a stand-in is fitted to its output: a sum of one curve for each input. All inputs
are fitted at once, so one that only goes along with another gets no credit.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.tables import Floats

MOST_ROWS = 8_000
_KNOTS = np.array([0.002, 0.05, 0.25, 0.5, 0.75, 0.95, 0.998])  # quantiles
_MOST_CATEGORIES = 20
_RIDGE = 1e-3  # in rows: only enough to make the fit unique
_SURE = 5.0  # standard errors by which an input must improve the fit
_LEAST_CREDIT = 1e-3  # of the output's variance, that no other input accounts for
_QUANTILES = np.linspace(0.005, 0.995, 100)


@dataclass(frozen=True, eq=False)
class _Basis:
    """Turns a column into terms: of numbers a broken line, and of text its commonest values."""

    known: NDArray[Any]  # the knots, or the values
    is_text: bool

    @classmethod
    def of(cls, column: NDArray[Any]) -> "_Basis":
        values = pd.Series(column).dropna()
        if column.dtype.kind == "f":
            return cls(np.unique(np.quantile(values, _KNOTS)) if len(values) else np.empty(0), is_text=False)
        return cls(values.value_counts().index[:_MOST_CATEGORIES].to_numpy(), is_text=True)

    def terms(self, column: NDArray[Any]) -> Floats:
        """A value that is empty or unknown has no term."""
        terms = np.zeros((len(column), len(self.known)))
        for index, unit in enumerate(np.eye(len(self.known))):
            terms[:, index] = column == self.known[index] if self.is_text else np.interp(column, self.known, unit)
        return terms if self.is_text else np.where(np.isnan(column)[:, None], 0, terms)


class StandIn:
    def __init__(self, columns: Mapping[str, NDArray[Any]], output: Floats) -> None:
        """From rows of a time when the inputs were sound."""
        self._columns, self._bases = columns, {name: _Basis.of(column) for name, column in columns.items()}
        blocks = [self._bases[name].terms(column) for name, column in columns.items()]
        ends = np.cumsum([block.shape[1] for block in blocks]).tolist()
        self._places = dict(zip(columns, map(slice, [0, *ends], ends), strict=False))
        terms = np.hstack(blocks)
        terms -= terms.mean(axis=0)
        output = np.clip(output, *np.quantile(output, (0.001, 0.999)))
        output = (output - output.mean()) / (output.std() or 1)
        self._inverse = np.linalg.inv(terms.T @ terms + _RIDGE * np.eye(terms.shape[1]))
        self._slopes = self._inverse @ (terms.T @ output)
        self._rows = len(output)
        self._noise = float(np.square(output - terms @ self._slopes).sum() / max(self._rows - terms.shape[1], 1))

    def leans_on(self, name: str) -> bool:
        """Whether the fit would be clearly worse without the input."""
        place = self._places[name]
        slopes = self._slopes[place]
        credit = slopes @ np.linalg.solve(self._inverse[place, place], slopes)
        by_chance = self._noise * (len(slopes) + _SURE * np.sqrt(2 * len(slopes)))
        return bool(credit > by_chance + _LEAST_CREDIT * self._rows)

    def effect(self, name: str, changed: NDArray[Any]) -> float:
        """How far the input's new values move the output, in its standard deviations."""
        if not (len(changed) and self.leans_on(name)):
            return 0.0
        basis, slopes = self._bases[name], self._slopes[self._places[name]]
        before, after = (basis.terms(column) for column in (self._columns[name], changed))
        # What the model makes of a value that the stand-in never saw is unknown. At least it says nothing any more.
        unknown = before[~before.any(axis=1)]
        usual = before @ slopes
        now = np.where(after.any(axis=1), after @ slopes, 0 if len(unknown) > len(before) / 100 else usual.mean())
        return float(np.sqrt(np.mean(np.square(np.quantile(now, _QUANTILES) - np.quantile(usual, _QUANTILES)))))
