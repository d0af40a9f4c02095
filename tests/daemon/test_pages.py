"""What open pages cost the daemon, and what it answers their polls."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from monitor.daemon import pages, service
from tests.daemon.test_http import serving
from tests.servers import wait_until


@pytest.fixture
def page(monkeypatch):
    """Stands in for the rendering, and notes the model of each render. The cache's clock moves only with `now`."""
    page = SimpleNamespace(renders=[], make=lambda: "<p>", now=0)

    def render(snapshot, query, *_, **__):
        page.renders.append(query.get("model"))
        return f"{page.make()} {[model.breached for model in snapshot.models]}"

    monkeypatch.setattr(service, "render_page", render)
    monkeypatch.setattr(pages, "time", SimpleNamespace(monotonic=lambda: page.now, thread_time=lambda: 0))
    return page


def poll(client, shown="none", address="/"):
    return client.get(address, {"Recallwatch-Shown": shown})


def test_tabs_share_a_render_until_there_is_news_of_their_model(site, page):
    site.configure(
        others={"quiet": {"predictions": {"path": "none/*.parquet", "id": "id", "time": "ts", "score": "s"}}}
    )
    addresses = "/?model=m", "/?model=quiet"
    with serving(site) as client:
        tags = {address: client.get(address).headers["Recallwatch-Page"] for address in addresses}
        client.wait_for_refresh()
        page.now = 5
        assert {poll(client, tags[address], address).status for address in addresses * 20} == {204}
        assert poll(client, address=addresses[0]).headers["Recallwatch-Age"] == "5"
        assert page.renders == ["m", "quiet"]

        site.fill(range(-7, 0), recall=0.2)
        client.wait_for("floor_breached", 1, model="m")
        assert [poll(client, tags[address], address).status for address in addresses] == [200, 204]
        assert page.renders == ["m", "quiet", "m"]

        page.now = 10  # the times on a page move even without news
        poll(client, address=addresses[1])
        assert page.renders[3:] == ["quiet"]


def test_a_visit_is_never_behind_a_scrape(site, page):
    with serving(site) as client:
        assert b"False" in client.get("/").body
        site.fill(range(-7, 0), recall=0.2)
        client.wait_for("floor_breached", 1)
        assert b"True" in client.get("/").body


@pytest.mark.parametrize(("html", "renders"), [("<p data-pending>", 2), ("<p>a class named data-pending </p>", 1)])
def test_a_page_that_waits_for_an_analysis_is_made_again_each_second(site, page, html, renders):
    page.make = lambda: html
    with serving(site) as client:
        for page.now in (0, 0.5, 1):
            poll(client)
        assert len(page.renders) == renders


def test_a_slow_render_is_shared_and_polls_are_answered_meanwhile(site, page, monkeypatch):
    monkeypatch.setattr(pages, "_ADDRESSES", 1)
    site.configure(refresh="1h")
    release = threading.Event()
    page.make = release.wait
    with serving(site) as client, ThreadPoolExecutor(5) as pool:
        visits = [pool.submit(client.get, "/") for _ in range(5)]
        try:
            assert poll(client).status == 202
            assert client.get("/metrics").status == 200
            assert client.get("/?model=m").status == 503
        finally:
            release.set()
        assert {visit.result().status for visit in visits} == {200} and len(page.renders) == 1
        assert client.get("/?model=m").status == 200


def test_a_tab_gets_its_page_even_if_each_is_out_of_date_when_finished(site, page):
    turns = threading.Semaphore(1)
    page.make = lambda: f"<p data-pending>{turns.acquire()}"
    with serving(site) as client:
        tag = client.get("/").headers["Recallwatch-Page"]
        try:
            page.now = 2
            assert [poll(client, shown).status for shown in ("older", tag)] == [200, 202]
            page.now = 3600
            assert poll(client, "older").status == 202
        finally:
            turns.release()


def test_a_render_that_raises_is_a_500_and_one_log_line(site, page, capsys):
    page.make = lambda: {}["a detail"]
    with serving(site) as client:
        for page.now in (0, 5, 10):
            failed = client.get("/?model=m")
        assert (failed.status, failed.body) == (500, b"This page could not be made. The daemon's log says why.\n")
        assert failed.headers["Refresh"] == "5; url=?model=m"
        assert capsys.readouterr().err.count("The status page could not be made: unexpected KeyError") == 1
        page.make, page.now = str, 11
        wait_until(lambda: poll(client, address="/?model=m").status == 200)


def test_only_our_own_script_may_run(site):
    with serving(site) as client:
        policy = dict(rule.split(" ", 1) for rule in client.get("/").headers["Content-Security-Policy"].split("; "))
    assert policy["script-src"].startswith("'sha256-") and " " not in policy["script-src"]
    assert policy["connect-src"] == "'self'"
