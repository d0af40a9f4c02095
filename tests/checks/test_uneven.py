"""Clusters, uneven days, dips and drift. The first tests are quick slices of the simulation behind docs/methods.md."""

import numpy as np
import pytest

from monitor.refresh.period import within
from monitor.stats.metrics import measure
from monitor.stats.widening import widened
from monitor.windows import ALL_TIME, DAY, rfc3339
from tests.benchmarks import simulation_clusters as clusters
from tests.benchmarks import simulation_real as real
from tests.builders import START, daily_summaries, model_config
from tests.checks import uneven
from tests.checks.histories import baseline_of, calibrated, judged, ranked, recalls

FLOOR = {"1": {"recall": "0.8"}}


@pytest.mark.parametrize("scenario", clusters.SCENARIOS)
def test_healthy_models_seldom_page(scenario):
    runs = 20 if clusters.SCENARIOS[scenario][1] == "1d" or "gangs" in scenario else 2
    assert clusters.yearly(scenario, runs) <= (2 if "ring" in scenario else 0.25)


def test_a_first_missed_cluster_is_no_page_where_the_days_have_been_lumpy():
    hours = uneven.rare_gangs(np.random.default_rng(1), np.ones(21))
    hours.caught[-1], hours.cases[-1] = 0, np.eye(24, dtype=int)[9] * 9
    assert [len(clusters.incidents(hours, rule)) for rule in clusters.RULES] == [1, 0]


def test_fleets_and_segments_seldom_page():
    assert clusters.fleet(1) + clusters.segments(1) <= 1


def test_a_second_incident_is_found_as_soon_as_the_first():
    assert clusters.two_incidents("20,000 cases a day; daily sd 0.04", 0.5, 11) == [1, 1]


def test_ok_and_below_do_not_flicker():
    assert clusters.flips(2) <= 4
    assert clusters.ok_under_the_floor(100) <= 0.08


def test_the_flights_drift_once_and_seldom_when_shuffled():
    result = real.flights()
    assert real.drift_of(result.config, result.versions[0].unwidened.windows) == (1, 0, 1)
    assert real.shuffled_drift(20).mean(axis=0).max() <= 0.3


def test_a_period_is_judged_as_the_whole_was():
    result = real.flights()
    [floor] = (check for check in within(result, ALL_TIME).active_checks if check.kind == "floor")
    assert (result.breached, result.stale, floor.state) == (False, True, "ok")


@pytest.mark.parametrize("make", [uneven.cards, lambda *given: uneven.uneven_days(*given, 0.04)], ids=["cards", "days"])
def test_intervals_hold_the_level_of_the_model(make):
    windows = make(np.random.default_rng(0), np.full(1000, 0.85)).daily()
    windows = widened(model_config().calendar, windows.where(windows.support[:, 1] > 0))
    low, high = (limit[:, 1] for limit in measure(windows).intervals["recall"])
    assert 0.93 <= np.mean((low <= 0.85) & (high >= 0.85)) <= 0.995


@pytest.mark.parametrize(("metric", "limit"), [("pr_auc", "0.62"), ("roc_auc", "0.89")])
def test_uneven_days_page_no_area(metric, limit):
    random = np.random.default_rng(0)
    windows = ranked(random, random.normal(2, 0.25, 150), cases=1000, others=5000)

    def pages(rule):
        return len(judged(model_config(floors={"1": {metric: {"limit": limit, "rule": rule}}}), windows).incidents)

    assert pages("evidence") == 0 < pages("independent")


def test_uneven_days_raise_no_ceiling():
    random = np.random.default_rng(0)
    windows = calibrated(random, 5000, *((1, {"shift": shift}) for shift in random.normal(0, 0.3, 100)))
    assert not judged(model_config(ceilings={"1": {"ece": "0.02"}}), windows).incidents


def test_a_dip_shows_as_below():
    hours = uneven.uneven_days(np.random.default_rng(0), np.full(60, 0.87), 0.04)
    hours.caught[-1] = 0.78 * hours.cases[-1]
    check = judged(model_config(floors=FLOOR), hours.daily()).check()
    assert (check.state, check.since) == ("below", START + 59 * DAY)


@pytest.mark.parametrize(
    ("make", "window", "pattern"),
    [
        (uneven.weak_nights, "1h", "every night from 00:00 to 06:00"),
        (uneven.weak_weekends, "1h", "every weekend, on Saturday and Sunday"),
        (uneven.weak_weekends, "1d", "every weekend, on Saturday and Sunday"),
    ],
)
def test_dips_that_keep_coming_are_one_ticket_until_they_stop(make, window, pattern):
    random, model = np.random.default_rng(0), model_config(floors=FLOOR, window=window)
    parts = make(random, np.full(70, 0.87)), uneven.independent(random, np.full(70, 0.87), 2000)
    hours = uneven.Hours(*np.concatenate(parts, axis=1))
    windows = hours.daily() if window == "1d" else hours.hourly()
    during = judged(model, windows, now=START + 70 * DAY)
    assert during.check("dips").pattern == pattern and pattern in during.incidents[0].message
    [ticket] = judged(model, windows).incidents
    assert ticket.kind == "dips" and ticket.raised <= START + 28 * DAY < START + 70 * DAY < ticket.cleared
    fixed = model_config(floors=FLOOR, window=window, fixes=rfc3339(START + 70 * DAY))
    assert [one.cleared for one in judged(fixed, windows).incidents] == [START + 70 * DAY]


def test_nights_are_named_by_the_wall_clock():
    windows = uneven.weak_nights(np.random.default_rng(0), np.full(20, 0.87)).hourly()
    found = judged(model_config(floors=FLOOR, window="1h", timezone="Europe/Berlin"), windows)
    assert found.check("dips").pattern == "every night from 01:00 to 07:00"


@pytest.mark.parametrize(("bad_days", "tickets"), [(1, 0), (2, 1)])
def test_one_stormy_day_is_no_drift(bad_days, tickets):
    windows = recalls([900] * 40 + [300] * bad_days + [900] * 20, 1000)
    assert len(judged(model_config(), windows, baseline_of(windows)).incidents_of("drift", "recall")) == tickets
    windows = calibrated(np.random.default_rng(0), 2000, (40, {}), (bad_days, {"shift": 2}), (20, {}))
    assert len(judged(model_config(), windows, baseline_of(windows)).incidents_of("drift", "calibration")) == tickets


def test_days_that_tilt_the_scores_are_no_calibration_drift():
    random = np.random.default_rng(0)
    windows = calibrated(random, 5000, *((1, {"centre": 0, "slope": slope}) for slope in random.normal(1, 0.15, 200)))
    assert not judged(model_config(), windows, baseline_of(windows)).incidents_of("drift", "calibration")


def test_a_page_does_not_end_as_the_first_days_of_its_fall_become_final():
    model, windows = model_config(floors=FLOOR, labels_complete_after="2d"), recalls([90] * 20 + [72] * 8, 100)
    looks = [windows.take(slice(days)).replace(final=np.arange(days) < days - 2) for days in range(21, 29)]
    raised = {one.raised for seen in looks for one in judged(model, seen).incidents}
    assert len(raised) == 1


def test_a_small_lasting_shift_is_found_among_uneven_days():
    windows = uneven.uneven_days(np.random.default_rng(0), np.repeat([0.9, 0.84], [60, 90]), 0.04).daily()
    [incident] = judged(model_config(), windows, baseline_of(windows)).incidents_of("drift", "recall")
    assert incident.cleared is None and "the baseline had" in incident.message


def test_calibration_drift_in_plain_words():
    day = np.repeat(np.arange(34), 1000)
    label = np.tile(np.arange(1000), 34) < np.where(day < 30, 20, 90)
    windows = daily_summaries(day, label * 1, np.full(len(day), 0.02))
    check = judged(model_config(), windows, baseline_of(windows)).check("drift", "calibration")
    assert check.message.startswith(
        "rows scored 2% turned out 9% (in the baseline they turned out 2%) from 31 January to 3 February"
    )
