"""An open page in real browsers, at an address with a fragment, behind nginx under a path prefix."""

import signal
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from selenium.webdriver import ActionChains, Keys

from monitor.config import Address
from monitor.daemon import service
from monitor.report import html
from tests.daemon.running import Running
from tests.servers import Nginx, free_port, wait_until
from tests.servers.browser import OTHER_SITE, SITE

pytestmark = [pytest.mark.servers, pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)]

TOKEN = "s3cret +&=token"
AN_HOUR_PASSES = "const now = window.Date.now; window.Date.now = () => now() + 3600e3"
GREEN = """return [...document.querySelectorAll("main *")].some((element) => {
    const [red, green, blue] = getComputedStyle(element).color.match(/[0-9.]+/g).map(Number);
    return green > red + 40 && green > blue + 20;
})"""


@pytest.fixture(autouse=True)
def close_page(browser):
    yield
    if browser.driver:
        browser.driver.get("about:blank")


@pytest.fixture
def proxy():
    with Nginx(free_port()) as nginx:
        yield nginx


def link(proxy, rest="?model=m#classes"):
    return f"http://{SITE}:{proxy.port}/monitor/{rest}"


@contextmanager
def running(site, port):
    with Running("run", site.path, "--listen", f"127.0.0.1:{port}") as daemon:
        yield daemon


def in_process(site, port):
    return service.Daemon(site.path, Address("127.0.0.1", port))


def wait_for_title(browser, start):
    wait_until(lambda: browser.driver.title.startswith(start), what=f"the title to start with {start}")


def wait_until_lost(browser, reason):
    browser.wait_for(reason, "#not-current")
    assert "seconds old" in browser.text("#not-current") or "second old" in browser.text("#not-current")
    assert browser.driver.title.startswith("NOT CURRENT") and "OK" not in browser.driver.title
    assert not browser.run(GREEN)


def wait_until_healthy(browser):
    wait_for_title(browser, "OK")
    assert browser.run(GREEN) and not browser.find("#not-current").is_displayed()


def test_a_lost_daemon_shows_and_the_page_recovers_and_then_shows_a_breach(browser, site, proxy):
    with running(site, *proxy.upstreams) as daemon:
        browser.open(link(proxy), 390, 600)
        wait_until_healthy(browser)
        browser.run("window.neverReloaded = true")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            wait_until_lost(browser, "cannot be reached")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        wait_until_healthy(browser)
        for status, reason in ((200, "other than the daemon"), (503, "HTTP 503"), (302, "other than the daemon")):
            proxy.intercept(status)
            wait_until_lost(browser, reason)
        assert "Log in to the proxy" not in browser.text()
        proxy.intercept(None)
        daemon.stop(signal.SIGKILL)
        wait_until_lost(browser, "HTTP 502")
    with running(site, *proxy.upstreams):
        wait_until_healthy(browser)
        site.fill(range(-7, 0), recall=0.2)
        wait_for_title(browser, "BREACH")
    assert browser.run("return window.neverReloaded") and browser.driver.current_url == link(proxy)


VIEW = """{% extends "page/frame.html" %}{% block title %}OK: m{% endblock %}{% block content %}
<p class="pill ok">step {{ step }}</p>
{% for name in order %}<section class="card"><h2>{{ name }}</h2>
  <p class="words">Caught {{ 10 ** step }} of the cases</p>
  <details><summary>{{ step }} more</summary>detail {{ step }}</details>
  <div class="scroll"><p style="width: 3000px">wide {{ step }}</p></div>
  <form><input name="from" value="{{ step }}"><input name="to" value="{{ step }}"></form>
  <pre data-copy>recallwatch explain {{ name }}</pre>
  <p style="height: 600px"></p>
</section>{% endfor %}
{% if pending %}<p data-pending>Working</p>{% endif %}
{% endblock %}"""


@pytest.fixture
def view(site, proxy, monkeypatch):
    """The real daemon and frame around a view that the test changes. While it is pending, changes show at once."""
    view = SimpleNamespace(step=0, order="ab", pending=True, before_render=lambda: None)
    template = html._environment.from_string(VIEW)

    def render(snapshot, query, *_, **__):
        view.before_render()
        return template.render(vars(view), snapshot=snapshot, query=query, now="noon", reload_seconds=1)

    monkeypatch.setattr(service, "render_page", render)
    with in_process(site, *proxy.upstreams):
        yield view


def test_an_update_keeps_what_the_reader_is_doing(browser, proxy, view):
    def advance(order):
        view.order, view.step = order, view.step + 1
        browser.wait_for(f"step {view.step}")
        assert browser.run("return [...document.querySelectorAll('h2')].map((h) => h.innerText).join('')") == order

    browser.open(link(proxy), 390, 600)
    browser.run("window.card = document.querySelectorAll('.card')[1]; card.querySelector('.scroll').scrollLeft = 500")
    browser.click(".card + .card summary")
    browser.click(".card + .card button.copy")
    browser.click(".card + .card [name=to]")
    ActionChains(browser.driver).key_down(Keys.CONTROL).send_keys("av").key_up(Keys.CONTROL).perform()
    browser.click(".card + .card [name=from]")
    browser.keys(Keys.END, "typed", Keys.LEFT)
    state = """return [
        card.isConnected, card.querySelector('h2').innerText, card.querySelector('details').open,
        card.querySelector('.scroll').scrollLeft, [...card.querySelectorAll('input')].map((input) => input.value),
        card.contains(document.activeElement), document.activeElement.selectionStart,
    ]"""
    expected = [True, "b", True, 500, ["0typed", "recallwatch explain b"], True, 5]
    top = browser.run("return card.getBoundingClientRect().top")
    for order in ("ab", "cab"):
        advance(order)
        assert browser.run("return card.getBoundingClientRect().top") == pytest.approx(top, abs=1)
    for order in ("bac", "acb"):
        advance(order)
        assert browser.run(state) == expected
    assert browser.run("return document.querySelectorAll('details[open]').length") == 1

    browser.run("""document.activeElement.blur(); const text = card.querySelector('.words').firstChild;
        getSelection().setBaseAndExtent(text, text.length - 9, text, text.length)""")
    advance("ba")
    assert browser.run("return String(getSelection())") == "the cases"


def test_a_slow_render_is_no_lost_daemon_but_a_failed_one_shows(browser, proxy, view):
    browser.open(link(proxy))
    release = threading.Event()
    view.before_render, view.step = release.wait, 1
    try:
        for _ in range(16):  # longer than the silence that counts as a loss
            time.sleep(0.5)
            assert browser.driver.title.startswith("OK")
        # After an hour's sleep, though, only a new page will do.
        browser.run(AN_HOUR_PASSES)
        browser.wait_for("60 minutes old", "#not-current")
        browser.wait_for("taking long", "#not-current")
    finally:
        release.set()
    browser.wait_for("step 1")
    wait_until_healthy(browser)
    view.before_render = lambda: 1 / 0
    wait_until_lost(browser, "could not make this page")
    view.before_render = lambda: None
    wait_until_healthy(browser)


def test_a_tab_that_comes_back_is_not_taken_for_current(browser, proxy, view):
    browser.open(link(proxy))
    first_seen = browser.run(
        f"{AN_HOUR_PASSES}; document.dispatchEvent(new Event('visibilitychange')); return document.title"
    )
    assert first_seen.startswith("NOT CURRENT")
    wait_until_healthy(browser)

    browser.run("addEventListener('pageshow', () => { window.restoredAs = document.title })")
    browser.driver.get(f"http://{OTHER_SITE}:{proxy.port}/login")
    view.step = 1
    browser.driver.back()
    restored_as = browser.run("return window.restoredAs")  # nothing, if the browser loaded it anew
    assert restored_as is None or restored_as.startswith("NOT CURRENT")
    browser.wait_for("step 1")
    wait_until_healthy(browser)


def follow_from_another_site(browser, proxy, url):
    browser.open(f"http://{OTHER_SITE}:{proxy.port}/login", 390, 600)
    browser.run("document.body.innerHTML = '<a>Alert</a>'; document.querySelector('a').href = arguments[0]", url)
    browser.follow("Alert")


def test_a_person_signs_in_with_the_token_and_stays_so_on_either_replica_until_it_changes(browser, site, tmp_path):
    twin = type(site)(tmp_path / "twin").fill(range(-10, 0))
    token = f"{TOKEN} {browser.name}"
    for replica in (site, twin):
        replica.configure({"auth": {"bearer_token": token}})
    with Nginx(free_port(), free_port()) as proxy:
        with in_process(site, proxy.upstreams[0]):
            follow_from_another_site(browser, proxy, link(proxy))
            for typed, outcome in (("wrong", "That is not the token"), (token, "Metrics")):
                browser.wait_for("Sign in")
                browser.find("[name=token]").send_keys(typed, Keys.ENTER)
                browser.wait_for(outcome)
            assert browser.driver.current_url == link(proxy)
            assert browser.run("return document.cookie") == "" and "s3cret" not in browser.driver.page_source
        with in_process(site, proxy.upstreams[0]) as first, in_process(twin, proxy.upstreams[1]) as second:
            for text, expected in (("Metrics", "recallwatch_floor_breached"), ("JSON", "reload_ok")):
                follow_from_another_site(browser, proxy, link(proxy))
                wait_until_healthy(browser)
                browser.follow(text)
                browser.wait_for(expected)
            browser.open(link(proxy))
            for replica, daemon in ((site, first), (twin, second)):
                replica.configure({"auth": {"bearer_token": "another-token"}})
                daemon.reload()
            wait_until_lost(browser, "no longer signed in")
            browser.click("#not-current button")
            browser.wait_for("Sign in to recallwatch")
        assert "s3cret" not in (proxy.folder / "access.log").read_text()


def test_a_username_and_password_keep_the_page_live_until_they_change(browser, site, proxy):
    site.configure({"auth": {"username": "ops", "password": "pass word"}})
    with in_process(site, *proxy.upstreams) as daemon:
        browser.open(link(proxy).replace("//", f"//ops:{quote('pass word')}@"))
        wait_until_healthy(browser)
        site.fill(range(-7, 0), recall=0.2)
        wait_for_title(browser, "BREACH")
        site.configure({"auth": {"username": "ops", "password": "changed-passw0rd"}})
        daemon.reload()
        wait_until_lost(browser, "no longer signed in")


def test_without_scripts_the_page_reloads_at_a_fragment(browser, proxy, view):
    browser.open(link(proxy), scripts=False)
    for view.step in (1, 2):
        browser.wait_for(f"step {view.step}")
    browser.wait_for("As of noon")
    assert browser.driver.current_url == link(proxy, "?model=m")
