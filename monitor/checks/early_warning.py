"""Figures of one window that need no labels, for the gauges. `monitor.checks.outputs` has the rules that alert."""

import numpy as np

from monitor.results import Baseline
from monitor.stats.kernels import MetricInputs, predicted_share
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of
from monitor.tables import Floats, Scoring, Windows

NAMES = ("score_shift", "predicted_share_shift", "estimated_recall", "estimated_precision", "estimated_pr_auc")


def early_warning(window: Windows, baseline: Baseline | None) -> dict[str, Floats]:
    """(K,) values by name for one summary; NaN where undefined.

    `score_shift` is the largest gap between the two distributions of scores (Kolmogorov's distance), and
    `predicted_share_shift` the share of rows predicted as the class less the baseline's. The estimates hold if each
    score still means what it meant in the baseline. Estimated precision is the least reliable: on the demo's flights
    it was further off than assuming no change.
    """
    classes = range(window.classes)[window.confusion.named]
    values = {name: np.full(len(classes), np.nan) for name in NAMES}
    if baseline is None or not len(baseline.total) or not len(window):
        return values
    now, before = (predicted_share(MetricInputs(summary))[0, classes] for summary in (window, baseline.total))
    values["predicted_share_shift"] = now - before
    for index in classes:
        seen, known = sketches_of(window.outlook, index), sketches_of(baseline.total.sketch, index)
        if not len(seen.score) or not len(known.score):
            continue
        values["score_shift"][index] = _distance(seen, known)
        if not known.positives.any():
            continue
        chance, rows = chance_of_class(seen.score, known), seen.positives + seen.negatives
        caught = seen.positives @ chance
        values["estimated_precision"][index] = ratio(caught, seen.positives.sum())
        if window.scoring is Scoring.CONFIDENCE:  # nothing hints at the cases among the other rows
            continue
        values["estimated_recall"][index] = ratio(caught, rows @ chance)
        expected = ScoreTables(seen.runs, seen.score, rows * chance, rows * (1 - chance))
        values["estimated_pr_auc"][index] = expected.pr_auc()[0]
    return values


def chance_of_class(score: Floats, known: ScoreTables) -> Floats:
    """The probability of the class at each score, estimated from a table of labelled rows."""
    return np.asarray(np.interp(score, *_calibration(known)))


def _distance(one: ScoreTables, other: ScoreTables) -> float:
    scores = np.concatenate((one.score, other.score))
    shares = []
    for table in (one, other):
        above = np.append(0, table.caught + table.false_alarms)
        shares.append(above[np.searchsorted(-table.score, -scores, side="right")] / above[-1])
    return float(np.abs(shares[0] - shares[1]).max())


def _calibration(table: ScoreTables) -> tuple[Floats, Floats]:
    """Ascending scores and the isotonic chance of the class at each, by pooling neighbours that are out of order."""
    score, positives, rows = table.score[::-1], table.positives[::-1], (table.positives + table.negatives)[::-1]
    bounds = np.arange(len(score) + 1)
    while True:
        runs = Runs(bounds)
        rate = runs.sum(positives) / runs.sum(rows)
        rising = np.diff(rate) > 0
        if rising.all():
            return score, runs.spread(rate)
        bounds = bounds[np.concatenate(([True], rising, [True]))]
