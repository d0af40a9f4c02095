"""The status page in a real browser, 390 pixels wide."""

import numpy as np
import pytest
import yaml
from selenium.webdriver import ActionChains, Keys

from monitor.windows import DAY, clock, to_datetime
from tests.builders import START
from tests.daemon.running import Running
from tests.report.browsing import log_of
from tests.servers import fetch, wait_until

pytestmark = pytest.mark.servers

LONG = "billing_dispute_about_an_international_recurring_subscription"
DAYS = 100
# Text that is hidden, or lies off the screen with no way to scroll to it, or is clipped by its own box.
UNREADABLE = """return [...document.querySelectorAll("main :is(td, p, a, h1, h2, h3, dd, code)")].filter((element) => {
    const box = element.getBoundingClientRect(), isClipped = element.scrollWidth > element.clientWidth + 1;
    if (element.closest("svg") || !element.textContent.trim()) return false;
    if (element.closest(".confusion .scroll")) return !box.width;
    return !box.width || box.right > innerWidth || (isClipped && getComputedStyle(element).overflowX != "visible");
}).map((element) => element.outerHTML)"""


def date_of(day):
    """The log's last day is yesterday."""
    return to_datetime((clock() // DAY - DAYS + day) * DAY)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """`fraud` had one bad day 45 days ago, and `eu` has just fallen. `tickets` has twelve classes."""
    folder = tmp_path_factory.mktemp("phone")
    log = log_of(DAYS, lambda day, region: 0.12 if day == 55 else 0.2 if day >= 97 and region == "eu" else 0.96)
    log["ts"] += date_of(0) - to_datetime(START)
    classes = [LONG, *(f"topic {number}" for number in range(11))]
    log["topic"] = np.resize(classes, len(log))
    log["guess"] = log.topic.where(log.label == 0, classes[1])
    log.to_parquet(folder / "log.parquet")
    source = {"path": "log.parquet", "time": "ts"}
    models = {
        "fraud": {
            "predictions": source | {"score": "score", "label": "label"},
            "threshold": 0.5,
            "floors": {"1": {"recall": 0.9}},
            "segments": ["region"],
            "inputs": ["amount"],
        },
        "tickets": {
            "predictions": source | {"predicted": "guess", "label": "topic"},
            "classes": classes,
            "floors": {LONG: {"recall": 0.5}},
        },
    }
    (folder / "c.yml").write_text(yaml.safe_dump({"listen": "127.0.0.1:0", "models": models}))
    with Running("run", folder / "c.yml") as running:
        wait_until(lambda: running.log().count("Refreshed.") == 2, 60)
        wait_until(lambda: "What happened" in fetch(running.url))
        yield running


def test_one_tap_shows_what_fell_where_and_what_to_run_on_the_first_screen(daemon, browser):
    browser.open(daemon.url, 390, 844).follow("What happened")
    browser.wait_for("region = eu", "#verdict")
    assert browser.run("return document.querySelector('[data-copy]').getBoundingClientRect().bottom") < 844
    browser.wait_for("fell where region = eu", "#why", timeout=120)


def test_a_tap_on_a_chart_opens_that_day(daemon, browser):
    browser.open(f"{daemon.url}/?model=fraud&windows=100", 390)
    day = browser.find(f'#class-1 .tall a[href$="window={date_of(55):%Y-%m-%d}"] rect')
    ActionChains(browser.driver).scroll_to_element(day).move_to_element(day).click().perform()
    browser.wait_for("12 of 100", "#classes")


@pytest.mark.parametrize("scripts", [True, False])
def test_the_keyboard_alone_opens_that_day(daemon, browser, scripts):
    browser.open(f"{daemon.url}/?model=fraud", 390, scripts=scripts)
    for _ in range(20):
        browser.keys(Keys.TAB)
        if browser.run("return document.activeElement.name") == "window":
            break
    browser.keys(f"{date_of(55):%m%d%Y}", Keys.ENTER)
    browser.wait_for("12 of 100", "#classes")
    assert browser.driver.current_url.endswith(f"?model=fraud&window={date_of(55):%Y-%m-%d}")


@pytest.mark.parametrize("query", ["", "model=fraud", "model=tickets", "model=tickets&window={day}"])
def test_everything_can_be_read(daemon, browser, query):
    browser.open(f"{daemon.url}/?{query.format(day=f'{date_of(55):%Y-%m-%d}')}", 390)
    browser.run("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    assert browser.run(UNREADABLE) == []
    assert browser.run("return document.documentElement.scrollWidth") == 390
    assert "fraud" in query or LONG in browser.text()
