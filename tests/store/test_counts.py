"""Counts are stored beside each segment page, and always say what the page says."""

import numpy as np
import pytest
from sqlalchemy import delete, update

from monitor.store.count_pages import DayCounts, encode_counts
from monitor.store.day_counts import counts_by_day
from monitor.store.page_reader import PageReader
from monitor.store.recorder import Recorder
from monitor.store.schema import COUNT_PAGES, SEGMENT_PAGES
from monitor.store.writer import Writer
from tests.report.segmented import MISSED, Log
from tests.store.states import config_of, dump, record_of, save, store, transaction
from tests.store.test_fixtures import REVISIONS, site_with_fixture
from tests.store.test_segment_days import FIRST_DAY, ROWS, with_days


@pytest.fixture
def config(state):
    config = config_of(state)
    store(config, record_of(ROWS))
    return config


def rows_in(record):
    segments = record.segments
    return [day.counts.rows.sum() for day in counts_by_day(segments, sorted(segments.days), 1)]


def refuse_pages(monkeypatch):
    monkeypatch.setattr(PageReader, "fetch", lambda *_: pytest.fail("a whole page was read"))


def test_counts_come_back_to_the_bit():
    log = Log.drawn(np.full((1, 4), 0.7)).unlabel(0, MISSED, share=0.5)
    summaries = log.version(weights=np.pi).segments.load()
    for index, page in enumerate(encode_counts(summaries)):
        stored, own = page.decode(), DayCounts.of(summaries, index)
        assert stored.groups == own.groups
        np.testing.assert_equal(
            (stored.group, stored.start, vars(stored.counts)), (own.group, own.start, vars(own.counts))
        )


def test_after_a_restart_no_page_is_read_for_its_counts(config, monkeypatch):
    refuse_pages(monkeypatch)
    with Writer(config.state) as writer:
        assert rows_in(Recorder(writer, "m").open(config.models["m"]).record) == [3, 4, 5, 6]


def test_counts_follow_changed_days_while_an_older_snapshot_keeps_its_own(config):
    with Writer(config.state) as writer:
        recorder = Recorder(writer, "m")
        old = recorder.open(config.models["m"]).record
        new = save(recorder, config, with_days(old, {1: 9}, without=[2]), time=2)
        assert (rows_in(old), rows_in(new)) == ([3, 4, 5, 6], [3, 9, 6])
    assert {row["day"] - FIRST_DAY for row in dump(config.state)[COUNT_PAGES.name]} == {0, 1, 3}


@pytest.mark.parametrize(
    "harm", [delete(COUNT_PAGES), update(COUNT_PAGES).values(content=b"x"), update(COUNT_PAGES).values(summaries=9)]
)
def test_the_pages_stand_in_for_counts_that_are_missing_or_damaged(config, harm):
    with transaction(config.state) as connection:
        connection.execute(harm)
    with Writer(config.state) as writer:
        assert rows_in(Recorder(writer, "m").open(config.models["m"]).record) == [3, 4, 5, 6]


def test_a_damaged_page_without_counts_stops_no_write(config):
    with transaction(config.state) as connection:
        connection.execute(delete(COUNT_PAGES))
        connection.execute(update(SEGMENT_PAGES).filter_by(day=FIRST_DAY).values(cells=b"x"))
    with Writer(config.state) as writer:
        recorder = Recorder(writer, "m")
        save(recorder, config, recorder.open(config.models["m"]).record, time=2)
    assert {row["day"] - FIRST_DAY for row in dump(config.state)[COUNT_PAGES.name]} == {1, 2, 3}


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_stored_state_has_its_counts_after_one_write(tmp_path, state, revision, monkeypatch):
    config = site_with_fixture(tmp_path, state, revision).config
    with Writer(state) as writer:
        recorder = Recorder(writer, "m")
        record = recorder.open(config.models["m"]).record
        expected = [day.load().rows.sum() for _, day in sorted(record.segments.days.items())]
        save(recorder, config, record)
    refuse_pages(monkeypatch)
    with Writer(state) as writer:
        assert rows_in(Recorder(writer, "m").open(config.models["m"]).record) == expected != []
