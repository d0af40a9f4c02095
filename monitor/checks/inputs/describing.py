"""Describes a break in words.

The words are served over HTTP, so they may hold only shares, ratios and the names of common categories.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from monitor.checks.inputs.signs import Sign, rows_of_new_numbers, unseen_share
from monitor.checks.inputs.traits import Trait, commonest_value, filled_rows, numbers_in, share_of, traits_of
from monitor.checks.inputs.units import conversion_of
from monitor.checks.inputs.usual import Usual
from monitor.stats.profiles import Profiles
from monitor.tables import Bools, Floats
from monitor.wording import listing, percent

Change = Literal["missing", "type", "category", "stuck", "range"]

_NAMED_ROWS, _NAMED_SHARE = 10, 0.03  # a rarer text could be personal data
LONGEST_NAME = 40


def described(signs: Sequence[Sign], block: Profiles, usual: Usual) -> tuple[Change, str]:
    """The kind of change in one block, and words to put after the column's name."""
    traits = traits_of(block)[0]

    def share(trait: Trait, of: Floats = traits) -> str:
        return percent(round(float(share_of(of[trait])), 3))

    def compared(trait: Trait) -> str:
        return f"{share(trait)} of rows, against {share(trait, usual.typical)} as a rule"

    if Sign.MISSING in signs:
        return "missing", f"is empty in {compared(Trait.EMPTY)}"
    if Sign.TURNED_TEXT in signs or Sign.TURNED_NUMBERS in signs:
        return "type", f"holds text, and not a number, in {compared(Trait.TEXT)}"
    is_one_value = share_of(traits[Trait.COMMONEST]) > 0.99 and usual.is_steady
    if Sign.NEW_CATEGORIES in signs and not is_one_value:
        names = _names(block, usual.is_rare_category(block.categories)[0])
        unseen = percent(float(unseen_share(block, usual)[0]))
        return "category", f"has new categories in {unseen} of rows{': ' * bool(names)}{listing(names)}"
    if Sign.STUCK in signs or is_one_value:
        return "stuck", f"is stuck at {_commonest(block)} in {share(Trait.COMMONEST)} of rows"
    if conversion := conversion_of(numbers_in(block), usual.numbers):
        return "range", f"holds its usual numbers {conversion.words}"
    if Sign.FROZEN in signs or not block.edges.any():
        return "stuck", f"is stuck at {_commonest(block)}"
    if placeholder := _placeholder(signs, block, usual):
        return "stuck", placeholder
    return "range", _moved(signs, traits, usual)


def _placeholder(signs: Sequence[Sign], block: Profiles, usual: Usual) -> str | None:
    """Describes a new number that appears among the usual ones, such as a default.

    None if most other numbers are unusual too, as after a change of unit.
    """
    rows = rows_of_new_numbers(block, usual)[0]
    if not rows.any():
        return None
    value, share = block.common[0, rows.argmax()], float(rows.max() / filled_rows(block)[0])
    others = block.edges[block.edges != value]
    are_usual = (others >= usual.least[Trait.LOW]) & (others <= usual.most[Trait.HIGH])
    stands_out = Sign.NEW_NUMBER in signs or (
        share >= _NAMED_SHARE and not usual.numbers[0] <= value <= usual.numbers[-1]
    )
    if stands_out and are_usual.sum() > len(others) / 2:
        return f"is stuck at {_number(value)}, which was rare, in {percent(share)} of rows"
    return None


def _moved(signs: Sequence[Sign], traits: Floats, usual: Usual) -> str:
    change = traits - usual.typical
    if Sign.FLIPPED in signs and abs(change[Trait.MEAN_SIZE]) < np.log(2):
        return "has numbers of the opposite sign"
    if Sign.LARGER in signs or Sign.SMALLER in signs:
        size = Trait.PEAK_SIZE if usual.is_often_zero else Trait.MEAN_SIZE
        return f"has numbers {_times(change[size])} their usual size"
    if Sign.HIGHER in signs or Sign.LOWER in signs:
        return f"has numbers far {'above' if Sign.HIGHER in signs else 'below'} their usual range"
    if Sign.WIDER in signs or Sign.NARROWER in signs:
        return f"has numbers that spread over {_times(change[Trait.WIDTH])} their usual width"
    return "has numbers outside their usual bounds"


def _times(logarithm: float) -> str:
    factor = float(f"{np.exp(abs(logarithm)):.2g}")
    return f"about {factor:,g} times" if logarithm > 0 else f"about 1/{factor:,g} of"


def _number(value: float) -> str:
    return "0" if value == 0 else "one number"


def _commonest(block: Profiles) -> str:
    if isinstance(value := commonest_value(block), float):
        return _number(value)
    return next(iter(_names(block, block.categories[0] == value)), "one text")


def _names(block: Profiles, chosen: Bools) -> list[str]:
    named = chosen & is_common(block.category_rows[0], block.rows[0])
    return [repr(name[:LONGEST_NAME]) for name in block.categories[0, named]]


def is_common(rows: Floats, of_all: float) -> Bools:
    """Whether a text in this many rows is common enough to be named."""
    return rows >= max(_NAMED_ROWS, _NAMED_SHARE * of_all)
