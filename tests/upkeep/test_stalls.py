"""One label feed stalls and comes back, under a running daemon."""

import numpy as np
import pandas as pd
import pytest

from monitor.refresh.backtest import backtest
from monitor.report.status import notices
from monitor.windows import DAY, HOUR
from tests.builders import START
from tests.oracle import as_json, assert_same
from tests.upkeep.deployment import Deployment

ROWS, CASES = 100, 40


def deliver(site, day, *, recall, chargebacks=True):
    """Flagged rows are reviewed, and misses charged back. Returns the chargebacks."""
    row = np.arange(ROWS)
    time = START + day * DAY + np.random.default_rng(day).integers(0, 20 * HOUR, ROWS)
    is_flagged = (row < recall * CASES) | (row >= ROWS - 5)
    rows = pd.DataFrame({"id": day * ROWS + row, "ts": time, "score": np.where(is_flagged, 0.9, 0.1)})
    rows = rows.assign(label=(row < CASES) * 1, known=time + HOUR, region="eu", email="")
    missed = rows[~is_flagged & (row < CASES)]
    site.predictions.add(rows)
    site.outcomes.add(pd.concat([rows[is_flagged], missed]) if chargebacks else rows[is_flagged])
    site.now = START + (day + 1) * DAY
    return missed


@pytest.mark.parametrize("storage", ["parquet", "sqlite"])
def test_a_page_outlasts_the_stall_and_clears_once_the_feed_shows_a_recovery(tmp_path, storage):
    with Deployment(tmp_path, storage, unlabeled_as=0, labels_complete_after="1d") as site:
        for day in range(10):
            deliver(site, day, recall=0.4)
        held_back = []
        for day in range(10, 24):
            held_back.append(deliver(site, day, recall=0.95, chargebacks=False))
            result = site.refresh()
            assert result.breached
            assert_same(as_json(result), site.evaluated())
        assert result.versions[0].windows.final.sum() == 8
        assert "rows predicted as 0 have had no label since 2026-01-10" in notices(result)[0]
        [page] = backtest(site.config.models["m"], site.now).alerts
        assert page.incident.cleared is None

        site.outcomes.add(pd.concat(held_back))
        result = site.refresh()
        assert (result.breached, result.stale, result.versions[0].windows.final.sum()) == (False, False, 22)
        assert_same(as_json(result), site.evaluated())
