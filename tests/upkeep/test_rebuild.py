"""`--rebuild` takes the sources as they are, for all time or for a range."""

import json

from monitor.windows import ALL_TIME, Span, rfc3339
from tests.daemon.running import recallwatch
from tests.oracle import as_json, assert_same, without_intervals
from tests.upkeep.days import Days, each, start_of, windows_of


def starts(days):
    return [rfc3339(start_of(day)) for day in days]


def test_a_rebuild_without_a_range_drops_what_expired(site):
    site.refresh()
    site.expire_before(4)
    site.refresh()
    [result] = site.run_once(rebuild=ALL_TIME).models
    assert each("start", result) == starts(range(4, 12))
    assert_same(as_json(result), site.evaluated())
    assert_same(as_json(site.refresh()), site.evaluated())


def test_a_rebuild_leaves_alone_what_is_outside_its_range(site):
    site.refresh()
    site.expire_before(4)
    before = without_intervals(windows_of(site.refresh()))
    [result] = site.run_once(rebuild=Span(start_of(1), start_of(3))).models
    assert_same(windows_of(result), [before[0], *before[3:]])
    assert_same(windows_of(site.refresh()), [before[0], *before[3:]])


def test_a_rebuild_applies_a_deletion_that_looked_like_expiry_and_keeps_the_baseline(empty_site):
    site = empty_site.fill(range(55))
    site.refresh()
    for day in (15, 30):
        site.expire_before(day)
        site.refresh()
    site.predictions.delete((site.predictions.rows.day == 30) & (site.predictions.rows.row < 50))
    [before] = as_json(site.refresh())
    assert (before["baseline"]["start"], before["windows"][30]["rows"]) == (rfc3339(start_of(0)), 200)

    [after] = as_json(site.run_once(rebuild=Span(start_of(30), start_of(31))).models[0])
    assert after["windows"][30]["rows"] == 150
    assert_same(after["windows"][:30], before["windows"][:30])
    assert_same(after["baseline"], before["baseline"])


def test_the_command_takes_a_range(tmp_path):
    with Days(tmp_path, "parquet") as site:
        site.fill(range(12)).refresh()
        site.expire_before(4)
        site.refresh()
    span = ["--from", "2026-01-02", "--to", "2026-01-04"]
    done = recallwatch("run", site.path, "--once", "--rebuild", *span, "--format", "json")
    assert done.returncode == 4, done.stderr  # by the real clock, the rows are stale
    [model] = json.loads(done.stdout)["models"]
    assert [window["start"] for window in model["windows"]] == starts([0, *range(3, 12)])
