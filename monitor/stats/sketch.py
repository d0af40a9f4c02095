"""Sketches: score tables thinned enough to store, which still pool into areas within 0.002.

Neighbouring scores merge into one entry at their mean. Cuts follow ranks, not values, so narrow and saturated scores
keep their resolution. No entry straddles a reliability or calibration bin, so those stay exact.
"""

from collections.abc import Callable
from itertools import compress

import numpy as np

from monitor.confusion import opposite
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.tables import NO_SCORES, Bools, Floats, Ints, Objects

RELIABILITY_BINS = 10
CALIBRATION_EDGES: Floats = 1 / (1 + np.exp(-np.arange(-12, 12.25, 0.5)))
_WHOLE_TABLE = 700  # tables up to this length are kept as they are

# Shares of one side's weight: steps of 2.5% of the rank at first, where precision is decided, then even ones.
_EVEN_STEP = 1 / 320
_SHARES = np.concatenate((0.125 / 1.025 ** np.arange(760, 0, -1), np.arange(0.125, 1, _EVEN_STEP)))
# Of an outline: halving towards both ends. Binary fractions of a count are exact, so the cuts always fall alike.
_TAIL = 2.0 ** np.arange(-14, -5)
_OUTLINE_SHARES = np.concatenate((_TAIL, np.arange(1, 32) / 32, 1 - _TAIL[::-1]))


def reliability_bin(score: Floats) -> Ints:
    return np.minimum((RELIABILITY_BINS * score).astype(np.int64), RELIABILITY_BINS - 1)


def calibration_bin(score: Floats) -> Ints:
    return np.searchsorted(CALIBRATION_EDGES, score, side="right")


def _first_floats(reached: Callable[[Floats], Bools], count: int) -> Floats:
    """The smallest floats in [0, 1] at which each of `count` rising conditions holds, by bisection of their bits."""
    low, high = np.zeros(count, np.int64), np.ones(count).view(np.int64)
    for _ in range(63):
        middle = (low + high) // 2
        holds = reached(middle.view(np.float64))
        low, high = np.where(holds, low, middle), np.where(holds, middle, high)
    return high.view(np.float64)


_TENTHS = np.arange(1, RELIABILITY_BINS)
# Every score at which a bin changes, for a class or for its mirror image.
BIN_EDGES: Floats = np.sort(
    np.concatenate(
        (
            CALIBRATION_EDGES,
            _first_floats(lambda score: reliability_bin(score) >= _TENTHS, len(_TENTHS)),
            _first_floats(lambda score: reliability_bin(1 - score) < _TENTHS, len(_TENTHS)),
        )
    )
)


def thin(tables: ScoreTables) -> ScoreTables:
    """Tables of at most about 1,500 entries."""
    runs = tables.runs
    is_long = runs.sizes > _WHOLE_TABLE
    if not is_long.any():
        return tables
    firsts, ends = runs.bounds[:-1][is_long, None], runs.bounds[1:][is_long, None]
    parts = list(compress(runs.slices(), is_long))
    opens = np.append(runs.spread(~is_long), True)
    opens[firsts] = True
    for weight, shares in ((tables.false_alarms, _SHARES), (tables.caught, 1 - _SHARES)):
        targets = zip(parts, shares * weight[ends - 1], strict=True)
        hits: Ints = np.minimum(firsts + np.array([weight[part].searchsorted(own) for part, own in targets]), ends - 1)
        # Cutting in turn before and after the entry keeps merged scores unbiased, and sets a heavy entry apart.
        opens[hits[:, ::2]] = opens[hits[:, 1::2] + 1] = True
    opens[ends - np.array([tables.score[part][::-1].searchsorted(BIN_EDGES) for part in parts])] = True
    return _merge(tables, opens[:-1])


def outline(tables: ScoreTables) -> ScoreTables:
    """Tables of about 100 entries, which show how scores are spread. A score that many rows share stays apart."""
    runs = tables.runs
    is_long = runs.sizes > 2 * len(_OUTLINE_SHARES)
    if not is_long.any():
        return tables
    firsts, ends = runs.bounds[:-1][is_long, None], runs.bounds[1:][is_long, None]
    opens = np.append(runs.spread(~is_long), True)
    opens[firsts] = True
    for side in (tables.positives, tables.negatives):
        total = Runs.of_sizes([len(side)]).cumsum(side, whole=tables.whole)
        before = total[firsts] - side[firsts]
        hits = total.searchsorted(before + _OUTLINE_SHARES * (total[ends - 1] - before)).clip(firsts, ends - 1)
        opens[hits[:, ::2]] = opens[hits[:, 1::2] + 1] = True
    return _merge(tables, opens[:-1])


def bins_only(tables: ScoreTables) -> ScoreTables:
    """Tables that serve reliability and calibration, but not areas."""
    return _merge(tables, tables.runs.changes(np.searchsorted(BIN_EDGES, tables.score, side="right")))


def _merge(tables: ScoreTables, opens: Bools) -> ScoreTables:
    firsts = np.flatnonzero(opens)
    if len(firsts) == len(opens):
        return tables
    positives, negatives = np.add.reduceat(tables.positives, firsts), np.add.reduceat(tables.negatives, firsts)
    mass = tables.positives + tables.negatives
    mass *= tables.score
    mean = np.add.reduceat(mass, firsts) / (positives + negatives)
    lowest = tables.score[np.append(firsts[1:], len(opens)) - 1]
    score = np.clip(mean, lowest, tables.score[firsts])
    return ScoreTables(tables.runs.keeping(firsts), score, positives, negatives, tables.whole)


def pack(tables: ScoreTables) -> Objects:
    """The tables as one class's column of `Windows.sketch`."""
    entries = np.stack((tables.score, tables.positives, tables.negatives))
    return np.fromiter((entries[:, part] for part in tables.runs.slices()), object, len(tables.runs))


def sketches_of(column: Objects, class_index: int) -> ScoreTables:
    """One class's tables from `Windows.sketch` or `Windows.outlook`."""
    own = column[:, class_index].tolist()
    if any(sketch is None for sketch in own):
        return _unpack(column[::-1, opposite(class_index, column.shape[1])].tolist()).mirrored()
    return _unpack(own)


def _unpack(sketches: list[Floats]) -> ScoreTables:
    score, positives, negatives = np.concatenate([NO_SCORES, *sketches], axis=1)
    return ScoreTables(Runs.of_sizes([sketch.shape[1] for sketch in sketches]), score, positives, negatives)


def bin_sums(tables: ScoreTables, bins: Ints, count: int, values: Floats) -> Floats:
    """(tables, count) sums of a value per entry, given each entry's bin."""
    cells = tables.runs.spread(np.arange(len(tables.runs)) * count) + bins
    return np.bincount(cells, values, len(tables.runs) * count).astype(np.float64, copy=False).reshape(-1, count)
