"""Signs of a break in part of a window, which differs from a whole one by its hours, its weather and its batches."""

from dataclasses import replace

import numpy as np

from monitor.checks.inputs.signs import LASTING, OF_VALUES, SUDDEN, Sign, is_stuck, strengths, unseen_share
from monitor.checks.inputs.traits import SHARES, Trait, angle, share_of, traits_of
from monitor.checks.inputs.usual import Usual
from monitor.checks.open_window import ENOUGH_OF_A_WINDOW
from monitor.stats.profiles import Profiles

_OF_SHARES = [Sign.MISSING, Sign.TURNED_TEXT, Sign.NEW_CATEGORIES, Sign.STUCK]
_OF_LEVEL = [Sign.TURNED_NUMBERS, Sign.FLIPPED, Sign.LARGER, Sign.SMALLER, Sign.HIGHER, Sign.LOWER]
_BEYOND_ALL = replace(LASTING, beyond_all=True)


def plain_signs(so_far: Profiles, usual: Usual, progress: float) -> tuple[Sign, ...]:
    """Those that would raise a break in one whole window, and that the rest of this one could hardly undo."""
    traits = traits_of(so_far)
    traits[:, Trait.UNSEEN] = angle(unseen_share(so_far, usual))
    shows = strengths(so_far, traits, usual, SUDDEN)[0] >= 1
    if not shows.any():
        return ()
    shows[Sign.STUCK] &= is_stuck(traits[0], usual)
    if not usual.is_steady and np.isnan(traits[0, Trait.WIDTH]):
        shows[OF_VALUES] = False  # a few readings of the weather prove nothing
    at_best = traits.copy()  # were there no more such rows in the rest of the window
    at_best[:, SHARES] = angle(share_of(traits[:, SHARES]) * progress)
    stays = np.zeros(len(Sign), bool)
    stays[_OF_SHARES] = strengths(so_far, at_best, usual, _BEYOND_ALL)[0, _OF_SHARES] >= 1
    if progress >= ENOUGH_OF_A_WINDOW:
        stays[_OF_LEVEL] = True
    return tuple(map(Sign, np.flatnonzero(shows & stays).tolist()))
