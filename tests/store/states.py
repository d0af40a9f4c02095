"""Small records, and ways to tamper with a state of either kind."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sqlalchemy import MetaData, delete, insert, select

from monitor.config import config_from
from monitor.results import DataQuality, Record
from monitor.segments import Segments
from monitor.store.database import engine_for
from monitor.store.location import Location
from monitor.store.reader import read_state
from monitor.store.recorder import Recorder
from monitor.store.writer import Writer
from monitor.windows import DAY
from tests.builders import START, daily_summaries

NONE = np.empty(0, np.int64)
MODEL = {"predictions": {"path": "rows.csv", "time": "ts", "score": "s", "label": "y"}, "threshold": 0.5}


def config_of(state, **settings):
    return config_from({"state": state, "models": {"m": MODEL | settings}}, Path())


def windows_of(rows_by_day):
    day = np.repeat(list(rows_by_day), list(rows_by_day.values()))
    return daily_summaries(day, np.arange(len(day)) % 2, np.linspace(0, 1, len(day)))


def segments_of(rows_by_day):
    named = {"segment": "region", "value": "eu"}
    columns = {name: np.full(len(rows_by_day), text, object) for name, text in named.items()}
    return Segments.of(windows_of(rows_by_day).replace(**columns))


def record_of(rows_by_day):
    """Each day's one segment value has all its rows."""
    windows = windows_of(rows_by_day)
    return Record(START, windows, segments_of(rows_by_day), windows.take([0]), "b", DataQuality())


def save(recorder, config, record, changed_days=(), time=1):
    model = config.models["m"]
    recorder.note_config(model, time)
    recorder.note_record(model, recorder.open(model), record, START + np.array(changed_days, int) * DAY, NONE, time)
    recorder.flush().result()
    return record


def store(config, *arguments, **options):
    with Writer(config.state) as writer:
        return save(Recorder(writer, "m"), config, *arguments, **options)


def stored_record(config):
    return read_state(config)["m"].record


def rows_of(config):
    return stored_record(config).windows.rows.tolist()


def segment_rows(record):
    return record.segments.load().rows.tolist()


@contextmanager
def transaction(state):
    location = Location(state)
    if location.file:
        location.file.parent.mkdir(exist_ok=True)
    engine = engine_for(location, create=True)
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def tables_in(connection):
    tables = MetaData()
    tables.reflect(connection)
    return tables


def dump(state):
    """Every row, by table."""
    with transaction(state) as connection:
        return {
            name: [row._asdict() for row in connection.execute(select(table).order_by(*table.primary_key))]
            for name, table in tables_in(connection).tables.items()
        }


def restore(state, rows_by_table):
    with transaction(state) as connection:
        for name, table in tables_in(connection).tables.items():
            connection.execute(delete(table))
            if rows_by_table[name]:
                connection.execute(insert(table), rows_by_table[name])


def erase(state):
    if Location(state).file:
        shutil.rmtree(state)
    else:
        with transaction(state) as connection:
            tables_in(connection).drop_all(connection)
