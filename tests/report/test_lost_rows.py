"""How outages, stranded windows and trouble with the row store show."""

import json
import re
import threading
from dataclasses import replace

import pytest

from monitor.analysis.finding import Finding
from monitor.daemon.history import print_events
from monitor.daemon.response_cache import ResponseCache
from monitor.prometheus.exposition import Exposition
from monitor.report import status
from monitor.report.audit.chapter import chapter_of
from monitor.report.audit.data import AuditData, AuditPeriod
from monitor.report.json_results import to_json
from monitor.report.page import render_page
from monitor.report.terminal import print_table
from monitor.results import Event, Outage
from monitor.windows import HOUR
from tests.builders import START
from tests.prometheus.results import Scrape
from tests.report.results import check, daily, result, snapshot
from tests.servers import wait_until

OUTAGE = Outage("outcomes", "empty", START, "The outcomes are gone.")
lacking = pytest.mark.parametrize(
    ("quality", "words"), [({"outage": OUTAGE}, OUTAGE.message), ({"stranded_windows": 3}, "Keep predictions")]
)


@lacking
def test_nothing_is_ok_while_rows_lack(capsys, quality, words):
    one = result(quality=quality)
    print_table(snapshot(one))
    table = " ".join(capsys.readouterr().out.split())
    pages = [render_page(snapshot(one, *others)) for others in ((), (result(name="other", checks=()),))]
    for text in (table, *(re.sub(r"(?s)<(style|script).*?</\1>", "", page) for page in pages)):
        assert words in text
        assert not re.search(r"\b(ok|fine|stable)\b", text, re.IGNORECASE)
    assert snapshot(one).exit_status == 4
    assert snapshot(result(checks=(check("breach"),), quality=quality)).exit_status == 3


@lacking
def test_no_audit_is_fine_while_rows_lack(quality, words):
    def audit(**options):
        one = result(daily([0.9] * 30, cases=200), floors={"1": {"recall": 0.8}}, **options)
        analysis = Finding(kind="threshold", model="m", title="Threshold", status="fine", verdict="It is fine.")
        found = chapter_of(AuditData(AuditPeriod(None, None, one.as_of), one, None, [analysis])).as_json()
        return found, {part["status"] for part in (found, *found["findings"])}

    assert audit()[1] == {"fine"}
    for source_up in (True, False):
        found, statuses = audit(quality=quality, health={"source_up": source_up})
        assert statuses == {"unknown"}
        assert all(part["verdict"].startswith("Cannot tell") for part in (found, *found["findings"]))
        assert words in " ".join(found["caveats"])


def test_row_store_trouble_gets_a_notice_and_a_loss_shows_for_six_hours():
    now = result().as_of
    for quality, ok in (
        ({"row_store_fault": "The disk is full."}, False),
        ({"row_store_lost": now - 6 * HOUR + 1}, False),
        ({"row_store_lost": now - 6 * HOUR}, True),
    ):
        one = result(quality=quality)
        assert Scrape(Exposition().render(snapshot(one))).by("model", "row_store_ok") == {"m": ok}
        assert json.loads(to_json(snapshot(one), health=True))["health"]["m"]["row_store_ok"] is ok
        assert ["row store" in notice for notice in status.notices(one)] == ([] if ok else [True])
        assert snapshot(one).exit_status == 0


def test_the_gauges_and_the_json_name_the_outage():
    both = snapshot(result(quality={"outage": OUTAGE, "stranded_windows": 3}), result(name="well"))
    scrape, health = Scrape(Exposition().render(both)), json.loads(to_json(both, health=True))["health"]
    assert scrape.by("model", "source_outage") == scrape.by("model", "source_outage", source="outcomes", reason="empty")
    assert scrape.by("model", "source_outage") == {"m": 1}
    assert scrape.by("model", "stranded_windows") == {"m": 3, "well": 0}
    assert health["m"]["outage"] == vars(OUTAGE) | {"since": "2026-01-01T00:00:00Z"}
    assert health["well"]["outage"] is None


def test_what_is_on_show_follows_at_once():
    def shows(line, **changes):
        nonlocal current
        current = replace(current, **changes)
        changed.set()
        return wait_until(lambda: line in responses.edition.metrics.plain, timeout=5, interval=0.01)

    current, changed = result(), threading.Event()
    responses = ResponseCache(lambda: snapshot(current), changed)
    try:
        assert shows(b"source_outage{", quality=replace(current.quality, outage=OUTAGE))
        assert shows(b'row_store_ok{model="m"} 0', quality=replace(current.quality, row_store_lost=current.as_of))
        assert shows(b'row_store_ok{model="m"} 1', as_of=current.as_of + 6 * HOUR)
    finally:
        responses.stop()


def test_events_of_any_kind_line_up(capsys):
    print_events([Event(START, "m", kind, "message") for kind in ("raised", "correction", "row_store")], "table")
    assert len({line.index("message") for line in capsys.readouterr().out.splitlines()}) == 1
