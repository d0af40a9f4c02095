"""Prometheus and Alertmanager. A config is YAML text or the same as a dict."""

import json
import urllib.error
from urllib.parse import urlencode

import yaml

from tests.servers.network import fetch
from tests.servers.programs import require
from tests.servers.server import Server


class ConfiguredServer(Server):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.url = f"http://{self.address}"

    def prepare(self):
        self.write("config.yml", self.config if isinstance(self.config, str) else yaml.safe_dump(self.config))

    def ready(self):
        return fetch(f"{self.url}/-/ready")


class Prometheus(ConfiguredServer):
    """`data` is a prepared storage folder, such as one that promtool backfilled."""

    def __init__(self, config="", *, data=None, flags=()):
        super().__init__(config)
        self.data = data
        self.flags = flags

    def launch(self):
        self.spawn(
            require("prometheus"),
            "--config.file=config.yml",
            f"--web.listen-address={self.address}",
            f"--web.external-url={self.url}",
            f"--storage.tsdb.path={self.data or 'data'}",
            "--storage.tsdb.retention.time=100y",  # The default would delete old backfilled blocks.
            "--rules.alert.resend-delay=1s",
            *self.flags,
        )

    def api(self, path, **parameters):
        """The `data` of a reply from /api/v1/PATH."""
        given = {name: value for name, value in parameters.items() if value is not None}
        try:
            return json.loads(fetch(f"{self.url}/api/v1/{path}?{urlencode(given)}"))["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"Prometheus refused {path} {given}: {error.read().decode()}") from None

    def query(self, expression, time=None):
        """An instant query: [{"metric": labels, "value": [time, "text"]}]. Times are epoch seconds or RFC 3339."""
        return self.api("query", query=expression, time=time)["result"]

    def query_range(self, expression, start, end, step):
        """A range query: [{"metric": labels, "values": [[time, "text"], ...]}]."""
        return self.api("query_range", query=expression, start=start, end=end, step=step)["result"]


class Alertmanager(ConfiguredServer):
    def launch(self):
        self.spawn(
            require("prometheus-alertmanager"),
            "--config.file=config.yml",
            f"--web.listen-address={self.address}",
            f"--web.external-url={self.url}",
            "--cluster.listen-address=",
            "--storage.path=data",
        )

    def alerts(self):
        return json.loads(fetch(f"{self.url}/api/v2/alerts"))


def scrape_config(*targets, rule_files=(), alertmanager=None):
    """A Prometheus config that scrapes `host:port` targets as the job `recallwatch`, and evaluates, every second."""
    alertmanagers = [{"static_configs": [{"targets": [alertmanager.address]}]}] if alertmanager else []
    return {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "scrape_configs": [{"job_name": "recallwatch", "static_configs": [{"targets": list(targets)}]}],
        "rule_files": [str(path) for path in rule_files],
        "alerting": {"alertmanagers": alertmanagers},
    }


def webhook_config(webhook):
    """An Alertmanager config that sends each alert, and its resolution, to a `Webhook` at once."""
    return {
        "route": {"receiver": "webhook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "webhook", "webhook_configs": [{"url": webhook.url, "send_resolved": True}]}],
    }
