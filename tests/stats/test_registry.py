"""What holds for every metric that is declared."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.stats.metrics import measure
from monitor.stats.ragged import Runs
from monitor.stats.registry import CLASS_METRICS, METRICS, Needs
from monitor.stats.summarise import summarise
from monitor.tables import Rows
from tests.builders import model_config

UNSCORED = {"predictions": {"path": "rows.parquet", "time": "ts", "predicted": "answer", "label": "label"}}


@pytest.fixture(scope="module")
def measured():
    """Of the same rows with and without their scores."""
    random, time = np.random.default_rng(0), np.zeros(400, np.int64)
    score = random.random(400)
    rows = Rows(2, time, (random.random(400) < score) * 1, (score > 0.5) * 1, (None, score), label_time=time + 1)
    both = (summarise(some, Runs.of_sizes([200, 200])) for some in (rows, replace(rows, scores=())))
    return [measure(windows, windows.take([0]), [[0, 1], [5, 0]]) for windows in both]


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_is_defined_when_it_has_what_it_needs(measured, name):
    scored, unscored = ((metrics.classes | metrics.overall)[name] for metrics in measured)
    assert scored.shape == ((2, 2) if METRICS[name] in CLASS_METRICS else (2,))
    assert np.isfinite(scored).all()
    expected = scored if METRICS[name].needs is Needs.COUNTS else np.full_like(scored, np.nan)
    assert np.array_equal(unscored, expected, equal_nan=True)
    if METRICS[name].interval:
        lower, upper = measured[0].intervals[name]
        assert ((lower < scored) & (scored < upper)).all()


@pytest.mark.parametrize("metric", CLASS_METRICS, ids=lambda metric: metric.name)
def test_the_config_takes_the_limits_that_a_metric_can_have(metric):
    def refusal(**settings):
        try:
            model_config(**settings)
        except InputError as error:
            return str(error)
        return ""

    for key, allowed in (("floors", metric.can_have_floor), ("ceilings", metric.can_have_ceiling)):
        limits = {key: {"1": {metric.name: 0.5}}}
        assert "Unknown metric" in refusal(**limits) if not allowed else not refusal(**limits)
        needs_scores = "needs `score`" in refusal(**limits, **UNSCORED, threshold=None)
        assert needs_scores == (allowed and metric.needs is not Needs.COUNTS)
