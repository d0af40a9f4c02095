"""Signs of a break. A sign's strength is a block's distance from what is usual, scaled so that 1 is the limit."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from monitor.checks.inputs.traits import (
    PLACES,
    SHARES,
    SIZES,
    Trait,
    angle,
    commonest_value,
    filled_rows,
    numbers_in,
    share_of,
    traits_of,
)
from monitor.checks.inputs.units import conversion_of, is_among
from monitor.checks.inputs.usual import Usual
from monitor.stats.profiles import BINS, Profiles, Singles
from monitor.tables import Bools, Floats


class Sign(IntEnum):
    """In order of priority: if a block shows several, the first describes the break."""

    MISSING = 0
    TURNED_TEXT = 1
    TURNED_NUMBERS = 2
    NEW_CATEGORIES = 3
    STUCK = 4
    FROZEN = 5  # like STUCK, for an input that has one value a day
    CONVERTED = 6
    NEW_NUMBER = 7  # a rare number has become common
    OUT_OF_BOUNDS = 8
    FLIPPED = 9
    LARGER = 10
    SMALLER = 11
    HIGHER = 12
    LOWER = 13
    WIDER = 14
    NARROWER = 15


OF_VALUES = slice(Sign.NEW_CATEGORIES, None)
OF_RANGE = slice(Sign.FLIPPED, None)


@dataclass(frozen=True)
class Margins:
    """How far a trait must lie beyond the usual blocks: by `spreads`, and by the minimum for its kind of trait."""

    beyond_all: bool  # measure from the most extreme usual block; otherwise from the 10th or 90th percentile
    spreads: float  # multiples of the distance from the 10th to the 90th percentile of the usual blocks
    angle: float  # the minimum change of a share
    middle_halves: float  # the minimum change of a place, in interquartile ranges
    factor: float  # the minimum change of a size


SUDDEN = Margins(beyond_all=True, spreads=3.0, angle=0.7, middle_halves=3.0, factor=4.0)  # for one block alone
LASTING = Margins(beyond_all=False, spreads=1.5, angle=0.22, middle_halves=0.9, factor=1.3)  # for each of a run
# Some hours, as at night, are always outside the percentiles.
LASTING_HOURS = replace(LASTING, beyond_all=True, spreads=0.75)
LASTING_WEEKS = replace(LASTING, beyond_all=True)

_ERRORS = 2.0  # a margin is also at least this many standard errors
_OFTEN_ZERO_FACTOR = 10
_COUNTER_FACTOR = 50
_NEARLY_ALL = 0.95
_BEYOND_A_RECORD = 0.05  # an angle; the slack is needed because ordinary days set new records too
_RARE_NUMBER = 0.002
_OUT_OF_BOUNDS_SHARE = 0.03


def strengths(blocks: Profiles, traits: Floats, usual: Usual, margins: Margins) -> Floats:
    """The strengths of the signs that follow from traits, shaped (blocks, signs). NaN where a sign does not apply."""
    above, below = _beyond(blocks, traits, usual, margins)
    signs = np.full((len(blocks), len(Sign)), np.nan)
    signs[:, Sign.MISSING] = above[:, Trait.EMPTY]
    signs[:, Sign.TURNED_TEXT], signs[:, Sign.TURNED_NUMBERS] = above[:, Trait.TEXT], below[:, Trait.TEXT]
    if usual.is_steady or share_of(usual.typical[Trait.EMPTY]) < 0.5:
        signs[:, Sign.STUCK] = above[:, Trait.COMMONEST]
    if not usual.has_one_value_at_a_time:
        signs[:, Sign.NEW_CATEGORIES] = above[:, Trait.UNSEEN]
    if not usual.has_numbers:
        return signs
    sizes = [Trait.PEAK_SIZE] if usual.is_often_zero else [Trait.MEAN_SIZE, Trait.OUTER_SIZE]
    signs[:, Sign.LARGER] = above[:, sizes].min(axis=1)
    if usual.follows_the_clock:
        return signs
    signs[:, Sign.SMALLER] = below[:, sizes].min(axis=1)
    if not usual.is_steady:
        signs[:, Sign.SMALLER] *= ~_may_have_drifted_to_zero(traits, usual)
    if not usual.is_often_zero:
        signs[:, Sign.HIGHER], signs[:, Sign.LOWER] = above[:, PLACES].min(axis=1), below[:, PLACES].min(axis=1)
        signs[:, Sign.FLIPPED] = _flipped(traits, usual, margins)
    if usual.is_steady:
        signs[:, Sign.WIDER], signs[:, Sign.NARROWER] = above[:, Trait.WIDTH], below[:, Trait.WIDTH]
    return signs


def _beyond(blocks: Profiles, traits: Floats, usual: Usual, margins: Margins) -> tuple[Floats, Floats]:
    """How many margins each trait lies above what is usual, and how many below."""
    spread = usual.spread * usual.inexperience
    # If the mix of categories varies a lot, new ones are more likely.
    spread[Trait.UNSEEN] = np.fmax(spread[Trait.UNSEEN], spread[Trait.COMMONEST])
    spread[SHARES] /= 2  # shares are bounded, so they have no long tail
    # A mostly empty input, like wind gusts, may be empty for days.
    spread[Trait.EMPTY] *= max(1 / 3, 2 * float(share_of(usual.typical[Trait.EMPTY])))
    factor = _COUNTER_FACTOR if usual.follows_the_clock else _OFTEN_ZERO_FACTOR if usual.is_often_zero else 1
    smallest, deviation = np.empty(len(Trait)), np.empty(len(Trait))
    smallest[SHARES], deviation[SHARES] = margins.angle, 0.5
    smallest[PLACES] = margins.middle_halves * (usual.middle_half or usual.full_range or np.nan)
    deviation[PLACES] = usual.middle_half
    smallest[SIZES], deviation[SIZES] = np.log(margins.factor * factor), 1.0
    rows = np.repeat(filled_rows(blocks)[:, None], len(Trait), axis=1)
    rows[:, Trait.EMPTY] = blocks.rows
    margin = np.maximum(np.maximum(margins.spreads * spread, smallest), _ERRORS * deviation / np.sqrt(rows))
    margin[:, Trait.OUTER_SIZE] *= 0.6  # it is noisy, and only has to confirm MEAN_SIZE
    bottom, top = (
        (usual.least, usual.most) if margins.beyond_all or usual.follows_the_clock else (usual.low, usual.high)
    )
    return (traits - top) / margin, (bottom - traits) / margin


def is_stuck(traits: Floats, usual: Usual) -> bool:
    """Confirms a block's STUCK sign. A value that only becomes somewhat more common is a change of mix."""
    share, before = share_of(traits[Trait.COMMONEST]), share_of(usual.typical[Trait.COMMONEST])
    return bool(share >= _NEARLY_ALL or (usual.is_steady and share >= 2.5 * before))


def is_partly_like(block: Profiles, broken: Profiles, sign: Sign, usual: Usual) -> bool:
    """Whether a break began part way through a block that is too mixed to show the sign."""
    if sign is Sign.STUCK and not usual.has_one_value_at_a_time:
        is_same = commonest_value(block) == commonest_value(broken)
        return is_same and bool(traits_of(block)[0, Trait.COMMONEST] > usual.most[Trait.COMMONEST] + _BEYOND_A_RECORD)
    inner = block.edges[0, 1:-1]
    is_unusual = (inner < usual.least[Trait.LOW]) | (inner > usual.most[Trait.HIGH])
    is_alike = (inner >= broken.edges[0, 0]) & (inner <= broken.edges[0, -1])
    return sign >= Sign.CONVERTED and bool((is_unusual & is_alike).sum() >= 3)


def _may_have_drifted_to_zero(traits: Floats, usual: Usual) -> Bools:
    """From 5 degrees Celsius to 1 is a large factor, but a small step."""
    is_near = usual.low[Trait.MIDDLE] - traits[:, Trait.MIDDLE] < usual.inexperience * usual.spread[Trait.MIDDLE]
    return np.asarray(
        is_near & (usual.typical[Trait.PEAK_SIZE] - traits[:, Trait.PEAK_SIZE] < np.log(_OFTEN_ZERO_FACTOR))
    )


def _flipped(traits: Floats, usual: Usual, margins: Margins) -> Floats:
    """The strength of FLIPPED: most numbers have changed sign in a jump, not by drifting through zero."""
    turned = np.abs(share_of(traits[:, Trait.NEGATIVE]) - share_of(usual.typical[Trait.NEGATIVE]))
    moved = np.abs(traits[:, Trait.MIDDLE] - usual.typical[Trait.MIDDLE])
    has_jumped = moved > (margins.spreads + 0.5) * usual.inexperience * usual.spread[Trait.MIDDLE]
    return np.asarray(has_jumped * turned / 0.6)


def unseen_share(blocks: Profiles, usual: Usual) -> Floats:
    is_unseen = usual.is_rare_category(blocks.categories)
    return np.asarray((blocks.category_rows * is_unseen).sum(axis=1) / filled_rows(blocks))


def rows_of_new_numbers(blocks: Profiles, usual: Usual) -> Floats:
    """Like `common_rows`, with 0 for the numbers that were not rare."""
    return np.where(usual.share_of_number(blocks.common) < _RARE_NUMBER, blocks.common_rows, 0.0)


def new_number(blocks: Profiles, usual: Usual) -> tuple[Floats, Floats | Singles]:
    """The strength of each block's commonest new number, and that number."""
    if not blocks.common.shape[1] or usual.follows_the_clock or usual.has_one_value_at_a_time:
        return np.full(len(blocks), np.nan), np.full(len(blocks), np.nan)
    rows = rows_of_new_numbers(blocks, usual)
    margin = 0.25 + 2.5 * usual.inexperience * usual.spread[Trait.COMMONEST]
    return angle(rows.max(axis=1) / filled_rows(blocks)) / margin, blocks.common[range(len(rows)), rows.argmax(axis=1)]


def out_of_bounds(blocks: Profiles, usual: Usual) -> Floats:
    """The strength of OUT_OF_BOUNDS. Up to two rows are ignored as outliers, however small the block."""
    lowest, highest = usual.bounds
    listed = (blocks.common_rows * ((blocks.common < lowest) | (blocks.common > highest))).sum(axis=1)
    inner = blocks.edges[:, 1:-1]
    rows = np.maximum(listed, ((inner < lowest) | (inner > highest)).sum(axis=1) * blocks.numbers / BINS)
    return np.asarray((rows - 2) / filled_rows(blocks) / _OUT_OF_BOUNDS_SHARE)


def converted(blocks: Profiles, usual: Usual) -> Floats:
    """1 if a block holds the usual numbers in another unit, 0 if most are usual as they are, and otherwise NaN."""
    is_listed = (blocks.common_rows > 0) & (blocks.common != 0)
    known = (is_listed & is_among(blocks.common.astype(np.float64), usual.numbers)).sum(axis=1)
    signs = np.where(2 * known > is_listed.sum(axis=1), 0, np.nan)
    if usual.repeats_its_numbers:
        for index in np.flatnonzero(np.isnan(signs) & is_listed.any(axis=1)).tolist():
            if conversion_of(numbers_in(blocks.take([index])), usual.numbers):
                signs[index] = 1
    return signs
