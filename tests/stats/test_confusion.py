"""Sparse confusion matrices against dense ones."""

import numpy as np
import pytest

from monitor.stats.counts import ClassCounts
from monitor.stats.differences import results_differ
from monitor.stats.metrics import measure
from monitor.stats.pooling import pool
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise
from monitor.tables import Rows, Windows
from tests.builders import from_matrices, scaled

SIZES = [0, 40, 1, 0, 300, 7, 0]


@pytest.fixture(params=[2, 5, 200])
def both(request):
    """Summaries, and their dense matrices. Some rows weigh nothing."""
    classes, count, random = request.param, sum(SIZES), np.random.default_rng(0)
    label, predicted = random.integers(0, classes + 1, count), random.integers(0, classes, count)
    weight = random.integers(0, 4, count) / 2
    dense = np.zeros((len(SIZES), classes + 1, classes))
    np.add.at(dense, (np.repeat(np.arange(len(SIZES)), SIZES), label, predicted), weight)
    rows = Rows(classes, np.zeros(count, np.int64), label, predicted, (), weight, weight)
    return summarise(rows, Runs.of_sizes(SIZES)), dense


def test_only_filled_cells_are_held(both):
    summaries, dense = both
    assert np.array_equal(summaries.confusion.dense(), dense)
    assert len(summaries.confusion.weight) == np.count_nonzero(dense)
    assert summaries.rows.tolist() == SIZES


@pytest.mark.parametrize(
    "selection",
    [
        slice(2, 5),
        slice(5, 2),
        slice(-3, None),
        slice(9, None),
        slice(None, None, -2),
        [4, 4, -6],
        [],
        np.arange(7) > 3,
    ],
)
def test_matrices_are_chosen_as_from_an_array(both, selection):
    summaries, dense = both
    joined = Windows.concat([summaries.take(selection), summaries])
    assert np.array_equal(joined.confusion.dense(), np.concatenate((dense[selection], dense)))


def test_pooling_adds_matrices(both):
    summaries, dense = both
    groups = [np.array([0, 3]), np.array([4, 1, 2]), np.array([5])]
    assert np.array_equal(pool(summaries, groups).confusion.dense(), [dense[group].sum(axis=0) for group in groups])


def test_margins_and_costs(both):
    summaries, dense = both
    counts, labeled = ClassCounts.of(summaries.confusion), dense[:, :-1]
    hits = labeled.diagonal(axis1=1, axis2=2)
    assert np.array_equal(counts.true_positive, hits)
    assert np.array_equal(counts.false_negative, labeled.sum(axis=2) - hits)
    assert np.array_equal(counts.false_positive, labeled.sum(axis=1) - hits)
    assert np.array_equal(counts.pending_flagged, dense[:, -1])
    costs = np.arange(summaries.classes**2.0).reshape(summaries.classes, -1)
    cost = measure(summaries, costs=costs).overall["cost"]
    assert np.array_equal(np.nan_to_num(cost), (labeled * costs).sum(axis=(1, 2)))


def test_errors_that_move_between_cells_are_a_difference_though_the_margins_stay():
    one_way, other_way = (np.vstack((np.roll(np.eye(3), shift, axis=1), np.zeros(3))) for shift in (1, 2))
    old = from_matrices(np.array([one_way, one_way, one_way, one_way]))
    new = from_matrices(np.array([one_way, other_way, one_way + other_way, one_way]))
    assert results_differ(old, new).tolist() == [False, True, True, False]


def test_marks_and_rounding_are_no_difference(both):
    summaries, _ = both
    rounded = summaries.replace(confusion=scaled(summaries.confusion, 1 + 1e-15), final=~summaries.final)
    assert not results_differ(summaries, rounded).any()
    heavier = summaries.replace(confusion=scaled(summaries.confusion, 1.001))
    assert np.array_equal(results_differ(summaries, heavier), summaries.confusion.sizes > 0)
