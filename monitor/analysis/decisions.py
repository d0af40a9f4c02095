"""What thresholds make of rows in memory, by the rules that `engine.decisions` writes as SQL."""

from collections.abc import Mapping, Sequence

import numpy as np

from monitor.config import Model, Threshold
from monitor.config.values import segment_value
from monitor.refresh.cases import Cases, Column, Texts
from monitor.tables import Bools, Floats, Ints, Rows

Cuts = Floats | float  # thresholds on the inner scale, where higher is likelier. NaN: the row has none.


def columns_to_decide(model: Model) -> Sequence[str]:
    """Those that thresholds name."""
    return model.threshold_columns


def in_force(entries: Sequence[Threshold], time: int) -> list[Threshold]:
    """The entries that decide some row at a time, without their dates."""
    begun = [
        entry.model_copy(update={"start": None})
        for index, entry in enumerate(entries)
        if index == 0 or entry.start is None or entry.start <= time
    ]
    return [entry for index, entry in enumerate(begun) if not any(one.overrides(entry) for one in begun[index + 1 :])]


def applies_to(entry: Threshold, cases: Cases) -> Bools:
    """Whatever its date and class."""
    applies = np.ones(len(cases.rows), bool)
    if entry.version and cases.version is not None:
        applies &= _is_among(cases.version, entry.version)
    for column, values in entry.where.items():
        applies &= _is_among(cases.columns[column], values)
    return applies


def _is_among(column: Column, names: Sequence[str]) -> Bools:
    values, codes = (
        (column.values, column.codes) if isinstance(column, Texts) else np.unique(column, return_inverse=True)
    )
    return np.array([not {value, segment_value(str(value))}.isdisjoint(names) for value in values], bool)[codes]


def cuts_of(model: Model, entries: Sequence[Threshold], cases: Cases) -> dict[int, Cuts]:
    """By class, of those that have an entry. The last entry that applies to a row wins."""
    cuts: dict[int, Cuts] = {}
    for entry in entries:
        index = class_cut_by(model, entry)
        cut = model.as_logged(entry.value, index)  # which is its own inverse
        cuts[index] = cut if entry.is_general else np.where(applies_to(entry, cases), cut, cuts.get(index, np.nan))
    return cuts


def class_cut_by(model: Model, entry: Threshold) -> int:
    return model.classes.index(str(entry.class_name)) if model.positive_index is None else model.positive_index


def reaches(score: Floats, cuts: Cuts) -> Bools:
    """A score that was logged in 32 bits reaches the threshold that has its digits."""
    with np.errstate(over="ignore"):
        return np.asarray((score >= cuts) | (score == np.float32(cuts)))


def decide(model: Model, rows: Rows, cuts: Mapping[int, Cuts]) -> Ints:
    """Each row's class. One that reaches its threshold goes first, then those without one, and last the rest."""
    if (positive := model.positive_index) in cuts and positive is not None:
        return np.where(reaches(rows.score(positive), cuts[positive]), np.int8(positive), np.int8(1 - positive))
    winner, best_rank, best_score = np.zeros(len(rows), np.int16), np.full(len(rows), -1), np.zeros(len(rows))
    for index in range(rows.classes):
        score, cut = rows.score(index), cuts.get(index, np.nan)
        rank = np.where(np.isnan(cut), 1, 2 * reaches(score, cut)) if index in cuts else 1
        wins = (rank > best_rank) | ((rank == best_rank) & (score > best_score))
        winner[wins], best_rank, best_score = index, np.where(wins, rank, best_rank), np.where(wins, score, best_score)
    return winner


def present_decisions(model: Model, cases: Cases, time: int) -> Ints:
    """What the thresholds in force at a time would have made of all these rows."""
    if model.predictions.predicted or all(entry.start is None for entry in model.threshold):
        return cases.rows.predicted
    return decide(model, cases.rows, cuts_of(model, in_force(model.threshold, time), cases))
