"""From a failing model to a page at a webhook, through two daemons, Prometheus and Alertmanager."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.daemon.running import Running, recallwatch
from tests.daemon.site import Site
from tests.servers import Alertmanager, Prometheus, Webhook, fetch, free_port, scrape_config, wait_until, webhook_config

pytestmark = pytest.mark.servers

PAGE = "RecallwatchFloorBreached"


def assert_it_can_be_acted_on(annotations, config):
    text, link, command = annotations["description"].split("\n")
    assert re.search(r"caught \d+ of \d+ \(40%\).*the floor is 80%.*The baseline had 90%", text), text
    pasted = run_in_a_shell(command)
    assert pasted.returncode == 0, pasted.stderr
    assert "recall floor of class 1" in " ".join(pasted.stdout.split())
    since = re.search(r"starts at (\S+)\.", text)[1]
    assert recallwatch("explain", config, "--from", since).returncode == 0

    assert "First evidence" in fetch(link)
    assert "recall floor of class 1" in fetch(annotations["page_url"]).lower()
    runbook, _, anchor = annotations["runbook_url"].partition("#")
    assert f'<h2 id="{anchor}">{PAGE}</h2>' in fetch(runbook)


def run_in_a_shell(command):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(command, shell=True, env=environment, cwd="/", capture_output=True, text=True)


def test_a_breach_pages_once_survives_restarts_and_resolves(tmp_path):
    site = Site(tmp_path / "my site").fill(range(-60, -20))
    settings = {"stale_after": "60d", "labels_complete_after": "1d", "labels": {"team": "risk {{ a }}"}}
    configs = []
    for state in ("a", "b"):
        site.configure(top={"state": state}, **settings)
        configs.append(site.path.rename(site.folder / f"{state}.yml"))
    addresses = [f"127.0.0.1:{free_port()}" for _ in configs]
    (tmp_path / "rules.yml").write_text(recallwatch("rules", configs[0]).stdout)

    with ExitStack() as stack:

        def start_daemons():
            pairs = zip(configs, addresses, strict=True)
            return [stack.enter_context(Running("run", config, "--listen", address)) for config, address in pairs]

        daemons = start_daemons()
        webhook = stack.enter_context(Webhook())
        alertmanager = stack.enter_context(Alertmanager(webhook_config(webhook)))
        scraping = scrape_config(*addresses, rule_files=[tmp_path / "rules.yml"], alertmanager=alertmanager)
        prometheus = stack.enter_context(Prometheus(scraping))
        wait_until(lambda: len(prometheus.query("recallwatch_floor_breached == 0")) == 2)
        assert not webhook.alerts(PAGE)

        site.fill(range(-20, -16), recall=0.4)
        page = webhook.wait_for(PAGE)
        subject = {"model": "m", "class": "1", "metric": "recall"}
        assert page["labels"] == {"alertname": PAGE, "severity": "page", "team": "risk {{ a }}"} | subject
        assert_it_can_be_acted_on(page["annotations"], configs[0])

        for daemon in daemons:
            daemon.stop()
        webhook.wait_for("RecallwatchDaemonDown")
        start_daemons()
        webhook.wait_for("RecallwatchDaemonDown", "resolved")

        (site.folder / "outcomes").rename(tmp_path / "away")
        assert webhook.wait_for("RecallwatchSourceDown")["labels"]["severity"] == "ticket"
        assert len(webhook.alerts(PAGE)) == 1
        (tmp_path / "away").rename(site.folder / "outcomes")
        webhook.wait_for("RecallwatchSourceDown", "resolved")

        site.fill(range(-16, 0), recall=0.95)
        webhook.wait_for(PAGE, "resolved")
        pages = [alert for alert in webhook.alerts() if alert["labels"]["severity"] == "page"]
        assert [alert["status"] for alert in pages] == ["firing", "resolved"]
        assert {rule["health"] for rule in prometheus.api("rules")["groups"][0]["rules"]} == {"ok"}
