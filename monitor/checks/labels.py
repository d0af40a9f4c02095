"""Finds reasons why the labels of a series of windows cannot be trusted for a metric."""

import numpy as np

from monitor.checks import selection
from monitor.checks.batch import Part
from monitor.checks.running_totals import RunningTotals
from monitor.checks.selection import LABELED, PENDING, SUPPORT, TERMS
from monitor.config import Model
from monitor.tables import Floats
from monitor.windows import DAY, EARLIEST, LATEST

_EXPECTED_CASES = 10
_RECENT = (7 * DAY, 28 * DAY)  # a week detects a large change in labelling quickly, and a month detects a small one


class Labels:
    def __init__(self, model: Model, usual: Floats | None) -> None:
        """`usual` holds the baseline's `coverage_terms`. If it is None, all final windows are used instead."""
        self._model, self._usual = model, usual
        self._closed = RunningTotals(1)  # 1 for each window that is provisional
        self._final = RunningTotals(len(model.answers) * TERMS)
        self._first_sampled = LATEST
        self._assess()

    @property
    def newest_end(self) -> int | None:
        return self._closed.ends[-1] if len(self._closed) else None

    def update(self, changed_from: int, part: Part) -> None:
        self._closed.rewind(changed_from)
        self._closed.extend(part.start, part.end, np.where(part.batch.windows.final[part.positions, None], 0.0, 1.0))
        self._final.rewind(changed_from)
        if self._first_sampled >= changed_from:
            self._first_sampled = LATEST
        if len(final := part.final):
            terms, is_sampled = part.batch.coverage[final.positions], part.batch.is_sampled[final.positions]
            self._final.extend(final.start, final.end, selection.evened(terms, is_sampled).reshape(len(final), -1))
            self._first_sampled = int(final.start[is_sampled.any(axis=1)].min(initial=self._first_sampled))
        self._assess()

    def doubt(self, class_index: int, metric: str, now: int) -> str | None:
        """A key of `sentences.REASONS`, or None."""
        model, closed = self._model, self._closed
        old = closed.position(now - model.patience - model.window.nominal)
        if model.labels_complete_after is None and closed.over(0, old).item():
            return "never_final"
        ever = selection.of_question(self._ever, class_index, model.questions)
        # Precision looks at one predicted class alone, so it does not mind how the others were labelled.
        if metric != "precision" and selection.only_flagged_labeled(ever):
            return "only_flagged_labeled"
        if selection.only_one_class_labeled(ever):
            return "one_class_labeled"
        if self._only_tagged:
            return "only_tagged_labeled"
        if metric == "accuracy":
            return "uneven_labels" if self._uneven else None
        if metric != "precision" and class_index in self._uneven:
            return "uneven_labels"
        terms = (SUPPORT, LABELED) if metric == "precision" else (SUPPORT,)
        return "no_cases" if any(self._vanished(class_index, term) for term in terms) else None

    def _assess(self) -> None:
        final = self._final
        self._ever = final.over(0, len(final)).reshape(-1, TERMS)
        self._only_tagged = self._model.multi_label and selection.only_tagged_labeled(self._ever, self._model.questions)
        self._uneven: set[int] = set()
        if self._ever[:, PENDING].any():
            # Once reviews are sampled, ignore how rows were labelled before.
            began = EARLIEST if self._first_sampled == LATEST else self._first_sampled
            firsts = (final.position(max(final.starts[-1] - span, began)) for span in _RECENT)
            recent = np.stack([final.over(first, len(final)) for first in firsts])
            uneven = selection.unevenly_labeled(recent.reshape(len(_RECENT), -1, TERMS), self._model.questions)
            self._uneven = set(uneven.nonzero()[1].tolist())

    def _vanished(self, class_index: int, term: int) -> bool:
        final, usual = self._final, self._ever if self._usual is None else self._usual
        first = final.newest_with(class_index * TERMS + term) + 1
        if first == len(final):
            return False
        rows = final.over(first, len(final), slice(SUPPORT, None, TERMS)).sum()
        return bool(rows * usual[class_index, term] >= _EXPECTED_CASES * usual[:, term].sum() > 0)
