"""Simulated recall: the evidence rule beside three simpler ones, late labels, and drift."""

from importlib.resources import files

import numpy as np

from monitor.refresh.evaluation import evaluate
from monitor.windows import DAY, LATEST, to_datetime
from tests.builders import START, model_config
from tests.checks.histories import baseline_of, counted, judged, recalls

FLOOR = 0.8
HEALTHY = 0.85
REFERENCE = 28  # windows
MODEL = model_config(floors={"1": {"recall": str(FLOOR)}}, labels_complete_after="90d")
BLIND_MODEL = model_config(floors={"1": {"recall": {"limit": str(FLOOR), "rule": "independent"}}})


def positions(incidents):
    """The windows that raised and cleared each incident."""
    return [tuple(time and (time - START) // DAY - 1 for time in (one.raised, one.cleared)) for one in incidents]


def spells(firing):
    """The same for a rule that fires or not in each window."""
    changes = np.flatnonzero(np.diff(firing, prepend=False)).tolist()
    return list(zip(changes[::2], [*changes[1::2], None], strict=False))


def evidence_rule(caught, cases, model=MODEL):
    return positions(judged(model, recalls(caught, cases)).incidents_of("floor", "recall"))


def independent_rule(caught, cases):
    return evidence_rule(caught, cases, BLIND_MODEL)


def plain_comparison(caught, cases):
    return spells(caught < FLOOR * cases - 1e-9)


def three_in_a_row(caught, cases):
    return spells(np.convolve(caught < FLOOR * cases - 1e-9, np.ones(3))[: len(caught)] == 3)


def mean_less_three_sd(caught, cases):
    recall = caught / cases
    return spells(recall < recall[:REFERENCE].mean() - 3 * recall[:REFERENCE].std())


RULES = {
    "recall under the floor": plain_comparison,
    "three in a row": three_in_a_row,
    "reference mean less 3 sd": mean_less_three_sd,
    "recallwatch, `independent`": independent_rule,
    "recallwatch": evidence_rule,
}


def first_after(found, change):
    """Windows from a change to the first alert, counting the one that raised it."""
    return next((raised - change + 1 for raised, _ in found if raised >= change), np.inf)


def false_pages(rule, truth, runs, cases=20):
    """Per 1000 windows, over runs of 2000."""
    random = np.random.default_rng(1)
    return sum(len(rule(random.binomial(cases, truth, 2000), cases)) for _ in range(runs)) / runs / 2


def delays(rule, truth, runs, cases=20):
    random = np.random.default_rng(2)
    truths = np.repeat([HEALTHY, truth], [100, 3000 if truth > 0.75 else 150])
    return np.array([first_after(rule(random.binomial(cases, truths), cases), 100) for _ in range(runs)])


def incident(rule, runs, truth=0.6, cases=20):
    """The mean pages during 60 bad windows, and the median windows from recovery until the alert is off."""
    random, pages, waits = np.random.default_rng(3), [], []
    for _ in range(runs):
        found = rule(random.binomial(cases, np.repeat([HEALTHY, truth, HEALTHY], [100, 60, 200])), cases)
        during = [cleared or np.inf for raised, cleared in found if 100 <= raised < 160]
        pages.append(len(during))
        waits.append(max(max(during, default=0) - 160 + 1, 0))
    return np.mean(pages), np.median(waits)


def floors_table(runs):
    truths = (0.78, 0.7, 0.6, 0.4)
    yield ["Rule", "False pages at 0.85", "at 0.82", "Delay at 0.78", "0.70", "0.60", "0.40", "Pages", "Clears after"]
    for name, rule, cases in [*((*pair, 20) for pair in RULES.items()), ("recallwatch, 100 cases", evidence_rule, 100)]:
        pages, wait = incident(rule, runs(500), cases=cases)
        yield [
            name,
            *(f"{false_pages(rule, truth, runs(500), cases):.3g}" for truth in (HEALTHY, 0.82)),
            *(f"{np.median(delays(rule, truth, runs(301), cases)):g}" for truth in truths),
            f"{pages:.2f}",
            f"{wait:g}",
        ]


def flights():
    """The results of the bundled flights."""
    path = str(files("monitor.demo") / "flights_cancelled.parquet")
    model = model_config(
        predictions={"path": path, "time": "ts", "score": "score", "label": "label"},
        threshold="0.0051",
        timezone="America/New_York",
        floors={"1": {"recall": str(FLOOR)}},
    )
    return evaluate(model, LATEST - 400 * DAY)


def flights_table(runs):
    whole = flights().versions[0]
    days = whole.windows.take(whole.windows.support[:, 1] > 0)
    yield ["Rule", "Pages", "First raised", "Last cleared"]
    for name, rule in RULES.items():
        found = rule(days.confusion.dense()[:, 1, 1], days.support[:, 1])
        times = [[index is not None and days.end[index] for index in pair] for pair in found]
        if rule is evidence_rule:
            times = [(one.raised, one.cleared) for one in whole.incidents if one.kind == "floor"]
        ends = (f"{to_datetime(time):%-d %B}" if time else "open" for time in (times[0][0], times[-1][1]))
        yield [name, str(len(times)), *ends]


def late_labels(truth, late, random, days, stall=np.inf):
    """The first day of a breach, or infinity, judged each day on the labels that have arrived.

    There are 50 cases and 25 false alarms a day. Labels of the `late` side take a median of 21 days and at most 89,
    those of the other a few hours. No label arrives after day `stall`.
    """
    day = np.repeat(np.arange(days), 75)
    label = np.tile(np.arange(75) < 50, days)
    flagged = ~label | (random.random(len(day)) < truth)
    slow = np.minimum(random.lognormal(np.log(21), 0.7, len(day)), 89)
    arrival = day + random.random(len(day)) + np.where(flagged == (late == "flagged"), slow, 0.1)
    negatives = random.multinomial(1000, [0.1, 0.9], days)  # unflagged: a tenth are labelled at once
    for today in range(1, days + 1):
        seen = min(today, stall)
        cells = day * 6 + np.where(arrival < seen, label, 2) * 2 + flagged
        matrix = np.bincount(cells, minlength=days * 6).reshape(-1, 3, 2)[:today]
        final = np.arange(today) + 1 + 90 <= seen
        matrix[:, 0, 0] += np.where(final, 1000, negatives[:today, 0])
        matrix[:, 2, 0] += np.where(final, 0, negatives[:today, 1])
        if judged(MODEL, counted(matrix, final=final)).incidents:
            return today
    return np.inf


def late_labels_table(runs):
    random = np.random.default_rng(4)
    yield ["True recall", "Labels that are late", "Runs that page", "Median day", "Latest day"]
    for truth, late, stall in [
        (0.6, "unflagged", np.inf),
        *((HEALTHY, late, stall) for stall in (np.inf, 30) for late in ("unflagged", "flagged")),
    ]:
        days = np.array([late_labels(truth, late, random, 150, stall) for _ in range(runs(50))])
        paged = days[np.isfinite(days)]
        what = f"{late} rows" + ", and the feed stalls on day 30" * (stall == 30)
        when = (f"{summary(paged):g}" if len(paged) else "-" for summary in (np.median, np.max))
        yield [f"{truth:.2f}", what, f"{len(paged)} of {len(days)}", *when]


def recall_drift(cases, spread, drop, runs):
    """False tickets per 1000 windows, and the median delay of a drop. Each day's true recall varies by `spread`."""
    random, model = np.random.default_rng(5), model_config()

    def tickets(means):
        windows = recalls(random.binomial(cases, np.clip(random.normal(means, spread), 0, 1)), cases)
        return positions(judged(model, windows, baseline_of(windows)).incidents_of("drift", "recall"))

    false = sum(len(tickets(np.full(REFERENCE + 1000, HEALTHY))) for _ in range(runs)) / runs
    dropped = np.repeat([HEALTHY, HEALTHY - drop], [60, 300])
    return false, np.median([first_after(tickets(dropped), 60) for _ in range(runs)])


def recall_drift_table(runs):
    yield ["Cases a window", "Day-to-day sd", "False tickets", "Delay from 0.85 to 0.70"]
    for cases, spread in ((20, 0), (20, 0.03), (2000, 0), (2000, 0.03)):
        false, delay = recall_drift(cases, spread, 0.15, runs(200))
        yield [str(cases), f"{spread:g}", f"{false:.2g}", f"{delay:g}"]
