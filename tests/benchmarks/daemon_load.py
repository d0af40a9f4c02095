"""Scrape times with 100 models while they refresh, and memory over 1,000 refreshes that each read new data.

python -m tests.benchmarks.daemon_load [scrapes] [memory] [--seconds 60] [--refreshes 1000]
"""

import argparse
import gzip
import http.client
import itertools
import re
import resource
import socket
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from monitor.windows import HOUR
from tests.daemon.running import Running
from tests.daemon.site import Site
from tests.servers import wait_until


@contextmanager
def relabelling(site):
    """Corrections keep arriving, so that every refresh has something to read, compute and store."""
    done = threading.Event()

    def rewrite():
        for turn in itertools.count():
            site.label(-1, slice(0, 5), flip=bool(turn % 2), delay=2 * HOUR + turn, name="corrections")
            if done.wait(0.9):
                return

    thread = threading.Thread(target=rewrite)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def refreshes(daemon):
    log = daemon.log()
    assert "error:" not in log, log[log.index("error:") :][:3000]
    return log.count("Refreshed.")


def megabytes(daemon, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) / 1024


def time_scrapes(daemon, seconds, what):
    """A new connection each time, asking for gzip as Prometheus does."""
    times, before, end = [], refreshes(daemon), time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        connection = http.client.HTTPConnection(urlsplit(daemon.url).netloc)
        connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
        body = connection.getresponse().read()
        times.append(1000 * (time.monotonic() - began))
        connection.close()
        time.sleep(0.05)
    series = sum(not line.startswith(b"#") for line in gzip.decompress(body).splitlines())
    median, p99, worst = np.percentile(times, [50, 99, 100])
    print(
        f"{what}: {series:,} series, {len(times):,} scrapes during {refreshes(daemon) - before:,} refreshes: "
        f"median {median:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms"
    )


def scrapes(site, options):
    site.configure(segments=None, others={f"m{number}": {"segments": None} for number in range(99)})
    began = time.monotonic()
    with Running("run", site.path) as daemon:
        wait_until(lambda: len(set(re.findall(r"model=\w+", daemon.log()))) == 100, 600)
        print(f"100 models: all read {time.monotonic() - began:.1f} s after the start")
        with relabelling(site), ExitStack() as stack:
            time_scrapes(daemon, options.seconds, "100 models")
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
            for number in range(3000):
                client = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(daemon.url).port)))
                client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n" + b"\r\n" * (number % 10 == 0))
            time_scrapes(daemon, options.seconds / 3, "Beside 3,000 stalled clients")
        print(f"Peak memory {megabytes(daemon, 'VmHWM'):.0f} MB")
        began = time.monotonic()
        print(f"SIGTERM: exit status {daemon.stop()} after {time.monotonic() - began:.2f} s")


def memory(site, options):
    site.configure(others={f"m{number}": {} for number in range(options.models - 1)})
    with Running("run", site.path) as daemon, relabelling(site):
        sizes = []
        for count in (options.refreshes // 10, options.refreshes):
            wait_until(lambda count=count: daemon.samples() and refreshes(daemon) >= count, 3600, interval=0.5)
            sizes.append(np.median([time.sleep(0.1) or megabytes(daemon) for _ in range(20)]))  # it swings in a refresh
            print(f"{options.models} models, refresh {count:,}: {sizes[-1]:.1f} MB")
        print(f"Growth {sizes[1] / sizes[0] - 1:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scrapes", "memory"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--refreshes", type=int, default=1000)
    parser.add_argument("--models", type=int, default=5, help="for memory; refreshes are counted over all of them")
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as name:
            {"scrapes": scrapes, "memory": memory}[part](Site(Path(name)).fill(range(-40, 0)), options)
