"""Compressed files, unpacked to a copy. The engine would take a stream that is cut short for a whole one."""

import lzma
import struct
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event

from isal import igzip, isal_zlib

from monitor.sources.files.batch import FileBatch
from monitor.sources.files.names import CODECS
from monitor.sources.files.text import BLOCK

_HADOOP_CODECS = {"snappy": "snappy", "lz4": "lz4_raw"}  # Spark writes these two in blocks of Hadoop's own
_HADOOP_SIZES = struct.Struct(">II")
_LARGEST_HADOOP_BLOCK = 1 << 26


def decompress(batch: FileBatch, extensions: Mapping[int, str]) -> None:
    """The files at these positions, on as many cores as the engine has. The codecs let other threads run."""
    if not extensions:
        return
    [(cores,)] = batch.db.execute("SELECT current_setting('threads')").fetchall()
    copies = [batch.new_path() for _ in extensions]
    abandoned = Event()
    with ThreadPoolExecutor(cores) as threads:
        try:
            copy_plain = partial(_copy_plain, batch, abandoned)
            are_whole = list(threads.map(copy_plain, extensions, extensions.values(), copies))
        finally:  # Ctrl-C or a fault must not wait for the end of a large file
            abandoned.set()
    for (position, extension), copy, is_whole in zip(extensions.items(), copies, are_whole, strict=True):
        if is_whole:
            batch.paths[position] = copy
        else:
            batch.skip_unreadable(position, f"a .{extension} file")


def _copy_plain(batch: FileBatch, abandoned: Event, position: int, extension: str, copy: str) -> bool:
    """Returns whether the file could be read to its end."""
    import pyarrow as pa

    path, codec = batch.paths[position], CODECS[extension]
    layouts = [_stream(path, codec)]
    if codec == "gzip":  # Arrow is left the zlib streams that go by this name
        layouts.insert(0, _gzip_stream(path))
    if codec in _HADOOP_CODECS:
        layouts.append(_hadoop_blocks(path, _HADOOP_CODECS[codec]))
    for blocks in layouts:
        with Path(copy).open("wb") as plain:
            try:
                while batch.seconds_left() and (block := next(blocks, None)):
                    if abandoned.is_set():
                        return False
                    plain.write(block)
            except MemoryError:  # Arrow's is an ArrowException too
                raise
            except (OSError, EOFError, lzma.LZMAError, struct.error, pa.ArrowException) as error:
                if isinstance(error, OSError) and error.errno:  # the fault of the disk, and not of the content
                    raise
                continue
        return True
    return False


def _gzip_stream(path: str) -> Iterator[bytes]:
    """ISA-L is over three times as fast as Arrow."""
    try:
        with igzip.open(path) as stream:  # type: ignore[no-untyped-call]
            yield from iter(lambda: stream.read(BLOCK), b"")
    except isal_zlib.error:  # type: ignore[misc]
        raise EOFError from None


def _stream(path: str, codec: str) -> Iterator[bytes]:
    import pyarrow as pa

    with lzma.open(path) if codec == "xz" else pa.input_stream(path, compression=codec) as stream:
        yield from iter(lambda: stream.read(BLOCK), b"")


def _hadoop_blocks(path: str, codec: str) -> Iterator[bytes]:
    import pyarrow as pa

    with Path(path).open("rb") as file:
        while (sizes := file.read(_HADOOP_SIZES.size)).strip(b"\0"):  # an empty file is one size of 0
            plain_size, packed_size = _HADOOP_SIZES.unpack(sizes)
            if max(plain_size, packed_size) > _LARGEST_HADOOP_BLOCK:
                raise EOFError
            if len(packed := file.read(packed_size)) < packed_size:
                raise EOFError
            yield pa.decompress(packed, plain_size, codec, asbytes=True)
