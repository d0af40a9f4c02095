"""Renamed categories, breaks in one segment, advice that is still due, and shares that are true."""

import re

import numpy as np
import pytest
import yaml

from monitor.config import Frame
from monitor.refresh.evaluation import evaluate
from tests.analysis.explaining import CHANGE, DAYS, Story, day, day_of, end_of, explained, kinds, model_of
from tests.benchmarks.explain import FLOOR

WHOLE_DROP = "accounts for all of the drop."


def gifts(story, new_name, of_cases=0.6, of_others=0.1):
    """The model knows that gift cards are risky, until they lose their name."""
    is_gift = story.random.random(len(story.day)) < np.where(story.is_case, of_cases, of_others)
    merchant = np.where(is_gift, np.where(story.later, new_name, "gift"), story.columns["channel"])
    return story.log(2.0 * is_gift, lower=-2.5 * (merchant == "gift"), merchant=merchant)


def sized(story, is_broken, broken=np.nan):
    """The model leans on `size`, which tells cases from the rest."""
    size = 10 + 3 * story.is_case + story.random.normal(0, 0.5, len(story.day))
    logged = np.where(is_broken, size * broken, size)
    return story.log(3.0, lower=10 - np.nan_to_num(logged, nan=10).clip(7, 16), size=logged)


@pytest.mark.parametrize(
    ("name", "shares", "settings"),
    [
        ("GIFT", (0.6, 0.1), {}),
        ("GIFT", (0.6, 0.1), {"segments": ["merchant"], "inputs": ["amount"]}),
        ("GIFT", (0.15, 0.001), {}),
        ("store", (0.6, 0.1), {}),
    ],
)
def test_a_renamed_category_is_the_whole_drop(name, shares, settings):
    finding = explained(gifts(Story(0, rows=800), name, *shares), floors=FLOOR, **settings)
    assert kinds(finding) == ["input"]
    assert finding.verdict.startswith(f"Input merchant broke on 25 February 2026: it has '{name}' in place of 'gift'")
    assert WHOLE_DROP in finding.verdict


def test_a_category_that_just_ends_is_not_renamed():
    table = gifts(Story(0, rows=800), "ended")
    assert "in place of" not in explained(table[table.merchant != "ended"]).verdict


@pytest.mark.parametrize("value", [0, 0.5, np.nan])
def test_scores_that_die_during_a_day_are_dated_to_it(value):
    story = Story(0)
    table = story.healthy()
    table["score"] = table.score.mask((story.day > 41.7) & (story.day < 50.2), value)
    finding = explained(table, start=day(39), window="1w", floors=FLOOR)
    [cause] = finding.data["causes"]
    assert (cause["kind"], day_of(cause["since"]), day_of(cause["until"])) == ("dead_scores", 41, 51)
    assert finding.advice == ("The scores vary again. Score the rows from 11 February to 20 February 2026 once more.",)


@pytest.mark.parametrize(("window", "since"), [("1d", 55), ("1w", 55), ("1h", 55), ("1h", 65.3)])
def test_a_change_on_purpose_is_accepted_and_its_ticket_stays_closed(window, since):
    story = Story(0, rows=1500, days=80 if since == CHANGE else 72)
    table = sized(story, False)
    table["size"] *= np.where(story.day >= since, 100, 1)  # and the model expects it
    settings = {"inputs": ["size"], "window": window}
    finding = explained(table[story.day < (DAYS if since == CHANGE else 65.9)], **settings)
    advice = " ".join(finding.advice)
    assert (finding.data["incident"]["column"], "`fixes`" in advice) == ("size", False)
    settings |= yaml.safe_load(re.search("`(accepted_inputs.*?)`", advice)[1])
    incidents = evaluate(model_of(table, **settings), end_of(table)).versions[0].incidents
    assert [one.cleared is not None for one in incidents if one.kind == "input"] == [True]


@pytest.mark.parametrize(("until", "end"), [(DAYS - 0.3, None), (DAYS - 1, None), (62, day(60)), (DAYS, None)])
@pytest.mark.parametrize("broken", ["input", "scores", "no scores", "threshold"])
def test_what_was_undone_lately_or_after_the_period_is_not_advised(broken, until, end):
    story = Story(0, rows=1500)
    during = story.later & (story.day < until)
    table = sized(story, during & (broken == "input"))
    if broken == "threshold":
        table["said"] = (table.score >= np.where(during, 0.9, 0.5)) * 1
    elif broken != "input":
        table["score"] = table.score.mask(during, 0 if broken == "scores" else np.nan)
    finding = explained(table, end=end, floors=FLOOR)
    assert day_of(finding.data["causes"][0]["since"]) == CHANGE
    assert bool(re.search("roll back|[Mm]end |Put the", " ".join(finding.advice))) == (until == DAYS)


def test_an_outage_that_is_over_does_not_call_for_mending_the_data():
    story = Story(0)
    table = story.healthy()
    finding = explained(table.assign(score=table.score.mask(story.later & (story.day < 60))), floors=FLOOR)
    assert (finding.status, finding.advice[0][:22]) == ("unknown", "The scores vary again.")


@pytest.mark.parametrize(
    ("regions", "factor", "named"), [(["eu"], 0.01, "eu"), (["eu"], 100, "eu"), (["eu", "us"], 0.01, None)]
)
def test_a_change_of_unit_names_the_region_if_it_is_in_one_alone(regions, factor, named):
    story = Story(0)
    table = sized(story, story.later & np.isin(story.columns["region"], regions), factor)
    finding = explained(table, inputs=["size"], segments=["region"], floors=FLOOR)
    assert kinds(finding) == ["input"]
    assert finding.verdict.startswith(f"Input size broke{f' where region = {named}' * bool(named)} on 25 February")


def test_causes_that_came_together_share_the_drop():
    story = Story(0)
    verdict = explained(sized(story, story.later).assign(version=np.where(story.later, "v2", "v1"))).verdict
    assert "Version v2 came in at the same time. The rows cannot tell them apart" in verdict
    assert WHOLE_DROP not in verdict


def test_a_weak_input_is_not_said_to_be_all_of_a_large_drop():
    story = Story(0)
    age = story.random.normal(size=len(story.day))
    table = story.log(lower=np.where(story.later, 1.2, 0.2 * age), age=np.where(story.later, np.nan, age))
    verdict = explained(table).verdict
    assert ("may not be the only cause" in verdict, WHOLE_DROP in verdict) == (True, False)


@pytest.mark.parametrize("elsewhere", [0, 0.35])
def test_a_segment_is_all_of_the_drop_only_if_the_rest_held(elsewhere):
    story = Story(0, rows=1500)
    finding = explained(story.log(story.later * np.where(story.columns["region"] == "eu", 2.5, elsewhere)))
    assert (kinds(finding)[0], WHOLE_DROP in finding.verdict) == ("segment", not elsewhere)


def test_of_two_broken_inputs_the_one_with_more_of_the_drop_leads():
    story = Story(0, rows=1500)
    table = gifts(story, "GIFT")
    size = story.random.normal(10, 1, len(table))
    size[(story.day >= 62) & (table.region == "eu")] /= 100
    odds = table.score / (1 - table.score) * np.exp(0.8 * (size - 10))
    causes = explained(table.assign(size=size, score=odds / (1 + odds)), floors=FLOOR).data["causes"]
    assert [cause["column"] for cause in causes[:2]] == ["merchant", "size"]


def test_a_rollback_goes_to_the_version_that_served_last():
    story = Story(0)
    version = np.select([story.later, story.day >= CHANGE - 4], ["v3", "v2"], "v1")
    assert explained(story.log(1.0 * story.later, version=version)).advice[0] == "Roll back to version v2."


@pytest.mark.parametrize(("at_first", "lately"), [(0.5, 0.5), (0.1, 0.5), (0.3, 1)])
def test_a_version_that_shares_the_rows_has_not_replaced_the_other(at_first, lately):
    story = Story(0)
    is_new = story.later & (story.random.random(len(story.day)) < np.where(story.day < 60, at_first, lately))
    finding = explained(story.log(1.5 * is_new, version=np.where(is_new, "v2", "v1")), floors=FLOOR)
    traffic = finding.data["causes"][0]["traffic"]
    assert traffic == pytest.approx(lately, abs=0.04)
    if lately == 1:
        assert ("in place of v1" in finding.verdict, finding.advice[0]) == (True, "Roll back to version v1.")
    else:
        assert f"and serves {traffic:.0%} of rows beside v1." in finding.verdict
        assert finding.advice[0].startswith("Take v2 out of the split")


@pytest.mark.parametrize(("takers", "named"), [(["b"], "b"), (["b", "c", "d"], None)])
def test_the_class_that_takes_most_of_the_extra_misses_is_named(takers, named):
    story = Story(0)
    random, count = story.random, len(story.day)
    label = random.choice(list("abcd"), count)
    said = np.where((label == "a") & (random.random(count) < 0.15), "d", label)  # as always
    said = np.where((said == "a") & story.later & (random.random(count) < 0.2), random.choice(takers, count), said)
    table = story.log().assign(label=label, said=said).drop(columns="score")
    predictions = {"frame": Frame(table), "time": "ts", "predicted": "said", "label": "label"}
    finding = explained(table, predictions=predictions, classes=list("abcd"), floors={"a": {"recall": 0.8}})
    assert (finding.data["fall"]["confused_with"] or {}).get("class") == named
    assert ("of the extra misses were taken for class b." in finding.verdict) == bool(named)
