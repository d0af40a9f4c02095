"""Traits: the few numbers by which blocks of one input are compared."""

from enum import IntEnum

import numpy as np

from monitor.stats.profiles import BINS, Profiles
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats

FEWEST_VALUES = 10


class Trait(IntEnum):
    # Shares, stored as angles (arcsine of the square root), so that their noise is the same at any share.
    EMPTY = 0
    TEXT = 1  # of the rows that are not empty, like the next three
    COMMONEST = 2
    NEGATIVE = 3
    UNSEEN = 4  # the share in categories that were rare in earlier blocks; set by the replay
    # Places, in the column's own unit. A sixteenth of the numbers is below LOW, and as many are above HIGH.
    LOW = 5
    MIDDLE = 6
    HIGH = 7
    # Sizes, as logarithms.
    MEAN_SIZE = 8  # of the numbers from LOW to HIGH
    OUTER_SIZE = 9  # of LOW or HIGH, whichever is larger
    WIDTH = 10  # from LOW to HIGH
    PEAK_SIZE = 11


SHARES = slice(Trait.EMPTY, Trait.LOW)
PLACES = slice(Trait.LOW, Trait.MEAN_SIZE)
SIZES = slice(Trait.MEAN_SIZE, None)

NEXT_TO_NOTHING = 1e-15  # such as the cosine of a right angle


def angle(share: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(np.clip(share, 0, 1))))


def share_of(angles: Floats) -> Floats:
    return np.asarray(np.sin(angles) ** 2)


def filled_rows(blocks: Profiles) -> Floats:
    """The non-empty rows of each block. NaN where there are too few to judge."""
    filled = blocks.numbers + blocks.texts
    return np.where(filled >= FEWEST_VALUES, filled, np.nan)


def commonest_value(block: Profiles) -> float | str | None:
    """The commonest value of a single block."""
    numbers, texts = block.common_rows.max(initial=0), block.category_rows.max(initial=0)
    return float(block.common[0, 0]) if numbers > texts else block.categories[0, 0] if texts else None


def numbers_in(blocks: Profiles) -> Floats:
    """The distinct numbers that the profiles kept, ascending."""
    numbers = np.unique(np.append(blocks.edges, blocks.common))
    return numbers[~np.isnan(numbers)].astype(np.float64)


def repeats(blocks: Profiles) -> Bools:
    """Whether each block holds a single number, the same one as the block before."""
    only = np.where(blocks.edges[:, 0] == blocks.edges[:, -1], blocks.edges[:, 0], np.nan)
    return np.append(False, only[1:] == only[:-1])[: len(blocks)]


def traits_of(blocks: Profiles) -> Floats:
    """A row for each block and a column for each trait, NaN where a block does not show it."""
    filled = filled_rows(blocks)
    edges = np.where((blocks.numbers >= FEWEST_VALUES)[:, None], blocks.edges.astype(np.float64), np.nan)
    inner, peak = edges[:, 1:-1], np.abs(edges).max(axis=1)
    commonest = np.maximum(blocks.common_rows.max(axis=1, initial=0), blocks.category_rows.max(axis=1, initial=0))
    is_finely_graded = (np.diff(inner) > 0).sum(axis=1) >= BINS * 2 // 3
    traits = np.full((len(blocks), len(Trait)), np.nan)
    for trait, values in {
        Trait.EMPTY: ratio(blocks.empty, blocks.rows),
        Trait.TEXT: blocks.texts / filled,
        Trait.COMMONEST: commonest / filled,
        Trait.NEGATIVE: np.heaviside(-inner, 0).mean(axis=1),
        Trait.LOW: inner[:, 0],
        Trait.MIDDLE: edges[:, BINS // 2],
        Trait.HIGH: inner[:, -1],
        Trait.MEAN_SIZE: np.abs(inner).mean(axis=1),
        Trait.OUTER_SIZE: np.abs(inner).max(axis=1),
        Trait.WIDTH: np.where(is_finely_graded, inner[:, -1] - inner[:, 0], np.nan),
        Trait.PEAK_SIZE: np.where(peak > NEXT_TO_NOTHING, peak, np.nan),
    }.items():
        traits[:, trait] = values
    traits[:, SHARES] = angle(traits[:, SHARES])
    traits[:, SIZES] = np.log(np.maximum(traits[:, SIZES], NEXT_TO_NOTHING))
    return traits
