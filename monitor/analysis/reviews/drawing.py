"""Which rows to review. A row is drawn if its lot is under its chance, and then weighs 1 over that chance.

Nothing is stored: earlier reviews are known by their weights. No row may be stood for twice, or its misses would be.
"""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.reviews.candidates import Candidates
from monitor.tables import Bools, Floats, Ints

WEIGHT_DIGITS = 9  # a spreadsheet keeps these
_PRINTED_ERROR = 1e-7
_EVEN_SHARE = 0.2  # of the reviews, so that no row's chance is tiny
_NEAREST_REVIEWS = 20
_GAPS_AT_AN_END = 5  # a sample leaves a longer stretch without a review once in 150 times


@dataclass(frozen=True, eq=False)
class Draw:
    pool: Ints  # the positions of the rows that were drawn from
    chance: Floats  # of each of those
    is_drawn: Bools


def draw(candidates: Candidates, pool: Ints, worth: Floats, count: int) -> Draw:
    """Priority sampling: the first row that is left out sets the chances, so the count is exact and yet unbiased.

    `worth` is that of each row in the pool.
    """
    if count >= len(pool):
        return Draw(pool, np.ones(len(pool)), np.ones(len(pool), bool))
    need = candidates.own_weight[pool] * ((1 - _EVEN_SHARE) * worth / worth.mean() + _EVEN_SHARE)
    priority = candidates.lots_at(pool) / need
    first_left_out = np.partition(priority, count)[count]
    return Draw(pool, np.minimum(first_left_out * need, 1), priority < first_left_out)


def earlier_draw(candidates: Candidates, pool: Ints, worth: Floats, count: int) -> Draw | None:
    """The same draw again, if the reviews in the pool came from one of this size and some of it is still to do."""
    is_review, own = candidates.is_review[pool], candidates.own_weight[pool]
    line = np.column_stack((own * worth / worth.mean(), own))
    known = 1 / candidates.label_weight[pool][is_review]
    chance = line @ np.linalg.lstsq(line[is_review], known)[0]
    if not np.allclose(chance[is_review], known, rtol=_PRINTED_ERROR, atol=0):
        return None
    is_drawn = is_review | (candidates.lots_at(pool) < chance * (1 - _PRINTED_ERROR))
    is_unlabelled = candidates.is_unlabelled[pool]
    is_open = is_review | is_unlabelled
    # A row that was sure to be drawn weighs 1, so its review looks like any other label.
    drawn, perhaps = np.count_nonzero(is_drawn & is_open), np.count_nonzero(~is_open & (chance >= 1))
    if not (is_drawn & is_unlabelled).any() or not drawn <= count <= drawn + perhaps or chance.min() <= 0:
        return None
    return Draw(pool[is_open], np.minimum(chance[is_open], 1), (is_drawn & is_unlabelled)[is_open])


def reviewed_stretch(candidates: Candidates, pool: Ints) -> slice:
    """The part of the pool that its reviews stand for. On average, a sample ends one gap beyond its last review."""
    reviews = np.flatnonzero(candidates.is_review[pool])
    time, weight = candidates.time[pool], candidates.label_weight[pool][reviews]
    first = len(pool) - _end(-time[::-1], -time[reviews[0]], weight[:_NEAREST_REVIEWS].mean())
    return slice(first, _end(time, time[reviews[-1]], weight[-_NEAREST_REVIEWS:].mean()))


def _end(time: Ints, last_review: int, gap: float) -> int:
    """Rows of one instant stay together."""
    stop = int(time.searchsorted(last_review, "right"))
    if len(time) - stop <= _GAPS_AT_AN_END * gap:
        return len(time)
    return int(time.searchsorted(time[stop + max(int(gap), 1) - 1]))
