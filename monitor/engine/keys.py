"""A 64-bit key for each id. Stored keys must match those of every later release, so `keys_of` may never change.

DuckDB's own hash may change between its versions and often collides on numbered ids. MD5 takes ten times as long.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from monitor.engine.runner import numbers_in

if TYPE_CHECKING:
    import pyarrow as pa

Keys = NDArray[np.uint64]

NO_ID = 0  # the key of a row that has none
_SEED = np.uint64(0x9E3779B97F4A7C15)
_TOP_BIT = np.uint64(2**63)
_WORD_BYTES = 8
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(_WORD_BYTES + 1)], np.uint64)
_IDS_IN_CACHE = 16_384


def key_columns(id_types: Sequence[str]) -> list[str]:
    """SQL for what `keys_of` needs of id_0, id_1 and so on, each BIGINT or VARCHAR. 7 and "7" give the same."""
    columns, present = [], []
    for part, kind in enumerate(id_types):
        value = number = f"id_{part}"
        present.append(f"{value} IS NOT NULL")
        if kind == "VARCHAR":
            whole = f"TRY_CAST({value} AS BIGINT)"
            is_whole = f"CASE WHEN strlen({value}) <= 20 THEN CAST({whole} AS VARCHAR) = {value} END"
            number = f"CASE WHEN {is_whole} THEN {whole} ELSE strlen({value}) END"
            columns.append(f"CASE WHEN {is_whole} THEN '' ELSE coalesce({value}, '') END AS text_{part}")
        columns.append(f"{number} AS number_{part}")
    return [*columns, f"CAST({' AND '.join(present)} AS TINYINT) AS has_id"]


def keys_of(batch: "pa.RecordBatch", parts: int) -> Keys:
    keys = np.full(len(batch), _SEED)
    for part in range(parts):
        numbers = numbers_in(batch[f"number_{part}"]).view(np.uint64)
        text = _TextIds(batch[f"text_{part}"]) if f"text_{part}" in batch.schema.names else None
        for rows in _in_cache(len(batch)):
            own = mixed(numbers[rows] + _SEED)
            keys[rows] = mixed(keys[rows] ^ (text.hashed(own, rows) if text else own))
    keys[numbers_in(batch["has_id"]) == 0] = NO_ID
    return keys


def serial_keys(batch: "pa.RecordBatch") -> Keys:
    """For an id that is one whole number: that number, shifted so that 0 is not NO_ID. These keys are never stored."""
    keys: Keys = numbers_in(batch["number_0"]).view(np.uint64) ^ _TOP_BIT
    keys[numbers_in(batch["has_id"]) == 0] = NO_ID
    return keys


def lasting_keys(serial: Keys) -> Keys:
    """What `keys_of` gives for the ids that have these `serial_keys`."""
    return np.where(serial == NO_ID, serial, mixed(_SEED ^ mixed((serial ^ _TOP_BIT) + _SEED)))


def fingerprints(columns: Iterable[NDArray[Any]]) -> Keys:
    """A number per row that is equal where all these columns are."""
    hashed: Any = _SEED
    for column in columns:
        hashed = mixed(hashed ^ column.view(f"u{column.itemsize}"))
    return np.asarray(hashed)


class _TextIds:
    """Arrow's strings, read eight bytes at a time."""

    def __init__(self, column: "pa.Array") -> None:
        _, offsets, content = column.buffers()
        self._offsets = np.frombuffer(offsets, np.int32, len(column) + 1)
        self._content = np.frombuffer(content, np.uint8)

    def hashed(self, hashes: Keys, rows: slice) -> Keys:
        bounds = self._offsets[rows.start : rows.stop + 1]
        padded = np.concatenate((self._content[bounds[0] : bounds[-1]], np.zeros(_WORD_BYTES, np.uint8)))
        word_at: Keys = np.ndarray(len(padded) - _WORD_BYTES + 1, "<u8", padded, strides=(1,))
        position, end = (bounds[:-1] - bounds[0]).astype(np.intp), bounds[1:] - bounds[0]
        length = int(end[0])
        is_regular = length and (end - position == length).all()  # as UUIDs are. Their words then lie evenly apart
        if is_regular:
            for start in range(0, length, _WORD_BYTES):
                word = word_at[start::length][: len(hashes)]
                hashes ^= word if length - start >= _WORD_BYTES else word & _LOW_BYTES[length - start]
                mixed(hashes)
            return hashes
        active: Any = slice(None)
        while True:
            if (shortest := int((end - position).min())) <= 0:
                unfinished = np.flatnonzero(end > position)
                if not len(unfinished):
                    return hashes
                active = unfinished if isinstance(active, slice) else active[unfinished]
                position, end = position[unfinished], end[unfinished]
            word = word_at[position]
            if shortest < _WORD_BYTES:
                word &= _LOW_BYTES[np.minimum(end - position, _WORD_BYTES)]
            hashes[active] = mixed(hashes[active] ^ word)
            position = position + _WORD_BYTES


def _in_cache(count: int) -> Iterator[slice]:
    return (slice(first, first + _IDS_IN_CACHE) for first in range(0, count, _IDS_IN_CACHE))


def mixed(values: Keys) -> Keys:
    """SplitMix64's finaliser, in place. No two values give the same result, so whole-number ids never collide."""
    values ^= values >> 30
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> 27
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> 31
    return values
