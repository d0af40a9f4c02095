"""Advice is pasted into the config as it is printed, and the model is audited again.

FiveThirtyEight's forecasts do not ship with the project. To try them too, set RECALLWATCH_FORECASTS to a folder with
`nba_games.csv` and `club_soccer_matches.csv` from its repository `checking-our-work-data`.
"""

import json
import os
import re
import shlex
import textwrap
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit, logit, softmax
from typer.testing import CliRunner

from monitor.analysis.calibrators import apply
from monitor.checks.notifications import alerts_of
from monitor.cli import build_app
from monitor.config import load_config
from monitor.refresh.evaluation import evaluate
from monitor.stats.counts import ClassCounts
from monitor.stats.pooling import pool
from monitor.windows import rfc3339
from tests import two_versions
from tests.analysis.synthetic import log
from tests.builders import START
from tests.shapes.logs import SHAPES, Maker

BINARY = {"score": "score", "label": "label"}
RESULTS = ["home", "draw", "away"]


def micros(time):
    return pd.Timestamp(time).value // 1000


class Site:
    """A log whose times are in `ts`, and a config that is edited as text."""

    def __init__(self, folder, rows, predictions=BINARY, **settings):
        self.folder, self.rows = folder, rows.assign(ts=pd.to_datetime(rows.ts, unit=_unit(rows.ts), utc=True))
        self.now = (self.rows.ts.max() + pd.Timedelta(hours=1)).isoformat()
        self.settings = {"predictions": {**predictions, "path": "rows.parquet", "time": "ts"}, **settings}
        self.write(self.rows)

    def write(self, rows, pasted=""):
        rows.to_parquet(self.folder / "rows.parquet")
        replaced = re.findall(r"^(\w+):", pasted, re.MULTILINE)
        kept = {key: value for key, value in self.settings.items() if key not in replaced}
        text = yaml.safe_dump(kept, sort_keys=False) + pasted
        (self.folder / "c.yml").write_text(f"models:\n  m:\n{textwrap.indent(text, '    ')}\n")

    def ask(self, command, *flags, output="json"):
        self.write(self.rows)
        arguments = [command, str(self.folder / "c.yml"), "--as-of", self.now, "--format", output, *flags]
        printed = CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout
        return json.loads(printed) if output == "json" else printed

    def audit(self, rows, pasted, version, now=None):
        """One version's summaries and alerts."""
        self.write(rows, pasted)
        model = load_config(self.folder / "c.yml").models["m"]
        result = evaluate(model, micros(now or rows.ts.max() + pd.Timedelta(hours=1)))
        own = next(one for one in result.versions if one.version == version)
        live = model.model_copy(update={"shadow": ()})
        return model, own, [alert.incident for alert in alerts_of(live, [own])]


def _unit(time):
    return "us" if time.dtype.kind == "i" else None


def rows_between(site, start, end):
    return site.rows[site.rows.ts.between(pd.Timestamp(start), pd.Timestamp(end), inclusive="left")]


def floor_values(model, version, floors, start, end):
    for floor in floors:
        summaries = version.windows
        if floor["segment"]:
            summaries = version.segments.load()
            summaries = summaries.where(
                (summaries.segment == floor["segment"][0]) & (summaries.value == floor["segment"][1])
            )
        counts = ClassCounts.of(pool(summaries.starting_between(micros(start), micros(end))).confusion)
        yield counts.value(floor["metric"])[0, model.classes.index(floor["class"]) if floor["class"] else 0]


def hold_to_its_word(site, *flags):
    """Checks every promise of `threshold`, follows its suggestions of other flags, and returns the last answer."""
    advice = site.ask("threshold", *flags)
    replay, version = advice["replay"], advice["chosen_on"]["version"]
    start, end = replay["from"], replay["to"]
    past = site.rows[site.rows.ts < pd.Timestamp(end)]

    # Had it been in use through the period, there would have been just these pages and figures.
    entries = replay["thresholds"]
    old = site.settings.get("threshold", [])
    old = [one for one in old if "from" not in one] if isinstance(old, list) else [old]
    backdated = {"threshold": [*old, *(entry | {"from": start} for entry in entries)], "fixes": [start]}
    model, audited, alerts = site.audit(
        past, yaml.safe_dump(backdated).replace("${", "$${"), version, min(pd.Timestamp(end), pd.Timestamp(site.now))
    )
    own = [one for one in alerts if not model.multi_label or one.class_name == advice["class"]]
    pages = [rfc3339(one.raised) for one in own if one.pages and one.raised > micros(start)]
    assert pages == [one["raised"] for one in replay["alerts"] if one["pages"]]
    assert f"you would have had {len(pages)} page" in advice["verdict"]
    values = list(floor_values(model, audited, advice["floors"], start, advice["confirmed_on"]["to"]))
    assert values == pytest.approx([floor["value"] for floor in advice["floors"]])
    if advice["threshold"] is not None:
        assert not pages
        assert all(value >= floor["limit"] for value, floor in zip(values, advice["floors"], strict=True))
    if advice["entries"]:
        _check_the_future(site, advice)
    if suggestion := re.search(r"`recallwatch threshold` with (--\w+ \S+)\.", " ".join(advice["advice"])):
        advice = hold_to_its_word(site, *flags, *shlex.split(suggestion[1]))
        assert advice["threshold"] is not None
    return advice


def _check_the_future(site, advice):
    """The period comes once more, after the date of the change."""
    replay, version, date = advice["replay"], advice["chosen_on"]["version"], advice["entries"][0]["from"]
    model, before, _ = site.audit(site.rows, "", version)
    change = pd.Timestamp(date, tz=model.timezone.key)
    again = rows_between(site, replay["from"], replay["to"])
    weeks = -((pd.Timestamp(replay["from"]) - change) // pd.Timedelta(weeks=1))
    again = again.assign(ts=again.ts + pd.Timedelta(weeks=weeks), **({"id": -1 - again.id} if "id" in again else {}))
    both = pd.concat([site.rows, again])
    _, after, alerts = site.audit(both, advice["config"], version)
    closed = np.flatnonzero(before.windows.end <= micros(change))
    assert (after.windows.predicted[closed] == before.windows.predicted[closed]).all()
    own = [one for one in alerts if not model.multi_label or one.class_name == advice["class"]]
    assert not [one for one in own if one.pages and (one.cleared is None or one.cleared > micros(change))]
    still_open = {(one.kind, one.class_name) for one in own if one.cleared is None}
    assert {(one["kind"], one["class"]) for one in advice["tickets"]} <= still_open
    promised = {(one["kind"], one["class"]) for one in replay["alerts"]}
    assert {(one.kind, one.class_name) for one in own if one.raised > micros(change)} <= promised


def hold_the_map_to_its_word(site, *flags):
    advice = site.ask("calibrate", *flags)
    if suggestion := re.search(r"`recallwatch calibrate` with (--from \S+);", " ".join(advice["advice"])):
        return hold_the_map_to_its_word(site, *flags, *shlex.split(suggestion[1]))
    if advice["mapped"]:
        # The whole log comes once more, with mapped scores.
        mapped, shift = advice["mapped"], pd.Timedelta(weeks=(site.rows.ts.max() - site.rows.ts.min()).days // 7 + 2)
        column = advice["class"] if advice["class"] in RESULTS else "score"
        again = site.rows.assign(ts=site.rows.ts + shift)
        again[column] = apply(advice["calibrator"], again[column].to_numpy())
        _, audited, _ = site.audit(pd.concat([site.rows, again]), mapped["config"], None)
        is_new = audited.windows.start > micros(site.now)
        old, new = (pool(audited.windows.where(which)).confusion.dense() for which in (~is_new, is_new))
        assert mapped["decisions"]["changed"] == 0
        assert (old == new).all()
    return advice


def forecasts(name):
    if not (folder := os.environ.get("RECALLWATCH_FORECASTS")):
        pytest.skip("RECALLWATCH_FORECASTS is not set")
    return pd.read_csv(Path(folder) / name).rename(columns={"date": "ts"})


@pytest.fixture(scope="module")
def flights():
    return pd.read_parquet(files("monitor.demo") / "flights_cancelled.parquet")


@pytest.fixture(scope="module", params=["simulated", "real"])
def games(request):
    """The simulated ones have empty summers too, and forecasts that grow too sure of the home team."""
    if request.param == "real":
        return forecasts("nba_games.csv").rename(columns={"prob1": "score", "prob1_outcome": "label"})
    rng, days = np.random.default_rng(0), pd.date_range("2019-10-20", "2023-06-01")
    days = days[~days.month.isin([7, 8, 9])].repeat(8)
    odds = rng.normal(0.35, 0.85, len(days))
    score = expit(odds + np.linspace(0.2, 0.5, len(days)))
    return pd.DataFrame({"ts": days, "score": score, "label": (rng.random(len(days)) < expit(odds)) * 1})


@pytest.fixture(scope="module", params=["simulated", "real"])
def matches(request):
    """A draw is hardly ever the likeliest result."""
    if request.param == "real":
        rows = forecasts("club_soccer_matches.csv")
        label = np.array(RESULTS)[rows[["prob1_outcome", "probtie_outcome", "prob2_outcome"]].to_numpy().argmax(axis=1)]
        return rows.rename(columns={"prob1": "home", "probtie": "draw", "prob2": "away"}).assign(label=label)
    rng, days = np.random.default_rng(0), pd.date_range("2021-01-04", periods=500).repeat(25)
    lead = rng.normal(0.25, 0.5, len(days))
    chances = softmax(np.c_[lead, rng.normal(-0.35, 0.2, len(days)), -lead], axis=1)
    label = (rng.random((len(days), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame(chances, columns=RESULTS).assign(ts=days, label=np.array(RESULTS)[label])


def flights_site(folder, rows, threshold=0.0051, **settings):
    return Site(folder, rows, threshold=threshold, timezone="America/New_York", segments=["origin"], **settings)


def test_no_threshold_carries_the_winter_model_of_the_flights_through_the_year(tmp_path, flights):
    site = flights_site(tmp_path, flights, floors={1: {"recall": 0.8}})
    assert site.ask("threshold")["threshold"] is None
    hold_to_its_word(site)


def test_the_stopgap_for_the_summer_s_flights_ends_the_page(tmp_path, flights):
    site = flights_site(tmp_path, flights[flights.ts.dt.month.between(3, 8)], floors={1: {"recall": 0.8}})
    advice = hold_to_its_word(site, "--from", "2013-06-03")
    assert (advice["replay"]["pages"], "fixes:" in advice["config"]) == (0, True)


@pytest.mark.parametrize(
    ("months", "settings", "flags"),
    [
        ((3, 12), {"floors": {1: {"recall": 0.5}}}, ()),
        ((3, 8), {"floors": {1: {"recall": 0.6}}}, ("--from", "2013-06-03")),
        ((6, 8), {"segment_floors": [{"segment": "origin", "floors": {1: {"recall": 0.5}}}]}, ("--by", "origin")),
    ],
)
def test_on_the_flights(tmp_path, flights, months, settings, flags):
    site = flights_site(
        tmp_path, flights[flights.ts.dt.month.between(*months) & (flights.ts.dt.year == 2013)], **settings
    )
    assert hold_to_its_word(site, *flags)["threshold"] is not None


@pytest.mark.parametrize("threshold", [0.0051, 0.0009])
def test_a_map_of_the_flights_keeps_the_decisions(tmp_path, flights, threshold):
    site = flights_site(tmp_path, flights[flights.ts.dt.month.between(3, 7)], threshold)
    assert hold_the_map_to_its_word(site)["method"] != "none"


@pytest.mark.parametrize(
    ("floors", "holds"),
    [
        ({0: {"recall": 0.5}}, True),
        ({1: {"precision": 0.68}}, True),
        ({1: {"recall": 0.85}, 0: {"recall": 0.5}}, False),
    ],
)
def test_on_basketball(tmp_path, games, floors, holds):
    advice = hold_to_its_word(Site(tmp_path, games, threshold=0.5, window="1w", floors=floors))
    assert (advice["threshold"] is not None) == holds


def test_a_map_of_basketball_forecasts_keeps_the_decisions(tmp_path, games):
    assert hold_the_map_to_its_word(Site(tmp_path, games, threshold=0.5, window="1w"))["method"] == "platt"


@pytest.mark.parametrize(
    ("settings", "holds"),
    [
        ({"floors": {"draw": {"recall": 0.1}, "home": {"recall": 0.55}}}, True),
        ({"floors": {"draw": {"recall": 0.2}}, "overall_floors": {"accuracy": 0.4}}, True),
        ({"floors": {"draw": {"recall": 0.4}, "home": {"recall": 0.75}}}, False),
        ({"floors": {"away": {"recall": 0.5}, "home": {"recall": 0.35}}, "threshold": {"draw": 0.3}}, True),
    ],
)
def test_on_soccer_it_keeps_every_class_s_floor(tmp_path, matches, settings, holds):
    predictions = {"scores": dict(zip(RESULTS, RESULTS, strict=True)), "label": "label"}
    site = Site(tmp_path, matches, predictions, window="1w", **settings)
    advice = hold_to_its_word(site)
    assert (advice["threshold"] is not None) == holds
    assert {one["class"] for one in advice["conflicts"]} == (set() if holds else {"draw", "home"})
    assert hold_the_map_to_its_word(site)["method"] == "none"


@pytest.mark.parametrize("shape", [name for name in SHAPES if "confidence" not in name and "columns" not in name])
def test_on_every_kind_of_model_that_decides_by_the_config(tmp_path, shape):
    made = Maker(days=42, rows=300).make(shape)
    made.settings["floors"] = {made.watched or "outage": {"recall": 0.96}}
    rows = made.table(START).to_pandas()
    settings = {"segments": ["region"], **made.settings}
    site = Site(tmp_path, rows, settings.pop("predictions"), **settings)
    assert hold_to_its_word(site)["entries"]


def test_it_suggests_a_threshold_for_each_value_where_one_will_not_do(tmp_path):
    rows = log(0, 30_000).replace({"region": {"eu": "${HOME}: é, '}\x1b"}})
    rows.loc[rows.region.str.contains("HOME"), "score"] /= 50
    floors = {"segment_floors": [{"segment": "region", "floors": {1: {"recall": 0.8}}}]}
    site = Site(tmp_path, rows, threshold=0.3, segments=["region"], floors={1: {"precision": 0.4}}, **floors)
    first = site.ask("threshold")
    assert (["--by region" in step for step in first["advice"]], first["config"]) == ([True], None)
    assert "retrain" not in first["verdict"]
    assert len(hold_to_its_word(site)["entries"]) > 1


def test_it_suggests_the_class_whose_threshold_would_do(tmp_path, matches):
    predictions = {"scores": dict(zip(RESULTS, RESULTS, strict=True)), "label": "label"}
    site = Site(tmp_path, matches, predictions, window="1w", floors={"draw": {"recall": 0.1}, "away": {"recall": 0.2}})
    assert hold_to_its_word(site, "--class", "away")["class"] == "draw"


def four_classes(folder, floors, **keys):
    """The two rare ones lose to the common ones."""
    rng, names, shares = np.random.default_rng(0), np.array(["a", "b", "c", "d"]), [0.55, 0.3, 0.08, 0.07]
    label = rng.choice(4, 20_000, p=shares)
    chances = softmax(2 * (rng.normal(size=(len(label), 4)) + 2 * np.eye(4)[label]) + np.log(shares), axis=1)
    rows = log(0, len(label)).assign(label=names[label], said=names[chances.argmax(axis=1)])
    rows[names] = chances
    predictions = {"scores": {name: name for name in "abcd"}, "label": "label", **keys}
    return Site(folder, rows, predictions, floors={name: {"recall": limit} for name, limit in floors.items()})


@pytest.mark.parametrize("flags", [(), ("--class", "c")])
def test_classes_that_are_under_their_floors_together_each_get_a_threshold(tmp_path, flags):
    advice = hold_to_its_word(four_classes(tmp_path, {"b": 0.6, "c": 0.7, "d": 0.7}), *flags)
    assert advice["threshold"] is not None
    assert {entry["class"] for entry in advice["entries"]} == {"c", "d"}
    for entry in advice["entries"]:
        assert f"class {entry['class']} when its score is at least {entry['value']}" in advice["advice"][0]


def test_logged_decisions_get_the_same_thresholds_for_several_classes(tmp_path):
    floors = {"c": 0.7, "d": 0.7}
    logged, decided = (four_classes(tmp_path, floors, **keys).ask("threshold") for keys in ({"predicted": "said"}, {}))
    assert (logged["replay"]["thresholds"], logged["floors"]) == (decided["replay"]["thresholds"], decided["floors"])
    assert len(logged["replay"]["thresholds"]) == 2


def test_a_search_of_many_classes_that_finds_nothing_claims_no_more(tmp_path):
    advice = four_classes(tmp_path, {"a": 0.9, "c": 0.95, "d": 0.95}).ask("threshold")
    assert (advice["threshold"], "retrain" in advice["verdict"]) == (None, False)
    assert "not ruled out" in advice["advice"][0]


def test_it_suggests_the_newest_windows_where_the_old_ones_are_in_the_way(tmp_path):
    rows = log(0, 30_000)
    rows.loc[rows.index > 20_000, "score"] /= 50
    site = Site(tmp_path, rows, threshold=0.3, floors={1: {"recall": 0.8, "precision": 0.4}})
    [advice] = site.ask("threshold", "--from", "2026-01-01")["advice"]
    assert "--from 2026-03-" in advice
    assert "fixes:" in hold_to_its_word(site, "--from", "2026-01-01")["config"]
    assert "fixes:" in hold_to_its_word(site)["config"]


def test_the_tickets_that_it_foretells_stay_shut_with_the_baseline_that_it_gives(tmp_path):
    site = Site(tmp_path, log(0, 20_000), threshold=0.3, floors={1: {"recall": 0.9}})
    advice = hold_to_its_word(site)
    assert [(one["kind"], one["class"], one["metric"]) for one in advice["tickets"]] == [("drift", "0", "recall")]
    assert site.ask("threshold", output="table").endswith(textwrap.indent(advice["config"], "    ") + "\n")
    [baseline] = re.findall("`(baseline: .*)`", advice["advice"][-1])
    both = pd.concat([site.rows, site.rows.assign(ts=site.rows.ts + pd.Timedelta(days=100))])
    _, _, alerts = site.audit(both, f"{advice['config']}\n{baseline}", None)
    assert [one for one in alerts if one.cleared is None] == []

    site.settings |= yaml.safe_load(advice["config"])
    assert site.ask("threshold")["advice"][-1] == "Keep the threshold as it is."


@pytest.mark.parametrize(
    ("keys", "settings", "printed"),
    [
        (BINARY, {"threshold": [0.3, {"value": 0.5, "from": "2026-06-01"}]}, [0.3]),
        (BINARY, {"threshold": [0.3, {"value": 0.6, "where": {"amount": [10, 20]}}]}, [0.3, 0.6]),
        (BINARY, {"threshold": 0.3, "window": "1h", "timezone": "Asia/Kolkata"}, [0.3]),
        (BINARY, {"threshold": 0.3, "window": "1mo", "fixes": ["2026-01-02T10:30"]}, [0.3]),
        ({"scores": {0: "rest", 1: "score"}, "label": "label"}, {}, [0.5000001]),
    ],
)
def test_the_entry_loads_beside_the_others_and_leaves_the_past_alone(tmp_path, keys, settings, printed):
    rows = log(0, 6_000).assign(score=lambda rows: rows.score.round(2), rest=lambda rows: 1 - rows.score)
    site = Site(tmp_path, rows, keys, floors={1: {"recall": 0.88}}, **settings)
    advice = site.ask("threshold")
    assert [entry["value"] for entry in yaml.safe_load(advice["config"])["threshold"]] == [
        *printed,
        advice["threshold"],
    ]
    _check_the_future(site, advice)


@pytest.mark.parametrize("flags", [(), ("--version", "v2")])
def test_a_shadow_and_the_live_version_each_get_their_own(tmp_path, flags):
    rows, keys = two_versions.scored({"v1": 0.7, "v2": 0.5}), BINARY | {"id": "id", "version": "version"}
    site = Site(tmp_path, rows, keys, threshold=0.5, shadow=["v2"], floors={1: {"recall": 0.8}})
    advice = site.ask("threshold", *flags)
    [entry], name = advice["entries"], "v2" if flags else "v1"
    cases = rows[(rows.version == name) & (rows.label == 1)]
    assert (entry["version"], "fixes" in advice["config"]) == (name, name == "v1")
    assert 0.8 < (cases.score >= entry["value"]).mean() < 0.86
    if not flags:
        hold_to_its_word(site)


def test_with_logged_decisions_it_says_what_must_change_where(tmp_path):
    rows = log(0).assign(said=lambda rows: (rows.score >= 0.3) * 1)
    site = Site(tmp_path, rows, BINARY | {"predicted": "said"}, floors={1: {"recall": 0.9}})
    advice = site.ask("threshold")
    assert (advice["entries"], advice["config"]) == ([], "fixes: ['2026-04-12']")
    assert f"serves the model predict class 1 when its score is at least {advice['threshold']}." in advice["advice"][0]
    assert "the config alone changes nothing" in advice["advice"][0]
    _, _, alerts = site.audit(site.rows.assign(said=(rows.score >= advice["threshold"]) * 1), "", None)
    assert not any(one.pages for one in alerts)


def test_a_map_of_one_version_leaves_the_other_s_threshold_alone(tmp_path):
    rows = log(0, 20_000).assign(version=lambda rows: np.where(rows.id % 2, "v1", "v2"))
    rows["score"] = expit(logit(rows.score) + 2 * (rows.version == "v2"))
    entries = [0.3, {"value": 0.7, "version": "v2"}, {"value": 0.2, "where": {"region": "eu"}}]
    mapped = Site(tmp_path, rows, BINARY | {"version": "version"}, threshold=entries).ask("calibrate")["mapped"]
    assert [one["before"] for one in mapped["thresholds"]] == [0.7, 0.2]
    assert [(one["version"], one.get("where")) for one in mapped["entries"]] == [("v2", None), ("v2", {"region": "eu"})]
    assert (mapped["decisions"]["changed"], mapped["decisions"]["rows"]) == (0, 10_000)
