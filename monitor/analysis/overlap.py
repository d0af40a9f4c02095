"""Rows of one set that are also in another, exactly or nearly, beyond what chance would put there."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import bdtrc, pdtrc

from monitor.analysis.features import stacked
from monitor.analysis.sample import Sample
from monitor.engine.key_index import are_among
from monitor.refresh.cases import decoded
from monitor.tables import Floats, Ints

_CHANCE = 1e-4
_FINE_VALUES = 20  # a column with more distinct values than this helps to tell rows apart
_COARSE = 0.05  # the share of rows that match by chance, above which a match says nothing
_SHUFFLED_ROWS = 200_000
_NEAR_COLUMNS = 8  # a search for neighbours slows down steeply with more
_NEAR_ROWS, _NEAR_QUERIES = 1_000_000, 20_000
_NEAR_RATIOS = (0.02, 0.2)  # of the distance to the nearest row to that to the next


@dataclass(frozen=True)
class Overlap:
    count: int
    among: int
    is_real: bool


def shared_ids(known: Sample, held: Sample) -> Overlap | None:
    if known.cases.keys is None or held.cases.keys is None:
        return None
    count = int(are_among(held.pick(held.cases.keys), known.pick(known.cases.keys)).sum())
    return Overlap(count, len(held), count > 0)


class Twins:
    """Compares the features of two sets. Repeats within a set count once, so a common blank row is one match."""

    def __init__(self, known: Sample, held: Sample, features: list[str]) -> None:
        columns = {name: _tidy(decoded(column)) for name, column in stacked(known, held, features).items()}
        self._columns = [column for column in columns.values() if not _labels_rows(column, len(known))]
        self._codes = [pd.factorize(column, use_na_sentinel=False)[0] for column in self._columns]
        self._label, self._keys = known.rows.label, _keys(self._codes, len(known) + len(held))
        self._known = np.flatnonzero(~pd.Series(self._keys[: len(known)]).duplicated())
        self._held = len(known) + np.flatnonzero(~pd.Series(self._keys[len(known) :]).duplicated())
        self._matched = pd.Series(self._keys[self._held]).isin(self._keys[self._known]).to_numpy()

    def exact(self) -> Overlap | None:
        """None where the features are so coarse that different cases are often alike."""
        fine = [codes for codes in self._codes if codes.max() >= _FINE_VALUES]
        look_alikes = self._look_alikes()
        if not fine or max(self._chance_share(fine), look_alikes / len(self._held)) > _COARSE:
            return None
        count, expected = int(self._matched.sum()), self._chance_share(self._codes) * len(self._held) + look_alikes
        # Features that go together collide more often than shuffled ones, hence the factor.
        return Overlap(count, len(self._held), count > 0 and pdtrc(count - 1, 3 * expected) < _CHANCE)

    def near(self) -> Overlap | None:
        """A near copy is far closer to one row than to the next.

        Among unrelated rows, the nearest is within a ratio r of the second as often as the second is within the root
        of r of the third, whatever the density and the dimension. So the latter counts what chance gives.
        """
        generator = np.random.default_rng(0)
        known, held = generator.permutation(self._known)[:_NEAR_ROWS], generator.permutation(self._held[~self._matched])
        held = held[:_NEAR_QUERIES]
        richest = sorted(range(len(self._codes)), key=lambda column: -self._codes[column].max())[:_NEAR_COLUMNS]
        has_measure = any(
            self._columns[each].dtype != object and self._codes[each].max() >= _FINE_VALUES for each in richest
        )
        if not has_measure or min(len(known), len(held)) < 3:
            return None
        rows = np.concatenate((known, held))
        points = np.column_stack([_coordinate(self._columns[each][rows], generator) for each in richest])
        distinct = pd.DataFrame(points[: len(known)]).drop_duplicates().to_numpy()
        first, second, third = KDTree(distinct).query(points[len(known) :], 3)[0].T
        close = 0.25 * np.sqrt(len(richest))
        results = []
        for ratio in _NEAR_RATIOS:
            count = int(np.count_nonzero((first > 0) & (first < ratio * second) & (first < close)))
            chance = int(np.count_nonzero((second < np.sqrt(ratio) * third) & np.isfinite(third)))
            is_real = count > 2 * chance and bdtrc(count - 1, count + chance, 0.5) < _CHANCE
            results.append(Overlap(count, len(held), bool(is_real)))
        return max(results, key=lambda result: (result.is_real, result.count))

    def _look_alikes(self) -> float:
        """How many matches to expect if the known set's own repeats are different cases, which labels give away."""
        keys = pd.Series(self._keys[: len(self._label)])
        repeats = keys.duplicated(keep=False)
        labels = pd.Series(self._label)[repeats].groupby(keys[repeats]).nunique()
        return len(labels) * min(1, 2 * len(self._held) / len(self._known)) if (labels > 1).sum() >= 3 else 0

    def _chance_share(self, codes: list[Ints]) -> float:
        """How often a row whose features are drawn each from a different row is found in the known set."""
        generator = np.random.default_rng(0)
        drawn = [column[generator.choice(self._held, _SHUFFLED_ROWS)] for column in codes]
        known = _keys([column[self._known] for column in codes], len(self._known))
        return float(pd.Series(_keys(drawn, _SHUFFLED_ROWS)).isin(known).mean())


def _labels_rows(column: NDArray[Any], split: int) -> bool:
    """Whether it is a row number, or an id or time that the config does not name. A copy would get a new one."""
    first, second = pd.Series(column[:split]), pd.Series(column[split:])
    if column.dtype.kind == "f":
        return bool(first.is_unique and second.is_unique and (np.floor(column) == column).all())
    return not second.isin(first).any()


def _tidy(column: NDArray[Any]) -> NDArray[Any]:
    """Text without case or outer spaces, and numbers as single precision, since sets are saved by different tools."""
    if column.dtype == object:
        codes, values = pd.factorize(column)
        return np.asarray(np.array([*(value.strip().casefold() for value in values), None], object)[codes])
    with np.errstate(over="ignore", invalid="ignore"):
        return column.astype(np.float32) if column.dtype.kind == "f" and np.any(column % 1 > 0) else column


def _keys(codes: list[Ints], rows: int) -> NDArray[np.uint64]:
    if not codes:
        return np.zeros(rows, np.uint64)
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(codes))), index=False))


def _coordinate(column: NDArray[Any], generator: np.random.Generator) -> Floats:
    """With a spread of about 1. Each text value gets a random place, and empty values one of their own."""
    if column.dtype == object:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        return np.asarray(generator.normal(size=len(values))[codes])
    # Ranks, so that neither a long tail nor an infinite value squeezes the other rows together.
    return np.asarray(pd.Series(column).rank(pct=True).fillna(-0.5) * np.sqrt(12))
