"""Loopback ports, HTTP requests and waiting."""

import http.client
import socket
import time
import urllib.request

HOST = "127.0.0.1"

_handed_out = set()
_without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    """A loopback port that is free now and that this process has not been given before."""
    while True:
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            port = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_until(condition, timeout=30, *, what="the condition", interval=0.1):
    """Poll until `condition()` is truthy and return that value. A connection or HTTP error means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if seen := condition():
                return seen
        except (OSError, http.client.HTTPException) as error:
            seen = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}; last saw {seen!r}")
        time.sleep(interval)


def fetch(url, data=None, headers=None):
    """The body of a response, as text. With `data` the request is a POST."""
    with _without_proxy.open(urllib.request.Request(url, data, headers or {}), timeout=30) as response:
        return response.read().decode()


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
