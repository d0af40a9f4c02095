"""What is usual for an input, from its recent blocks without a break."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.checks.inputs.traits import NEXT_TO_NOTHING, Trait, numbers_in, repeats, share_of
from monitor.stats.profiles import BINS, COMMON_NUMBERS, Profiles, coded
from monitor.tables import Bools, Floats
from monitor.windows import WEEK

_FEWEST_BLOCKS = 4  # a trait needs a value in this many blocks
_RARE = 0.01


class Usual:
    def __init__(self, blocks: Profiles, traits: Floats) -> None:
        self.blocks = blocks
        self.least, self.low, self.typical, self.high, self.most = _order_statistics(traits)
        self.spread = self.high - self.low
        # Widens the margins while the history is too short to show the full variation: 3 after one week, 1.14 after
        # eight.
        youth = max(7 / len(blocks), WEEK / float(blocks.end[-1] - blocks.start[0]))
        self.inexperience = 1 + youth + youth**2
        self._edges = blocks.edges[blocks.numbers > 0].astype(np.float64)
        self.has_numbers = len(self._edges) >= _FEWEST_BLOCKS

    @property
    def block_length(self) -> float:
        return float(np.median(self.blocks.end - self.blocks.start))

    @cached_property
    def numbers(self) -> Floats:
        return numbers_in(self.blocks)

    @cached_property
    def repeats_its_numbers(self) -> bool:
        """Whether exact values recur, as they do from an instrument with a fixed resolution."""
        return bool(len(np.unique(self._edges)) < 0.8 * self._edges.size)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest plausible number.

        An extreme that many blocks reach is taken as a hard bound. Otherwise the bound lies far beyond the extreme.
        """
        least, most = self._edges[:, 0].min(), self._edges[:, -1].max()
        if self.follows_the_clock:
            return -2 * max(abs(least), abs(most), 1), np.inf
        far = (30 if self.is_often_zero else 3) * self.inexperience * self.full_range
        at_least, at_most = (self._edges[:, [0, -1]] == (least, most)).mean(axis=0)
        is_floor, is_ceiling = at_least >= (0.8 if least else 0.25), at_most >= 0.8 and not self.is_often_zero
        return least - far * (not is_floor), most + far * (not is_ceiling)

    @cached_property
    def full_range(self) -> float:
        return float(np.ptp(self._edges)) if len(self._edges) else np.nan

    @cached_property
    def middle_half(self) -> float:
        """The interquartile range of the median block."""
        widths = np.sort(self._edges[:, BINS * 3 // 4] - self._edges[:, BINS // 4])
        return float(widths[len(widths) // 2]) if len(widths) else np.nan

    @cached_property
    def is_often_zero(self) -> bool:
        """True for an input such as rainfall. The size of its numbers then says little."""
        mostly_zero = ((np.abs(self._edges) < NEXT_TO_NOTHING).sum(axis=1) > BINS // 2).sum()
        return bool(mostly_zero > (0 if self.has_one_value_at_a_time else len(self._edges) / 10))

    @cached_property
    def follows_the_clock(self) -> bool:
        """Whether the input leaves its range by design: it counts up like an id, or moves in steps like a rate."""
        if not self.has_numbers:
            return False
        falls = (self._edges[1:, 0] < self._edges[:-1, -1]).sum()
        steps = np.diff(self._edges[:, BINS // 2])
        has_spread = self._edges[:, 0] != self._edges[:, -1]
        stands = (steps == 0).mean() > 0.8 and has_spread.sum() <= (steps != 0).sum() + 1
        return bool(stands or falls <= max(2, 0.4 * (steps > 0).sum()))

    @cached_property
    def has_one_value_at_a_time(self) -> bool:
        """True for an input such as the month, which is the same in every row of a block."""
        return bool(share_of(self.typical[Trait.COMMONEST]) > 0.999)

    @cached_property
    def is_steady(self) -> bool:
        """Whether the blocks resemble each other.

        They do if each row has its own value. They do not if many rows share a reading, such as the hour's weather.
        """
        by_chance = 1.3 * (self.blocks.rows**-0.5).mean()
        by_weekday = 0.07 if self.has_numbers else 0.15
        is_alike = self.spread[Trait.COMMONEST] < by_chance + by_weekday / self.inexperience
        commonest = share_of(self.typical[Trait.COMMONEST])
        is_shared = commonest > 0.2 and len(np.unique(self.blocks.common[:, :1])) > COMMON_NUMBERS
        return bool(is_alike and commonest < 0.95 and not is_shared)

    @cached_property
    def repeat_chance(self) -> float:
        """The chance that a block holds a single number, the same one as the block before."""
        return float((repeats(self.blocks).sum() + 1) / (len(self.blocks) + 1))

    def is_rare_category(self, names: NDArray[Any]) -> Bools:
        familiar = self._familiar_categories
        return np.array([name not in familiar for name in names.ravel().tolist()], bool).reshape(names.shape)

    def share_of_number(self, values: NDArray[Any]) -> Floats:
        """A lower bound on each number's share of the rows, since a block lists only its commonest numbers."""
        listed, before = self._listed_numbers
        rows = before[listed.searchsorted(values, "right")] - before[listed.searchsorted(values)]
        return np.asarray(rows / max(self.blocks.numbers.sum(), 1))

    @cached_property
    def _listed_numbers(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The listed numbers in ascending order, and the cumulative rows before each."""
        order = np.argsort(self.blocks.common, axis=None)
        return self.blocks.common.ravel()[order], np.append(0, self.blocks.common_rows.ravel()[order].cumsum())

    @cached_property
    def _familiar_categories(self) -> set[str]:
        """Rarity is relative to the commonest category, so that it still works with hundreds of categories."""
        is_listed = self.blocks.category_rows > 0
        names, codes = coded(self.blocks.categories[is_listed])
        rows = np.bincount(codes, self.blocks.category_rows[is_listed])
        return set(names[rows >= _RARE * rows.max(initial=0)])


def _order_statistics(traits: Floats) -> Floats:
    """For each trait: the minimum, the 10th, 50th and 90th percentiles, and the maximum."""
    shown = (~np.isnan(traits)).sum(axis=0)
    last = np.maximum(shown - 1, 0)
    ranks = np.array([last * 0, last // 10, last // 2, last - last // 10, last])
    return np.where(shown >= _FEWEST_BLOCKS, np.take_along_axis(np.sort(traits, axis=0), ranks, axis=0), np.nan)
