"""Text files as plain UTF-8 on disk, which is what the engine reads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np

from monitor import limits
from monitor.errors import InputError
from monitor.sources.files.batch import FRESH, FileBatch

BLOCK = 1 << 18
GLANCE = 1 << 16
_BAD_BYTE = re.compile("[\udc80-\udcff]")  # as "surrogateescape" decodes one


def start_of(batch: FileBatch, position: int, size: int = 64) -> str:
    with open(batch.paths[position], "rb", buffering=0) as file:  # noqa: PTH123 (pathlib is slow, and files are many)
        return file.read(size).decode("utf-8-sig", "replace")


def count_lines(path: str) -> int:
    """Those that are not empty, whichever way they end."""
    count, follows_an_end = 0, True
    with Path(path).open("rb", buffering=0) as file:
        while block := file.read(BLOCK):
            codes = np.frombuffer(block, np.uint8)
            is_end = codes == ord("\n")
            if b"\r" in block:
                is_end |= codes == ord("\r")
            count += int(np.count_nonzero(is_end[:-1] > is_end[1:])) + int(follows_an_end and not is_end[0])
            follows_an_end = bool(is_end[-1])
    return count


def refuse_long_lines(batch: FileBatch, position: int) -> None:
    with Path(batch.paths[position]).open(encoding="latin-1") as file:  # in which each byte is one character
        lines = iter(partial(file.readline, limits.LINE_BYTES + 1), "")
        if any(map(limits.LINE_BYTES.__lt__, map(len, lines))):
            raise too_long(batch, position)


def refuse_other_encodings(batch: FileBatch, position: int) -> None:
    with decoding(batch, position), Path(batch.paths[position]).open(encoding="utf-8") as file:
        while batch.seconds_left() and file.read(BLOCK):
            pass


def rewrite(batch: FileBatch, position: int, *, encoding: str | None = None) -> None:
    """Replaces the file by a copy in UTF-8, with one kind of line end and no byte-order mark or NULs at its start."""
    copy = batch.new_path()
    # Bytes that are not UTF-8 pass through: they matter only in a column that is used.
    errors = "strict" if encoding else "surrogateescape"
    with (
        decoding(batch, position),
        Path(batch.paths[position]).open(encoding=encoding or "utf-8", errors=errors) as original,
        Path(copy).open("w", encoding="utf-8", errors=errors, newline="\n") as plain,
    ):
        while batch.seconds_left() and (block := original.read(BLOCK)) and not block.strip("\0"):
            pass
        plain.write(block.lstrip("\0").removeprefix("\ufeff"))
        while batch.seconds_left() and (block := original.read(BLOCK)):
            plain.write(block)
    if not Path(copy).stat().st_size and start_of(batch, position).startswith("\0"):
        batch.skip_unreadable(position, "text: it holds only NUL bytes")
    batch.paths[position] = copy


def has_other_case(batch: FileBatch, position: int, words: Sequence[bytes]) -> bool:
    """Whether one of these ASCII words is also in the file with other capitals."""
    block, overlap = b"", max(map(len, words))
    swapped = set(re.findall(rb"[A-Za-z]", b"".join(words).swapcase()))
    with Path(batch.paths[position]).open("rb", buffering=0) as file:
        while batch.seconds_left() and (more := file.read(BLOCK)):
            block = block[-overlap:] + more
            if not any(letter in block for letter in swapped):  # far quicker than the search for words
                continue
            lowered = block.lower()
            if any(lowered.count(word.lower()) > block.count(word) for word in words):
                return True
    return False


@contextmanager
def decoding(batch: FileBatch, position: int) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        ends_within_a_character = isinstance(error, UnicodeDecodeError) and error.end == len(error.object)
        if not ends_within_a_character or batch.age(position) >= FRESH:
            raise wrong_encoding(batch, position, _first_undecodable_line(batch, position)) from None
        batch.skip(position)


def _first_undecodable_line(batch: FileBatch, position: int) -> int | None:
    path = Path(batch.paths[position])
    with suppress(UnicodeError), path.open(encoding=batch.source.encoding or "utf-8", errors="surrogateescape") as file:
        lines = iter(partial(file.readline, limits.LINE_BYTES + 1), "")
        return next((number for number, line in enumerate(lines, 1) if _BAD_BYTE.search(line)), None)
    return None


def wrong_encoding(batch: FileBatch, position: int, line: int | None = None) -> InputError:
    where = f" The first bad byte is on line {line}. If that line alone is damaged, mend or remove it." if line else ""
    return batch.refusal(
        position,
        f"is not {(batch.source.encoding or 'utf-8').upper()} text. Set `encoding` to the one it was saved in, "
        f"such as windows-1252, gbk or utf-16. If it is not text, give it the extension of its format.{where}",
    )


def too_long(batch: FileBatch, position: int) -> InputError:
    return batch.refusal(position, f"has a line of over {limits.LINE_BYTES:,} bytes, which is the limit.")
