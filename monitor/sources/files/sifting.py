"""Takes the lines that are no rows out of a delimited file. The engine's way costs kilobytes for each bad field."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from monitor import limits
from monitor.sources.files import text
from monitor.sources.files.batch import FileBatch
from monitor.sources.files.headers import Header

TOTAL = (
    r"\W*((grand |sub-?)?totals?|totale|totaal|sum|summe|suma|somme|gesamt(summe|ergebnis)?|average|mean|count"
    r"|合计|总计|合計|總計|итого|всего|합계)([^\w-]|$)"
)
_NO_LOSS = re.compile(rf"""[\s,;|"'\x1a\ufeff-]*$|```|#|\(\d+ rows?( affected)?\)$|{TOTAL}""", re.IGNORECASE)
_QUOTED_LINES = 1000  # after this many, a quote is taken to be left open by mistake


class _Lines(Iterator[tuple[int, str]]):
    """Numbered lines of a bounded length. Those in `again` come first."""

    def __init__(self, batch: FileBatch, position: int, file: TextIO) -> None:
        self.batch, self.position, self.file, self.number = batch, position, file, 0
        self.again: deque[tuple[int, str]] = deque()

    def __next__(self) -> tuple[int, str]:
        if self.again:
            return self.again.popleft()
        if not (line := self.file.readline(limits.LINE_BYTES + 1)):
            raise StopIteration
        if len(line) > limits.LINE_BYTES:
            raise text.too_long(self.batch, self.position)
        self.number += 1
        if not self.number % 10_000:
            self.batch.seconds_left()
        return self.number, line


def sift(batch: FileBatch, position: int, header: Header) -> None:
    """Replaces the file by a copy of its header and rows, with one kind of line end, and counts what is lost."""
    delimiter, marks, copy = header.delimiter, len(header.names) - 1, batch.new_path()
    mark, inside = re.escape(delimiter), r' ?"(?:[^"]++|"")*+'
    field = rf'(?:{inside}" *+|(?! ?")[^{mark}\n]*+)'
    row = re.compile(rf"({field}(?:{mark}{field}){{{marks}}}){mark}*+\n?")
    is_open = re.compile(rf"(?:{field}{mark})*+{inside}").fullmatch
    with (
        Path(batch.paths[position]).open(encoding="utf-8", errors="surrogateescape") as original,
        Path(copy).open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as rows,
    ):
        lines = _Lines(batch, position, original)
        next(lines, None)
        rows.write("header\n")
        for number, line in lines:
            if '"' not in line and line.count(delimiter) == marks:
                rows.write(line)
                continue
            record = line
            further: list[tuple[int, str]] = []
            goes_on = is_open(record)
            while goes_on and len(further) < _QUOTED_LINES and len(record) < limits.LINE_BYTES:
                if (following := next(lines, None)) is None:
                    break
                further.append(following)
                record += following[1]
                goes_on = is_open(record) if '"' in following[1] else goes_on
            if found := row.fullmatch(record):
                rows.write(found[1] + "\n")
                continue
            lines.again.extendleft(reversed(further))
            if not _NO_LOSS.match(line):
                batch.count_malformed(position, 1, number + header.last_line, line)
    batch.paths[position] = copy
