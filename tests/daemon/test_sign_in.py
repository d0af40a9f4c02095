import time
from types import SimpleNamespace
from urllib.parse import urlencode, urljoin

import pytest

from monitor.daemon import sign_in
from tests.daemon.test_http import TLS, certify, serving

TOKEN = "the +tökén"
AUTH = {"auth": {"bearer_token": TOKEN}}
BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
PATHS = "/", "/metrics", "/api/v1/results"


@pytest.fixture
def client(site):
    site.configure(AUTH)
    with serving(site) as client:
        yield client


def post(client, token=TOKEN, address="/", headers=None):
    return client.get(address, BROWSER | (headers or {}), "POST", urlencode({"token": token}))


def test_only_a_browser_gets_the_form(client):
    java = "text/html, image/gif, image/jpeg, */*; q=0.2"
    for path in PATHS:
        for accept in ("*/*", "application/json", "application/openmetrics-text", "*/*" if path == "/" else java):
            refusal = client.get(path, {"Accept": accept})
            assert (refusal.status, refusal.body) == (401, b"Unauthorized.\n")
            assert refusal.headers["WWW-Authenticate"] == 'Bearer realm="recallwatch"'
        form = client.get(path, BROWSER)
        assert form.status == 401 and form.headers["WWW-Authenticate"] and b'type="password"' in form.body
    assert client.get("/metrics", method="POST").status == 405


def test_a_wrong_token_is_refused_and_not_repeated(client, capsys):
    for wrong in ("", TOKEN[:-1], "guess" * 10_000):
        refusal = post(client, wrong)
        assert refusal.status == 401 and "Set-Cookie" not in refusal.headers
        assert b"That is not the token" in refusal.body and b"guess" not in refusal.body
    assert client.get("/", BROWSER, "POST", b"\xff%ff&&=").status == 401
    assert "error" not in capsys.readouterr().err


def test_the_cookie_opens_every_path_until_it_runs_out_and_cannot_be_altered(client, monkeypatch):
    def statuses(cookies):
        return {client.get(path, {"Cookie": cookies}).status for path in PATHS}

    cookie, *attributes = post(client, f" {TOKEN}\n").headers["Set-Cookie"].split("; ")
    assert attributes == ["Max-Age=2592000", "HttpOnly", "SameSite=Lax"]
    altered = cookie.replace("=", "=9")
    assert statuses(cookie) == statuses(f'other="{{; {cookie}; {altered}') == {200}
    for wrong in (altered, cookie[:-1], cookie.replace("=", "=" + "9" * 5000), cookie.replace(".", ".\xe9")):
        assert statuses(wrong) == {401}
    monkeypatch.setattr(sign_in, "time", SimpleNamespace(time=lambda: time.time() + 31 * 86_400))
    assert statuses(cookie) == {401}


@pytest.mark.parametrize(
    "address", ["/", "/?model=a%26b+%E6%97%A5%2B&class=1", "/?//other.test/", "/metrics", "/api/v1/results?model=m"]
)
def test_signing_in_leads_back_to_the_address_and_nowhere_else(client, address):
    outside = f"https://proxy.test/prefix{address}"
    assert urljoin(outside, post(client, address=address).headers["Location"]) == outside


@pytest.mark.servers
def test_over_tls_the_cookie_is_never_sent_without_it(site):
    site.configure(AUTH)
    with serving(site) as client:
        assert post(client, headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"].endswith("; Secure")
    site.configure(AUTH | TLS)
    with serving(site, certify(site)) as client:
        assert post(client).headers["Set-Cookie"].endswith("; Secure")
