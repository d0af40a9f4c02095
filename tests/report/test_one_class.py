import numpy as np
import pytest

from monitor.report.one_class import one_against_rest
from monitor.stats.metrics import measure
from monitor.stats.pooling import pool
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise
from monitor.tables import Rows


@pytest.mark.parametrize(("classes", "index"), [(2, 0), (2, 1), (4, 0), (4, 3)])
def test_the_class_keeps_its_metrics_when_pooled(classes, index):
    rng = np.random.default_rng(0)
    scores, weight = rng.dirichlet(np.ones(classes), 300), rng.random(300)
    columns = (None, scores[:, 1].copy()) if classes == 2 else tuple(scores.T.copy())
    label = rng.integers(0, classes + 1, 300)
    windows = summarise(
        Rows(classes, np.arange(300), label, scores.argmax(1), columns, weight, weight), Runs.of_sizes([100] * 3)
    )
    whole, reduced = measure(pool(windows)), measure(pool(one_against_rest(windows, index)))
    for metric, values in whole.classes.items():
        np.testing.assert_allclose(reduced.classes[metric][:, 1], values[:, index], atol=1e-12, err_msg=metric)
