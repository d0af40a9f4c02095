"""The stored format of summaries: pages of bytes, exact to the bit. `day_squares` is not stored."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from monitor.confusion import Confusion, bounds_of
from monitor.store.spellings import with_one_spelling
from monitor.tables import NO_SCORES, Floats, Ints, Objects, Scoring, Windows

_COLUMNS = {
    "start": "<i8",
    "end": "<i8",
    "final": "?",
    "kept": "?",
    "rows": "<i8",
    "labeled": "<i8",
    "sourced": "<i8",
    "newest": "<i8",
    "delay_sum": "<f8",
    "delay_count": "<i8",
    "delay_max": "<i8",
}
_COLUMNS_BY_CLASS = {
    "support": "<i8",
    "assumed": "<f8",
    "predicted": "<f8",
    "pr_auc": "<f8",
    "pr_auc_variance": "<f8",
    "roc_auc": "<f8",
    "roc_auc_variance": "<f8",
    "squared_error": "<f8",
    "log_error": "<f8",
}
_ADDITIONS = np.dtype(
    [("rejected_cases", "<i8"), ("rejected_labels", "<i8"), ("newest_label", "<i8"), ("hour_squares", "<f8", (4,))]
)
_CELL_COLUMNS = {"true": "<i2", "predicted": "<i2", "weight": "<f8", "squares": "<f8"}
_CELL = np.dtype(list(_CELL_COLUMNS.items()))
# Defaults; a group's header stores only the values that differ.
_USUAL_FORM: dict[str, Any] = {"scoring": "probability", "questions": 1}
_MIRROR = -1  # the length of a sketch that is the mirror image of the other class's


class DamagedState(ValueError):
    """A stored value is corrupt. SQLite does not notice damage inside a value, so pages carry checksums."""


@dataclass(frozen=True, kw_only=True)
class Page:
    checksum: int
    header: str  # JSON: the distinct groups of its summaries, each a version, a segment and a value
    numbers: bytes  # a `_summary_type` per summary
    cells: bytes  # a _CELL per filled cell of their confusion matrices
    sketches: bytes  # (3, n) float64: all their sketches, end to end
    additions: bytes  # an _ADDITIONS per summary and class; empty if they all are as in a blank summary
    outlooks: bytes  # an `_outlook_type` per summary, then their outlooks like `sketches`; empty if none has either

    @property
    def blobs(self) -> tuple[bytes, ...]:
        return self.numbers, self.cells, self.sketches, self.additions, self.outlooks

    @property
    def size(self) -> int:
        return len(self.header) + sum(map(len, self.blobs))

    def verify(self) -> None:
        if self.checksum != checksum_of(self.header.encode(errors="replace"), *self.blobs):
            raise DamagedState("a stored page does not match its checksum")


def checksum_of(*parts: bytes) -> int:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum


def encode(summaries: Windows) -> Page:
    groups: dict[tuple[Any, ...], int] = {}
    keys = zip(summaries.version.tolist(), summaries.segment.tolist(), summaries.value.tolist(), strict=True)
    lengths, entries = _joined_sketches(summaries.sketch)

    numbers = np.empty(len(summaries), _summary_type(summaries.classes))
    for name in _COLUMNS | _COLUMNS_BY_CLASS:
        numbers[name] = getattr(summaries, name)
    numbers["group"] = [groups.setdefault(key, len(groups)) for key in keys]
    numbers["cell_count"] = summaries.confusion.sizes
    numbers["sketch_length"] = lengths

    cells = np.empty(len(summaries.confusion.weight), _CELL)
    for name in _CELL_COLUMNS:
        cells[name] = getattr(summaries.confusion, name)

    form = {"scoring": summaries.scoring.value, "questions": summaries.confusion.questions}
    form = {key: value for key, value in form.items() if value != _USUAL_FORM[key]}
    header = json.dumps(
        [{"version": version, "segment": column, "value": value, **form} for version, column, value in groups]
    )
    blobs = {"numbers": numbers.tobytes(), "cells": cells.tobytes(), "sketches": entries}
    additions = _additions_of(summaries)
    blobs["additions"] = b"" if additions == _blank_additions(summaries.classes) * len(summaries) else additions
    blobs["outlooks"] = _outlooks_of(summaries)
    return Page(checksum=checksum_of(header.encode(), *blobs.values()), header=header, **blobs)


def decode(pages: Sequence[Page], classes: int) -> Windows:
    """The summaries of all the pages. Sketches are most of the bytes, so they are views of the pages, not copies."""
    summary_type = _summary_type(classes)
    groups: list[dict[str, Any]] = []
    sketches: list[Floats | None] = []
    outlooks: list[Floats | None] = []
    added, unscored = [], []
    for page in pages:
        page.verify()
        own = np.frombuffer(page.numbers, summary_type)
        added.append(page.additions or _blank_additions(classes) * len(own))
        distinct = json.loads(page.header)
        groups += [distinct[group] for group in own["group"].tolist()]
        sketches += _split_sketches(page.sketches, own["sketch_length"].ravel().tolist())
        outlook_type = _outlook_type(classes)
        content = page.outlooks or bytes(len(own) * outlook_type.itemsize)
        heads = np.frombuffer(content, outlook_type, len(own))
        unscored += heads["unscored"].tolist()
        outlooks += _split_sketches(memoryview(content)[heads.nbytes :], heads["length"].ravel().tolist())
    numbers = np.frombuffer(b"".join(page.numbers for page in pages), summary_type)
    cells = np.frombuffer(b"".join(page.cells for page in pages), _CELL)
    additions = np.frombuffer(b"".join(added), _ADDITIONS).reshape(-1, classes)
    form = _USUAL_FORM | (groups[0] if groups else {})
    summaries = Windows.blank(len(numbers), classes).replace(
        scoring=Scoring(form["scoring"]),
        **{name: additions[name].copy() for name in _ADDITIONS.names or ()},
        **{name: numbers[name].copy() for name in _COLUMNS | _COLUMNS_BY_CLASS},
        **{name: np.array([group[name] for group in groups], object) for name in ("version", "segment", "value")},
        confusion=Confusion(
            classes,
            bounds_of(numbers["cell_count"]),
            questions=form["questions"],
            **{name: cells[name].copy() for name in _CELL_COLUMNS},
        ),
        sketch=np.fromiter(sketches, object, len(sketches)).reshape(-1, classes),
        outlook=np.fromiter(outlooks, object, len(outlooks)).reshape(-1, classes),
        unscored=np.array(unscored, np.int64),
    )
    return with_one_spelling(summaries)


def _additions_of(summaries: Windows) -> bytes:
    additions = np.empty(summaries.support.shape, _ADDITIONS)
    for name in _ADDITIONS.names or ():
        additions[name] = getattr(summaries, name)
    return additions.tobytes()


@cache
def _blank_additions(classes: int) -> bytes:
    return _additions_of(Windows.blank(1, classes))


def _summary_type(classes: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            *_COLUMNS.items(),
            *((name, dtype, (classes,)) for name, dtype in _COLUMNS_BY_CLASS.items()),
            ("group", "<i4"),  # a position in the header
            ("cell_count", "<i4"),
            ("sketch_length", "<i4", (classes,)),
        ]
    )


def _outlook_type(classes: int) -> np.dtype[np.void]:
    return np.dtype([("unscored", "<i8"), ("length", "<i8", (classes,))])


def _outlooks_of(summaries: Windows) -> bytes:
    heads = np.empty(len(summaries), _outlook_type(summaries.classes))
    heads["unscored"] = summaries.unscored
    heads["length"], entries = _joined_sketches(summaries.outlook)
    return heads.tobytes() + entries if entries or summaries.unscored.any() else b""


def _joined_sketches(column: Objects) -> tuple[Ints, bytes]:
    """The length of each, and their entries end to end."""
    sketches = column.ravel().tolist()
    lengths = np.array([_MIRROR if sketch is None else sketch.shape[1] for sketch in sketches], np.int64)
    entries = np.concatenate([NO_SCORES, *(sketch for sketch in sketches if sketch is not None)], axis=1, dtype="<f8")
    return lengths.reshape(column.shape), entries.tobytes()


def _split_sketches(content: bytes | memoryview, lengths: list[int]) -> list[Floats | None]:
    entries, first = np.frombuffer(content, "<f8").reshape(3, -1), 0
    sketches: list[Floats | None] = []
    for length in lengths:
        if length == _MIRROR:
            sketches.append(None)
        else:
            sketches.append(entries[:, first : first + length] if length else NO_SCORES)
            first += length
    return sketches
