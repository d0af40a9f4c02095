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
_KNOTS = np.array([0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1])  # quantiles
_MOST_CATEGORIES = 20
_RIDGE = 1e-3  # in rows: only enough to make the fit unique
_SURE = 5.0  # standard errors by which an input must improve the fit
_LEAST_CREDIT = 0.01  # of the variance that the fit leaves
_LEAST_EFFECT, _LEAST_SURPRISE = 0.01, 0.25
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
        self._mean_terms, self._mean, self._deviation = terms.mean(axis=0), output.mean(), output.std() or 1
        terms -= self._mean_terms
        output = (output - self._mean) / self._deviation
        self._inverse = np.linalg.inv(terms.T @ terms + _RIDGE * np.eye(terms.shape[1]))
        self._slopes = self._inverse @ (terms.T @ output)
        self._rows = len(output)
        self._noise = float(np.square(output - terms @ self._slopes).sum() / max(self._rows - terms.shape[1], 1))

    def leans_on(self, name: str) -> bool:
        """Whether the fit would be clearly worse without the input."""
        place = self._places[name]
        slopes = self._slopes[place]
        credit = slopes @ np.linalg.solve(self._inverse[place, place], slopes)
        by_chance = len(slopes) + _SURE * np.sqrt(2 * len(slopes))
        return bool(credit > self._noise * (by_chance + _LEAST_CREDIT * self._rows))

    def surprise(self, columns: Mapping[str, NDArray[Any]], output: Floats) -> float:
        """How far these rows' output is from what their inputs used to bring, like `effect`. 0 if as usual."""
        terms = np.hstack([basis.terms(columns[name]) for name, basis in self._bases.items()])
        errors = (output - self._mean) / self._deviation - (terms - self._mean_terms) @ self._slopes
        excess = float(np.square(errors).mean()) - self._noise
        return float(np.sqrt(excess)) if excess > max(self._noise, _LEAST_SURPRISE**2) else 0.0

    def effect(self, name: str, changed: NDArray[Any]) -> float:
        """How far the input's new values move the output, in its standard deviations. 0 if that is next to nothing."""
        if not (len(changed) and self.leans_on(name)):
            return 0.0
        basis, slopes = self._bases[name], self._slopes[self._places[name]]
        before, after = (basis.terms(column) for column in (self._columns[name], changed))
        # What the model makes of a value that the stand-in never saw is unknown. At least it says nothing any more.
        unknown = before[~before.any(axis=1)]
        usual = before @ slopes
        now = np.where(after.any(axis=1), after @ slopes, 0 if len(unknown) > len(before) / 100 else usual.mean())
        if not basis.is_text and len(basis.known) > 1:  # beyond the known range, the line goes on for as far again
            width = np.ptp(basis.known)
            beyond = np.clip(np.nan_to_num(changed - np.clip(changed, *basis.known[[0, -1]])), -width, width)
            now += beyond * (slopes[-1] - slopes[0]) / width
        moved = float(np.sqrt(np.mean(np.square(np.quantile(now, _QUANTILES) - np.quantile(usual, _QUANTILES)))))
        return moved if moved >= _LEAST_EFFECT else 0.0
