import dataclasses
import shutil
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text, update

from monitor.errors import StateError
from monitor.results import DataQuality, Event, Outage
from monitor.store.event_log import append_events
from monitor.store.reader import read_state, revisions
from monitor.store.recorder import Recorder
from monitor.store.schema import CHECKPOINTS, METADATA, VERSION
from monitor.store.writer import Writer
from monitor.tables import Windows
from monitor.windows import DAY
from tests.builders import START
from tests.store.states import (
    NONE,
    config_of,
    dump,
    record_of,
    rows_of,
    save,
    segment_rows,
    store,
    stored_record,
    transaction,
)


def test_a_record_comes_back_whole(state):
    config = config_of(state)
    assert read_state(config) == {}
    # Every field has a value of its own, so one that the format lacks is noticed.
    quality = DataQuality(**{field.name: np.int64(n) for n, field in enumerate(dataclasses.fields(DataQuality), 1)})
    quality = dataclasses.replace(
        quality, rejected={"bad_score": 2}, row_store_fault="Full.", outage=Outage("outcomes", "empty", 4, "No rows.")
    )
    store(config, dataclasses.replace(record_of({0: 3, 1: 4}), quality=quality, checkpoint=b"\0\xff"), time=7)
    stored = read_state(config)["m"]
    record = stored.record
    assert (record.as_of, record.basis, record.quality, record.checkpoint) == (START, "b", quality, b"\0\xff")
    assert record.windows.rows.tolist() == segment_rows(record) == [3, 4]
    assert (record.reference.rows.tolist(), stored.last_success) == ([3], 7)


def test_a_checkpoint_is_written_only_when_it_is_another_object(state):
    config = config_of(state)
    store(config, dataclasses.replace(record_of({0: 3}), checkpoint=b"first"))
    with Writer(state) as writer:
        recorder = Recorder(writer, "m")
        record = recorder.open(config.models["m"]).record
        with transaction(state) as connection:
            connection.execute(update(CHECKPOINTS).values(content=b"not written again"))
        save(recorder, config, record, time=2)
        assert [row["content"] for row in dump(state)[CHECKPOINTS.name]] == [b"not written again"]
        for time, checkpoint in enumerate((b"second", b"", None), 3):
            save(recorder, config, dataclasses.replace(record, checkpoint=checkpoint), time=time)
            assert stored_record(config).checkpoint == checkpoint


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
    assert (str(archived.model("old").window), archived.record.windows.rows.tolist()) == ("1d", [3])


def test_a_failed_write_leaves_nothing_and_is_made_up_for(state, monkeypatch):
    config = config_of(state)
    model = config.models["m"]
    store(config, record_of({0: 3, 1: 4}))
    with Writer(state) as writer:
        recorder = Recorder(writer, "m")
        stored = recorder.note_record(model, recorder.open(model), record_of({0: 5, 1: 4}), np.array([START]), NONE, 2)
        recorder.note_events([Event(2, "m", "expiry", "Rows expired.")])
        with monkeypatch.context() as patch:
            patch.setattr("monitor.store.recorder.append_events", lambda connection, *_: connection.execute(text("?")))
            assert recorder.flush().exception() is recorder.trouble is not None
        assert rows_of(config) == segment_rows(stored_record(config)) == [3, 4]
        assert not recorder.is_written
        recorder.note_record(model, stored, record_of({0: 5, 1: 6}), np.array([START + DAY]), NONE, 3)
        recorder.flush().result()
        assert (recorder.trouble, recorder.is_written) == (None, True)
    assert rows_of(config) == segment_rows(stored_record(config)) == [5, 6]
    assert [event.message for event in read_state(config)["m"].events][1:] == ["Rows expired."]


def test_a_commit_whose_answer_is_lost_loses_no_segments(state, monkeypatch):
    config = config_of(state)
    store(config, record_of({0: 3, 1: 4}))
    with Writer(state) as writer:
        recorder, committing = Recorder(writer, "m"), writer.transaction
        record = recorder.open(config.models["m"]).record

        @contextmanager
        def unanswered():
            with committing() as connection:
                yield connection
            raise StateError("The connection was lost.")

        with monkeypatch.context() as patch, pytest.raises(StateError, match="lost"):
            patch.setattr(writer, "transaction", unanswered)
            save(recorder, config, record, time=2)
        recorder.flush().result()
        assert (segment_rows(stored_record(config)), recorder.take_lost_segments()) == ([3, 4], False)


def test_events_sent_again_after_a_lost_answer_are_logged_once(state):
    config = config_of(state)
    store(config, record_of({0: 3}))
    [first] = read_state(config)["m"].events
    second = dataclasses.replace(first, time=9, message="nul \0")
    with Writer(state) as writer, transaction(state) as connection:
        append_events(connection, "m", [first, second], writer.last_logged["m"])
    assert read_state(config)["m"].events == [first, second]


def test_a_second_writer_is_refused_while_a_reader_is_not(state):
    config = config_of(state)
    with Writer(state) as writer:
        save(Recorder(writer, "m"), config, record_of({0: 3}))
        with pytest.raises(StateError, match="a state has one writer"):
            Writer(state)
        assert rows_of(config) == [3]
    store(config, record_of({0: 4}), [0], time=2)
    assert rows_of(config) == [4]


def test_a_newer_state_is_refused(state):
    config = config_of(state)
    store(config, record_of({0: 3}))
    with transaction(state) as connection:
        connection.execute(update(VERSION).values(version_num="0999"))
    for use in (lambda: Writer(state), lambda: read_state(config)):
        with pytest.raises(StateError, match="version 0999, from a newer release"):
            use()


def test_migrations_give_the_schema_that_is_created(state):
    def is_ours(_, name, *__):
        return name != VERSION.name

    with transaction(state) as connection:
        revisions.upgrade(connection, revisions.REVISION)
        context = MigrationContext.configure(connection, opts={"include_object": is_ours})
        assert compare_metadata(context, METADATA) == []
    assert ScriptDirectory(str(revisions.MIGRATIONS)).get_current_head() == revisions.REVISION
    store(config_of(state), record_of({0: 3}))
    assert rows_of(config_of(state)) == [3]


def damage(file, sql):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(sql)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: damage(file, "UPDATE alembic_version SET version_num = 'later'"), "newer release"),
        (lambda file: file.write_bytes(b"not a database" * 999), "corrupt"),
        (lambda file: file.write_bytes(file.read_bytes()[:20_000]), "corrupt"),
        (
            lambda file: damage(file, "UPDATE recallwatch_window_pages SET numbers = zeroblob(length(numbers))"),
            "corrupt",
        ),
        (lambda file: damage(file, "UPDATE recallwatch_records SET quality = '{'"), "corrupt"),
        (lambda file: damage(file, "UPDATE recallwatch_checkpoints SET content = x'00'"), "corrupt"),
        (lambda file: damage(file, "DELETE FROM recallwatch_reference_pages"), "corrupt"),
        (lambda file: damage(file, "DROP TABLE recallwatch_segment_pages"), "corrupt"),
    ],
)
def test_a_state_that_cannot_be_used_is_left_untouched(tmp_path, spoil, message):
    config, file = config_of(str(tmp_path)), tmp_path / "state.sqlite"
    store(config, dataclasses.replace(record_of({0: 3}), checkpoint=b"read so far"))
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
        stored = recorder.note_record(model, None, record_of({0: 3, 1: 4}), NONE, NONE, 1)
        recorder.flush().result()
        shutil.rmtree(config.state)
        recorder.note_record(model, stored, stored.record, NONE, NONE, 2)
        recorder.flush().result()
        assert rows_of(config) == [3, 4]
        with pytest.raises(StateError, match="one writer"):
            Writer(config.state)


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(StateError, match="Set `state` to a folder"):
        Writer(str(tmp_path / "state"))
