"""A source that loses too much is out: results and pages stand until it is back."""

import re
import shutil
from zoneinfo import ZoneInfo

import pytest

from monitor.windows import ALL_TIME, LATEST, Span, parse_time
from tests.oracle import as_json, assert_same
from tests.upkeep.days import ROWS, Days, each, rows_of, windows_of

REMAINS = {  # by the reason that the outage should give
    "empty": lambda rows: rows[:0],
    "shrunk": lambda rows: rows[rows.row % 3 == 1],
    "went_back": lambda rows: rows[rows.day < 9],
}


@pytest.fixture
def paging_site(empty_site):
    """Recall fell in the newest three of twelve days."""
    return empty_site.fill(range(9)).fill(range(9, 12), recall=0.3)


def outage_of(result):
    return result.quality.outage and (result.quality.outage.source, result.quality.outage.reason)


def assert_stands(result, before):
    """All is as it was, except that no check is ok."""

    def breaches_only(entries):
        return [one | {"checks": [check for check in one["checks"] if check["state"] == "breach"]} for one in entries]

    assert_same(breaches_only(as_json(result)), breaches_only(before))
    assert "ok" not in {check.state for check in result.active_checks}


@pytest.mark.parametrize("reason", REMAINS)
@pytest.mark.parametrize("name", ["predictions", "outcomes"])
def test_a_page_stands_through_an_outage(paging_site, name, reason):
    site, source = paging_site, getattr(paging_site, name)
    before, rows = as_json(site.refresh()), source.rows
    source.replace(REMAINS[reason](rows))
    result = site.refresh()
    assert outage_of(result) == (name, reason)
    assert_stands(result, before)

    restarted = site.run_once()
    assert (restarted.exit_status, outage_of(restarted.models[0])) == (3, (name, reason))
    assert len(site.events("outage")) == 1

    source.replace(rows)
    result = site.refresh()
    assert outage_of(result) is None
    assert_same(as_json(result), before)
    assert len(site.events("outage")) == 2
    assert site.events("cleared", "revised", "correction", "expiry") == []


def test_an_outage_without_a_page_cannot_tell(site):
    assert site.run_once().exit_status == 0
    site.outcomes.replace(site.outcomes.rows[:0])
    assert site.run_once().exit_status == 4


def test_an_outage_lasts_while_the_reload_is_under_way(paging_site):
    site = paging_site
    before, rows = as_json(site.refresh()), site.outcomes.rows
    for days in (0, 3, 8):
        site.outcomes.replace(rows[rows.day < days].assign(batch=100 + rows.day))
        result = site.refresh()
        assert result.quality.outage.source == "outcomes"
        assert_stands(result, before)
    site.outcomes.replace(rows.assign(batch=100 + rows.day))
    assert outage_of(site.refresh()) is None
    assert site.events("cleared") == []


def test_new_rows_of_the_other_source_wait_for_the_end_of_the_outage(site):
    before, rows = windows_of(site.refresh()), site.outcomes.rows
    site.outcomes.replace(rows[:0])
    site.predict(12)
    assert_same(windows_of(site.refresh()), before)
    site.outcomes.replace(rows)
    result = site.refresh()
    assert each("rows", result) == [ROWS] * 13
    assert_same(as_json(result), site.evaluated())


def test_newer_rows_beside_most_of_the_old_end_an_outage(site):
    site.refresh()
    site.predictions.replace(REMAINS["went_back"](site.predictions.rows))
    assert outage_of(site.refresh()) == ("predictions", "went_back")
    result = site.fill([12]).refresh()
    assert outage_of(result) is None
    assert_same(as_json(result), site.evaluated())


def test_newer_rows_alone_do_not_end_an_outage(site):
    before = windows_of(site.refresh())
    site.outcomes.replace(site.outcomes.rows[:0])
    site.refresh()
    site.label_now(rows_of(11))
    result = site.refresh()
    assert result.quality.outage.source == "outcomes"
    assert_same(windows_of(result), before)


def test_a_rebuild_accepts_an_outage(site):
    site.refresh()
    site.outcomes.replace(REMAINS["shrunk"](site.outcomes.rows))
    assert outage_of(site.refresh()) == ("outcomes", "shrunk")
    site.run_once(rebuild=ALL_TIME)
    result = site.refresh()
    assert outage_of(result) is None
    assert_same(as_json(result), site.evaluated())


def test_a_missing_folder_is_a_source_that_is_down(tmp_path):
    with Days(tmp_path, "parquet") as site:
        before = as_json(site.fill(range(12), recall=0.3).refresh())
        shutil.rmtree(site.outcomes.folder)
        result = site.try_refresh()
        assert (result.health.source_up, result.breached, outage_of(result)) == (False, True, None)
        assert_same(as_json(result), before)


def test_an_outage_lasts_until_a_replica_has_caught_up(site):
    site.refresh()
    rows = site.outcomes.rows
    for behind in (rows[rows.day < 9], rows[:-2]):
        site.outcomes.replace(behind)
        assert outage_of(site.refresh()) == ("outcomes", "went_back")


@pytest.mark.parametrize("reason", ["shrunk", "went_back"])
def test_the_advised_rebuild_accepts_the_loss_and_spares_expired_windows(site, reason):
    site.refresh()
    site.expire_before(2)
    expired = windows_of(site.refresh())[:2]
    site.outcomes.replace(REMAINS[reason](site.outcomes.rows))
    first = re.search(r"--model m --rebuild --from (\S+)`", site.refresh().quality.outage.message)[1]
    [result] = site.run_once(rebuild=Span(parse_time(first, ZoneInfo("UTC")), LATEST)).models
    assert outage_of(result) is None
    assert [window["confusion"] for window in windows_of(result)] == [
        window["confusion"] for window in (*expired, *site.evaluated()[0]["windows"])
    ]
