"""Summaries of one class against the rest, so that its chart costs the same however many classes there are."""

import numpy as np

from monitor.confusion import Confusion, opposite
from monitor.stats.counts import ClassCounts
from monitor.tables import Floats, Windows

_SCORE_COLUMNS = ("pr_auc", "pr_auc_variance", "roc_auc", "roc_auc_variance", "squared_error", "log_error")
_OWN_COLUMNS = (*_SCORE_COLUMNS, "hour_squares", "day_squares", "newest_label")


def one_against_rest(windows: Windows, index: int) -> Windows:
    """Two-class summaries in which class 1 is the given class. Only the metrics of class 1 are meaningful."""
    if windows.classes == 2 and index == 1:
        return windows

    def split(by_class: Floats) -> Floats:
        return np.stack((windows.confusion.others(by_class)[:, index], by_class[:, index]), axis=1)

    def matrix(cells: ClassCounts) -> Floats:
        rows = (
            (cells.true_negative, cells.false_positive),
            (cells.false_negative, cells.true_positive),
            (cells.pending_unflagged, cells.pending_flagged),
        )
        return np.array([[cell[:, index] for cell in row] for row in rows]).transpose(2, 0, 1)

    order = [opposite(index, windows.classes), index]
    sketch = windows.sketch[:, order]
    if windows.classes > 2:
        sketch[:, 0] = None
    return windows.replace(
        sketch=sketch,
        outlook=windows.outlook[:, order],
        confusion=Confusion.from_dense(
            matrix(ClassCounts.of(windows.confusion)), matrix(ClassCounts.of_plain_squares(windows.confusion))
        ),
        **{
            name: split(getattr(windows, name))
            for name in ("support", "assumed", "predicted", "rejected_cases", "rejected_labels")
        },
        **{name: getattr(windows, name)[:, order] for name in _OWN_COLUMNS},
    )
