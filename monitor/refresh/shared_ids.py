"""Versions that score the same ids though none is named as a shadow. Their rows then outnumber the live ones."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.tables import Windows
from monitor.windows import Span
from monitor.wording import listing, plural, stretch_of_time


@dataclass(frozen=True)
class SharedIds:
    rows_by_version: dict[str, int]  # in the windows where ids are shared, by each version's first such window
    repeats: int  # rows whose id another version scored first
    span: Span

    @classmethod
    def among(cls, model: Model, summaries: Windows) -> "SharedIds | None":
        """Of unsegmented summaries, ordered by start: those of each version, and of all together."""
        if not (model.predictions.version and model.predictions.id):
            return None
        totals, deciding = summaries.of_version(None), summaries.version != np.array(None)
        for entry in model.shadow:
            start, end = entry.span
            deciding &= (summaries.version != entry.version) | (summaries.end <= start) | (summaries.start >= end)
        own = summaries.where(deciding)
        starts, window = np.unique(own.start, return_inverse=True)
        repeats = np.bincount(window, own.rows, len(starts))
        repeats[np.isin(starts, totals.start)] -= totals.rows[np.isin(totals.start, starts)]
        if not len(own := own.where((repeats[window] > 0) & (own.rows > 0))):
            return None
        rows = {name: int(own.rows[found].sum()) for (name,), found in own.indexes_by("version").items()}
        return cls(rows, int(repeats[repeats > 0].sum()), Span(int(own.start[0]), int(own.end[-1])))

    @property
    def is_routine(self) -> bool:
        """Whether a version makes a habit of it, unlike a few requests that are retried during a release."""
        return len(self.rows_by_version) > 1 and 2 * self.repeats >= min(self.rows_by_version.values())

    def warning(self, model: Model) -> str:
        names = list(self.rows_by_version)
        return (
            f"ids are scored by more than one version ({listing(names, 10)}). All versions together count each id "
            "once, as it was scored first, and every version can page. If one does not decide, name it: "
            f"`shadow: [{names[-1]}]` or, if it has gone live since, "
            f"`shadow: [{{version: {names[-1]}, until: DATE}}]`. "
            "If these are different cases, add the version's column to `id`. "
            f"For example, {plural(self.repeats, 'row')} repeated an id {stretch_of_time(model.calendar, *self.span)}."
        )
