import re
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest

from monitor.report.page import render_page
from monitor.tables import Windows
from tests.report.browsing import links, words
from tests.report.results import HOSTILE, check, daily, hostile_result, incident, result, snapshot


def test_a_single_model_shows_its_detail():
    one = result(checks=(check("breach"),), incidents=(incident(),), segment=("region", "eu"))
    text = words(render_page(snapshot(one)))
    for expected in ("The floor is breached", "since 2 January 2026, still open", "2026-01-02: 0.400"):
        assert expected in text


def test_the_overview_leads_with_trouble_and_links_to_each_model():
    fleet = snapshot(result(name="fine"), hostile_result())
    page = render_page(fleet)
    queries = [dict(parse_qsl(link[1:])) for link in links(page) if link.startswith("?model")]
    assert [query["model"] for query in queries if len(query) == 1] == [HOSTILE, "fine"]
    assert "1 breach 1 ok" in words(page)
    assert "Incidents" in words(render_page(fleet, queries[0]))


@pytest.mark.parametrize("others", [(), (result(name="other", checks=()),)])
@pytest.mark.parametrize(
    "doubtful",
    [
        result(health={"source_up": False}),
        result(quality={"newest_prediction": 0}),
        result(Windows.blank(0, 2), checks=()),
    ],
)
def test_doubt_is_never_green(doubtful, others):
    page = render_page(snapshot(doubtful, *others))
    assert "Cannot tell" in page
    assert not re.search(r'class="([^"]* )?ok\b', page)


def test_a_query_picks_the_version_class_and_range():
    one = result(daily([0.9] * 40))
    one = replace(one, versions=(*one.versions, replace(one.versions[0], version="v2", windows=daily([0.35] * 40))))
    assert "2026-01-01: 0.350" in words(render_page(snapshot(one), {"version": "v2"}))
    text = words(render_page(snapshot(one), {"class": "0", "windows": "30"}))
    assert "2026-01-11: 0.950" in text
    assert "2026-01-10:" not in text


def test_a_query_that_names_nothing_is_harmless():
    page = render_page(snapshot(), dict.fromkeys(("model", "version", "class", "windows"), '"><script>'))
    assert 'There is no model named "><script>' in words(page)
    assert '"><script' not in page


def test_a_failed_reload_shows():
    assert "The last reload failed" in render_page(replace(snapshot(), reload_ok=False))


@pytest.mark.servers
@pytest.mark.parametrize("others", [(), (result(),)])
def test_hostile_names_stay_text_in_a_browser(chromium, tmp_path, others):
    name = '</title></svg><script>document.body.id="run"</script><img src=x>{{7*7}}\\\n欺诈'
    path = tmp_path / "page.html"
    path.write_text(render_page(snapshot(hostile_result(name), *others)), encoding="utf-8")
    dom = chromium.dom(path)
    assert " ".join(name.split()) in words(dom)
    assert not re.search("<script>document.body|<img|<body id", dom)
    assert all(link.startswith(("?", "#", "data:", "metrics", "api/")) for link in links(dom))
