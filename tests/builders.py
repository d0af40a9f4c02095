"""Small configs and summaries for tests."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.config import config_from
from monitor.confusion import Confusion
from monitor.stats.ragged import Runs
from monitor.stats.summarise import from_counts, summarise
from monitor.tables import Rows, Windows
from monitor.windows import DAY

START = 1_767_225_600_000_000  # 2026-01-01


def model_config(folder=Path(), name="m", **settings):
    """A two-class model over `rows.parquet`, with any keys replaced. None removes a key."""
    defaults = {"predictions": {"path": "rows.parquet", "time": "ts", "score": "score", "label": "label"}}
    return config_from({"models": {name: defaults | {"threshold": 0.5} | settings}}, folder).models[name]


def all_summaries(record):
    """Of whole windows and of segments."""
    return Windows.concat([record.windows, record.segments.load()]).by_start()


def daily_summaries(day, label, score, threshold=0.5, weight=None):
    """Final two-class summaries, one per distinct `day` (ascending, 0 is START). Label 2 is unlabelled."""
    days, sizes = np.unique(day, return_counts=True)
    score = np.ascontiguousarray(score, float)
    rows = Rows(
        2, START + np.asarray(day) * DAY, np.asarray(label), (score >= threshold) * 1, (None, score), weight, weight
    )
    start = START + days * DAY
    return summarise(rows, Runs.of_sizes(sizes)).replace(start=start, end=start + DAY, final=np.ones(len(days), bool))


def from_matrices(counts):
    """Summaries from (N, K + 1, K) counts of rows that weigh 1."""
    confusion = Confusion.from_dense(counts, counts)
    return from_counts(confusion, confusion)


def scaled(confusion, factor):
    """With the weight of each row multiplied: by one factor, or by its cell's in a (K + 1, K) array."""
    factor = np.broadcast_to(factor, (confusion.classes + 1, confusion.classes))[confusion.true, confusion.predicted]
    return replace(confusion, weight=confusion.weight * factor, squares=confusion.squares * factor**2)
