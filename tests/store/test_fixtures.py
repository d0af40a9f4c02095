"""States as each release wrote them. If one stops opening, a change to the format lacks its migration."""

import gzip
import shutil

import pyarrow.parquet as pq
import pytest
from sqlalchemy import func, select, update

from monitor.errors import StateError
from monitor.refresh.evaluation import evaluate
from monitor.store.location import Location
from monitor.store.reader import read_state, revisions
from monitor.store.writer import Writer
from tests.oracle import assert_same, without_intervals
from tests.profiles import assert_same_profiles, profiles_in
from tests.store.make_fixture import FIXTURES, SETTINGS, correct, fixture_site
from tests.store.states import dump, restore, tables_in, transaction

REVISIONS = sorted({revisions.REVISION} | {file.name[:4] for file in FIXTURES.iterdir()})
RESULTS = ("windows", "baseline")


def site_with_fixture(tmp_path, state, revision):
    site = correct(fixture_site(tmp_path))
    site.configure({"state": state}, **SETTINGS)
    file = Location(state).file or tmp_path / "unpacked/state.sqlite"
    file.parent.mkdir()
    file.write_bytes(gzip.decompress((FIXTURES / f"{revision}.sqlite.gz").read_bytes()))
    if Location(state).file is None:
        rows = dump(str(file.parent))
        with transaction(state) as connection:
            revisions.upgrade(connection, revision)
            last_event = len(rows["recallwatch_events"])
            connection.execute(select(func.setval("recallwatch_events_position_seq", last_event)))
        restore(state, rows)
    for row_store in FIXTURES.glob(f"{revision}.rows.zip"):
        shutil.unpack_archive(row_store, site.config.row_store)
    return site


def page_events(site, *kinds):
    """Drift tickets may end at an upgrade, where its rules are stricter."""
    return [event for event in site.events(*kinds) if event.details.get("kind") != "drift"]


def assert_whole(site):
    stored, fresh = without_intervals([site.stored(), site.evaluated()])
    assert [entry["version"] for entry in stored] == [None, "eu", "us"]
    for ours, theirs in zip(stored, fresh, strict=True):
        assert ours["windows"] == [theirs["windows"][0] | {"kept": True}, *theirs["windows"][1:]]
        assert ours["baseline"] == theirs["baseline"]
        assert [check["state"] for check in ours["checks"] if check["kind"] == "floor"] == ["breach"]
    assert {event.kind for event in site.events()} >= {"config", "raised", "revised"}
    [archived] = read_state(site.config, archived=True)["m"].archived
    assert archived.record.windows.totals().rows.sum() == 1600
    assert archived.record.segments.of_version(None).load().rows.sum() == 1600


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_stored_state_opens_whole(tmp_path, state, revision):
    site = site_with_fixture(tmp_path, state, revision)
    Writer(state).close()
    assert dump(state)["alembic_version"] == [{"version_num": revisions.REVISION}]
    assert_whole(site)


@pytest.mark.parametrize("revision", REVISIONS)
def test_reading_a_stored_state_changes_nothing(tmp_path, state, revision):
    site = site_with_fixture(tmp_path, state, revision)
    before = dump(state)
    assert_whole(site)
    assert dump(state) == before


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_refresh_goes_on_from_a_stored_state_whose_oldest_rows_have_expired(tmp_path, state, revision):
    site = site_with_fixture(tmp_path, state, revision)
    stored, events = without_intervals(site.stored()), page_events(site)
    (tmp_path / "predictions/day-8.parquet").unlink()
    for _ in range(2):
        quality = site.run_once().models[0].quality
        assert (quality.outage, quality.row_store_lost, quality.unmatched_outcomes) == (None, None, 0)
        for ours, before in zip(site.stored(), stored, strict=True):
            assert_same({key: ours[key] for key in RESULTS}, {key: before[key] for key in RESULTS})
    assert {event.kind for event in page_events(site)[len(events) :]} <= {"config"}  # its paths were relative


@pytest.mark.parametrize("revision", [revision for revision in REVISIONS if revision >= "0005"])
def test_a_stored_state_has_its_profiles(tmp_path, state, revision):
    site = site_with_fixture(tmp_path, state, revision)
    expected = profiles_in(evaluate(site.config.models["m"], site.now))
    assert_same_profiles(read_state(site.config)["m"].record.profiles, expected)


@pytest.mark.parametrize(("first_day", "reason"), [(-3, "went_back"), (-8, "empty")])
def test_the_first_run_after_an_upgrade_notices_an_outage(tmp_path, state, first_day, reason):
    site = site_with_fixture(tmp_path, state, "0001")
    stored = site.stored()
    for file in (tmp_path / f"predictions/day{day}.parquet" for day in range(first_day, 0)):
        pq.write_table(pq.read_table(file)[:0], file)
    [result] = site.run_once().models
    assert (result.breached, result.quality.outage.reason) == (True, reason)
    assert [entry["windows"] for entry in site.stored()] == [entry["windows"] for entry in stored]
    assert not page_events(site, "cleared", "expiry", "correction")


def test_the_first_run_after_an_upgrade_repeats_no_alert(tmp_path, state):
    site = site_with_fixture(tmp_path, state, "0001")
    before = page_events(site, "raised", "cleared")
    assert read_state(site.config)["m"].record.checkpoint is None
    assert site.run_once().models[0].breached
    assert page_events(site, "raised", "cleared") == before


def test_an_upgrade_that_meets_damage_changes_nothing(tmp_path, state):
    site = site_with_fixture(tmp_path, state, "0001")
    with transaction(state) as connection:
        pages = tables_in(connection).tables["recallwatch_pages"]
        newest = connection.scalar(select(func.max(pages.c.day)))
        connection.execute(update(pages).filter_by(day=newest).values(checksum=0))
    before = dump(state)
    for use in (lambda: Writer(state), lambda: read_state(site.config)):
        with pytest.raises(StateError, match="corrupt"):
            use()
    assert dump(state) == before
