"""Segment summaries get pages of their own, confusion matrices become sparse, and records get a checkpoint.

Both formats are written out here, so that this stays right whatever the store's own code becomes.
"""

import json
import zlib
from typing import Any

import numpy as np
from alembic import op
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    Table,
    Text,
    delete,
    insert,
    select,
)

from monitor.store.pages import DamagedState

revision = "0002"
down_revision = "0001"

_OLD_REFERENCE_DAY = -(2**31)
_SCORE_COLUMNS = ("pr_auc", "pr_auc_variance", "roc_auc", "roc_auc_variance", "squared_error", "log_error")
_NEW_QUALITY = {"stranded_windows": 0, "row_store_fault": None, "row_store_lost": None, "outage": None}
_CELL = np.dtype([("true", "<i2"), ("predicted", "<i2"), ("weight", "<f8"), ("squares", "<f8")])


def upgrade() -> None:
    _convert_models()
    _convert_pages(_convert_records())
    op.create_table(
        "recallwatch_checkpoints",
        Column("record", Text, primary_key=True),
        Column("checksum", BigInteger, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )


def _convert_models() -> None:
    rows = _take_rows("recallwatch_models")
    models = op.create_table(
        "recallwatch_models",
        Column("name", Text, primary_key=True),
        Column("settings", Text, nullable=False),
        Column("alerts", Text, nullable=False),
    )
    for row in rows:
        standing = json.loads(row.standing)
        settings, alerts = json.dumps(standing["settings"]), json.dumps(standing["alerts"])
        op.execute(insert(models).values(name=row.name, settings=settings, alerts=alerts))


def _convert_records() -> dict[str, int]:
    """Gives each record's number of classes."""
    rows = _take_rows("recallwatch_records")
    records = op.create_table(
        "recallwatch_records",
        Column("key", Text, primary_key=True),
        Column("model", Text, nullable=False),
        Column("definition", Text, nullable=False),
        Column("last_success", BigInteger, nullable=False),
        Column("as_of", BigInteger, nullable=False),
        Column("basis", Text, nullable=False),
        Column("quality", Text, nullable=False),
        Column("has_lost_segments", Boolean, nullable=False),
    )
    for row in rows:
        fields = json.loads(row.fields)
        converted = {
            "key": row.key,
            "model": row.model,
            "definition": row.definition,
            "last_success": row.last_success,
            "as_of": fields["as_of"],
            "basis": fields["basis"],
            "quality": json.dumps(fields["feed"] | _NEW_QUALITY),
            "has_lost_segments": False,
        }
        op.execute(insert(records).values(converted))
    return {row.key: len(json.loads(row.definition)["classes"]) for row in rows}


def _convert_pages(classes_by_record: dict[str, int]) -> None:
    connection, old = op.get_bind(), _old_table("recallwatch_pages")
    window_pages = _create_page_table("recallwatch_window_pages", by_day=True)
    segment_pages = _create_page_table("recallwatch_segment_pages", by_day=True)
    reference_pages = _create_page_table("recallwatch_reference_pages", by_day=False)
    for record, classes in classes_by_record.items():
        for day in connection.scalars(select(old.c.day).filter_by(record=record).order_by(old.c.day)).all():
            page = _OldPage(connection.execute(select(old).filter_by(record=record, day=day)).one(), classes)
            connection.execute(delete(old).filter_by(record=record, day=day))  # so that SQLite reuses its space
            if day == _OLD_REFERENCE_DAY:
                connection.execute(insert(reference_pages), {"record": record} | page.converted(page.everything))
                continue
            for table, chosen in ((window_pages, ~page.is_segment), (segment_pages, page.is_segment)):
                if chosen.any():
                    connection.execute(insert(table), {"record": record, "day": day} | page.converted(chosen))
    op.drop_table(old.name)


class _OldPage:
    def __init__(self, row: Row[Any], classes: int) -> None:
        if row.checksum != zlib.crc32(row.sketches, zlib.crc32(row.numbers, zlib.crc32(row.header.encode()))):
            raise DamagedState("a stored page does not match its checksum")
        self._classes = classes
        self._groups = [
            {"version": version, "segment": segment, "value": value}
            for version, segment, value in json.loads(row.header)
        ]
        self._numbers = np.frombuffer(row.numbers, _old_summary_type(classes))
        self._sketch_entries = np.frombuffer(row.sketches, "<f8").reshape(3, -1)
        self.everything = np.ones(len(self._numbers), bool)
        self.is_segment = np.array([group["segment"] is not None for group in self._groups], bool)[
            self._numbers["group"]
        ]

    def converted(self, chosen: NDArray[np.bool_]) -> dict[str, Any]:
        """The columns of a new page that holds the chosen summaries."""
        old = self._numbers[chosen]
        new = np.empty(len(old), _new_summary_type(self._classes))
        for name in set(new.dtype.names or ()) - {"group", "cell_count", "sketch_length"}:
            new[name] = old[name]
        used_groups, new["group"] = np.unique(old["group"], return_inverse=True)
        new["cell_count"] = np.count_nonzero(old["confusion"], axis=(1, 2))
        new["sketch_length"] = old["sketch"]

        filled = _, true, predicted = np.nonzero(old["confusion"])
        cells = np.empty(len(true), _CELL)
        cells["true"], cells["predicted"] = true, predicted
        cells["weight"], cells["squares"] = old["confusion"][filled], old["squares"][filled]

        entries_per_summary = np.maximum(self._numbers["sketch"], 0).sum(axis=1)  # a mirror image has the length -1
        sketches = self._sketch_entries[:, np.repeat(chosen, entries_per_summary)]

        header = json.dumps([self._groups[group] for group in used_groups])
        blobs = {"numbers": new.tobytes(), "cells": cells.tobytes(), "sketches": sketches.tobytes()}
        return {"checksum": zlib.crc32(b"".join((header.encode(), *blobs.values()))), "header": header, **blobs}


def _old_summary_type(classes: int) -> np.dtype[np.void]:
    by_class, matrix = (classes,), (classes + 1, classes)
    return np.dtype(
        [
            *[("start", "<i8"), ("end", "<i8"), ("final", "?"), ("kept", "?")],
            *[("rows", "<i8"), ("labeled", "<i8"), ("sourced", "<i8"), ("support", "<i8", by_class)],
            *[("confusion", "<f8", matrix), ("squares", "<f8", matrix)],
            *[("assumed", "<f8", by_class), ("predicted", "<f8", by_class)],
            *[("newest", "<i8"), ("delay_sum", "<f8"), ("delay_count", "<i8"), ("delay_max", "<i8")],
            *[(name, "<f8", by_class) for name in _SCORE_COLUMNS],
            *[("group", "<i4"), ("sketch", "<i4", by_class)],
        ]
    )


def _new_summary_type(classes: int) -> np.dtype[np.void]:
    by_class = (classes,)
    return np.dtype(
        [
            *[("start", "<i8"), ("end", "<i8"), ("final", "?"), ("kept", "?")],
            *[("rows", "<i8"), ("labeled", "<i8"), ("sourced", "<i8")],
            *[("newest", "<i8"), ("delay_sum", "<f8"), ("delay_count", "<i8"), ("delay_max", "<i8")],
            *[("support", "<i8", by_class), ("assumed", "<f8", by_class), ("predicted", "<f8", by_class)],
            *[(name, "<f8", by_class) for name in _SCORE_COLUMNS],
            *[("group", "<i4"), ("cell_count", "<i4"), ("sketch_length", "<i4", by_class)],
        ]
    )


def _create_page_table(name: str, *, by_day: bool) -> Table:
    return op.create_table(
        name,
        Column("record", Text, primary_key=True),
        *([Column("day", Integer, primary_key=True, autoincrement=False)] if by_day else []),
        Column("checksum", BigInteger, nullable=False),
        Column("header", Text, nullable=False),
        Column("numbers", LargeBinary, nullable=False),
        Column("cells", LargeBinary, nullable=False),
        Column("sketches", LargeBinary, nullable=False),
    )


def _old_table(name: str) -> Table:
    return Table(name, MetaData(), autoload_with=op.get_bind())


def _take_rows(name: str) -> list[Row[Any]]:
    """Drops a small table, and gives the rows that it had."""
    rows = list(op.get_bind().execute(select(_old_table(name))))
    op.drop_table(name)
    return rows
