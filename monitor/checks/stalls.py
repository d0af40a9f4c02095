"""Labels that have stopped for the rows predicted as one class, while those of another go on.

Flagged rows are often reviewed at once, and the others labelled by a feed of their own, such as chargebacks.
"""

import numpy as np

from monitor.config import Model
from monitor.results import LabelStall
from monitor.tables import Floats, Windows
from monitor.windows import NO_TIME

_MISSED_LABELS = 10  # a silence counts only if this many labels were expected during it


def label_stalls(model: Model, totals: Windows) -> tuple[LabelStall, ...]:
    """`totals` are the summaries of all rows, oldest first, final or not."""
    wait = model.labels_complete_after
    if wait is None or not len(totals):
        return ()
    # Without label times, a label is dated by its prediction. It then looks older by up to the labels' delay.
    times, lateness = totals.newest_label, 0
    if not model.has_label_times:
        times, lateness = np.where(_sourced(totals) > 0, totals.newest[:, None], NO_TIME), wait
    newest = times.max(axis=0)
    latest, stalls = int(newest.max()), []
    silent = np.flatnonzero((newest > NO_TIME) & (latest - newest > model.patience + lateness))
    labels = _sourced(totals).sum(axis=0) if len(silent) else np.empty(0)
    for index in silent.tolist():
        last, arrivals = int(newest[index]), np.unique(times[times[:, index] > NO_TIME, index])
        # The first labels arrive irregularly, so take the feed's usual gaps from the later half only.
        if latest - last <= 2 * np.diff(arrivals[(len(arrivals) - 1) // 2 :]).max(initial=0) + lateness:
            continue
        rows = np.append(0, np.cumsum(totals.predicted[:, index]))
        before, lately, due_before, due = rows[
            totals.start.searchsorted([last, latest - lateness, last - wait, latest - wait])
        ]
        # Expect no labels for a class that is no longer predicted, or that has only just been predicted again.
        unanswered = min(lately - before, due - due_before)
        if labels[index] * unanswered >= _MISSED_LABELS * max(before, 1e-300):
            stalls.append(LabelStall(model.answers[index], last))
    return tuple(stalls)


def _sourced(totals: Windows) -> Floats:
    """(N, K) by predicted class: about how many rows the source has labelled."""
    cells = totals.confusion
    labeled = cells.sum_by_predicted(cells.weight * cells.is_labeled)
    weight = np.where(labeled - totals.assumed > 1e-9 * labeled, labeled - totals.assumed, 0)
    return np.asarray(weight * (totals.sourced[:, None] / np.maximum(cells.total(weight), 1e-300)))
