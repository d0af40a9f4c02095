"""Each fault on the real thing: the gauge that alerts, and the recovery."""

import os
import resource
import signal
import socket
import urllib.error
from pathlib import Path

import pytest

from monitor.windows import HOUR, SECOND, clock
from tests.daemon.running import Running, recallwatch
from tests.daemon.site import MODEL, Site
from tests.servers import Prometheus, fetch, scrape_config, wait_until
from tests.servers.programs import missing

pytestmark = pytest.mark.servers

LAST_SUCCESS = "last_success_timestamp_seconds"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path).fill(range(-12, -4))


def degrade(site):
    return site.fill(range(-4, 0), recall=0.3)


def raised_floors(site):
    return [event for event in site.events("raised") if event.details["kind"] == "floor"]


def outcomes_at(url):
    return {"url": url, "table": "outcomes", "id": "id", "label": "label", "time": "known"}


def test_a_breach_outlasts_a_vanished_source_and_a_restart(site):
    degrade(site)
    with Running("run", site.path) as daemon:
        daemon.wait_for("floor_breached", 1)
        (site.folder / "outcomes").rename(site.folder / "away")
        daemon.wait_for("source_up", 0)
        last_success = daemon.gauge(LAST_SUCCESS)
        daemon.stop(signal.SIGKILL)
    with Running("run", site.path) as daemon:
        assert (daemon.gauge("floor_breached"), daemon.gauge("source_up")) == (1, 0)
        wait_until(lambda: daemon.log().count("Refresh failed") > 1)
        assert (daemon.gauge("floor_breached"), daemon.gauge(LAST_SUCCESS)) == (1, last_success)
        assert "outcomes" in daemon.results()["health"]["m"]["error"]
        (site.folder / "away").rename(site.folder / "outcomes")
        daemon.wait_for("source_up", 1)
    assert (len(raised_floors(site)), site.events("cleared")) == (1, [])


@pytest.mark.parametrize("spoil", [lambda whole: whole[:-100], lambda whole: whole[:4] + bytes(999) + whole[-8:]])
def test_a_half_written_or_corrupt_file(site, spoil):
    with Running("run", site.path) as daemon:
        daemon.wait_for("source_up", 1)
        before, file = site.stored(), site.folder / "predictions/day-12.parquet"
        (site.folder / "spoilt").write_bytes(spoil(file.read_bytes()))
        os.utime(site.folder / "spoilt", (0, 0))
        (site.folder / "spoilt").rename(file)
        daemon.wait_for("source_up", 0)
        assert "day-12.parquet" in daemon.log()
        assert site.stored() == before
        site.predict(-12)
        daemon.wait_for("source_up", 1)


def test_a_full_disk(site):
    unlimited = resource.RLIM_INFINITY
    with Running("run", site.path) as daemon:
        daemon.wait_for("source_up", 1)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
        daemon.wait_for("state_up", 0)
        degrade(site)
        daemon.wait_for("floor_breached", 1)
        daemon.wait_for_refresh()
        assert (daemon.gauge("source_up"), daemon.gauge("state_up")) == (1, 0)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        daemon.wait_for("state_up", 1)
        assert site.stored() == site.evaluated()
        assert len(raised_floors(site)) == 1


def test_a_stopped_postgresql_as_state(site, postgresql):
    site.configure({"state": postgresql.url_of(postgresql.new_database())})
    with Running("run", site.path) as daemon:
        daemon.wait_for("source_up", 1)
        postgresql.stop()
        try:
            daemon.wait_for("state_up", 0)
            degrade(site)
            daemon.wait_for("floor_breached", 1)
            daemon.wait_for_refresh()
            refused = recallwatch("run", site.path, "--once")
            assert (refused.returncode, "the state cannot be used" in refused.stderr) == (2, True)
        finally:
            postgresql.start()
        daemon.wait_for("state_up", 1)
        assert site.stored() == site.evaluated()
        assert len(raised_floors(site)) == 1
        assert "one writer" in recallwatch("run", site.path, "--once").stderr
        assert postgresql.password not in daemon.log() + refused.stderr


def test_a_database_that_goes_away_fires_an_alert_and_recovers(site, postgresql):
    database = postgresql.new_database()
    labels = "SELECT 1 id, 1 label, now() - interval '1 day' known"
    postgresql.query(f"CREATE TABLE outcomes AS {labels}", database=database)
    site.configure(outcomes=outcomes_at(postgresql.url_of(database)))
    (rules := site.folder / "rules.yml").write_text(recallwatch("rules", site.path).stdout)
    alert = 'ALERTS{alertname="RecallwatchSourceDown", alertstate="firing", model="m"}'
    with (
        Running("run", site.path) as daemon,
        Prometheus(scrape_config(daemon.url.removeprefix("http://"), rule_files=[rules])) as prometheus,
    ):
        wait_until(lambda: prometheus.query("recallwatch_source_up == 1"))
        postgresql.stop()
        try:
            daemon.wait_for("source_up", 0)
            last_success = daemon.gauge(LAST_SUCCESS)
            wait_until(lambda: prometheus.query(alert), 60, what="the alert")
            assert daemon.gauge(LAST_SUCCESS) == last_success
        finally:
            postgresql.start()
        wait_until(lambda: not prometheus.query(alert), 60, what="the alert to end")
        assert daemon.gauge("source_up") == 1
        assert daemon.gauge(LAST_SUCCESS) > last_success


def test_sources_that_hang_delay_neither_other_models_nor_the_end(site):
    endless = "SELECT * FROM source WHERE (SELECT max(hash(range)) FROM range(100000000000000)) > 0"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://nobody@127.0.0.1:{silent.getsockname()[1]}/cases"
        hanging = {f"database {number}": {"outcomes": outcomes_at(url)} for number in range(8)}
        hanging["brief"] = {"outcomes": outcomes_at(url), "timeout": "1s"}
        site.configure(others=hanging | {"endless": {"predictions": MODEL["predictions"] | {"query": endless}}})
        with Running("run", site.path) as daemon:
            daemon.wait_for("source_up", 1, model="m", timeout=8)
            degrade(site)
            daemon.wait_for("floor_breached", 1, model="m", timeout=8)
            wait_until(lambda: "model=brief" in daemon.log())
            wait_until(lambda: daemon.gauge("refresh_start_timestamp_seconds", model="endless"))
            assert [daemon.gauge("source_up", model=name) for name in ("brief", "endless")] == [0, 0]

            site.configure(others={"brief": {}, "endless": {}, "database 0": hanging["database 0"]})
            daemon.reload()
            daemon.wait_for("source_up", 1, model="brief")
            daemon.wait_for("source_up", 1, model="endless")
            assert daemon.stop() == 0
            assert "Traceback" not in daemon.log()
    assert site.events("config", model="endless")[-1].message.startswith("Changed predictions.query")


def test_a_clock_that_steps(site):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or missing("libfaketime")
    offset = site.folder / "offset"

    def step(hours):
        (site.folder / "next").write_text(f"{hours * 3600:+}")
        (site.folder / "next").rename(offset)
        expected = (clock() + hours * HOUR) / SECOND
        wait_until(lambda: abs((daemon.gauge(LAST_SUCCESS) or 0) - expected) < 60, what=f"a refresh at {hours:+}h")
        daemon.wait_for_refresh()

    degrade(site)
    offset.write_text("+0")
    faked = {"FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    with Running("run", site.path, env={"LD_PRELOAD": str(library), "NO_FAKE_STAT": "1", **faked}) as daemon:
        for hours, stale in ((0, 0), (-6, 0), (24 * 365, 1), (0, 0)):
            step(hours)
            assert (daemon.gauge("stale"), daemon.gauge("floor_breached")) == (stale, 1)
    assert site.stored() == site.evaluated()


def test_no_secret_and_no_row_is_shown_anywhere(site, postgresql):
    password, token, database = "p@ss#w%rd/TOPSECRET", "TOPSECRET-token", postgresql.new_database()
    postgresql.query(f"CREATE ROLE secretive LOGIN SUPERUSER PASSWORD '{password}'")
    postgresql.query("CREATE TABLE outcomes AS SELECT 1 id, 'ROWDATA' label, now() known", database=database)
    url = f"postgresql://secretive:${{PASSWORD}}@{postgresql.address}/{database}"
    models = {"good": url, "wrong": url.replace("}@", "}x@"), "lost": f"{url}_none?sslpassword=${{TOKEN}}"}
    others = {name: {"outcomes": outcomes_at(url)} for name, url in models.items()}
    site.configure({"state": url, "auth": {"bearer_token": "${TOKEN}"}}, others)
    env = {"PASSWORD": password, "TOKEN": token}
    with Running("run", site.path, env=env) as daemon:
        daemon.headers = {"Authorization": f"Bearer {token}"}
        wait_until(lambda: fetch(f"{daemon.url}/-/ready"))
        assert [daemon.gauge("source_up", model=name) for name in models] == [1, 0, 0]
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(f"{daemon.url}/metrics")
        site.path.write_text((good := site.path.read_text()) + "log_format: ${TOKEN}\n")
        daemon.reload()
        site.path.write_text(good)
        paths = "/metrics", "/api/v1/results", "/", *(f"/?model={name}" for name in models)
        served = "".join(fetch(daemon.url + path, headers=daemon.headers) for path in paths)
        events = recallwatch("history", site.path, "--events", "--format", "json", env=os.environ | env).stdout
        assert "Monitoring began." in events
        assert "ROWDATA" not in served + events
        assert "TOPSECRET" not in served + events + daemon.log()
