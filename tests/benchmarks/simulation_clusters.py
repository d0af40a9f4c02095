"""Simulated recall as real logs have it: in clusters, and on days that differ. Each table has both rules."""

from functools import partial
from itertools import pairwise

import numpy as np

from monitor.checks import Memo
from monitor.tables import Windows
from monitor.windows import DAY, LATEST
from tests.benchmarks.simulation_counts import FLOOR, HEALTHY, first_after, positions
from tests.builders import START, model_config
from tests.checks import uneven
from tests.checks.histories import judged

YEAR = 365
RULES = ("independent", "evidence")
# By name: what makes the hours, and the window.
SCENARIOS = {
    "20 independent cases a day": (uneven.independent, "1d"),
    "20 cases a day, from cards with three each": (uneven.cards, "1d"),
    "2 cases a day, from such cards": (partial(uneven.independent, cases=2, size=3), "1d"),
    "2 gangs a day, of 4 cases on average and at times a dozen": (uneven.rare_gangs, "1d"),
    "20 cases a day, and weekly a ring of 50 in one hour": (uneven.rings, "1d"),
    "The same, with the ring over three hours": (partial(uneven.rings, hours=3), "1d"),
    "20,000 cases a day; daily sd 0.04": (partial(uneven.uneven_days, deviation=0.04), "1d"),
    "20,000 cases a day; daily sd 0.08": (partial(uneven.uneven_days, deviation=0.08), "1d"),
    "Hourly windows, 2,000 cases a day; nights at 0.70": (uneven.weak_nights, "1h"),
    "The same; weekends at 0.74": (uneven.weak_weekends, "1h"),
    "Hourly windows, 20 cases a day from the cards": (uneven.cards, "1h"),
    "Hourly windows, with the gangs": (uneven.rare_gangs, "1h"),
    "Hourly windows, with the ring in one hour": (uneven.rings, "1h"),
}


def floor_of(rule):
    return {"1": {"recall": {"limit": str(FLOOR), "rule": rule}}}


def incidents(hours, rule="evidence", window="1d", kind="floor"):
    windows = hours.daily() if window == "1d" else hours.hourly()
    return judged(model_config(floors=floor_of(rule), window=window), windows).incidents_of(kind, "recall")


def yearly(scenario, runs, rule="evidence", kind="floor"):
    """Incidents in the first year of a healthy model."""
    (make, window), random = SCENARIOS[scenario], np.random.default_rng(12)
    return np.mean([len(incidents(make(random, np.full(YEAR, HEALTHY)), rule, window, kind)) for _ in range(runs)])


def delay(scenario, truth, runs, rule="evidence"):
    """The median days from a drop on day 100 to its page."""
    (make, window), random, found = SCENARIOS[scenario], np.random.default_rng(13), []
    for _ in range(runs):
        pages = incidents(make(random, np.repeat([HEALTHY, truth], [100, 100])), rule, window)
        spans = [((one.raised - START) / DAY - 100, (one.cleared or LATEST) - START - 100 * DAY) for one in pages]
        found.append(next((max(raised, 0) for raised, cleared in spans if cleared > 0), np.inf))
    return np.median(found)


def fleet(runs, rule="evidence"):
    """False pages a year of 100 models: recall 0.85 to 0.92, daily sd 0.02 to 0.05, 20 to 20,000 cases a day."""
    random, pages = np.random.default_rng(14), 0
    for _ in range(100 * runs):
        truth, deviation = np.full(YEAR, random.uniform(0.85, 0.92)), random.uniform(0.02, 0.05)
        pages += len(incidents(uneven.uneven_days(random, truth, deviation, 20 * 1000 ** random.random()), rule))
    return pages / runs


def segments(runs, rule="evidence", values=100):
    """False pages a year of segment values at 0.87, each with the cards."""
    random, pages = np.random.default_rng(15), 0
    model = model_config(segments="shop", segment_floors=[{"segment": "shop", "floors": floor_of(rule)}])
    for _ in range(runs):
        shops = [uneven.cards(random, np.full(YEAR, 0.87)) for _ in range(values)]
        parts = [
            hours.daily().replace(segment=np.full(YEAR, "shop", object), value=np.full(YEAR, str(shop), object))
            for shop, hours in enumerate(shops)
        ]
        whole = uneven.Hours(*np.sum(shops, axis=0)).daily()
        found = judged(model, whole, segments=Windows.concat(parts).by_start())
        pages += len(found.incidents_of("floor", "recall"))
    return pages / runs


def clusters_table(runs):
    yield [
        "Healthy at 0.85",
        "False pages a year, independent",
        "default",
        "Days to page at 0.60, independent",
        "default",
    ]
    for name, (_, window) in SCENARIOS.items():
        many = runs(300 if window == "1d" else 40)
        false = (f"{yearly(name, many, rule):.3g}" for rule in RULES)
        yield [name, *false, *(f"{delay(name, 0.6, many // 3 + 1, rule):.2g}" for rule in RULES)]
    yield ["100 models", *(f"{fleet(runs(20), rule):.3g}" for rule in RULES), "-", "-"]
    yield ["100 segment values", *(f"{segments(runs(20), rule):.3g}" for rule in RULES), "-", "-"]


def independent_table(runs):
    """Like `floors`, but a day's cases vary in number and lie in random hours, as the engine would see them."""
    name, truths = next(iter(SCENARIOS)), (0.7, 0.6, 0.4)
    yield ["Rule", "False pages a year", *(f"Days to page at {truth:.2f}" for truth in truths)]
    for rule in RULES:
        yield [
            rule,
            f"{yearly(name, runs(3000), rule):.2g}",
            *(f"{delay(name, truth, runs(1001), rule):g}" for truth in truths),
        ]


def two_incidents(scenario, truth, runs):
    """The median delays of a drop of 20 days on day 100, and of another a month after its end."""
    make, random = SCENARIOS[scenario][0], np.random.default_rng(16)
    truths = np.repeat([HEALTHY, truth, HEALTHY, truth], [100, 20, 30, 60])
    found = [positions(incidents(make(random, truths))) for _ in range(runs)]
    return [np.median([first_after(one, change) for one in found]) for change in (100, 150)]


def second_incident_table(runs):
    yield ["Healthy at 0.85", "Drop to", "Days to the first page", "to the second"]
    few, many = "20 independent cases a day", "20,000 cases a day; daily sd 0.04"
    for name, truth in ((few, 0.6), (few, 0.4), (many, 0.7), (many, 0.5)):
        yield [name, f"{truth:.2f}", *(f"{days:g}" for days in two_incidents(name, truth, runs(301)))]


def states(truths, random):
    """The floor's state on each day, at 20 cases a day."""
    model, memo = model_config(floors=floor_of("evidence")), Memo()
    windows = uneven.independent(random, truths).daily()
    return [
        judged(model, windows, now=now, memo=memo, changed_from=now - DAY).check().state for now in windows.end.tolist()
    ]


def flips(runs):
    """Changes between ok and below in the first year of a healthy model."""
    random = np.random.default_rng(17)
    years = (states(np.full(YEAR, HEALTHY), random) for _ in range(runs))
    return np.mean([sum({one, other} == {"ok", "below"} for one, other in pairwise(year)) for year in years])


def ok_under_the_floor(runs):
    """The share of runs that say ok after 60 days at 0.77."""
    random, model = np.random.default_rng(18), model_config(floors=floor_of("evidence"))
    histories = (uneven.independent(random, np.full(60, 0.77)).daily() for _ in range(runs))
    return np.mean([judged(model, windows).check().state == "ok" for windows in histories])


def states_table(runs):
    yield ["Measure", "Result"]
    yield ["Changes between ok and below in a healthy year", f"{flips(runs(100)):.1f}"]
    yield ["Runs that say ok after 60 days at 0.77", f"{ok_under_the_floor(runs(1000)):.1%}"]
    for name, (_, window) in SCENARIOS.items():
        yield [
            f"Tickets for dips in a year: {name}",
            f"{yearly(name, runs(200 if window == '1d' else 20), kind='dips'):.2f}",
        ]
