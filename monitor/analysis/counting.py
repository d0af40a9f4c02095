"""Counts of marked rows."""

import numpy as np

from monitor.stats.ragged import Runs
from monitor.tables import Bools, Ints

_LONG_RUN = 1_000


def count_by_run(runs: Runs, is_marked: Bools) -> Ints:
    """As `Runs.sum`, which would first make a whole number of every mark."""
    if len(is_marked) < _LONG_RUN * len(runs):
        return runs.sum(is_marked.astype(np.int64))
    return np.array([np.count_nonzero(is_marked[run]) for run in runs.slices()], np.int64)
