"""A model's rows as they stood at any moment of the past, from one read of its sources."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor import progress
from monitor.config import Model
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.joined_rows import JoinedRows, Parts
from monitor.engine.key_index import NOT_FOUND, KeyIndex
from monitor.engine.keys import Keys
from monitor.engine.questions import no_label
from monitor.engine.runner import concat, in_threads, row_count, take
from monitor.tables import Columns, Ints
from monitor.windows import EARLIEST, LATEST, NO_TIME


class PastRows:
    """A label is hidden until it arrived. The few ids that have several labels are joined anew each time."""

    def __init__(self, engine: EmbeddedEngine) -> None:
        model, parts = engine.query.model, Parts(engine.scanner)
        self._model, self._joiner = model, engine.joiner
        self._settled = JoinedRows.empty(engine.scanner, on_disk=parts.count > 1)
        revised_predictions: list[Columns] = []
        revised_outcomes: list[Columns] = []
        for predictions, unread in parts:
            outcomes = list(unread)
            labelling = outcomes if model.outcomes else predictions
            if model.has_label_times and model.predictions.id and labelling:
                keys = np.concatenate([batch["key"] for batch in labelling])
                revised = keys[KeyIndex(keys).shared]
                revised_predictions += _move_out(predictions, revised)
                revised_outcomes += _move_out(outcomes, revised)
            with progress.step("Joining"):
                self._settled.add(self._joiner.join(predictions, outcomes).batches)
        self._revised = [[concat(own)] if own else [] for own in (revised_predictions, revised_outcomes)]

    def at(self, now: int) -> "RowsAt":
        predictions, outcomes = ([_hiding_labels(self._model, one, now) for one in own] for own in self._revised)
        predictions = [take(batch, batch["time"] < now) for batch in predictions]
        revised = self._joiner.join(predictions, outcomes).batches
        return RowsAt(**vars(self._settled), now=now, revised=revised)

    def days_changed(self, steps: Ints) -> list[set[int]]:
        """For each of some ascending times: the days of the windows that got a row or a label since the one before."""
        calendar, count = self._model.calendar, len(steps) + 1

        def changes(batch: Columns) -> Ints:
            day, time = calendar.days_of(batch["time"]).astype(np.int64), batch["time"]
            moments = [time, np.maximum(batch["label_time"], time)] if "label_time" in batch else [time]
            return np.unique(
                np.concatenate([np.unique(day * count + steps.searchsorted(own, "right")) for own in moments])
            )

        found = [np.empty(0, np.int64), *map(changes, self._settled.between(EARLIEST, LATEST))]
        changed: list[set[int]] = [set() for _ in range(count)]
        for pair in np.unique(np.concatenate(found)).tolist():
            changed[pair % count].add(pair // count)
        return changed[:-1]


@dataclass(frozen=True, eq=False)
class RowsAt(JoinedRows):
    now: int
    revised: list[Columns]  # the joined rows of the ids that have several labels

    def between(self, start: int, end: int) -> Iterator[Columns]:
        settled = list(super().between(start, min(end, self.now))) if start < self.now else []
        yield from in_threads(lambda batch: _hiding_labels(self.model, batch, self.now), settled)
        yield from filter(row_count, (take(one, (one["time"] >= start) & (one["time"] < end)) for one in self.revised))

    def days_revised_since(self, time: int) -> set[int]:
        """Like `PastRows.days_changed`, for the ids that have several labels."""
        times = [batch["time"][np.maximum(batch["time"], batch["label_time"]) >= time] for batch in self.revised]
        return {day for own in times if len(own) for day in np.unique(self.model.calendar.days_of(own)).tolist()}


def _move_out(batches: list[Columns], keys: Keys) -> list[Columns]:
    """Takes the rows with these keys out of the batches, and returns them."""
    moved, index = [], KeyIndex(keys)
    for position, batch in enumerate(batches if len(keys) else ()):
        is_moved = index.find(batch["key"]) != NOT_FOUND
        moved.append(take(batch, np.flatnonzero(is_moved)))
        batches[position] = take(batch, np.flatnonzero(~is_moved))
    return moved


def _hiding_labels(model: Model, rows: Columns, now: int) -> Columns:
    """Without the labels that were still to come."""
    if "label_time" not in rows or not (is_to_come := rows["label_time"] >= now).any():
        return rows
    label = np.where(is_to_come, no_label(model), rows["label"])
    return {**rows, "label": label, "label_time": np.where(is_to_come, NO_TIME, rows["label_time"])}
