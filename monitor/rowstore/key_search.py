"""Sorting and finding keys. They are spread evenly, which allows quicker ways than NumPy's general ones."""

import numpy as np

from monitor.engine.keys import Keys
from monitor.tables import Ints

_FEW_RUNS = 16
_MOST_TABLE_BITS = 24
_EMPTY = -1


def key_order(keys: Keys) -> Ints | None:
    """The order that sorts them; None if they are sorted."""
    descents = np.count_nonzero(keys[1:] < keys[:-1])
    if descents < _FEW_RUNS:
        return np.argsort(keys, stable=True) if descents else None
    # A sort takes under half the time of an argsort, so each key's position goes into its last bits.
    low_bits = np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys & ~low_bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    order = (packed & low_bits).view(np.int64)
    packed &= ~low_bits
    tied = np.flatnonzero(packed[1:] == packed[:-1])
    tied = np.union1d(tied, tied + 1)
    order[tied] = order[tied][np.argsort(keys[order[tied]], stable=True)]
    return order


class KeySet:
    """Sorted keys, behind a table by their first bits that answers most questions without a search."""

    def __init__(self, keys: Keys) -> None:
        bits = min(len(keys).bit_length() + 5, _MOST_TABLE_BITS)
        self._keys, self._shift = keys, 64 - bits
        slots = self._slots(keys)
        firsts = np.flatnonzero(np.append(True, slots[1:] != slots[:-1]))
        self._first = np.full(2**bits, _EMPTY, np.int32)
        self._first[slots[firsts]] = firsts

    def find(self, keys: Keys) -> tuple[Ints, Ints]:
        """Which of these keys are in the set, and the first position of each there."""
        position = self._first.take(self._slots(keys))
        rows = np.flatnonzero(position != _EMPTY)
        position, candidates = position[rows], keys[rows]
        further = np.flatnonzero(self._keys.take(position) < candidates)
        position[further] += 1
        further = further[self._keys.take(position[further], mode="clip") < candidates[further]]
        position[further] = self._keys.searchsorted(candidates[further])
        found = self._keys.take(position, mode="clip") == candidates
        return rows[found], position[found]

    def _slots(self, keys: Keys) -> Ints:
        return (keys >> self._shift).view(np.int64)
