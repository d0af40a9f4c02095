"""Reads files as a refresh does, and returns plain rows."""

import os
import struct
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from monitor.config import Frame, Predictions, SourceConfig
from monitor.sources.connection import connect
from monitor.sources.files import list_files, open_files
from monitor.sources.relation import Kind, Relation, Request, Wanted
from monitor.sources.source import Portion
from monitor.windows import MINUTE, to_micros

PLACE = "models.m.predictions"
ID = Wanted("id_0", "id", Kind.KEY, "id")
TIME = Wanted("time", "ts", Kind.TIME, "time")
SCORE = Wanted("score_1", "score", Kind.NUMBER, "score")
LABEL = Wanted("label", "label", Kind.KEY, "label")
COLUMNS = (ID, TIME, SCORE, LABEL)


def at(text):
    return to_micros(datetime.fromisoformat(text if text[-6] in "+-" and len(text) > 10 else f"{text}+00:00"))


CLEAN = "id,ts,score,label\n007,2026-01-31 08:00:00,0.95,NA\n9007199254740993,2026-02-01 09:30:00,0.125,no\n"
ROWS = [("007", at("2026-01-31T08:00"), 0.95, "NA"), ("9007199254740993", at("2026-02-01T09:30"), 0.125, "no")]


@dataclass
class Read:
    rows: list
    files: list  # of each row
    relation: Relation


def source_of(place, **settings):
    key = "frame" if isinstance(place, Frame) else "path"
    section = Predictions if "time" in settings else SourceConfig
    return section.model_validate(
        {key: place if key == "frame" else str(place), **settings}, context={"folder": Path()}
    )


def read(
    place, columns=COLUMNS, *, zone="UTC", continues=False, patient=False, files=None, between=(None, None), **settings
):
    source = source_of(place, **settings)
    request = Request(PLACE, tuple(columns), ZoneInfo(zone), MINUTE)
    with connect(PLACE, request.zone, request.timeout) as db:
        relation = open_files(
            db, source, Portion(files or list_files(source, PLACE), continues=continues, patient=patient), request
        )
        names = ", ".join(f'"{alias}"' for alias in relation.types)
        rows = db.execute(f"SELECT file, {names} FROM ({relation.between(*between)})").fetchall()
    rows.sort(key=lambda row: row[0])
    return Read([row[1:] for row in rows], [row[0] for row in rows], relation)


def save(path, content, *, age=3600):
    """Writes a file that was last modified `age` seconds ago."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    modified = path.stat().st_mtime - age
    os.utime(path, (modified, modified))
    return path


def parquet(select):
    import tempfile

    import duckdb

    with tempfile.NamedTemporaryFile() as file:
        duckdb.connect().execute(f"COPY ({select}) TO '{file.name}' (FORMAT parquet, USE_TMP_FILE false)")
        return file.read()


def in_hadoop_blocks(content, codec):
    """As Spark packs text with Snappy or LZ4, in smaller blocks."""
    import pyarrow as pa

    blocks = (content[start : start + 50] for start in range(0, len(content), 50))
    pairs = ((len(block), pa.compress(block, codec, asbytes=True)) for block in blocks)
    return b"".join(struct.pack(">II", size, len(packed)) + packed for size, packed in pairs)


def workbook(**sheets):
    import io

    import openpyxl

    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()
