import dataclasses
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData

from monitor.config import config_from
from monitor.errors import StateError
from monitor.results import DataQuality, Record
from monitor.segments import Segments
from monitor.store import queries, read_state, schema
from monitor.store.location import Location
from monitor.store.postgresql import PostgreSQL
from monitor.store.recorder import Recorder
from monitor.store.sqlite import Sqlite
from monitor.store.writer import Writer
from monitor.tables import Windows
from monitor.windows import DAY
from tests.builders import START, daily_summaries

NONE = np.empty(0, np.int64)
MODEL = {"predictions": {"path": "rows.csv", "time": "ts", "score": "s", "label": "y"}, "threshold": 0.5}


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def state(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "my state?#%")
    server = request.getfixturevalue("postgresql")
    return server.url_of(server.new_database())


def config_of(state, **settings):
    return config_from({"state": state, "models": {"m": MODEL | settings}}, Path())


def record_of(rows_by_day):
    day = np.repeat(list(rows_by_day), list(rows_by_day.values()))
    summaries = daily_summaries(day, np.arange(len(day)) % 2, np.linspace(0, 1, len(day)))
    return Record(
        START, summaries, Segments(2), summaries.take([0]), "b", DataQuality(np.int64(5), rejected={"bad_score": 2})
    )


def save(writer, config, record, changed_days=(), time=1):
    recorder, model = Recorder(writer, "m"), config.models["m"]
    recorder.note_config(model, time)
    recorder.note_record(model, recorder.open(model), record, START + np.array(changed_days, int) * DAY, NONE, time)
    recorder.flush().result()


def store(config, *arguments, **options):
    with Writer(config.state) as writer:
        save(writer, config, *arguments, **options)


def rows_of(config):
    return read_state(config)["m"].record.summaries.rows.tolist()


def connected(state):
    location = Location(state)
    return closing(Sqlite(location.file, create=True) if location.file else PostgreSQL(location))


def test_a_record_comes_back_whole(state):
    config = config_of(state)
    assert read_state(config) == {}
    store(config, record_of({0: 3, 1: 4}), time=7)
    stored = read_state(config)["m"]
    record = stored.record
    assert (record.as_of, record.basis, record.quality) == (START, "b", DataQuality(5, rejected={"bad_score": 2}))
    assert (record.summaries.rows.tolist(), record.reference.rows.tolist(), stored.last_success) == ([3, 4], [3], 7)


def test_only_changed_pages_are_written(state):
    config = config_of(state)
    store(config, record_of({0: 3, 1: 4, 2: 5}))
    store(config, record_of({0: 9, 2: 6, 3: 7}), [1, 2, 3], time=2)
    assert rows_of(config) == [3, 6, 7]


def test_a_record_with_no_windows(state):
    config, nothing = config_of(state), Windows.blank(0, 2)
    store(config, dataclasses.replace(record_of({0: 1}), windows=nothing, reference=nothing))
    assert rows_of(config) == []


def test_another_shape_deletes_nothing_and_going_back_finds_it(state):
    daily, weekly = config_of(state), config_of(state, window="1w")
    store(daily, record_of({0: 3}))
    assert read_state(weekly)["m"].record is None
    store(weekly, record_of({0: 8}), time=2)
    assert (rows_of(daily), rows_of(weekly)) == ([3], [8])
    [archived] = read_state(weekly, archived=True)["m"].archived
    assert (str(archived.model("old").window), archived.record.summaries.rows.tolist()) == ("1d", [3])


def test_a_failed_write_leaves_nothing_and_is_made_up_for(state, monkeypatch):
    config = config_of(state)
    model = config.models["m"]
    store(config, record_of({0: 3, 1: 4}))
    with Writer(state) as writer:
        recorder = Recorder(writer, "m")
        entry = recorder.note_record(model, recorder.open(model), record_of({0: 5, 1: 4}), np.array([START]), NONE, 2)
        recorder.note_rebuild(2)
        with monkeypatch.context() as patch:
            patch.setattr("monitor.store.recorder.write_events", lambda connection, *_: connection.run("nonsense"))
            assert recorder.flush().exception() is recorder.trouble is not None
        assert rows_of(config) == [3, 4]
        recorder.note_record(model, entry, record_of({0: 5, 1: 6}), np.array([START + DAY]), NONE, 3)
        recorder.flush().result()
        assert recorder.trouble is None
    assert rows_of(config) == [5, 6]
    assert [event.message for event in read_state(config)["m"].events][1:] == ["Rebuilt from the sources."]


def test_events_sent_again_after_a_lost_answer_are_logged_once(state):
    config = config_of(state)
    store(config, record_of({0: 3}))
    [first] = read_state(config)["m"].events
    second = dataclasses.replace(first, time=9, message="nul \0")
    with Writer(state) as writer, connected(state) as connection, connection.transaction():
        queries.write_events(connection, "m", [first, second], writer.standings["m"])
    assert read_state(config)["m"].events == [first, second]


def test_a_second_writer_is_refused_while_a_reader_is_not(state):
    config = config_of(state)
    with Writer(state) as writer:
        save(writer, config, record_of({0: 3}))
        with pytest.raises(StateError, match="a state has one writer"):
            Writer(state)
        assert rows_of(config) == [3]
    store(config, record_of({0: 4}), [0], time=2)
    assert rows_of(config) == [4]


def test_a_newer_state_is_refused(state):
    config = config_of(state)
    store(config, record_of({0: 3}))
    with connected(state) as connection, connection.transaction():
        connection.run("UPDATE alembic_version SET version_num = '0999'")
    for use in (lambda: Writer(state), lambda: read_state(config)):
        with pytest.raises(StateError, match="version 0999, from a newer release"):
            use()


def test_migrations_give_the_schema_that_is_created(state):
    Writer(state).close()
    created = MetaData()
    with connected(state) as connection:
        with connection.migration() as transaction:
            created.reflect(transaction)
            created.drop_all(transaction)
        created.remove(created.tables["alembic_version"])
        schema.upgrade(connection)
        with connection.migration() as transaction:
            assert compare_metadata(MigrationContext.configure(transaction), created) == []
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_current_head() == schema.REVISION
    store(config_of(state), record_of({0: 3}))
    assert rows_of(config_of(state)) == [3]


def test_an_older_state_is_upgraded_by_its_writer_alone(state, tmp_path, monkeypatch):
    config = config_of(state)
    store(config, record_of({0: 3}))
    migrations = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions/9000_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9000', '{schema.REVISION}'\n"
        "def upgrade(): op.execute('UPDATE recallwatch_records SET last_success = 42')\n"
    )
    monkeypatch.setattr(schema, "MIGRATIONS", migrations)
    monkeypatch.setattr(schema, "REVISION", "9000")
    with pytest.raises(StateError, match="older release"):
        read_state(config)
    with Writer(state):
        assert (rows_of(config), read_state(config)["m"].last_success) == ([3], 42)


def damage(file, sql):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(sql)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: damage(file, "UPDATE alembic_version SET version_num = 'later'"), "newer release"),
        (lambda file: file.write_bytes(b"not a database" * 999), "corrupt"),
        (lambda file: file.write_bytes(file.read_bytes()[:20_000]), "corrupt"),
        (lambda file: damage(file, "UPDATE recallwatch_pages SET numbers = zeroblob(length(numbers))"), "corrupt"),
        (lambda file: damage(file, "UPDATE recallwatch_records SET fields = '{'"), "corrupt"),
        (lambda file: damage(file, "DROP TABLE recallwatch_pages"), "corrupt"),
    ],
)
def test_a_state_that_cannot_be_used_is_left_untouched(tmp_path, spoil, message):
    config, file = config_of(str(tmp_path)), tmp_path / "state.sqlite"
    store(config, record_of({0: 3}))
    spoil(file)
    before = file.read_bytes()
    for use in (lambda: store(config, record_of({0: 4}), [0]), lambda: read_state(config)):
        with pytest.raises(StateError, match=message):
            use()
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


def test_a_state_deleted_under_its_writer_is_written_anew(tmp_path):
    config = config_of(str(tmp_path / "state"))
    model = config.models["m"]
    with Writer(config.state) as writer:
        recorder = Recorder(writer, "m")
        entry = recorder.note_record(model, None, record_of({0: 3, 1: 4}), NONE, NONE, 1)
        recorder.flush().result()
        shutil.rmtree(config.state)
        recorder.note_record(model, entry, entry.record, NONE, NONE, 2)
        recorder.flush().result()
        assert rows_of(config) == [3, 4]
        with pytest.raises(StateError, match="one writer"):
            Writer(config.state)


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(StateError, match="Set `state` to a folder"):
        Writer(str(tmp_path / "state"))
