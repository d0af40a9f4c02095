"""Simulated scores: PR-AUC floors and drift, the coverage of intervals, calibration drift and ceilings."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit, ndtr, ndtri

from monitor.stats.metrics import measure
from tests.benchmarks.simulation_counts import REFERENCE, first_after, positions, spells
from tests.builders import model_config
from tests.checks.histories import baseline_of, calibrated, judged, ranked

CASES, OTHERS = 20, 980
PR_AUC_FLOOR = 0.55
HEALTHY_PR_AUC = 0.62


def true_pr_auc(separation, others=OTHERS):
    """Of two normal distributions of scores that lie `separation` apart."""
    recall = (np.arange(20_000) + 0.5) / 20_000
    return np.mean(CASES * recall / (CASES * recall + others * ndtr(ndtri(recall) - separation)))


def with_pr_auc(random, areas, counts, others=OTHERS):
    separations = [brentq(lambda gap, area=area: true_pr_auc(gap, others) - area, 0, 10) for area in areas]
    return ranked(random, np.repeat(separations, counts), CASES, others)


def pr_auc_alerts(windows):
    """By rule: where it raised and cleared."""
    found = judged(model_config(floors={"1": {"pr_auc": str(PR_AUC_FLOOR)}}), windows, baseline_of(windows))
    values = windows.pr_auc[:, 1]
    under = values < PR_AUC_FLOOR
    return {
        "PR-AUC under the floor": spells(under),
        "three in a row": spells(np.convolve(under, np.ones(3))[: len(under)] == 3),
        "reference mean less 3 sd": spells(values < values[:REFERENCE].mean() - 3 * values[:REFERENCE].std()),
        "recallwatch floor": positions(found.incidents_of("floor", "pr_auc")),
        "recallwatch drift": positions(found.incidents_of("drift", "pr_auc")),
    }


def _by_rule(results):
    return {rule: [result[rule] for result in results] for rule in results[0]}


def pr_auc_false_alerts(area, runs, length=1000):
    random = np.random.default_rng(6)
    results = _by_rule([pr_auc_alerts(with_pr_auc(random, [area], [length])) for _ in range(runs)])
    return {rule: sum(map(len, found)) * 1000 / length / runs for rule, found in results.items()}


def pr_auc_incidents(area, runs):
    """By rule, of a drop that lasts 100 windows: the median delay, and the mean alerts."""
    random, areas = np.random.default_rng(7), [HEALTHY_PR_AUC, area]
    results = _by_rule([pr_auc_alerts(with_pr_auc(random, areas, [60, 100])) for _ in range(runs)])
    return {
        rule: (
            np.median([first_after(one, 60) for one in found]),
            np.mean([sum(raised >= 60 for raised, _ in one) for one in found]),
        )
        for rule, found in results.items()
    }


def pr_auc_table(runs):
    false = [pr_auc_false_alerts(area, runs(50)) for area in (HEALTHY_PR_AUC, 0.57)]
    drops = [pr_auc_incidents(area, runs(50)) for area in (0.45, 0.35, 0.15)]
    yield ["Rule", "False alerts at 0.62", "at 0.57", "Delay at 0.45", "0.35", "0.15", "Alerts per incident at 0.45"]
    for rule in false[0]:
        delays = (f"{drop[rule][0]:g}" for drop in drops)
        yield [rule, *(f"{rates[rule]:.3g}" for rates in false), *delays, f"{drops[0][rule][1]:.2f}"]


def coverage(area, others, runs):
    """By metric, the share of windows whose 95% interval holds the true value."""
    separation = brentq(lambda gap: true_pr_auc(gap, others) - area, 0, 10)
    windows = ranked(np.random.default_rng(8), np.full(runs, separation), CASES, others)
    truths = {"pr_auc": area, "roc_auc": ndtr(separation / np.sqrt(2)), "recall": ndtr(separation - 2)}
    intervals = measure(windows).intervals
    return {
        metric: np.mean((intervals[metric][0][:, 1] <= truth) & (truth <= intervals[metric][1][:, 1]))
        for metric, truth in truths.items()
    }


def coverage_table(runs):
    yield ["True PR-AUC", "Other rows", "PR-AUC covered", "ROC-AUC covered", "Recall covered"]
    for area, others in ((0.05, 1980), (0.15, 480), (0.3, 980), (0.55, 980), (0.55, 80), (0.8, 980), (0.97, 980)):
        yield [f"{area:.2f}", str(others), *(f"{share:.1%}" for share in coverage(area, others, runs(4000)).values())]


RARE = {"centre": -5.6, "width": 1.0}  # 0.6% of rows are cases
# The scores before and after a change. `slope` and `shift` turn a score's logit into the true one.
UNCHANGED = {
    "nothing changes, 200 rows": (200, {}, {}),
    "nothing changes": (2000, {}, {}),
    "nothing changes, 0.6% class": (2000, RARE, RARE),
    "only the mix of scores moves": (2000, {"slope": 0.7}, {"slope": 0.7, "centre": -0.5, "width": 1.0}),
    "only the mix moves, 0.6% class": (2000, RARE, RARE | {"centre": -4.6}),
}
CHANGED = {
    "a 0.6% class doubles": (2000, RARE, RARE | {"shift": np.log(2)}),
    "over- to under-confident, same ECE": (2000, {"centre": 0, "slope": 0.75}, {"centre": 0, "slope": 1.34}),
}


def calibration_alerts(scenario, random, after):
    """Where drift raised and cleared, and where ECE rose by 0.02. The change comes 12 windows after the baseline."""
    rows, before, later = scenario
    windows = calibrated(random, rows, (REFERENCE + 12, before), (after, later))
    found = judged(model_config(), windows, baseline_of(windows)).incidents_of("drift", "calibration")
    ece = measure(windows).classes["ece"][:, 1]
    return positions(found), ece[REFERENCE + 12 :] > measure(baseline_of(windows).total).classes["ece"][0, 1] + 0.02


def calibration_false_alerts(scenario, runs, length=1000):
    """Per 1000 windows, and the share of windows whose ECE rose by 0.02."""
    random = np.random.default_rng(9)
    results = [calibration_alerts(scenario, random, length - 12) for _ in range(runs)]
    return sum(len(found) for found, _ in results) * 1000 / length / runs, np.mean([rose for _, rose in results])


def calibration_delay(scenario, runs, length=100):
    """The median delay, the mean tickets, and the share of windows whose ECE rose by 0.02."""
    random = np.random.default_rng(10)
    found, rose = zip(*(calibration_alerts(scenario, random, length) for _ in range(runs)), strict=True)
    return np.median([first_after(one, REFERENCE + 12) for one in found]), np.mean(list(map(len, found))), np.mean(rose)


def calibration_table(runs):
    yield ["Scenario", "False tickets", "Delay", "Tickets", "Windows where ECE rose by 0.02"]
    for name, scenario in UNCHANGED.items():
        false, rose = calibration_false_alerts(scenario, runs(60))
        yield [name, f"{false:.2g}", "-", "-", f"{rose:.0%}"]
    for name, scenario in CHANGED.items():
        delay, tickets, rose = calibration_delay(scenario, runs(100))
        yield [name, "-", f"{delay:g}", f"{tickets:.2f}", f"{rose:.0%}"]


def ceiling(rows, slope, runs, length=300):
    """With a ceiling of 0.02: tickets per run, the median delay, and the share of windows whose own ECE is over it."""
    random, model = np.random.default_rng(11), model_config(ceilings={"1": {"ece": "0.02"}})
    histories = [calibrated(random, rows, (length, {"centre": 0, "slope": slope})) for _ in range(runs)]
    found = [positions(judged(model, windows).incidents) for windows in histories]
    over = np.mean([measure(windows).classes["ece"][:, 1] > 0.02 for windows in histories])
    return np.mean(list(map(len, found))), np.median([first_after(one, 0) for one in found]), over


def ceiling_table(runs):
    yield ["Rows a window", "A score of 0.85 means", "Tickets in 300 windows", "Delay", "Windows with ECE over 0.02"]
    for meaning in (0.85, 0.8, 0.6):
        for rows in (50, 500):
            tickets, delay, over = ceiling(rows, logit(meaning) / logit(0.85), runs(100))
            yield [str(rows), f"{meaning:.0%}", f"{tickets:.2f}", f"{delay:g}".replace("inf", "-"), f"{over:.0%}"]
