"""Some rows of each period with their inputs, and the profiles made of them. They are those with low keys."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.engine.periods import Periods
from monitor.engine.runner import concat, in_threads, take
from monitor.stats.profiles import NO_NUMBERS, NO_TEXTS, Profiles, Values, coded, profile
from monitor.tables import Bools, Columns, Ints

KEYS = 2**53  # keys lie below this, so that a float holds them exactly
NO_CASE = 0  # of a row without an id
_CHANCE = 5  # standard deviations by which a sample's size may be off

RowFilter = Callable[[Ints, Ints], Bools]  # given each row's origin and time


def _no_rows(*names: str) -> Columns:
    return dict.fromkeys(("origin", "time", *names), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class InputSample:
    """It holds raw values, so it is kept in memory only. A row's `origin` is the serial of its file."""

    periods: Periods = field(default_factory=Periods)
    counts: Columns = field(default_factory=lambda: _no_rows("rows"))  # of all live rows, sampled or not
    rows: Columns = field(default_factory=lambda: _no_rows("key", "case"))  # and any number_ALIAS and text_ALIAS

    @classmethod
    def concat(cls, parts: Sequence["InputSample"]) -> "InputSample":
        start, firsts = np.unique(np.concatenate([part.periods.start for part in parts]), return_index=True)
        end = np.concatenate([part.periods.end for part in parts])[firsts]
        columns = {column: None for part in parts for column in part.rows}
        filled = [part for part in parts if len(part.rows["time"])] or parts[:1]
        rows = concat([{column: part._column(column) for column in columns} for part in filled])
        return cls(Periods(start, end), concat([part.counts for part in parts]), rows)

    def where(self, keeps: RowFilter) -> "InputSample":
        def kept(columns: Columns) -> Columns:
            chosen = keeps(columns["origin"], columns["time"])
            return columns if chosen.all() else take(columns, np.flatnonzero(chosen))

        return replace(self, counts=kept(self.counts), rows=kept(self.rows))

    def within(self, periods: Periods) -> "InputSample":
        inside = self.where(lambda _, time: periods.hold(time))
        return replace(inside, periods=self.periods.take(periods.hold(self.periods.start)))

    def without(self, periods: Periods) -> "InputSample":
        return self.within(self.periods.without(periods))

    def key_limits(self, size: int) -> Ints:
        """For each period, the key under which about `size` of its rows lie."""
        rows = np.bincount(self.periods.position_of(self.counts["time"]), self.counts["rows"], len(self.periods))
        return (KEYS * (size / np.maximum(rows, size))).astype(np.int64)

    def under(self, limits: Ints) -> "InputSample":
        is_low = self.rows["key"] < limits[self.periods.position_of(self.rows["time"])]
        return self if is_low.all() else replace(self, rows=take(self.rows, is_low))

    def has_about(self, size: int) -> Bools:
        """Whether each period has about that many keys, which few rows share. If not, rows went in by the lot."""
        _, firsts, sharing = np.unique(self.rows["key"], return_index=True, return_counts=True)
        position = self.periods.position_of(self.rows["time"][firsts])
        keys, squares = (np.bincount(position, weights, len(self.periods)) for weights in (None, sharing**2))
        has_size: Bools = (keys > size - _CHANCE * size**0.5) & (squares < 2 * size)
        return has_size

    def profiles(self, aliases: Iterable[str]) -> dict[str, Profiles]:
        """Of the periods that have rows. Rows with one id and one time count once."""
        case = self.rows["case"]
        counts_once = case == NO_CASE
        counts_once[np.unique(case, return_index=True)[1]] = True
        chosen = slice(None) if counts_once.all() else np.flatnonzero(counts_once)
        position = self.periods.position_of(self.rows["time"][chosen])
        rows = np.bincount(position, minlength=len(self.periods))

        def of_column(alias: str) -> Profiles:
            numbers, texts = NO_NUMBERS, NO_TEXTS
            if f"text_{alias}" in self.rows:
                names, codes = coded(self.rows[f"text_{alias}"][chosen])
                is_text = (names != "")[codes]
                texts = Values(position[is_text], codes[is_text], names=names)
            if f"number_{alias}" in self.rows:
                numbers = Values(position, self.rows[f"number_{alias}"][chosen])
            return profile(self.periods.start, self.periods.end, rows, numbers, texts).take(rows > 0)

        aliases = list(aliases)
        return dict(zip(aliases, in_threads(of_column, aliases), strict=True))

    def _column(self, name: str) -> NDArray[Any]:
        """An input that the rows lack is empty."""
        if name in self.rows:
            return self.rows[name]
        size = len(self.rows["time"])
        return np.full(size, "", object) if name.startswith("text_") else np.full(size, np.nan, np.float32)
