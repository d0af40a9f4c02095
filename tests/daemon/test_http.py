import base64
import gzip
import http.client
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import pytest

from monitor.config import Address
from monitor.daemon import results_api, server
from monitor.daemon.service import Daemon
from monitor.errors import InputError
from tests.daemon.running import Scraped
from tests.daemon.site import rounded
from tests.servers import run, wait_until


class Client(Scraped):
    def __init__(self, daemon, tls=None):
        self.daemon, self.url, self.tls = daemon, daemon.url, tls
        self.address = "127.0.0.1", urlsplit(daemon.url).port

    def get(self, path, headers=None, method="GET", body=None):
        connection = http.client.HTTPConnection(*self.address, timeout=20)
        with closing(connection):
            connection.connect()
            if self.tls:
                connection.sock = self.tls.wrap_socket(connection.sock, server_hostname="127.0.0.1")
            connection.request(method, path, body, headers=headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response


@contextmanager
def serving(site, tls=None):
    with Daemon(site.path) as daemon:
        client = Client(daemon, tls)
        wait_until(lambda: client.get("/-/ready").status == 200, interval=0.02)
        yield client


def certify(site):
    """A new certificate in the site's folder, and a client context that trusts it alone."""
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=m"
    run("openssl", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1", cwd=site.folder)
    return ssl.create_default_context(cafile=site.folder / "cert.pem")


TLS = {"tls": {"cert": "cert.pem", "key": "key.pem"}}


def test_the_paths(site):
    with serving(site) as client:
        assert client.gauge("recall_ratio", class_="1", window="final") == 0.9
        assert rounded(client.get("/api/v1/results").body)["models"] == site.evaluated()
        page = client.get("/?model=m")
        assert page.body.lower().startswith(b"<!doctype html>")
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert client.get("/-/healthy").status == 200
        for path in ("/metrics/", "/state/state.sqlite", "/../recallwatch.yml", "/api/v1", "/-/reload"):
            assert client.get(path).status == 404
        assert client.get("/metrics", method="POST").status == 405
        head = client.get("/metrics", method="HEAD")
        assert (head.body, head.headers["Content-Type"].split(";")[0]) == (b"", "text/plain")
        assert gzip.decompress(client.get("/metrics", {"Accept-Encoding": "br, gzip"}).body).startswith(b"# HELP")
        assert client.get("/metrics", {"Accept-Encoding": "gzip;q=0"}).body.startswith(b"# HELP")


def test_slow_json_holds_up_neither_a_scrape_nor_the_page(site, monkeypatch):
    began, release = threading.Event(), threading.Event()

    def slowly(*_, **__):
        began.set()
        release.wait()
        yield b"{}"

    monkeypatch.setattr(results_api, "json_pieces", slowly)
    with serving(site) as client, ThreadPoolExecutor(1) as pool:
        results = pool.submit(client.get, "/api/v1/results")
        try:
            assert began.wait(20)
            assert [client.get(path).status for path in ("/metrics", "/")] == [200, 200]
        finally:
            release.set()
        assert results.result().body == b"{}"


def test_authentication_follows_a_reload(site):
    def statuses(authorization):
        paths = "/metrics", "/", "/api/v1/results", "/-/healthy", "/-/ready"
        return [client.get(path, {"Authorization": authorization}).status for path in paths]

    refused, let_in = [401, 401, 401, 200, 200], [200] * 5
    site.configure({"auth": {"bearer_token": "first-token"}})
    with serving(site) as client:
        assert statuses("Bearer first-token") == statuses("bearer first-token") == let_in
        for wrong in ("", "Bearer", "Bearer first-toke", "Basic first-token", "Bearer \xe9"):
            assert statuses(wrong) == refused
        site.configure({"auth": {"username": "ops", "password": "pä:ss-word"}})
        client.daemon.reload()
        assert statuses("Bearer first-token") == refused
        assert statuses("Basic " + base64.b64encode("ops:pä:ss-word".encode()).decode()) == let_in
        assert client.get("/").headers["WWW-Authenticate"].startswith("Basic")


@pytest.mark.servers
def test_a_new_certificate_applies_on_reload_and_a_bad_one_does_not(site):
    site.configure(TLS)
    with serving(site, certify(site)) as client:
        renewed = certify(site)
        client.daemon.reload()
        with pytest.raises(ssl.SSLCertVerificationError):
            client.get("/metrics")
        client.tls = renewed
        (site.folder / "key.pem").write_text("no key")
        client.daemon.reload()
        assert client.get("/metrics").status == 200
        assert not client.daemon.snapshot().reload_ok


@pytest.mark.parametrize("tls", [False, pytest.param(True, marks=pytest.mark.servers)])
def test_clients_that_stall_starve_no_scrape(site, monkeypatch, tls):
    monkeypatch.setattr(server, "CONNECTIONS", 20)
    site.configure(TLS if tls else None)
    starts = [b"", b"\x16\x03\x01\x02\x00\x01"] if tls else [b"", b"GET /met", b"GET /metrics HTTP/1.1\r\nHost: a\r\n"]
    with serving(site, certify(site) if tls else None) as client, ExitStack() as stack:
        stalled = []
        for number in range(300):
            stalled.append(stack.enter_context(socket.create_connection(client.address, timeout=20)))
            stalled[-1].sendall(starts[number % len(starts)])
        assert b"recallwatch_floor_breached" in client.get("/metrics").body
        assert stalled[0].recv(1) == b""


def test_reloads(site):
    site.configure(refresh="1h", others={"gone": {}, "same": {"refresh": "1h"}})
    with serving(site) as client:
        unchanged = client.gauge("last_success_timestamp_seconds", model="same")
        site.configure(refresh="1h", floors={"1": {"recall": 0.99}}, others={"new": {}, "same": {"refresh": "1h"}})
        client.daemon.reload()
        client.wait_for("floor_breached", 1, model="m")
        client.wait_for("floor_breached", 0, model="new")
        assert {sample.labels.get("model") for sample in client.samples()} == {"m", "new", "same", None}
        assert client.gauge("last_success_timestamp_seconds", model="same") == unchanged

        good = site.path.read_text()
        for bad in (good.replace("floors", "flors"), good + "state: elsewhere\n"):
            for text, ok in ((bad, 0), (good, 1)):
                site.path.write_text(text)
                client.daemon.reload()
                client.wait_for("config_reload_ok", ok)
                assert client.gauge("floor_breached", model="m") == 1


def test_a_port_in_use_and_a_missing_certificate_are_explained(site):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="Address already in use"):
        Daemon(site.path, Address(*taken.getsockname())).__enter__()
    site.configure(TLS)
    with pytest.raises(InputError, match=r"cert\.pem .* No such file"):
        Daemon(site.path).__enter__()
