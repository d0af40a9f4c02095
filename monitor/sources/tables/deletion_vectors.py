"""Delta's deletion vectors. The library reads only all of a table's at once, and a refresh needs the few new ones."""

import base64
import string
import uuid
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyroaring import BitMap64

from monitor.sources.storage import reader
from monitor.sources.tables.snapshot import name_of

_MAGIC = (1681511377).to_bytes(4, "little")
_UUID_LENGTH = 20
_Z85_TO_BASE85 = str.maketrans(
    string.digits + string.ascii_lowercase + string.ascii_uppercase + ".-:+=^!/*?&<>()[]{}@%$#",
    string.digits + string.ascii_uppercase + string.ascii_lowercase + "!#$%&()*+-;<=>?@^_`{|}~",
)


@dataclass(frozen=True)
class DeletionVector:
    """A bitmap of row positions: `size` bytes of a file, or of the log itself."""

    size: int
    rows: int
    file: str | None = None
    offset: int = 0
    inline: bytes = b""

    @classmethod
    def described_by(cls, descriptor: Mapping[str, Any], root: str) -> Self:
        size, rows, text = descriptor["sizeInBytes"], descriptor["cardinality"], descriptor["pathOrInlineDv"]
        if descriptor["storageType"] == "i":
            return cls(size, rows, inline=_from_z85(text)[:size])
        if descriptor["storageType"] == "p":
            file = name_of(unquote(text))
        else:
            folder, key = text[:-_UUID_LENGTH], uuid.UUID(bytes=_from_z85(text[-_UUID_LENGTH:]))
            file = "/".join(filter(None, (root, folder, f"deletion_vector_{key}.bin")))
        return cls(size, rows, file, descriptor["offset"] or 1)  # a file starts with a byte for its version


def read_vectors(vectors: Sequence[DeletionVector], place: str, deadline: float) -> list[pa.ChunkedArray]:
    read = cache(reader(place, deadline))
    return [_positions(one, _cut_out(one, read(one.file)) if one.file else one.inline) for one in vectors]


def _cut_out(vector: DeletionVector, content: bytes) -> bytes:
    """In a file, a bitmap has four bytes of length before it, and four of checksum after."""
    start = vector.offset + 4
    end = start + vector.size
    if zlib.crc32(content[start:end]) != int.from_bytes(content[end : end + 4], "big"):
        raise ValueError(f"{vector.file} is damaged.")
    return content[start:end]


def _positions(vector: DeletionVector, data: bytes) -> pa.ChunkedArray:
    bitmap = BitMap64.deserialize(data.removeprefix(_MAGIC)) if data.startswith(_MAGIC) else BitMap64()
    if len(bitmap) != vector.rows:
        raise ValueError(f"A deletion vector in {vector.file or 'the log'} is damaged, or in an unknown format.")
    return pa.chunked_array([np.asarray(bitmap.to_array(), np.int64)])


def _from_z85(text: str) -> bytes:
    return base64.b85decode(text.translate(_Z85_TO_BASE85))
