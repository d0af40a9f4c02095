"""A model's rows as they stood at any moment of the past, from one read of its sources."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from monitor.config import Model
from monitor.engine.alike_rows import as_copies, can_merge, merged, without_scores
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.interface import Rejections, WindowPlan
from monitor.engine.join import keys_in
from monitor.engine.joined_rows import JoinedRows
from monitor.engine.key_index import NOT_FOUND, KeyIndex
from monitor.engine.keys import Keys
from monitor.engine.parts import SplitRows
from monitor.engine.questions import no_label
from monitor.engine.runner import concat, in_threads, row_count, take, where
from monitor.tables import Columns, Ints, Windows
from monitor.windows import EARLIEST, LATEST, NO_TIME

_ROWS_PER_MERGED_ROW = 8  # roughly. It only sizes the blocks of work


class PastRows:
    """A label is hidden until it arrived. The few ids that have several labels are joined anew each time."""

    def __init__(self, engine: EmbeddedEngine, plan: WindowPlan, steps: Ints) -> None:
        """`plan` has all the windows, and `steps` the ascending times that will be asked for."""
        model, parts = engine.query.model, SplitRows(engine.scanner)
        self._model, self._joiner, self._steps = model, engine.joiner, steps
        self._whole, self._counts = (JoinedRows.empty(engine.scanner, on_disk=parts.count > 1) for _ in range(2))
        self._edges = np.union1d(plan.starts, steps)
        revised_predictions: list[Columns] = []
        revised_outcomes: list[Columns] = []
        for predictions, unread in parts:
            outcomes = list(unread)
            labelling = outcomes if model.outcomes else predictions
            if model.has_label_times and model.predictions.id and labelling:
                revised = _repeated_keys(labelling)
                revised_predictions += _move_out(predictions, revised)
                revised_outcomes += _move_out(outcomes, revised)
            batches = self._joiner.join(predictions, outcomes).batches
            self._whole.add(batches)
            self._counts.add(list(in_threads(self._for_counting, batches)))
            del predictions, outcomes, labelling, batches  # before the next part is loaded
        self._revised = [[concat(own)] if own else [] for own in (revised_predictions, revised_outcomes)]

    def at(self, now: int) -> "RowsAt":
        predictions, outcomes = ([_hiding_labels(self._model, one, now) for one in own] for own in self._revised)
        predictions = [take(batch, batch["time"] < now) for batch in predictions]
        revised = self._joiner.join(predictions, outcomes).batches
        for_counts = list(map(as_copies if can_merge(self._model) else without_scores, revised))
        return RowsAt(
            _RowsUntil(**vars(self._whole), now=now, revised=revised),
            _RowsUntil(**vars(self._counts), now=now, revised=for_counts),
        )

    def days_changed(self) -> list[set[int]]:
        """For each step: the days of the windows that got a row or a label since the step before."""
        changed: list[set[int]] = [set() for _ in range(len(self._steps) + 1)]  # the last is for what comes later
        for batch in self._counts.between(EARLIEST, LATEST):
            day, time = self._model.calendar.days_of(batch["time"]), batch["time"]
            for moments in (time, np.maximum(batch.get("label_time", time), time)):
                pairs = np.unique(day * len(changed) + self._steps.searchsorted(moments, "right"))
                for pair in pairs.tolist():
                    changed[pair % len(changed)].add(pair // len(changed))
        return changed[:-1]

    def _for_counting(self, batch: Columns) -> Columns:
        return merged(self._model, batch, self._edges, self._steps) if can_merge(self._model) else without_scores(batch)


@dataclass(frozen=True, eq=False)
class _RowsUntil(JoinedRows):
    now: int
    revised: list[Columns]  # the joined rows of the ids that have several labels

    def between(self, start: int, end: int) -> Iterator[Columns]:
        settled = super().between(start, min(end, self.now)) if start < self.now else ()
        yield from (_hiding_labels(self.model, batch, self.now) for batch in settled)
        yield from filter(row_count, (take(one, (one["time"] >= start) & (one["time"] < end)) for one in self.revised))


@dataclass(frozen=True, eq=False)
class RowsAt:
    whole: _RowsUntil
    counts: _RowsUntil  # without scores

    def count(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        """Summaries without scores or delays, which are far quicker to make."""
        fewer = _ROWS_PER_MERGED_ROW if can_merge(self.counts.model) else 1
        return self.counts.summarise(replace(plan, rows=plan.rows // fewer))

    def days_revised_since(self, time: int) -> set[int]:
        """Like `PastRows.days_changed`, for the ids that have several labels."""
        times = [batch["time"][np.maximum(batch["time"], batch["label_time"]) >= time] for batch in self.whole.revised]
        return {day for own in times if len(own) for day in np.unique(self.whole.model.calendar.days_of(own)).tolist()}


def _repeated_keys(batches: list[Columns]) -> Keys:
    keys = keys_in(batches)
    return keys[KeyIndex(keys).shared]


def _move_out(batches: list[Columns], keys: Keys) -> list[Columns]:
    """Takes the rows with these keys out of the batches, and returns them."""
    moved, index = [], KeyIndex(keys)
    for position, batch in enumerate(batches if len(keys) else ()):
        is_moved = index.find(batch["key"]) != NOT_FOUND
        moved.append(where(batch, is_moved))
        batches[position] = where(batch, ~is_moved)
    return moved


def _hiding_labels(model: Model, rows: Columns, now: int) -> Columns:
    """Without the labels that were still to come."""
    if "label_time" not in rows or not (is_to_come := rows["label_time"] >= now).any():
        return rows
    label = np.where(is_to_come, no_label(model), rows["label"])
    return {**rows, "label": label, "label_time": np.where(is_to_come, NO_TIME, rows["label_time"])}
