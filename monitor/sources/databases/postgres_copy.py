"""The rows of a binary COPY from PostgreSQL, received and decoded without a step of Python for each."""

import io
import select
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import repeat, takewhile
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import psycopg
import pyarrow as pa
from numpy.typing import NDArray
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn

from monitor.tables import Bools
from monitor.windows import DAY

Positions = NDArray[np.int64]

_BATCH_BYTES = 2_000_000  # the server goes on sending while a batch is decoded, until the socket's buffers are full
_WAIT_MILLISECONDS = 100  # TLS may hold bytes that the socket does not show, so no wait is endless
_HEADER = struct.Struct(">11sii")  # a signature, flags, and the length of an extension
_FIELD_COUNT, _LENGTH = np.dtype(">i2"), np.dtype(">i4")
_WIDEST = 16  # of the values of a fixed width
_YEAR_2000 = 10_957 * DAY  # from which PostgreSQL counts
_YEAR_1, _YEAR_9999 = -719_162 * DAY, 2_932_532 * DAY


class _Fields(NamedTuple):
    """One column's place in each row of a batch."""

    content: memoryview
    starts: Positions
    ends: Positions
    is_null: Bools | None  # None if none is


def _at(content: memoryview, positions: Positions, kind: np.dtype[Any]) -> NDArray[Any]:
    """The values that start at these bytes, in this machine's byte order."""
    everywhere: NDArray[Any] = np.ndarray(len(content) - kind.itemsize + 1, kind, content, strides=1)
    return np.asarray(everywhere[positions], kind.newbyteorder("="))


def _array(kind: pa.DataType, values: NDArray[Any], is_null: Bools | None) -> pa.Array:
    """From buffers, since `pa.array` would import pandas."""
    validity = None if is_null is None else pa.py_buffer(np.packbits(~is_null, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(values)])


def _plain(layout: str, kind: pa.DataType, fields: _Fields) -> pa.Array:
    return _array(kind, _at(fields.content, fields.starts, np.dtype(layout)), fields.is_null)


def _uuids(fields: _Fields) -> pa.Array:
    return pa.ExtensionArray.from_storage(pa.uuid(), _plain("V16", pa.binary(16), fields))


def _times(zone: str | None, fields: _Fields) -> pa.Array:
    """Infinity, and any time as far off, becomes one that the engine can hold and that is still rejected."""
    micros = _at(fields.content, fields.starts, np.dtype(">i8")).clip(_YEAR_1 - _YEAR_2000, _YEAR_9999 - _YEAR_2000)
    return _array(pa.timestamp("us", zone), micros + _YEAR_2000, fields.is_null)


def _texts(fields: _Fields) -> pa.Array:
    """The batch is cut into the values and what lies between them, and every second piece is taken."""
    cuts = np.column_stack((fields.starts, fields.ends)).ravel()
    buffers = [None, pa.py_buffer(cuts), pa.py_buffer(fields.content)]
    pieces = pa.Array.from_buffers(pa.large_string(), len(cuts) - 1, buffers)
    return pieces.take(_array(pa.int64(), np.arange(0, len(cuts), 2), fields.is_null))


_BY_NAME: dict[str, Callable[[_Fields], pa.Array]] = {
    "bool": partial(_plain, "i1", pa.int8()),
    "int2": partial(_plain, ">i2", pa.int16()),
    "int4": partial(_plain, ">i4", pa.int32()),
    "int8": partial(_plain, ">i8", pa.int64()),
    "float4": partial(_plain, ">f4", pa.float32()),
    "float8": partial(_plain, ">f8", pa.float64()),
    "timestamp": partial(_times, None),
    "timestamptz": partial(_times, "UTC"),
    "uuid": _uuids,
    "text": _texts,
    "varchar": _texts,
}
_DECODERS = {psycopg.adapters.types[name].oid: decoder for name, decoder in _BY_NAME.items()}


def copy_statement(sql: str, oids: Sequence[int]) -> str:
    """A column of any other type is sent as PostgreSQL prints it. A cast to text would spell some differently."""
    names = [f"f{index}" for index in range(len(oids))]
    values = (
        name if oid in _DECODERS else f"CASE WHEN {name} IS DISTINCT FROM NULL THEN concat({name}) END"
        for name, oid in zip(names, oids, strict=True)
    )
    return f"COPY (SELECT {', '.join(values)} FROM ({sql}) AS copied ({', '.join(names)})) TO STDOUT (FORMAT binary)"


def copied_batches(connection: PGconn, oids: Sequence[int]) -> Iterator[pa.Table]:
    """The rows of a `copy_statement` that has been started."""
    for number, (content, sizes) in enumerate(_messages(connection)):
        ends = np.fromiter(sizes, np.int64, len(sizes)).cumsum()
        starts = np.append(0, ends[:-1])
        if number == 0:  # the header comes with the first message
            starts[0] = _HEADER.size + _HEADER.unpack_from(content)[-1]
        is_row = (starts < ends) & (_at(content, starts, _FIELD_COUNT) >= 0)  # the trailer has -1 fields
        if is_row.any():
            columns = list(_columns(content, starts[is_row] + _FIELD_COUNT.itemsize, oids))
            yield pa.Table.from_arrays(columns, [f"f{index}" for index in range(len(columns))])


def _columns(content: memoryview, ends: Positions, oids: Sequence[int]) -> Iterator[pa.Array]:
    """Each field is its length, or -1 for NULL, and then its bytes. All rows step to their next field at once."""
    for oid in oids:
        lengths = _at(content, ends, _LENGTH)
        starts, is_null = ends + _LENGTH.itemsize, lengths < 0
        ends = starts + np.maximum(lengths, 0)
        yield _DECODERS.get(oid, _texts)(_Fields(content, starts, ends, is_null if is_null.any() else None))


def _messages(connection: PGconn) -> Iterator[tuple[memoryview, list[int]]]:
    """Some messages end to end, and the size of each. The server sends one for each row."""
    is_copying = True
    while is_copying:
        content, sizes = io.BytesIO(), list[int]()
        while is_copying and content.tell() < _BATCH_BYTES:
            before = len(sizes)
            # Without waiting, libpq gives an empty message when it has no more, for now or for good.
            arrived = map(itemgetter(1), map(connection.get_copy_data, repeat(1)))
            sizes += takewhile(bool, map(content.write, arrived))
            if is_copying := _goes_on(connection):
                _receive(connection, wait=len(sizes) == before)
        if sizes:
            content.write(bytes(_WIDEST))  # a NULL at the very end is read like any value
            yield content.getbuffer(), sizes


def _goes_on(connection: PGconn) -> bool:
    """If the COPY has ended, this takes its result, and raises the error that ended it."""
    while True:
        while connection.is_busy():
            _receive(connection, wait=True)
        result = connection.get_result()
        if result is None:
            return False
        if result.status == ExecStatus.COPY_OUT:
            return True
        if result.status != ExecStatus.COMMAND_OK:
            raise psycopg.errors.error_from_result(result)


def _receive(connection: PGconn, *, wait: bool) -> None:
    if wait:
        readable = select.poll()
        readable.register(connection.socket, select.POLLIN)
        readable.poll(_WAIT_MILLISECONDS)
    connection.consume_input()
