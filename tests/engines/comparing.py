"""Whether two refreshes gave the same results: exactly, or within 0.002 for areas that are pooled from sketches."""

import dataclasses

import numpy as np

from monitor.stats.calibration import OddsBins, Reliability
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of
from monitor.tables import Scoring
from tests.builders import all_summaries


def _ordered(summaries):
    keys = zip(
        summaries.start, *(map(str, getattr(summaries, n)) for n in ("version", "segment", "value")), strict=True
    )
    return summaries.take([position for _, position in sorted((key, n) for n, key in enumerate(keys))])


def _areas(tables):
    together = ScoreTables.from_entries(
        Runs.of_sizes([len(tables.score)]), tables.score, tables.positives, tables.negatives
    )
    return np.concatenate((tables.pr_auc(), tables.roc_auc(), together.pr_auc(), together.roc_auc()))


def _sums(tables):
    mass = tables.positives + tables.negatives
    return [tables.runs.sum(terms) for terms in (tables.positives, tables.negatives, mass * tables.score)]


def assert_same_results(found, expected):
    mine, exact = _ordered(all_summaries(found.record)), _ordered(all_summaries(expected.record))
    assert len(exact)
    for name, column in vars(exact).items():
        if name == "confusion":
            for part, cells in vars(column).items():
                np.testing.assert_allclose(getattr(mine.confusion, part), cells, rtol=1e-9, atol=1e-9, err_msg=part)
        elif name == "scoring":
            assert mine.scoring is column
        elif name.endswith("variance"):
            np.testing.assert_allclose(getattr(mine, name), column, rtol=0.1, atol=1e-5, err_msg=name)
        elif column.dtype.kind == "f":
            np.testing.assert_allclose(getattr(mine, name), column, rtol=1e-9, atol=1e-9, err_msg=name)
        elif name not in ("sketch", "outlook"):
            np.testing.assert_array_equal(getattr(mine, name), column, name)
    for index in range(exact.classes):
        outlooks = [sketches_of(side.outlook, index) for side in (mine, exact)]
        np.testing.assert_allclose(*map(_sums, outlooks), rtol=1e-9, atol=1e-7)
        tables = [sketches_of(side.sketch, index) for side in (mine, exact)]
        np.testing.assert_allclose(*map(_areas, tables), atol=0.002)
        if exact.scoring is not Scoring.RAW:
            np.testing.assert_allclose(*(dataclasses.astuple(Reliability.of(side)) for side in tables), atol=1e-7)
            np.testing.assert_allclose(*(OddsBins.of(side, np.ones(len(exact))).rows for side in tables), atol=1e-7)
    assert found.record.quality.rejected == expected.record.quality.rejected
    states = [
        [[check.state for check in version.checks] for version in side.result.versions] for side in (found, expected)
    ]
    assert states[0] == states[1]
