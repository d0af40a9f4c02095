"""Text files as plain UTF-8 on disk, which is what the engine reads."""

import importlib
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from monitor import limits
from monitor.errors import InputError
from monitor.sources.files.batch import FRESH, FileBatch
from monitor.sources.files.names import COMPRESSIONS

BLOCK = 1 << 20
GLANCE = 1 << 16


def decompress(batch: FileBatch, position: int, compression: str) -> None:
    """Done here because the engine takes a stream that is cut short for a whole one."""
    copy = batch.new_path()
    opener = importlib.import_module(COMPRESSIONS[compression]).open
    with opener(batch.paths[position]) as packed, Path(copy).open("wb") as plain:
        while batch.seconds_left():
            try:
                block = packed.read(4 * limits.LINE_BYTES)
            except (OSError, EOFError, zlib.error, lzma.LZMAError):
                return batch.skip_unreadable(position, f"a .{compression} file")
            if not block:
                break
            is_one_line = len(block) > limits.LINE_BYTES and b"\n" not in block and b"\r" not in block
            if is_one_line and not plain.tell() and not block.startswith((b"[", b"PAR1")):
                raise too_long(batch, position)
            plain.write(block)
    batch.paths[position] = copy
    return None


def rewrite(batch: FileBatch, position: int, *, encoding: str | None = None, skip: int = 0) -> None:
    """Replaces the file by a copy in UTF-8, with one kind of line end, no byte-order mark and `skip` lines fewer."""
    copy = batch.new_path()
    # Bytes that are not UTF-8 pass through: they matter only in a column that is used.
    errors = "strict" if encoding else "surrogateescape"
    with (
        decoding(batch, position),
        Path(batch.paths[position]).open(encoding=encoding or "utf-8", errors=errors) as original,
        Path(copy).open("w", encoding="utf-8", errors=errors, newline="\n") as plain,
    ):
        for _ in islice(original, skip):
            pass
        plain.write(original.read(BLOCK).removeprefix("\ufeff"))
        while batch.seconds_left() and (block := original.read(BLOCK)):
            plain.write(block)
    batch.paths[position] = copy


@contextmanager
def decoding(batch: FileBatch, position: int) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        if batch.age(position) >= FRESH or not re.search("truncated data|incomplete|end of data", str(error)):
            raise wrong_encoding(batch, position) from None
        batch.skip(position)  # it ends in the middle of a character


def wrong_encoding(batch: FileBatch, position: int) -> InputError:
    return batch.refusal(
        position,
        f"is not {(batch.source.encoding or 'utf-8').upper()} text. Set `encoding` to the one it was saved in, "
        "such as windows-1252, gbk or utf-16.",
    )


def too_long(batch: FileBatch, position: int) -> InputError:
    return batch.refusal(
        position, f"has a line of over {limits.LINE_BYTES:,} bytes, which is the limit. Is a quote left open?"
    )
