"""A broken input comes first, with its day, whatever else is in the log."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.analysis.explaining import Story, explained, kinds
from tests.benchmarks.input_logs import FAULTS, FIRST_DAY, broken_column, simulated, with_fault

LOG = simulated(3, days=45, rows=300)
SINCE = FIRST_DAY + pd.Timedelta(days=38)
FLOOR = {1: {"recall": 0.75}}


def run(table, **options):
    return explained(table, threshold=LOG.threshold, **options)


def faulty(column, fault):
    return with_fault(LOG, column, fault, SINCE).table


def first(finding):
    found = finding.data["inputs"][0]
    return found["column"], pd.Timestamp(found["since"])


@pytest.mark.parametrize(("column", "fault"), list(zip(LOG.matter[1:], FAULTS, strict=False)))
def test_each_fault_is_named_and_dated_without_labels(column, fault):
    finding = run(faulty(column, fault).assign(label=np.nan), labels_complete_after="45d")
    assert (finding.status, first(finding)) == ("act", (column, SINCE))
    assert finding.verdict.startswith(f"Input {column} broke on 8 February 2025")


@pytest.mark.parametrize(("column", "fault"), [("amount", "stuck at 0"), ("age", "unit"), ("miles", "stuck at 0")])
def test_a_broken_input_is_no_change_of_mix_and_rolling_back_is_advised(column, fault):
    finding = run(faulty(column, fault), floors=FLOOR)
    assert kinds(finding) == ["input"]
    assert finding.data["causes"][0]["share"] > 0.85
    assert (finding.data["drop"]["mix"], finding.data["drop"]["beyond_chance"]) == (0, True)
    assert "roll back" in finding.advice[0]


def test_a_change_of_unit_is_not_blamed_on_a_column_that_goes_along_with_it():
    """The day's high is a thermometer too, and moves further, but the model does not use it."""
    table = faulty("temperature", "unit")
    table["daily_high"] = table.daily_high.mask(table.ts >= SINCE, table.daily_high * 100)
    found = run(table).data["inputs"]
    assert [(one["column"], one["effect"] > 0) for one in found[:2]] == [("temperature", True), ("daily_high", False)]


@pytest.mark.parametrize(("column", "expected"), [("miles", ["input"]), ("twin", [])])
def test_of_two_inputs_that_say_the_same_only_the_one_in_use_is_blamed(column, expected):
    """The scores also have a part that no logged column accounts for."""
    random = np.random.default_rng(0)
    table = LOG.table.assign(twin=LOG.table.miles + random.normal(0, 0.01, len(LOG.table)))
    table[column] = broken_column(table, column, "stuck at 0", SINCE)
    finding = run(table.assign(score=LOG.scorer(table)).drop(columns="tenure"), start=SINCE)
    assert (first(finding), kinds(finding)) == ((column, SINCE), expected)


def test_of_two_broken_inputs_the_one_that_moves_the_scores_more_comes_first():
    both = with_fault(replace(LOG, table=faulty("temperature", "missing")), "amount", "missing", SINCE)
    assert [one["column"] for one in run(both.table).data["inputs"][:2]] == ["amount", "temperature"]


def test_a_harmless_break_is_told_but_calls_for_action_only_if_it_has_a_ticket():
    table = LOG.table.assign(refunds=broken_column(LOG.table, "refunds", "missing", SINCE))
    finding = run(table)
    assert (kinds(finding), first(finding)) == ([], ("refunds", SINCE))
    assert "does not seem to depend on it" in finding.verdict
    watched = run(table, inputs=["amount", "refunds"])
    assert (watched.status, watched.data["incident"]["column"]) == ("act", "refunds")
    assert watched.data["columns"] == ["amount", "refunds"]


def test_nothing_is_listed_when_nothing_changed():
    assert run(LOG.table, floors=FLOOR).data["inputs"] == []


@pytest.mark.parametrize("options", [{}, {"columns": ["gone"]}, {"inputs": ["gone", "absent"]}])
def test_a_column_that_is_always_empty_is_named(options):
    finding = run(LOG.table.assign(gone=np.nan), **options)
    assert "gone" in finding.data["empty_columns"]
    assert "empty in every row" in finding.verdict


def test_an_input_that_is_empty_throughout_the_period_is_found():
    assert first(run(faulty("income", "missing"), start=SINCE + pd.Timedelta(days=2))) == ("income", SINCE)


def test_numbers_that_turn_into_text_are_found():
    table = faulty("amount", "missing")
    table["amount"] = table.amount.astype(str).mask(table.ts >= SINCE, "ERR")
    assert first(run(table)) == ("amount", SINCE)


def test_an_input_that_takes_the_scores_with_it_is_found():
    table = faulty("amount", "missing")
    finding = run(table.assign(score=table.score.mask(table.amount.isna())), floors=FLOOR, start=SINCE)
    assert (finding.status, kinds(finding)[:2], first(finding)) == ("act", ["dead_scores", "input"], ("amount", SINCE))


def test_a_break_that_was_mended_counts_only_for_its_own_period():
    since, until = SINCE - pd.Timedelta(days=8), SINCE - pd.Timedelta(days=3)
    table = with_fault(LOG, "amount", "stuck at 0", since, until).table
    assert run(table, start=SINCE).data["inputs"] == []
    past = run(table, start=since, end=SINCE)
    assert (first(past), pd.Timestamp(past.data["inputs"][0]["until"])) == (("amount", since), until)


def test_an_input_that_broke_in_one_segment_alone_is_found():
    is_hit = (LOG.table.country == "gb") & (LOG.table.ts >= SINCE)
    table = LOG.table.assign(amount=LOG.table.amount.mask(is_hit, 0))
    finding = run(table.assign(score=LOG.scorer(table)), segments=["country"])
    assert (kinds(finding)[0], first(finding)) == ("input", ("amount", SINCE))


def test_a_change_of_unit_in_a_segment_is_found_from_the_fall_of_the_whole():
    is_hit = (LOG.table.country == "gb") & (LOG.table.ts >= SINCE - pd.Timedelta(days=7))
    table = LOG.table.assign(amount=LOG.table.amount.mask(is_hit, LOG.table.amount / 100))
    finding = run(table.assign(score=LOG.scorer(table)))
    assert (kinds(finding), first(finding)[0]) == (["input"], "amount")
    assert finding.data["inputs"][0]["segment"] == {"country": "gb"}
    assert "etrain" not in " ".join(finding.advice)


@pytest.mark.parametrize("name", ["gift_card", None])
def test_a_category_that_lost_its_name_is_set_against_what_it_was(name):
    """Its cases were the easiest, and are now no harder than the others."""
    story = Story(0, rows=800)
    is_gift = story.random.random(len(story.day)) < np.where(story.is_case, 0.6, 0.1)
    merchant = np.where(is_gift, np.where(story.later, name, "giftcard"), story.columns["channel"])
    finding = explained(story.log(1.3, lower=-2.0 * (merchant == "giftcard"), merchant=merchant))
    assert (kinds(finding), first(finding)[0]) == (["input"], "merchant")
    assert finding.data["causes"][0]["share"] > 0.9
    assert "The broken input accounts for" in finding.verdict


def test_the_advised_acceptance_closes_the_ticket_of_a_harmless_input():
    table = LOG.table.assign(refunds=broken_column(LOG.table, "refunds", "missing", SINCE))
    [setting] = re.findall("`(.*?)`", run(table, inputs=["refunds"]).advice[0])
    finding = run(table, inputs=["refunds"], **yaml.safe_load(setting))
    assert (finding.status, finding.data["incident"], finding.data["inputs"]) == ("fine", None, [])


@pytest.mark.parametrize("lasts", [True, False])
def test_an_input_with_empty_days_is_broken_once_it_stays_empty(lasts):
    story = Story(0)
    whole = story.day.astype(int)
    is_bad_day = (whole % 5 == 0) | (lasts & (whole >= 65))
    is_empty = story.random.random(len(whole)) < np.where(is_bad_day, 0.5, 0.02)
    pressure = np.where(is_empty, np.nan, story.random.normal(1000, 9, len(whole)))
    found = explained(story.log(pressure=pressure)).data["inputs"]
    assert [(one["column"], one["since"][:10]) for one in found] == [("pressure", "2026-03-07")] * lasts


def test_a_break_that_lasts_comes_before_a_larger_one_that_is_over():
    earlier = with_fault(LOG, "amount", "stuck at 0", SINCE - pd.Timedelta(days=10), SINCE - pd.Timedelta(days=6))
    finding = run(with_fault(earlier, "temperature", "missing", SINCE).table, start=SINCE - pd.Timedelta(days=12))
    assert [one["column"] for one in finding.data["inputs"][:2]] == ["temperature", "amount"]
    assert finding.data["causes"][0]["column"] == "amount"
