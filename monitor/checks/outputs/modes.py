"""How many rows share the commonest score, or have none."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of
from monitor.tables import Bools, Floats, Ints, Scoring, Windows


@dataclass(frozen=True, eq=False)
class Modes:
    """(N, scored classes): each window's commonest score, and the rows that have it."""

    score: Floats
    rows: Floats

    @classmethod
    def of(cls, model: Model, windows: Windows) -> "Modes":
        tables = [sketches_of(windows.outlook, index) for index in _scored_classes(model)]
        score, mass = (np.stack(parts, axis=1) for parts in zip(*map(_heaviest, tables), strict=True))
        total = np.stack([one.runs.sum(one.positives + one.negatives) for one in tables], axis=1)
        if model.scoring is Scoring.CONFIDENCE:  # each row is in the table of one class only
            total = total.sum(axis=1, keepdims=True)
        return cls(score, np.nan_to_num(ratio(mass, total)) * windows.rows[:, None])

    @property
    def are_known(self) -> Bools:
        """False for windows that an earlier release stored without their scores' spread."""
        return np.asarray(self.rows.any(axis=1))

    def continued(self, kept: int, later: "Modes") -> "Modes":
        return Modes(np.concatenate((self.score[:kept], later.score)), np.concatenate((self.rows[:kept], later.rows)))

    def sharing_one(self, model: Model, members: Ints, runs: Runs) -> Floats:
        """(runs of windows, questions): how many rows share one score.

        With exclusive classes, this is the smallest such count over the classes.
        """
        score, rows = self.score[members], self.rows[members]
        if model.scoring is Scoring.CONFIDENCE:
            return _pooled(Runs(runs.bounds * score.shape[1]), score.ravel(), rows.ravel())[:, None]
        by_class = np.stack([_pooled(runs, *own) for own in zip(score.T, rows.T, strict=True)], axis=1)
        return by_class if model.multi_label else by_class.min(axis=1, keepdims=True)


def _scored_classes(model: Model) -> list[int]:
    if model.has_one_score and model.positive_index is not None:
        return [model.positive_index]
    return list(range(len(model.classes)))


def _pooled(runs: Runs, score: Floats, rows: Floats) -> Floats:
    if len(runs) == len(rows):
        return rows
    return _heaviest(ScoreTables.from_entries(runs, score, rows, np.zeros(len(rows))))[1]


def _heaviest(tables: ScoreTables) -> tuple[Floats, Floats]:
    """The score and the weight of each table's heaviest entry; 0 for an empty table."""
    mass = tables.positives + tables.negatives
    most = tables.runs.reduce(np.maximum, mass)
    score = tables.runs.reduce(np.maximum, np.where(mass == tables.runs.spread(most), tables.score, -np.inf))
    return score, most
