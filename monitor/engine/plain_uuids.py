"""A short cut for the commonest id, a UUID in lower case, which needs no respelling.

SQL can tell that only row by row, which costs as much as reading the ids. NumPy tells it of a whole batch at once.
"""

from typing import TYPE_CHECKING

import numpy as np

from monitor.engine import expressions
from monitor.engine.keys import Keys, key_columns, keys_of
from monitor.engine.plain_text import UUID_LENGTH, is_plain_uuid
from monitor.engine.runner import Runner
from monitor.sources.relation import Relation

if TYPE_CHECKING:
    import pyarrow as pa

# What `key_columns` would give, if `id_0` is a plain UUID.
ASSUMED_KEY_COLUMNS = [
    "coalesce(id_0, '') AS text_0",
    f"CAST({UUID_LENGTH} AS BIGINT) AS number_0",
    "CAST(1 AS TINYINT) AS has_id",
]
_LOWER_CASE_BIT = 0x20  # digits and the dash have it too


def starts_with_one(runner: Runner, source: Relation) -> bool:
    if source.types.get("id_0") != "VARCHAR" or "id_1" in source.types:
        return False
    first = f"SELECT id_0 FROM ({source.sql}) AS every LIMIT 1"
    return bool(runner.number(f"SELECT count(*) FROM ({first}) WHERE {is_plain_uuid('id_0', 'strlen(id_0)')}"))


def keys_of_assumed(runner: Runner, batch: "pa.RecordBatch") -> Keys:
    """For a batch with ASSUMED_KEY_COLUMNS. If it has any other id, all its ids are respelt as usual."""
    if _are_all_plain(batch["text_0"]):
        return keys_of(batch, 1)
    with runner.db.cursor() as cursor:  # the connection itself is busy with the scan
        cursor.register("written", batch.select(["text_0"]))
        respelt = f"SELECT {expressions.id_value('text_0', 'VARCHAR')} AS id_0 FROM written"
        batches = Runner(cursor, {}).arrow_batches(f"SELECT {', '.join(key_columns(['VARCHAR']))} FROM ({respelt})")
        return np.concatenate([keys_of(own, 1) for own in batches])


def _are_all_plain(column: "pa.Array") -> bool:
    _, offsets, content = column.buffers()
    if (np.diff(np.frombuffer(offsets, np.int32, len(column) + 1)) != UUID_LENGTH).any():
        return False
    letters = np.frombuffer(content, np.uint8, len(column) * UUID_LENGTH)
    is_lower_case = np.bitwise_and.reduce(letters) & _LOWER_CASE_BIT
    return bool(is_lower_case and letters.min() > ord(" ") and not (letters == ord(".")).any())
