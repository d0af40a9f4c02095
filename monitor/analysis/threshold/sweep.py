"""What every threshold worth trying would have made of the rows. A *step* is one of them, counted from the highest."""

import math
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from monitor.analysis.threads import in_pieces
from monitor.stats.counts import ClassCounts
from monitor.stats.scores import ScoreTables
from monitor.tables import Floats, Ints, Rows

_MOST_STEPS = 2_000
_FEWEST_DIGITS, _MOST_DIGITS = 3, 8
_NO_TRIAL, _FAILURE, _SUCCESS = range(3)


def worth_trying(table: ScoreTables) -> Floats:
    """Descending. Lowering a threshold past other rows alone improves nothing, so these lie just under cases."""
    with_cases = np.flatnonzero(table.positives > 0)
    spread = np.linspace(0, len(with_cases) - 1, min(len(with_cases), _MOST_STEPS)).round().astype(int)
    places = np.union1d(with_cases[spread], [0])
    score, lower = table.score[places], table.score[np.minimum(places + 1, len(table.score) - 1)]
    return np.array(list(map(shortened, score.tolist(), lower.tolist())))


def shortened(score: float, next_lower: float) -> float:
    """In as few digits as flag the same rows, even if their scores have only 32 bits."""
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS):
        rounded = float(Context(digits, ROUND_FLOOR).create_decimal(repr(score)))
        if rounded > next_lower + 1e-6 * abs(rounded):
            return rounded
    return score


@dataclass(frozen=True, eq=False)
class SweptTrials:
    """The rows that can count towards one proportion, by time."""

    positions: Ints  # in the sweep
    time: Ints
    weight: Floats | None
    cluster: Ints | None
    flagged_from: Ints
    if_flagged: Ints  # no trial, a failure or a success
    otherwise: Ints
    steps: int

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice) -> "SweptTrials":
        columns: dict[str, Any] = {name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        return replace(self, **columns)

    def at(self, step: int) -> tuple[Floats, Floats]:
        """Each row's weight as a success, and as a trial."""
        outcome = np.where(self.flagged_from <= step, self.if_flagged, self.otherwise)
        weight = 1.0 if self.weight is None else self.weight
        return weight * (outcome == _SUCCESS), weight * (outcome != _NO_TRIAL)

    def sums(self, group: Ints | int = 0, groups: int = 1) -> tuple[Floats, Floats]:
        """Successes and failures, by group of rows and step."""
        shape = (groups, self.steps + 1, 3)
        place = (np.multiply(group, shape[1], dtype=np.intp) + self.flagged_from) * 3
        flagged, others = (
            np.bincount(place + outcome, self.weight, int(np.prod(shape))).reshape(shape).astype(np.float64)
            for outcome in (self.if_flagged, self.otherwise)
        )
        sums = _by_step(flagged, others)
        return sums[..., _SUCCESS], sums[..., _FAILURE]


@dataclass(frozen=True, eq=False)
class Sweep:
    rows: Rows  # labelled
    flagged_from: Ints  # the first step that flags each row; `steps` if none does
    if_flagged: Ints  # the row's class from then on
    otherwise: Ints
    steps: int

    @classmethod
    def of_decisions(cls, rows: Rows, predicted: Ints) -> "Sweep":
        """With one step."""
        return cls(rows, np.zeros(len(rows), np.int16), predicted, predicted, 1)

    def predicted(self, step: int) -> Ints:
        return np.where(self.flagged_from <= step, self.if_flagged, self.otherwise)

    def trials(self, class_index: int | None, metric: str, among: Ints | slice = slice(None)) -> SweptTrials:
        """Without a class, of accuracy."""
        rows, label = self.rows, self.rows.label[among]
        flagged, other = (
            _outcomes(label, own[among], class_index, metric) for own in (self.if_flagged, self.otherwise)
        )
        counting = np.flatnonzero(flagged | other)
        kept = counting if isinstance(among, slice) else among[counting]
        weight, cluster = (None if column is None else column[kept] for column in (rows.weight, rows.cluster))
        return SweptTrials(
            kept,
            rows.time[kept],
            weight,  # type: ignore[arg-type]
            cluster,  # type: ignore[arg-type]
            self.flagged_from[kept],
            flagged[counting],
            other[counting],
            self.steps,
        )

    def counts(self, class_index: int, group: Ints, groups: int) -> ClassCounts:
        """By group of rows and step."""
        shape, weight = (groups, self.steps + 1, 2, 2, 2), self.rows.weight

        def sums_of(rows: slice) -> Floats:
            cell = group[rows] * np.intp(shape[1]) + self.flagged_from[rows]
            for classes in (self.rows.label, self.if_flagged, self.otherwise):
                cell *= 2
                cell += classes[rows] == class_index
            return np.bincount(cell, None if weight is None else weight[rows], math.prod(shape)).astype(np.float64)

        sums = np.sum(in_pieces(sums_of, len(group)), axis=0).reshape(shape)
        cells = _by_step(sums.sum(axis=4), sums.sum(axis=3))
        (passed, alarms), (missed, caught) = np.moveaxis(cells, (2, 3), (0, 1))
        return ClassCounts(caught, missed, alarms, passed, np.zeros_like(caught), np.zeros_like(caught))


def _by_step(if_flagged: Floats, otherwise: Floats) -> Floats:
    """From sums by group and by the first step that flags a row, to what each step makes of all rows."""
    return np.asarray(if_flagged[:, :-1].cumsum(axis=1) + otherwise[:, :0:-1].cumsum(axis=1)[:, ::-1])


def _outcomes(label: Ints, predicted: Ints, class_index: int | None, metric: str) -> Ints:
    if class_index is None:
        return np.where(label == predicted, np.int8(_SUCCESS), np.int8(_FAILURE))
    is_case, is_said = label == class_index, predicted == class_index
    cells: list[Any] = [is_case & is_said, is_case & ~is_said, ~is_case & is_said, ~is_case & ~is_said, None, None]
    successes, failures = ClassCounts(*cells).trials(metric)
    return successes.view(np.int8) * _SUCCESS + failures.view(np.int8) * _FAILURE
