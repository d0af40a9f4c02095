"""The comparison with the period before."""

import numpy as np
import pytest

from monitor.report.audit.previous import differences_between
from monitor.stats.pooling import pool
from monitor.stats.widening import widened
from tests.builders import model_config
from tests.report.audited import MARCH, audit, command, healthy, missing, text_of
from tests.report.results import daily


def changes(found):
    return {one["metric"]: one["change"] for one in found["previous_period"]["differences"]}


def test_a_month_like_the_last(tmp_path):
    found = audit(tmp_path, healthy(), *MARCH)
    previous = found["previous_period"]
    assert (previous["from"], previous["to"]) == ("2026-02-01T00:00:00Z", "2026-03-01T00:00:00Z")
    assert changes(found) == {"recall": "within chance", "precision": "within chance"}
    assert previous["verdict"] in text_of(found.page)


def test_the_month_before_comes_from_the_state_once_its_rows_have_expired(tmp_path):
    rows = healthy()
    rows = missing(rows, rows.march > 0)
    whole = audit(tmp_path, rows, *MARCH, as_of=None)["previous_period"]
    command("run", tmp_path / "config.yml", "--once")
    found = audit(tmp_path, rows[rows.ts >= "2026-03-01"], *MARCH, as_of=None)
    assert (found["previous_period"], changes(found)["recall"]) == (whole, "worse")


def test_other_periods_are_set_against_as_many_days(tmp_path):
    found = audit(tmp_path, healthy(), "--from", "2026-03-30", "--to", "2026-04-06", timezone="Europe/Berlin")
    assert "from 23 March to 29 March 2026" in found["previous_period"]["verdict"]
    assert audit(tmp_path, healthy(), *MARCH[:2])["previous_period"] is None


def test_a_month_before_that_was_hardly_seen(tmp_path):
    found = audit(tmp_path, healthy(rows=120).query("ts >= '2026-02-28'"), *MARCH)
    assert changes(found)["recall"] == "too few cases"
    assert "only 1 of 28 days" in found["previous_period"]["verdict"]


@pytest.mark.parametrize(("fall", "fewest", "most"), [(0, 0, 5), (0.12, 54, 60)])
def test_uneven_days_are_no_difference(fall, fewest, most):
    rng, model, found = np.random.default_rng(0), model_config(), 0
    for _ in range(60):
        recalls = np.clip(rng.normal(0.8, 0.08, 90) - fall * (np.arange(90) >= 60), 0, 1)
        windows = widened(model.calendar, daily(rng.binomial(200, recalls) / 200, cases=200))
        both = pool(windows, [np.arange(30, 60), np.arange(60, 90)])
        found += differences_between(model, both, [1])[0].change != "within chance"
    assert fewest <= found <= most
