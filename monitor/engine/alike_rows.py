"""Rows that count alike, merged into one with a number of `copies`. A replay then counts thousands, not millions."""

import numpy as np

from monitor.config import Model
from monitor.engine.keys import fingerprints
from monitor.engine.questions import no_label
from monitor.engine.runner import take
from monitor.stats.ragged import Runs
from monitor.tables import Columns, Ints
from monitor.windows import HOUR

_TIMES = ("time", "label_time")


def can_merge(model: Model) -> bool:
    return not (model.predictions.weight or model.predictions.cluster or (model.outcomes and model.outcomes.weight))


def without_scores(joined: Columns) -> Columns:
    return {alias: column for alias, column in joined.items() if not alias.startswith(("score_", "key", "file"))}


def as_copies(joined: Columns) -> Columns:
    """Each row as one copy."""
    return {**without_scores(joined), "copies": np.ones(len(joined["time"]), np.int64)}


def merged(model: Model, joined: Columns, edges: Ints, steps: Ints) -> Columns:
    """Rows merge if they share an hour, a stretch between `edges`, and the step by which their label had arrived.

    The newest of their times stand for all. Rejected rows stay apart, since they are counted one by one.
    """
    rows = without_scores(joined)
    is_rejected = (rows["fault"] > 0) | (rows["label"] > no_label(model))
    traits = [column for alias, column in rows.items() if alias not in _TIMES]
    traits += [rows["time"] // HOUR, edges.searchsorted(rows["time"], "right"), np.cumsum(is_rejected) * is_rejected]
    if "label_time" in rows:
        traits.append(steps.searchsorted(rows["label_time"], "right"))
    kinds = fingerprints(traits)
    order = np.argsort(kinds)
    runs = Runs.of_equal(kinds.take(order))
    newest = {alias: runs.reduce(np.maximum, rows[alias].take(order)) for alias in _TIMES if alias in rows}
    return {**take(rows, order[runs.bounds[:-1]]), **newest, "copies": runs.sizes}
