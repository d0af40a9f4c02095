import html
import re
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import pytest
from selenium.webdriver import Keys

from monitor.analysis.segments import rank_segments
from monitor.refresh.evaluation import evaluate
from monitor.report.page import render_page
from monitor.report.page.segments import segments_view
from monitor.windows import ALL_TIME, DAY, HOUR, Span, rfc3339
from tests.benchmarks import page as logs
from tests.daemon.running import Running
from tests.daemon.site import Site
from tests.report.results import HOSTILE, check, hostile_result, incident, result, snapshot
from tests.report.segmented import MISSED, PASSED, UNLABELLED, Log, days, recalls, with_fall
from tests.servers import wait_until

FLOOR = {"segment_floors": [{"segment": "region", "floors": {1: {"recall": 0.7}}}]}


def section(log, query=(), settings=(), quality=None, **version):
    version = log.version(**version)
    one = replace(result(version.windows, quality=quality), config=log.model(**dict(settings)), versions=(version,))
    return section_of(render_page(snapshot(one), dict(query)))


def section_of(page):
    return re.search(r'id="segments">(.*?)</section>', page, re.S)[1]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def links(page):
    return [dict(parse_qsl(urlsplit(html.unescape(link)).query)) for link in re.findall(r'href="([^"]*)"', page)]


def strips(log, **version):
    view = segments_view(log.model(), log.version(**version), 1, log.span, log.span)
    return {entry.segment[1]: view.strip(entry) for entry in view.entries}


def test_the_fallen_region_leads_with_its_chart_and_the_steady_one_comes_last():
    page = section(Log.drawn(with_fall(70, 73), 1000))
    assert re.search(r"region = r1 [\d,]+ cases lost Fell to 0.2\d from 12 March to 14 March 2026", words(page))
    assert page.count("<figure") == 1
    assert words(page).index("region = r1") < words(page).index("region = r0")
    assert "not a recent fall region = r0 usually has 0.60" in words(page)
    assert links(page)[0] == {
        "model": "m",
        "segment": "region",
        "value": "r1",
        "from": "2026-03-12",
        "to": "2026-03-15",
    }


def test_the_chart_of_a_year_goes_down_to_the_fall():
    log = Log.drawn(with_fall(200, 203, length=365), 100)
    view = segments_view(log.model(), log.version(), 1, log.span, log.span)
    rates = [figures.rate for _, figures in view.chart(view.entries[0]).points()]
    assert min(rates) == pytest.approx(0.2, abs=0.08)


def test_one_window_lists_the_counts_of_every_value():
    log = Log.drawn(recalls(values=100))
    page = section(log, {"window": "2026-02-15"})
    missed, caught = log.counts[45, 99, 1].astype(int)
    assert f"region = r99 {log.counts[45, 99].sum():.0f} rows {caught} of {caught + missed} " in words(page)
    assert len({link.get("value") for link in links(page)}) == 100


@pytest.mark.parametrize(("value", "text"), [("r3", "Caught "), ("nowhere", "No rows in this range")])
def test_a_chosen_value_comes_first(value, text):
    page = section(Log.drawn(with_fall(70, 73), 100), {"segment": "region", "value": value})
    assert words(page).index(f"region = {value} All segments {text}") < words(page).index("region = r1")


@pytest.mark.parametrize(("quality", "level"), [(None, "ok"), ({"newest_prediction": 0}, "was ok")])
def test_a_floor_is_shown_with_the_state_of_its_check(quality, level):
    checks = (check("breach", segment=("region", "r0")), check("ok", segment=("region", "r2")))
    text = words(section(Log.drawn(recalls()), settings=FLOOR, quality=quality, checks=checks))
    assert re.search(r"region = r0 Caught .* breach Caught 8 of 20\. Recall", text)
    assert re.search(rf"region = r2 [\d,]+ rows floor 0.7 {level} ", text)


def test_the_map_colours_a_fall_and_leaves_a_small_value_empty():
    rows = strips(Log.drawn(with_fall(70, 73), [100, 100, 100, 0.2]))
    assert {value: set(strip.strokes) for value, strip in rows.items()} == {
        "r0": {"usual"},
        "r1": {"usual", "far-lower"},
        "r2": {"usual"},
        "r3": set(),
    }
    assert rows["r1"].lows[-1] == days(70, 73)


def test_windows_whose_misses_lack_labels_never_look_healthy():
    log = Log.drawn(recalls(), 100).unlabel(slice(108, None), PASSED, MISSED)
    assert strips(log, provisional=12)["r1"].strokes == {"usual": "M0 1h900", "waiting": "M900 1h100"}
    text = words(section(log, {"window": "2026-04-28"}, provisional=12))
    assert "Cannot tell yet" in text
    assert text.count("1.00? ") == text.count("1.00") == 4


def test_a_value_whose_labels_have_stopped_is_not_said_to_hold():
    log = Log.drawn(recalls(), 100)
    log.counts[90:, 2, UNLABELLED] = log.counts[90:, 2].sum(axis=1)
    log.counts[90:, 2, :UNLABELLED] = 0
    text = words(section(log))
    assert "Cannot tell where region = r2" in text
    assert "No segment fell" not in text


def test_a_hundred_values_make_a_small_page_with_few_tab_stops():
    page = section(Log.drawn(with_fall(70, 73, length=365, values=100), 30))
    unfolded = re.sub(r"<details.*?</details>", "", page, flags=re.S)
    assert len(page) < 100_000
    assert unfolded.count("<a ") - unfolded.count('tabindex="-1"') < 25


@pytest.mark.parametrize(("others", "where"), [(1, "region = r1 fell to 0.2"), (0.5, "Most of the loss is not about")])
def test_an_incident_names_a_segment_only_if_it_holds_the_loss(others, where):
    recall = with_fall(70, 73)
    recall[80:] *= others
    log = Log.drawn(recall, 1000)
    version = replace(log.version(), incidents=(incident(since=days(70, 71).start, raised=days(70, 71).end),))
    whole = snapshot(replace(result(version.windows), config=log.model(), versions=(version,)))
    link = next(link for link in links(render_page(whole)) if "incident" in link)
    assert f"Where {where}" in words(render_page(whole, link))


def test_names_stay_text():
    page = section_of(render_page(snapshot(hostile_result()), {"segment": HOSTILE, "value": HOSTILE}))
    assert "<script" not in page
    assert {link.get("value") for link in links(page)} == {HOSTILE, None}


@pytest.mark.parametrize("write", [logs.year, logs.classes, logs.multi_label])
def test_every_kind_of_model_shows_its_fall(tmp_path, monkeypatch, write):
    monkeypatch.setattr(logs, "VALUES", 8)
    monkeypatch.setattr(logs, "ROWS_A_DAY", 4000)
    site = Site(tmp_path)
    write(site, 25)
    model = site.config.models["m"]
    index = model.classes.index(next(iter(model.floors)))
    [fall] = rank_segments(model, evaluate(model, site.now).versions[0], index, ALL_TIME).fallen
    assert fall.value == "r7"
    assert fall.span == pytest.approx(Span(site.today - 20 * DAY, site.today - 17 * DAY), abs=2 * HOUR)


@pytest.mark.servers
def test_the_map_leads_to_a_value_and_its_time_by_tap_and_by_keyboard(tmp_path, monkeypatch, browser):
    monkeypatch.setattr(logs, "VALUES", 8)
    monkeypatch.setattr(logs, "ROWS_A_DAY", 4000)
    site = Site(tmp_path)
    logs.year(site, 25)
    site.run_once()

    def query():
        return dict(parse_qsl(urlsplit(browser.driver.current_url).query))

    with Running("run", site.path) as daemon:
        browser.open(daemon.url, width=390)
        assert browser.run("return document.documentElement.scrollWidth") <= 390
        browser.click(".segment-map p > span a:last-child")
        assert (query()["value"], query()["from"]) == ("r7", rfc3339(site.today - 20 * DAY))
        browser.open(daemon.url, width=390)
        browser.run("document.querySelector('.segment-map p > a').focus()")
        browser.keys(Keys.TAB, Keys.ENTER)
        browser.wait_for("All segments")
        assert query()["value"] != "r7"
        browser.run("document.querySelector('#segment-points summary').focus()")
        browser.keys(Keys.ENTER, Keys.TAB, Keys.ENTER)
        wait_until(lambda: query().keys() & {"from", "window"})
