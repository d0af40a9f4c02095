"""Signs of a break in a window that is still open.

The test is stricter than for a closed window, because part of a day can differ from a whole day for harmless reasons,
such as the hour or a nightly batch.
"""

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
    """The signs that would raise a break in a closed window, and that the rest of this window is unlikely to undo."""
    traits = traits_of(so_far)
    traits[:, Trait.UNSEEN] = angle(unseen_share(so_far, usual))
    shows = strengths(so_far, traits, usual, SUDDEN)[0] >= 1
    if not shows.any():
        return ()
    shows[Sign.STUCK] &= is_stuck(traits[0], usual)
    if not usual.is_steady and np.isnan(traits[0, Trait.WIDTH]):
        shows[OF_VALUES] = False  # a few values shared by many rows, such as hourly weather readings, prove nothing
    at_best = traits.copy()  # assume that the rest of the window has no such rows
    at_best[:, SHARES] = angle(share_of(traits[:, SHARES]) * progress)
    stays = np.zeros(len(Sign), bool)
    stays[_OF_SHARES] = strengths(so_far, at_best, usual, _BEYOND_ALL)[0, _OF_SHARES] >= 1
    if progress >= ENOUGH_OF_A_WINDOW:
        stays[_OF_LEVEL] = True
    return tuple(map(Sign, np.flatnonzero(shows & stays).tolist()))
