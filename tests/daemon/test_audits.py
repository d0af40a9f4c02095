import json

import pytest

from monitor.daemon.audits import Auditor, finished_periods
from monitor.daemon.worker import Worker
from monitor.refresh.evaluation import evaluate
from monitor.store.recorder import Recorder
from monitor.store.writer import Writer
from monitor.windows import DAY, parse_time
from tests.daemon.site import Site


def site_on(tmp_path, day, days):
    site = Site(tmp_path)
    site.now = site.today = parse_time(day, site.config.models["m"].timezone)
    return site.fill(days)


def names(site, model="m"):
    return [period.folder.name for period in finished_periods(evaluate(site.config.models[model], site.now))]


def test_periods_follow_the_calendar_and_the_labels(tmp_path):
    site = site_on(tmp_path, "2026-03-02", [-400, -35, -3, -2, -1])
    site.configure(audit={"every": "1mo", "out": "audits"}, others={"../a b": {"audit": {"every": "1w", "out": "."}}})
    assert names(site) == ["m-2025-01", "m-2026-01", "m-2026-02-provisional"]
    assert names(site, "../a b")[-1] == "..%2Fa%20b-2026-02-23-provisional"
    site.now += 5 * DAY
    assert names(site.fill([3])) == ["m-2025-01", "m-2026-01", "m-2026-02"]


@pytest.mark.servers
def test_a_failed_audit_shows_and_is_made_up_for_once(tmp_path):
    site = site_on(tmp_path, "2026-03-09", [-12, -11, -10, -1])
    site.configure(audit={"every": "1mo", "out": "audits"})
    (tmp_path / "audits").write_text("in the way")
    with Writer(site.config.state) as writer:
        worker = Worker(
            site.config.models["m"], Recorder(writer, "m"), lambda: site.now, row_store=site.folder / "state/rows"
        )
        worker.refresh()
        Auditor(site.path).catch_up(worker)
        assert (worker.health.audit_ok, worker.health.audit_due) == (False, site.today - 8 * DAY)

        (tmp_path / "audits").unlink()
        Auditor(site.path).catch_up(worker)
        assert (worker.health.audit_ok, worker.health.audit_due) == (True, None)
        [folder] = (tmp_path / "audits").iterdir()
        assert folder.name == "m-2026-02"
        assert json.loads((folder / "findings.json").read_text())
        written = (folder / "report.html").stat().st_mtime_ns

        restarted = Worker(worker.model, worker.recorder, lambda: site.now, row_store=site.folder / "state/rows")
        restarted.refresh()
        Auditor(site.path).catch_up(restarted)
        assert restarted.health.audit_last_success == folder.stat().st_mtime_ns // 1000
        assert (folder / "report.html").stat().st_mtime_ns == written
