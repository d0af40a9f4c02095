"""Late labels are told apart from a new config and from a rebuild: in the events, in `history` and in the audit."""

import json
import sqlite3
from contextlib import closing

import pytest

from monitor.report.audit import write_audit
from monitor.results import Event
from monitor.store.causes import with_causes
from monitor.windows import ALL_TIME, DAY, rfc3339
from tests.daemon.running import recallwatch
from tests.daemon.site import MODEL, Site


@pytest.fixture
def site(tmp_path):
    """Six final days, of which one still lacks some labels."""
    site = Site(tmp_path).fill([-10, *range(-8, 0)])
    site.predict(-9)
    site.label(-9, slice(10, None))
    site.run_once()
    return site


def late_labels(site):
    site.label(-9, slice(0, 10), delay=7 * DAY)


def forget_causes(site):
    """As released versions wrote the log."""
    with closing(sqlite3.connect(site.folder / "state/state.sqlite")) as state, state:
        assert state.execute("SELECT count(*) FROM recallwatch_events WHERE event LIKE '%\"cause\"%'").fetchone()[0]
        state.execute("UPDATE recallwatch_events SET event = json_remove(event, '$.details.cause')")


def audited(site):
    write_audit(site.config, site.folder / "out", site.now + DAY)
    [model] = json.loads((site.folder / "out/findings.json").read_text())["models"]
    return [one["window"] for one in model["revisions"]], [one["cause"] for one in model["recomputations"]]


@pytest.mark.parametrize("is_released", [False, True])
def test_each_revision_names_its_cause(site, is_released):
    site.configure(threshold=0.6)
    site.run_once()
    site.configure(threshold=0.6, floors={"1": {"recall": 0.5}})
    late_labels(site)
    site.run_once()
    (site.folder / "predictions/day-10.parquet").unlink()
    site.run_once(rebuild=lambda _: ALL_TIME)
    if is_released:
        forget_causes(site)
    assert [event.details["cause"] for event in site.events("revised")] == ["config", "data", "rebuild"]
    assert audited(site) == ([rfc3339(site.today - 9 * DAY)[:10]], ["a change of threshold", "a rebuild"])
    lines = recallwatch("history", site.path, "--events").stdout.splitlines()
    causes = [line.partition(" revised by ")[2] for line in lines if " revised by " in line]
    assert sorted(causes) == ["a change of threshold.", "a rebuild.", "late or corrected data."]


def test_labels_that_arrive_with_a_new_threshold_are_still_late(site):
    site.configure(threshold=0.6)
    late_labels(site)
    site.run_once()
    [event] = site.events("revised")
    assert event.message.endswith("revised by a change of threshold, and 1 of them by late or corrected data.")
    assert audited(site) == ([rfc3339(site.today - 9 * DAY)[:10]], ["a change of threshold"])


def test_labels_that_a_new_config_fills_in_are_not_late(site):
    site.configure(unlabeled_as="0")
    site.run_once()
    assert audited(site) == ([], ["a change of unlabeled_as"])


def test_a_change_that_revised_nothing_is_not_blamed_for_later_labels(site):
    site.configure(outcomes=MODEL["outcomes"] | {"path": "outcomes"})
    site.run_once()
    late_labels(site)
    site.run_once()
    assert [event.details["cause"] for event in site.events("revised")] == ["data"]


@pytest.mark.parametrize(("labeled", "cause"), [(90, "config"), (100, "data")])
def test_a_released_revision_long_after_a_change_goes_by_its_counts(labeled, cause):
    window = {"before": {"rows": 100, "labeled": 90}, "after": {"rows": 100, "labeled": labeled}}
    log = [
        Event(0, "m", "config", "", {"changes": {"threshold": {}}}),
        Event(DAY, "m", "revised", "", {"count": 3, "windows": [window] * 3}),
    ]
    assert list(with_causes(log))[-1].details["cause"] == cause
