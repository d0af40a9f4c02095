import numpy as np
import pytest

from monitor.stats.bursts import squares_by_period
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise
from monitor.tables import NO_CLUSTER, PROPORTIONS, Rows


def trials_of(metric, label, predicted, index, classes):
    """Which rows are trials, and which are successes."""
    is_case, is_flagged, is_labeled = label == index, predicted == index, label < classes
    return {
        "recall": (is_case, is_flagged),
        "precision": (is_flagged & is_labeled, is_case),
        "specificity": (~is_case & is_labeled, ~is_flagged),
        "f1": ((is_case | is_flagged) & is_labeled, is_case & is_flagged),
    }[metric]


@pytest.mark.parametrize("spacing", [1, 1000], ids=["dense", "sparse"])
def test_the_scatter_of_hours_by_brute_force(spacing):
    random, classes, rows = np.random.default_rng(0), 3, 6000
    hour, weight = random.integers(-12, 12, rows) * spacing, random.uniform(0.5, 2, rows)
    label, predicted = random.integers(0, classes + 1, rows), random.integers(0, classes, rows)
    runs = Runs.of_sizes([2500, 3500])
    found = squares_by_period(runs, classes, hour, label, predicted, weight)
    for (run, index, metric), squares in np.ndenumerate(found):
        some = list(runs.slices())[run]
        tried, right = trials_of(PROPORTIONS[metric], label[some], predicted[some], index, classes)
        share = np.average(right[tried], weights=weight[some][tried])
        residuals = np.bincount(hour[some][tried] // spacing + 12, (weight[some] * (right - share))[tried])
        assert squares == pytest.approx(residuals @ residuals / (share * (1 - share)))


def test_busy_hours_in_a_row_are_one_burst():
    def squares(ring_hours):
        hour = np.concatenate((np.arange(24), np.resize(ring_hours, 60)))
        predicted = np.repeat([1, 0], [24, 60])
        return squares_by_period(Runs.of_sizes([84]), 2, hour, np.ones(84, int), predicted, None)[0, 1, 0]

    assert squares([5, 6, 7]) == pytest.approx(squares([5]), rel=0.2)
    assert squares([5, 10, 15]) < squares([5]) / 2


def test_a_cluster_is_one_heavy_row_in_each_cell_and_summary():
    cluster = np.array([7, 7, 7, 7, 8, NO_CLUSTER, NO_CLUSTER, 7], np.uint64)
    rows = Rows(2, np.zeros(8, int), np.ones(8, int), np.array([1, 1, 1, 0, 1, 1, 1, 1]), cluster=cluster)
    cells = summarise(rows, Runs.of_sizes([7, 1])).confusion
    assert (cells.weight.tolist(), cells.squares.tolist()) == ([1, 6, 1], [1, 9 + 1 + 1 + 1, 1])
