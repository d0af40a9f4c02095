"""Segment summaries stay in the state until they are asked for."""

import gc
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import update

from monitor.errors import StateError
from monitor.store import page_reader, stored_days
from monitor.store.page_reader import PageReader
from monitor.store.recorder import Recorder
from monitor.store.schema import SEGMENT_PAGES
from monitor.store.writer import Writer
from monitor.windows import DAY
from tests.builders import START
from tests.store.states import (
    config_of,
    dump,
    erase,
    record_of,
    restore,
    save,
    segment_rows,
    segments_of,
    store,
    stored_record,
    transaction,
)

FIRST_DAY = START // DAY
ROWS = {0: 3, 1: 4, 2: 5, 3: 6}


@pytest.fixture(autouse=True)
def cache_of_one_day(monkeypatch):
    monkeypatch.setattr(stored_days, "_CACHED_DAYS", 1)
    monkeypatch.setattr(stored_days, "_CACHED_BYTES", 0)


@pytest.fixture
def config(state):
    config = config_of(state)
    store(config, record_of(ROWS))
    return config


@pytest.fixture
def recorder(config):
    with Writer(config.state) as writer:
        yield Recorder(writer, "m")


@pytest.fixture
def record(config, recorder):
    return recorder.open(config.models["m"]).record


def with_days(record, rows_by_day, without=()):
    days = {day: some for day, some in record.segments.days.items() if day - FIRST_DAY not in without}
    return replace(record, segments=replace(record.segments, days=days | dict(segments_of(rows_by_day).days)))


def save_after_erasure(recorder, config, record, time):
    """A PostgreSQL writer learns that its tables are gone from a write that fails."""
    try:
        save(recorder, config, record, time=time)
    except StateError:
        recorder.flush().result()


def test_a_page_is_fetched_when_asked_for_and_then_cached(config, recorder, monkeypatch):
    fetched, fetch = [], PageReader.fetch

    def noting(reader, key, day, checksum):
        fetched.append(day - FIRST_DAY)
        return fetch(reader, key, day, checksum)

    monkeypatch.setattr(PageReader, "fetch", noting)
    days = recorder.open(config.models["m"]).record.segments.days
    assert fetched == []
    assert [days[FIRST_DAY + day].load().rows.tolist() for day in (2, 2, 1, 2)] == [[5], [5], [4], [5]]
    assert fetched == [2, 1, 2]


def test_a_write_frees_the_summaries(config, recorder, record):
    record = with_days(record, {4: 7, 5: 8})
    held = [weakref.ref(record.segments.days[FIRST_DAY + day].load()) for day in (4, 5)]
    save(recorder, config, record, time=2)
    gc.collect()
    assert [summaries() for summaries in held] == [None, None]
    assert segment_rows(record) == [3, 4, 5, 6, 7, 8]


def test_only_days_that_are_other_objects_are_written(config, recorder, record):
    with transaction(config.state) as connection:
        connection.execute(update(SEGMENT_PAGES).values(header="not written again"))
    save(recorder, config, with_days(record, {1: 9, 4: 7}, without=[2]), time=2)
    pages = dump(config.state)[SEGMENT_PAGES.name]
    written = {page["day"] - FIRST_DAY: page["header"] != "not written again" for page in pages}
    assert written == {0: False, 1: True, 3: False, 4: True}


def test_a_snapshot_keeps_the_days_that_were_replaced_or_deleted(config, recorder, record):
    read_before = stored_record(config)
    newer = save(recorder, config, with_days(record, {1: 9}, without=[2]), time=2)
    save(recorder, config, with_days(newer, {1: 2, 3: 2}), time=3)
    assert segment_rows(record) == segment_rows(read_before) == [3, 4, 5, 6]
    assert (segment_rows(newer), segment_rows(stored_record(config))) == ([3, 9, 6], [3, 2, 2])
    assert not recorder.take_lost_segments()


def test_a_snapshot_stays_whole_when_its_shape_is_opened_again(config, recorder, record):
    save(recorder, config_of(config.state, window="1w"), record_of({0: 8}), time=2)
    save(recorder, config, with_days(recorder.open(config.models["m"]).record, {1: 9}), time=3)
    assert segment_rows(record) == [3, 4, 5, 6]


def test_threads_read_whole_snapshots_while_days_are_replaced(config, recorder, record):
    with ThreadPoolExecutor(3) as threads:
        reads = []
        for rows in range(2, 22):
            record = save(recorder, config, with_days(record, dict.fromkeys(ROWS, rows)), time=rows)
            reads += [(rows, threads.submit(segment_rows, record)) for _ in range(3)]
    assert all(read.result() == [rows] * 4 for rows, read in reads)
    assert not recorder.take_lost_segments()


def test_the_kept_mark_comes_from_the_windows(config, recorder, record):
    kept = np.array([True, True, False, False])
    save(recorder, config, replace(record, windows=record.windows.replace(kept=kept)), [0, 1], time=2)
    assert stored_record(config).segments.load().kept.tolist() == kept.tolist()


def test_a_state_that_hangs_is_an_error_except_for_the_cached_days(config, recorder, record, monkeypatch):
    record, released = save(recorder, config, with_days(record, {4: 7}), time=2), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(page_reader, "_PATIENCE_SECONDS", 0.05)
        patch.setattr(PageReader, "_read_here", lambda *_: released.wait(10))
        assert record.segments.days[FIRST_DAY + 4].load().rows.tolist() == [7]
        with pytest.raises(StateError, match="has not answered"):
            segment_rows(record)
    released.set()
    assert (segment_rows(record), recorder.take_lost_segments()) == ([3, 4, 5, 6, 7], False)


@pytest.mark.servers
def test_days_load_again_when_postgresql_is_back(postgresql):
    config = config_of(postgresql.url_of(postgresql.new_database()))
    with Writer(config.state) as writer:
        record = save(Recorder(writer, "m"), config, record_of(ROWS))
        assert segment_rows(record) == [3, 4, 5, 6]
        postgresql.stop()
        try:
            with pytest.raises(StateError, match="cannot be used"):
                segment_rows(record)
        finally:
            postgresql.start()
        assert segment_rows(record) == [3, 4, 5, 6]


def test_a_damaged_page_is_an_error_until_it_is_restored(config, record):
    backup = dump(config.state)
    with transaction(config.state) as connection:
        connection.execute(update(SEGMENT_PAGES).values(cells=b"damaged"))
    for use in (lambda: segment_rows(record), lambda: stored_record(config)):
        with pytest.raises(StateError, match="corrupt"):
            use()
    restore(config.state, backup)
    assert segment_rows(record) == [3, 4, 5, 6]


def test_days_load_after_the_writer_has_closed_until_another_changes_them(config):
    record = store(config, record_of(ROWS), time=2)
    assert segment_rows(record) == [3, 4, 5, 6]
    store(config, record_of({0: 9}), time=3)
    with pytest.raises(StateError, match="another run changed the state"):
        segment_rows(record)


def test_a_deleted_state_gets_all_that_is_in_memory(config, recorder, record):
    record = save(recorder, config, replace(record, checkpoint=b"read so far"), time=2)
    record.segments.days[FIRST_DAY + 1].load()
    erase(config.state)
    save_after_erasure(recorder, config, record := with_days(record, {3: 9}), time=3)

    stored = stored_record(config)
    assert (stored.windows.rows.tolist(), stored.reference.rows.tolist()) == ([3, 4, 5, 6], [3])
    assert stored.checkpoint == b"read so far"
    assert [recorder.take_lost_segments(), recorder.take_lost_segments()] == [True, False]
    assert segment_rows(stored) == segment_rows(record) == [4, 9]
    save(recorder, config, with_days(record, {0: 3, 2: 5}), time=4)
    assert (segment_rows(stored_record(config)), recorder.take_lost_segments()) == ([3, 4, 5, 9], False)


def test_a_loss_that_a_load_finds_first_is_reported(config, recorder, record):
    erase(config.state)
    assert segment_rows(record) == []
    assert [recorder.take_lost_segments(), recorder.take_lost_segments()] == [True, False]


def test_a_restored_state_loses_only_the_days_that_changed_since(config, recorder, record):
    backup = dump(config.state)
    record = save(recorder, config, with_days(record, {1: 9, 4: 7}, without=[2]), time=2)
    restore(config.state, backup)
    save(recorder, config, record, time=3)
    assert segment_rows(record) == segment_rows(stored_record(config)) == [3, 6, 7]
    assert recorder.take_lost_segments()


def test_a_folder_that_is_swapped_for_its_backup_is_brought_up_to_date(tmp_path):
    config = config_of(str(tmp_path / "state"))
    store(config, record_of(ROWS))
    shutil.copytree(config.state, tmp_path / "backup")
    with Writer(config.state) as writer:
        recorder = Recorder(writer, "m")
        record = save(recorder, config, with_days(recorder.open(config.models["m"]).record, {4: 7}), time=2)
        shutil.rmtree(config.state)
        (tmp_path / "backup").rename(config.state)
        save(recorder, config, record, time=3)
        assert (segment_rows(stored_record(config)), recorder.take_lost_segments()) == ([3, 4, 5, 6, 7], False)


def test_a_loss_outlasts_a_restart_that_comes_before_it_is_made_up_for(config):
    with Writer(config.state) as writer:
        recorder = Recorder(writer, "m")
        record = recorder.open(config.models["m"]).record
        erase(config.state)
        save_after_erasure(recorder, config, record, time=2)
    reported = []
    for time in (3, 4):
        with Writer(config.state) as writer:
            recorder = Recorder(writer, "m")
            save(recorder, config, with_days(recorder.open(config.models["m"]).record, ROWS), time=time)
            reported.append(recorder.take_lost_segments())
    assert reported == [True, False]
