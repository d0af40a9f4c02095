"""What someone on call concludes from the status page, on logs whose truth is known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from monitor.refresh.snapshot import UnloadedModel
from monitor.refresh.verdicts import verdict
from monitor.windows import DAY
from tests.builders import START
from tests.report.browsing import Visit, evaluated, log_of


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return evaluated(tmp_path_factory.mktemp("healthy"), log_of(), "healthy", labels={"team": "search"})


@pytest.fixture(scope="module")
def region_fell(tmp_path_factory):
    """The region `eu` falls to 0.20 from 27 February to 1 March, and `latam` is always weak."""
    log = log_of(
        recall=lambda day, region: 0.2 if region == "eu" and day >= 57 else 0.76 if region == "latam" else 0.96
    )
    return evaluated(
        tmp_path_factory.mktemp("fell"), log, "fraud", floors={"1": {"recall": 0.85}}, labels={"team": "payments"}
    )


def test_one_tap_leads_from_the_overview_to_what_fell_where_since_when_and_what_to_run(healthy, region_fell):
    incident = Visit(healthy, region_fell).follow("What happened")
    said = incident.text("verdict")
    assert incident.title.startswith("BREACH: fraud, recall floor of class 1")
    assert "Where region = eu" in said
    assert re.search(r"When Since 2[67] February 2026, still open", said)
    assert re.search(r"Run recallwatch explain \S+ --model fraud --incident 'recall floor of class 1'", said)
    assert "Outputs" in incident.text("outputs")


def test_the_region_that_fell_leads_and_not_the_one_that_is_always_weak(region_fell):
    segments = Visit(region_fell).text("segments")
    assert segments.index("eu") < segments.index("latam")
    assert re.search(r"\b(0\.20|20%)", segments)


def test_one_day_long_ago_is_in_sight_and_can_be_reached_by_links_alone(tmp_path):
    result = evaluated(tmp_path, log_of(200, lambda day, region: 0.12 if day == 154 else 0.92))
    model = Visit(result)
    assert "A point pools 2 windows" in model.text()
    assert "one window, well under its neighbours" in model.text("class-1")
    month = model.follow("2026-06-01 to 2026-06-30", "windows")
    assert month.link("2026-06-04", "windows") == "?model=m&window=2026-06-04"
    day = month.follow("2026-06-04", "windows")
    assert "On 4 June 2026" in day.text("classes")
    assert "12 of 100 0.120" in day.text("classes")
    assert re.search(r"\b88\b", day.text("classes"))  # the misses, in the confusion matrix
    assert "apac" in day.text("segments")
    assert "92 of 100 0.920" in day.follow("Earlier").text("classes")


@pytest.mark.parametrize(
    ("window", "query", "expected"),
    [
        ("1d", "from=2026-01-05&through=2026-01-07", "From 5 January to 7 January 2026"),
        ("1d", "from=2026-01-05&to=2026-01-08", "From 5 January to 7 January 2026"),
        ("1d", "from=2026-01-18&through=", "From 18 January to 20 January 2026"),
        ("1d", "through=2026-01-02", "From 1 January to 2 January 2026"),
        ("1w", "window=2026-01-07", "From 5 January to 11 January 2026"),
        ("1h", "window=2026-01-07", "On 7 January 2026"),
        ("1h", "window=2026-01-07T05:30:00+01:00", "From 7 January 04:00 to 7 January 2026 05:00"),
    ],
)
def test_a_range_is_of_whole_windows_and_ends_on_its_last_day(tmp_path, window, query, expected):
    assert expected in Visit(evaluated(tmp_path, log_of(20), window=window), link=f"?{query}").text("classes")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("model=frod", "There is no model named frod, so this shows all of them. Did you mean 'fraud'?"),
        ("team=payment", "There is no team named payment"),
        ("model=fraud&class=spam", "There is no class named spam"),
        ("model=fraud&version=v9", "There is no version named v9"),
        ("model=fraud&segment=city&value=x", "There is no segment column named city"),
        ("model=fraud&windows=7", "windows must be one of"),
        ("model=fraud&window=yesterday", "'yesterday' is not a time"),
        ("model=fraud&from=2026-02-01&through=2026-01-01", "The range ends before it starts"),
        ("model=fraud&window=2020-02-02", "There are no predictions on 2 February 2020"),
        ("model=fraud&from=1900-01-01&through=2199-12-31", "From 1 January 1900 to 31 December 2199"),
        ("model=fraud&incident=0123456789-5", "That incident is no longer among the results"),
        ("model=fraud&incident=" + "9" * 5000, "That incident is no longer among the results"),
    ],
)
def test_a_link_that_names_nothing_says_so(healthy, region_fell, query, expected):
    assert expected in Visit(healthy, region_fell, link=f"?{query}").text()


def test_hits_that_are_labelled_first_do_not_read_as_a_perfect_recall(tmp_path):
    log = log_of(recall=lambda day, region: 0.56 if day >= 50 else 0.92)
    log["label"] = log.label.where((log.day < 50) | ((log.label == 1) & (log.score >= 0.5)))
    model = Visit(evaluated(tmp_path, log, labels_complete_after="9d"))
    assert "Floors are judged up to 19 February 2026" in model.text("verdict")
    assert "2026-02-20 to 2026-03-01 provisional 5,000 11% 560 of 560 0.11 to 1.00" in model.text("classes")
    assert "2026-03-01: anywhere from 0.11 to 1.00, with 11% of rows labelled" in model.text("class-1")
    assert re.search(r'<g class="provisional">\s*<path class="band" d="M[^>]*>\s*<path d=""', model.card("class-1"))
    assert "1.000" not in model.text("classes").partition("final")[0]


@pytest.mark.parametrize(("recall", "level"), [(0, "below"), (0.92, "ok")])
def test_the_open_window_is_in_sight(tmp_path, healthy, recall, level):
    result = evaluated(tmp_path, log_of(recall=lambda day, region: recall if day == 59 else 0.92), at=59.6)
    said = Visit(result).text("verdict")
    assert verdict(result).level == level
    assert not result.breached
    assert f"Open window, so far 2026-03-01, 100% labelled caught {round(100 * recall)} of 100 cases" in said
    if recall:
        assert re.search(r"Caught \d+ of \d+ \(92%\) from \d+ February to 28 February 2026", said)
    else:
        assert "Caught 0 of 100 (0%) so far in the open window" in Visit(result, healthy).text("model-m")


def test_an_open_window_whose_flagged_rows_await_labels_is_no_dip(tmp_path):
    log = log_of()
    log["label"] = log.label.where((log.day < 59) | (log.score < 0.5))
    assert verdict(evaluated(tmp_path, log, at=59.6)).level == "ok"


def test_a_segment_floor_sees_the_open_window_too(tmp_path):
    log = log_of(recall=lambda day, region: 0 if (day, region) == (59, "eu") else 0.92)
    floors = [{"segment": "region", "floors": {"1": {"recall": 0.8}}}]
    found = verdict(evaluated(tmp_path, log, at=59.6, floors=None, segment_floors=floors))
    assert found.level == "below"
    assert "region = eu: caught 0 of 25" in found.evidence


def provisional_fall():
    log = log_of(recall=lambda day, region: 0.2 if day >= 57 else 0.92)
    return log.assign(label=log.label.where((log.day < 57) | (log.label == 1)))


@pytest.mark.parametrize(
    ("log", "settings", "expected"),
    [
        (
            log_of(false_alarms=lambda day: 276 if day >= 57 else 8),
            {"floors": {"1": {"recall": 0.8, "precision": 0.7}}},
            "25% Precision floor of class 1, since 27 February 2026. Was right on 276 of 1,104 flagged",
        ),
        (
            log_of(recall=lambda day, region: 0.2 if day >= 57 and region == "us" else 0.96),
            {
                "floors": {"1": {"recall": 0.5}},
                "segment_floors": [{"segment": "region", "floors": {"1": {"recall": 0.8}}}],
            },
            "20% Recall floor of class 1, region = us, since 27 February 2026. Caught 15 of 75",
        ),
        (
            provisional_fall(),
            {"labels_complete_after": "10d"},
            "25.9% Recall floor of class 1, since 27 February 2026. Recall is 20% on the labels so far; at best",
        ),
    ],
    ids=["precision", "segment", "provisional"],
)
def test_a_card_names_the_breached_check_its_value_and_its_start(tmp_path, healthy, log, settings, expected):
    card = Visit(healthy, evaluated(tmp_path, log, **settings)).text("model-m")
    assert expected in card
    assert not re.search(r"0\.9\d|9\d%", card)


def test_the_overview_can_be_narrowed_to_a_team(healthy, region_fell):
    search = Visit(healthy, region_fell).follow("search")
    assert search.title.startswith("OK: 1 model of team search")
    assert "fraud" not in search.text()
    assert "payments breach" in search.text("verdict")


@pytest.fixture(scope="module")
def many_versions(tmp_path_factory):
    """Thirty versions have had two days each. In the last of them, `bad` has half of the rows."""
    log = log_of(recall=lambda day, region: 0.2 if day >= 58 and region in ("eu", "us") else 0.96)
    log["v"] = np.where((log.day >= 58) & log.region.isin(["eu", "us"]), "bad", "v" + (log.day // 2).astype(str))
    return evaluated(tmp_path_factory.mktemp("versions"), log, predictions={"version": "v"})


def test_every_version_has_a_tab(many_versions):
    model = Visit(many_versions)
    assert model.link("v0 (retired)", "range") == "?model=m&version=v0"
    assert len(re.findall(r'href="[^"]*version=', model.card("range"))) == 31


@pytest.mark.parametrize(("version", "level"), [("bad", "BREACH"), ("v29", "OK"), ("v3", "UNKNOWN")])
def test_a_chosen_version_has_its_own_headline(many_versions, version, level):
    page = Visit(many_versions, link=f"?version={version}")
    assert page.title.startswith(f"{level}: m, version {version}")
    assert "The model as a whole: breach" in page.text("verdict")


def test_an_incident_starts_with_its_first_bad_day_though_a_later_one_raised_it(tmp_path):
    result = evaluated(
        tmp_path, log_of(recall=lambda day, region: {49: 0.76, 50: 0.68, 51: 0.6, 52: 0.68}.get(day, 0.92))
    )
    [raised] = (one for one in result.versions[0].incidents if one.kind == "floor")
    assert raised.since == START + 51 * DAY
    incident = Visit(result).follow("Recall floor", "incidents")
    assert "From 20 February to 22 February 2026" in incident.text("classes")
    assert "196 of 300" in incident.text("classes")


def test_a_segment_that_is_still_low_is_named_at_the_top_with_what_to_run(tmp_path):
    def recall(day, region):
        return 0.2 if (region == "apac" and 35 <= day < 42) or (region == "eu" and day >= 57) else 0.96

    model = Visit(
        evaluated(tmp_path, log_of(recall=recall), floors=None, baseline={"from": "2026-01-01", "to": "2026-01-29"})
    )
    assert re.search(r"region = eu fell to 0\.20 from 27 February .* and has not recovered", model.text("verdict"))
    assert "apac" not in model.text("verdict")
    assert model.text("segments").index("region = eu") < model.text("segments").index("region = apac")


def test_without_an_incident_the_page_still_says_what_to_run(tmp_path, healthy):
    dip = evaluated(tmp_path, log_of(recall=lambda day, region: 0 if day == 59 else 0.92), at=59.6)
    assert "Run recallwatch explain" in Visit(dip).text("verdict")
    assert "Run recallwatch check" in Visit(evaluated(tmp_path, log_of(), at=70)).text("verdict")
    assert "Run" not in Visit(healthy).text("verdict")


def test_an_incident_of_all_versions_names_the_one_at_fault(many_versions):
    assert "Where In version bad, while" in Visit(many_versions).follow("What happened").text("verdict")


def test_an_incident_that_is_over_gives_the_figure_of_its_whole_fall(tmp_path):
    result = evaluated(tmp_path, log_of(recall=lambda day, region: {40: 0.2, 41: 0.4, 42: 0.36}.get(day, 0.92)))
    assert "Over the whole fall, recall was 0.320" in Visit(result).follow("Recall floor", "incidents").text("verdict")


def test_a_floor_says_that_a_fix_started_it_afresh(tmp_path):
    result = evaluated(tmp_path, log_of(), fixes=["2026-03-01T20:00:00Z"])
    assert "the fix of 1 March 2026 reset the evidence" in Visit(result).text("verdict")


def test_a_model_that_is_down_comes_after_a_breach_and_before_a_healthy_one(healthy, region_fell):
    overview = Visit(healthy, region_fell, unloaded=(UnloadedModel("churn", "churn.yml:3: Unknown key."),))
    assert re.findall(r'id="model-(\w+)"', overview.html) == ["fraud", "churn", "healthy"]
    assert "churn.yml:3: Unknown key." in overview.text("model-churn")


def test_a_card_leaves_out_the_tickets_that_only_echo_its_page(healthy, region_fell):
    assert "drift" in Visit(region_fell).text("verdict")
    assert "drift" not in Visit(healthy, region_fell).text("model-fraud")


def test_a_link_to_an_incident_outlives_a_small_move_of_its_start(region_fell):
    link, whole = Visit(region_fell).link("What happened"), region_fell.versions[0]
    for days in (-3, 1):
        moved = tuple(replace(one, since=one.since + days * DAY) for one in whole.incidents)
        later = replace(region_fell, versions=(replace(whole, incidents=moved),))
        assert Visit(later, link=link).title.startswith("BREACH: fraud, recall floor")


def test_a_broken_input_has_its_own_view_and_no_value_of_it_is_served(tmp_path):
    log = log_of()
    log.loc[log.day >= 57, "amount"] = np.nan
    log.loc[log.index[-1], "amount"] = 987654.0
    incident = Visit(evaluated(tmp_path, log, inputs=["amount"])).follow("What happened")
    assert incident.title.startswith("SUSPECT: m, input amount")
    assert "Since 27 February 2026, still open" in incident.text("verdict")
    assert "empty commonest value drift from before the break" in incident.text("chart")
    assert "987" not in incident.text()


def test_words_are_plain(tmp_path):
    log = log_of(46, recall=lambda day, region: 0.2 if day == 40 else 0.92)
    log = pd.concat([log, log.tail(1).assign(label=pd.NA, ts=log.ts.min())])
    model = Visit(evaluated(tmp_path, log))
    for page in (model, model.follow("Recall floor", "incidents")):
        assert "`" not in page.text()
    assert "in 46 daily windows" in model.text("verdict")
    assert "<code>" in model.card("verdict")
