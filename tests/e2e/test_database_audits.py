"""Audits of a PostgreSQL source with a PostgreSQL state, while the daemon holds that state."""

import hashlib
import json
import os

import pandas as pd
import pytest

from monitor.windows import DAY, rfc3339
from tests.daemon.running import Running, recallwatch
from tests.daemon.site import MODEL, ROWS, Site
from tests.servers import wait_until

pytestmark = pytest.mark.servers

TABLES = {
    "predictions": "id bigint, ts timestamptz, score float8, region text",
    "outcomes": "id bigint, label int, known timestamptz",
}
QUERY = "SELECT * FROM predictions WHERE region <> 'literal-secret'"


class Warehouse(Site):
    """A site whose rows go into tables, and whose state is a database too."""

    def __init__(self, folder, server):
        self.server, self.database, self.state = server, server.new_database(), server.new_database()
        for name, columns in TABLES.items():
            self.execute(f"CREATE TABLE {name} ({columns})")
        super().__init__(folder)

    def execute(self, sql):
        self.server.query(sql, database=self.database)

    def write(self, source, name, **columns):
        rows = pd.read_parquet(super().write(source, name, **columns))
        times = {time: rows[time].dt.tz_localize("UTC") for time in {"ts", "known"} & {*rows}}
        with self.server.connect(self.database) as db, db.cursor().copy(f"COPY {source} FROM STDIN (FORMAT csv)") as to:
            to.write(rows.assign(**times).to_csv(index=False, header=False))

    def configure(self, **settings):
        url = self.server.url_of(self.database)
        places = {
            "predictions": {"url": f"{url}?application_name=option-secret", "query": QUERY},
            "outcomes": {"url": url.replace(self.server.password, "${DB_PASSWORD}"), "table": "outcomes"},
        }
        sources = {side: MODEL[side] | {"path": None} | place for side, place in places.items()}
        super().configure(top={"state": self.server.url_of(self.state)}, **sources, **settings)

    def read(self, out):
        """The findings of an audit, which must be whole and hold no secret."""
        for file in out.iterdir():
            assert "-secret" not in file.read_text(), file.name
        found = json.loads((out / "findings.json").read_text())
        assert found["windows_csv_sha256"] == hashlib.sha256((out / "windows.csv").read_bytes()).hexdigest()
        return found["models"][0]

    def audit(self, *flags):
        done = recallwatch("audit", self.path, "--out", self.folder / "by-hand", *flags)
        assert done.returncode == 0, done.stderr
        return self.read(self.folder / "by-hand")


@pytest.fixture
def site(tmp_path, postgresql, monkeypatch):
    assert postgresql.password.endswith("-secret")
    monkeypatch.setenv("DB_PASSWORD", postgresql.password)
    return Warehouse(tmp_path, postgresql)


def test_an_audit_by_hand_beside_the_daemon(site, postgresql):
    site.fill(range(-14, -7)).fill(range(-7, 0), recall=0.3)
    with Running("run", site.path) as daemon:
        wait_until(lambda: site.events("raised"))
        site.label(-9, slice(0, 50), flip=True, delay=7 * DAY)
        wait_until(lambda: site.events("revised"))
        site.configure(threshold=0.55)
        daemon.reload()
        wait_until(lambda: len(site.events("revised")) == 2)
        site.execute(f"DELETE FROM predictions WHERE ts < '{rfc3339(site.today - 12 * DAY)}'")
        wait_until(lambda: site.events("expiry"))

        found = site.audit()
        assert (found["status"], found["windows_from_state"]) == ("act", 2)
        assert any(alert["alert"].startswith("Floor on recall") for alert in found["alerts"])
        assert [one["window"] for one in found["revisions"]] == [rfc3339(site.today - 9 * DAY)[:10]]
        assert [one["cause"] for one in found["recomputations"]] == ["a change of threshold"]
        assert {"explain", "threshold", "leakage"} <= {one["kind"] for one in found["findings"]}
        place = f"postgresql://***@{postgresql.address}"
        assert found["state"] == f"{place}/{site.state}"
        assert found["sources"] == {
            "predictions": {"url": f"{place}/{site.database}?***", "query": QUERY.replace("'literal-secret'", "***")},
            "outcomes": {"url": f"{place}/{site.database}", "table": "outcomes"},
        }
        windows = pd.read_csv(site.folder / "by-hand/windows.csv").query("segment.isna() and `class` == 1")
        assert windows.rows.tolist() == [ROWS] * 14

        site.execute("ALTER TABLE predictions RENAME TO moved")
        found = site.audit()
        assert (found["status"], found["windows_from_state"]) == ("act", 14)
        assert daemon.gauge("state_up") == 1


def test_the_daemon_audits_on_a_schedule(site):
    monday = -14 - pd.Timestamp(site.today, unit="us").weekday()
    site.fill(range(monday - 7, monday)).fill(range(monday, 0), recall=0.3)
    site.configure(audit={"every": "1w", "out": "audits"})
    folders = [site.folder / f"audits/m-{rfc3339(site.today + day * DAY)[:10]}" for day in (monday - 7, monday)]
    with Running("run", site.path) as daemon:
        wait_until(lambda: all(map(os.path.isdir, folders)), 120, what="both weeks' audits")
        daemon.wait_for("audit_ok", 1)
        assert daemon.gauge("state_up") == 1
        healthy, failing = map(site.read, folders)
        assert (healthy["status"], failing["status"]) == ("fine", "act")
        assert failing["state"].endswith(site.state)
        asked = failing["period_asked"]
        assert (asked["from"], asked["to"]) == tuple(rfc3339(site.today + day * DAY) for day in (monday, monday + 7))
        by_hand = site.audit("--from", asked["from"], "--to", asked["to"])
        assert (by_hand["verdict"], by_hand["alerts"]) == (failing["verdict"], failing["alerts"])
        assert (site.folder / "by-hand/windows.csv").read_bytes() == (folders[1] / "windows.csv").read_bytes()
