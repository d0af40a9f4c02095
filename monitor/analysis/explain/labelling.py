"""Stretches of time whose labels hide misses, such as those before reviews began.

Stretches are judged and not windows, since a window may lack a review or a reported miss by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from monitor.analysis.caveats import selection_in
from monitor.analysis.counting import count_by_run
from monitor.analysis.explain.falls import by_window
from monitor.analysis.sample import Sample
from monitor.analysis.stability.series import change_points
from monitor.checks.sentences import REASONS
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise
from monitor.windows import EARLIEST, LATEST, Span

_BETTER = 1.5  # times the coverage


@dataclass(frozen=True)
class _Stretch:
    span: Span
    coverage: float  # the share that has a label, of the rows with the commonest prediction: misses go there
    selection: str | None

    @property
    def is_fair(self) -> bool:
        """Where only cases get a label, the missed ones get it too."""
        return self.selection in (None, REASONS["one_class_labeled"])

    def flatters_beside(self, others: Sequence["_Stretch"]) -> bool:
        """Labels that flatter every day alike can still show a fall."""
        return not self.is_fair and any(
            (one.is_fair and one.coverage > 0) or one.coverage > _BETTER * self.coverage for one in others
        )


def blind_spans(rows: Sample, unsettled_since: int | None) -> list[Span]:
    """Labels that are still arriving flatter the newest rows most. That feigns no fall, so those stay."""
    cut = unsettled_since or LATEST
    settled, waiting = _stretches(rows.between(EARLIEST, cut)), _stretches(rows.between(cut, LATEST))
    blind = [one for one in settled if one.selection == REASONS["only_flagged_labeled"] or one.flatters_beside(settled)]
    blind += [one for at, one in enumerate(waiting) if one.flatters_beside(waiting[at + 1 :])]
    return [one.span for one in blind]


def _stretches(sample: Sample) -> list[_Stretch]:
    """Each has a steady coverage. None if every row has a label, or no row has."""
    rows = replace(sample.cases.rows, scores=(), label_time=None)
    is_sourced = sample.pick(rows.label) < rows.classes
    if rows.assumed is not None:
        is_sourced &= ~sample.pick(rows.assumed)
    if is_sourced.all() or not is_sourced.any():
        return []
    rows = rows.take(sample.selection)
    is_passed = rows.predicted == np.bincount(rows.predicted).argmax()
    windows = by_window(sample)
    passed, labeled = (count_by_run(windows, marks).astype(np.float64) for marks in (is_passed, is_passed & is_sourced))
    used = np.flatnonzero(passed)
    changes = windows.bounds[used[change_points(labeled[used] / passed[used], passed[used])]]
    return [
        _Stretch(
            Span(int(rows.time[first]), int(rows.time[end - 1]) + 1),
            float(is_sourced[first:end][is_passed[first:end]].mean()),
            selection_in(summarise(rows.take(slice(first, end)), Runs.of_sizes([end - first]))),
        )
        for first, end in pairwise([0, *changes.tolist(), len(rows)])
    ]
