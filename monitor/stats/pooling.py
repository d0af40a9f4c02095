"""Adding summaries up without their rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of
from monitor.stats.summarise import with_scores
from monitor.stats.tally import Tally
from monitor.tables import Ints, Windows

_OPERATIONS: dict[np.ufunc, str] = {
    np.add: "rows labeled sourced unscored support assumed predicted delay_sum delay_count "
    "rejected_cases rejected_labels hour_squares day_squares",
    np.minimum: "start final",
    np.maximum: "end kept newest newest_label delay_max",
}
_AREAS = ("pr_auc", "pr_auc_variance", "roc_auc", "roc_auc_variance")


def pool(windows: Windows, groups: Sequence[Ints] | None = None, *, areas: bool = True) -> Windows:
    """One summary per non-empty group of positions, or one of all the summaries.

    Areas come within 0.002 of exact, and everything else is exact. Pass `areas=False` for segments of a model that
    does not keep their areas poolable: they are then undefined.
    """
    if groups is None:
        groups = [np.arange(len(windows))] if len(windows) else []
    if not groups:
        return windows.take(slice(0))
    runs = Runs.of_sizes([len(group) for group in groups])
    members = windows.take(np.concatenate(groups))
    firsts = members.take(runs.bounds[:-1])
    columns: dict[str, Any] = {
        name: runs.reduce(operation, getattr(members, name))
        for operation, names in _OPERATIONS.items()
        for name in names.split()
    }
    cells = members.confusion
    tally = Tally(Runs(cells.bounds[runs.bounds]), windows.classes, cells.true, cells.predicted, cells.questions)
    columns["confusion"] = tally.weighted(cells.weight, cells.squares)
    pooled = Windows.blank(len(runs), windows.classes).replace(
        version=firsts.version, segment=firsts.segment, value=firsts.value, scoring=members.scoring, **columns
    )
    if not members.has_scores:
        return pooled

    def tables_of(index: int) -> ScoreTables:
        parts = sketches_of(members.sketch, index)
        return ScoreTables.from_entries(
            Runs(parts.runs.bounds[runs.bounds]), parts.score, parts.positives, parts.negatives
        )

    mirrors = [any(sketch is None for sketch in column) for column in members.sketch.T]
    pooled = with_scores(pooled, [index for index, mirror in enumerate(mirrors) if not mirror], tables_of)
    alone = (runs.sizes == 1)[:, None]  # a group of one keeps its exact areas
    exact = {
        name: np.where(alone, getattr(firsts, name), getattr(pooled, name) if areas else np.nan) for name in _AREAS
    }
    return pooled.replace(squared_error=runs.sum(members.squared_error), log_error=runs.sum(members.log_error), **exact)
