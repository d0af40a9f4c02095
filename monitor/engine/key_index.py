"""A hash table in NumPy, which finds the row that has a key."""

import numpy as np

from monitor.engine.keys import NO_ID, Keys, mixed
from monitor.engine.runner import in_threads
from monitor.tables import Bools, Ints

NOT_FOUND = -1
_KEYS_IN_CACHE = 131_072


class KeyIndex:
    """Each key has one slot, which holds its row. Keys that lose their slot to another go to a smaller, further index.

    Where rows share a key, any one of them stands for all.
    """

    def __init__(self, keys: Keys, depth: int = 0) -> None:
        self._keys, self._depth = keys, depth
        # A slot holds its row plus 1. Zeros cost nothing until they are written, which is then done on every core.
        self._table = np.zeros(2 ** (3 * len(keys) // 2).bit_length(), np.int32)
        lots = [slice(first, first + _KEYS_IN_CACHE) for first in range(0, len(keys) or 1, _KEYS_IN_CACHE)]
        list(in_threads(self._claim_slots, lots))
        repeats, holders, self._displaced = map(np.concatenate, zip(*in_threads(self._losers, lots), strict=True))
        self._further = KeyIndex(keys[self._displaced], depth + 1) if len(self._displaced) else None
        self.shared: Ints = np.unique(np.concatenate((repeats, holders)))  # the rows whose key another row has too
        if self._further:
            self.shared = np.union1d(self.shared, self._displaced[self._further.shared])

    def find(self, keys: Keys) -> Ints:
        """The row that stands for each key, or NOT_FOUND. A row without an id matches nothing."""
        if not len(self._keys):
            return np.full(len(keys), NOT_FOUND)
        rows = self._holders(keys)
        missed = np.flatnonzero((self._keys.take(rows) != keys) | (keys == NO_ID))
        may_be_displaced = missed[rows.take(missed) != NOT_FOUND]
        rows[missed] = NOT_FOUND
        if self._further and len(may_be_displaced):
            further = self._further.find(keys.take(may_be_displaced))
            rows[may_be_displaced] = np.where(further == NOT_FOUND, NOT_FOUND, self._displaced.take(further))
        return rows

    def _claim_slots(self, lot: slice) -> None:
        keys = self._keys[lot]
        self._table[self._slots(keys)] = np.arange(lot.start + 1, lot.start + 1 + len(keys), dtype=np.int32)

    def _losers(self, lot: slice) -> tuple[Ints, Ints, Ints]:
        """The rows that lost their slot to the same key, the rows they lost it to, and those that lost to another."""
        keys = self._keys[lot]
        holder = self._holders(keys)
        lost = np.flatnonzero((holder != np.arange(lot.start, lot.start + len(keys))) & (keys != NO_ID))
        holder = holder.take(lost)
        is_same = self._keys.take(holder) == keys.take(lost)
        lost += lot.start
        return lost[is_same], holder[is_same], lost[~is_same]

    def _holders(self, keys: Keys) -> Ints:
        """The row in each key's slot, or NOT_FOUND."""
        return np.add(self._table.take(self._slots(keys)), NOT_FOUND, dtype=np.intp)

    def _slots(self, keys: Keys) -> Ints:
        # At first the last bits are used as they are. Serial ids then fill neighbouring slots, and never clash.
        spread = mixed(keys + np.uint64(self._depth)) if self._depth else keys
        return spread.view(np.int64) & (len(self._table) - 1)


def are_among(keys: Keys, others: Keys) -> Bools:
    return np.asarray(KeyIndex(others).find(keys) != NOT_FOUND)
