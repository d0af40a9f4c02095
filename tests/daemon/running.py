"""The daemon as its own process, and what it serves."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.servers import fetch, wait_until

COMMAND = [sys.executable, "-m", "monitor"]


def recallwatch(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


class Scraped:
    url: str
    headers = None

    def samples(self):
        families = text_string_to_metric_families(fetch(f"{self.url}/metrics", headers=self.headers))
        return [sample for family in families for sample in family.samples]

    def gauge(self, name, **labels):
        """The value of the one series that has these labels, or None."""
        wanted = {key.rstrip("_"): value for key, value in labels.items()}.items()
        values = [s.value for s in self.samples() if s.name == f"recallwatch_{name}" and wanted <= s.labels.items()]
        assert len(values) <= 1, f"{name} {labels} matches {len(values)} series"
        return values[0] if values else None

    def wait_for(self, name, value, timeout=30, **labels):
        wait_until(lambda: self.gauge(name, **labels) == value, timeout, what=f"{name} {labels} to be {value}")

    def wait_for_refresh(self, model="m"):
        """Until a refresh that began after this call has succeeded."""
        for _ in range(2):
            seen = self.gauge("last_success_timestamp_seconds", model=model)
            wait_until(lambda seen=seen: self.gauge("last_success_timestamp_seconds", model=model) != seen)

    def results(self):
        return json.loads(fetch(f"{self.url}/api/v1/results", headers=self.headers))


class Running(Scraped):
    """`with Running("run", config) as daemon` waits until it listens, and kills it at the end if need be."""

    def __init__(self, *arguments, command=COMMAND, env=None, **options):
        self._log = tempfile.NamedTemporaryFile(prefix="recallwatch-log-")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)], stderr=self._log, env=os.environ | (env or {}), **options
        )

    def __enter__(self):
        try:
            self.url = wait_until(self._url, 60, what="the daemon to listen", interval=0.02)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, failure=True, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            self.process.wait()
            if failure:
                print(self.log()[-5000:])
            self._log.close()

    def log(self):
        return Path(self._log.name).read_text()

    def reload(self):
        reloads = self.log().count("Reload")
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log().count("Reload") > reloads)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(20)

    def _url(self):
        assert self.process.poll() is None, self.log()
        found = re.search(r"https?://[0-9.]+:[0-9]+", self.log())
        return found and found[0]
