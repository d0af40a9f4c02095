"""A model's record as the state holds it, and reading one."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from monitor.config import Model
from monitor.config.definition import shape
from monitor.results import Record
from monitor.segments import SegmentDay, Segments
from monitor.store.documents import JsonObject, decode_quality, digest, model_from, summary_classes
from monitor.store.page_tables import read_days, read_reference
from monitor.store.pages import DamagedState, checksum_of, decode
from monitor.store.profile_pages import read_profiles
from monitor.store.schema import CHECKPOINTS, RECORDS, WINDOW_PAGES

# Gives a record's segment days from a connection, the record's key and its number of classes.
SegmentOpener = Callable[[Connection, str, int], Mapping[int, SegmentDay]]


@dataclass(frozen=True, eq=False)
class StoredRecord:
    """A model's record under one shape."""

    key: str
    definition: JsonObject
    record: Record
    last_success: int

    def model(self, name: str) -> Model:
        """A config under which the record can be shown, whatever the model's is by now."""
        return model_from(self.definition, name)


def key_of(model: Model) -> str:
    return digest(json.dumps([model.name, shape(model)], sort_keys=True))


def read_keys(connection: Connection, model: str) -> list[str]:
    """Of all the model's shapes, the least recently used first."""
    return list(connection.scalars(select(RECORDS.c.key).filter_by(model=model).order_by(RECORDS.c.last_success)))


def read_record(connection: Connection, key: str, open_segments: SegmentOpener) -> StoredRecord | None:
    row = connection.execute(select(RECORDS).filter_by(key=key)).first()
    if row is None:
        return None
    definition = json.loads(row.definition)
    classes = summary_classes(definition)
    windows = decode(list(read_days(connection, WINDOW_PAGES, key).values()), classes)
    record = Record(
        as_of=row.as_of,
        windows=windows,
        segments=Segments(classes, open_segments(connection, key, classes), np.unique(windows.start[windows.kept])),
        reference=decode([read_reference(connection, key)], classes),
        basis=row.basis,
        quality=decode_quality(row.quality),
        checkpoint=_read_checkpoint(connection, key),
        profiles=read_profiles(connection, key),
    )
    return StoredRecord(key, definition, record, row.last_success)


def _read_checkpoint(connection: Connection, key: str) -> bytes | None:
    row = connection.execute(select(CHECKPOINTS).filter_by(record=key)).first()
    if row is None:
        return None
    if row.checksum != checksum_of(row.content):
        raise DamagedState("a stored checkpoint does not match its checksum")
    return bytes(row.content)
