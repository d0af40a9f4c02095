"""A score for each class, in any of its forms: an array, an object, a list of entries, two lists or a vector."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from monitor import limits
from monitor.infer import vocabulary
from monitor.infer.column_profile import MOSTLY, ColumnProfile, best_named, number_of
from monitor.sources.nested.scores import LISTED_LABELS, LISTED_SCORES
from monitor.tables import Floats

_SUM_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class ClassScores:
    """A score for each class."""

    matrix: Floats  # of the sample: a row for each of its rows
    names: Sequence[str] | None  # of the classes, unless the log has only their positions
    holder: ColumnProfile | None = None  # the one column that holds them all
    parts: Sequence[ColumnProfile] = field(default=())  # or a column for each

    @property
    def count(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def add_up(self) -> bool:
        return self.are_probabilities and adds_up(self.matrix)

    @cached_property
    def are_probabilities(self) -> bool:
        return are_probabilities(self.matrix)

    def includes(self, column: ColumnProfile) -> bool:
        return column in self.parts or bool(self.holder and column.is_within(self.holder))


def scores_in(column: ColumnProfile) -> ClassScores | None:
    if is_sparse_vector(column):
        return spark_vectors(column)
    if rows := named_scores(column):
        names = sorted({name for row in rows for name in row})
        matrix = np.array([[row.get(name, np.nan) for name in names] for row in rows])
        is_whole = np.mean([len(row) == len(names) for row in rows if row]) > MOSTLY
        return ClassScores(matrix, names, column) if is_whole and len(names) > 1 else None
    if column.is_object:
        parts = column.children
        is_about = any(part.is_named(f"{vocabulary.RAW_SCORE} {vocabulary.ABOUT}") for part in parts)
        if len(parts) < 2 or not all(part.is_numeric and part.has_fractions for part in parts):
            return None
        matrix = np.array([part.numbers for part in parts]).T
        names = [str(part.path[-1]) for part in parts]
        return ClassScores(matrix, names, column, parts) if adds_up(matrix) or not is_about else None
    array = _array(column)
    if array is None or not (adds_up(array) or (np.nan_to_num(array) % 1).any(axis=0).all()):
        return None
    beside = names_beside(column)
    return ClassScores(array, beside.present[0] if beside else None, column, column.children)


def _array(column: ColumnProfile) -> Floats | None:
    """Of lists of numbers that have one length."""
    lengths = column.lengths[column.lengths > 0]
    width = int(np.median(lengths)) if len(lengths) else 0
    if width < 2 or np.mean(lengths == width) <= MOSTLY or np.isnan([number_of(x) for x in column.items[:width]]).any():
        return None
    empty = [None] * width
    rows = (value if length == width else empty for value, length in zip(column.values, column.lengths, strict=True))
    return np.array([[number_of(item) for item in row] for row in rows])


def is_sparse_vector(column: ColumnProfile | None) -> bool:
    """Spark ML's vector, which may leave its zeros out."""
    if not column or not column.is_object:
        return False
    keys = {key for value in column.present if isinstance(value, dict) for key in value}
    return {"type", "values"} <= keys <= {"type", "size", "indices", "values"}


def spark_vectors(column: ColumnProfile) -> ClassScores | None:
    values, indices = column.child("values"), column.child("indices")
    sizes = np.fmax(values.lengths, column.child("size").numbers)[values.lengths > 0]
    width = int(min(np.median(sizes), limits.CLASSES + 1)) if len(sizes) else 0
    if not 2 <= width <= limits.CLASSES:
        return None
    matrix = np.full((len(values.values), width), np.nan)
    for row, numbers, places in zip(matrix, values.values, indices.values, strict=True):
        if isinstance(numbers, list):
            listed = dict(zip(map(number_of, places) if places else range(width), numbers, strict=False))
            row[:] = [number_of(listed.get(place, "0")) for place in range(width)]
    # A config path treats a sparse vector as the full list, so offer its first two items as columns.
    parts = [
        ColumnProfile(column.profile, (*column.path, at), matrix[:, at].astype(str).tolist(), column)
        for at in range(min(width, 2))
    ]
    return ClassScores(matrix, None, column, parts if width == 2 else [])


def named_scores(column: ColumnProfile) -> list[dict[str, float]]:
    """Each row's scores by class, if it lists entries or has two lists side by side. Empty for any other column."""
    if lists := pairs_lists(column):
        sides = zip(lists[0].values, lists[1].values, strict=True)
        rows = [list(zip(names or (), scores or (), strict=False)) for names, scores in sides]
    elif keys := entry_keys(column):
        entries = ([item for item in value or () if isinstance(item, dict)] for value in column.values)
        rows = [[(entry.get(keys[0]), entry.get(keys[1])) for entry in row] for row in entries]
    else:
        return []
    return [{str(name): number_of(score) for name, score in row} for row in rows]


def entry_keys(column: ColumnProfile) -> tuple[str, str] | None:
    """The keys of the class and the score in lists such as [{"label": "spam", "score": 0.9}], if no class repeats."""
    fields = column.children[0].children if column.is_list and column.children and column.children[0].is_object else []
    score = best_named(fields, vocabulary.RAW_SCORE, unless=lambda field: not field.has_fractions)
    name = best_named(fields, f"{vocabulary.EITHER_CLASS} name tag", unless=lambda field: field.is_nested)
    if not score or not name or name is score or column.is_input:
        return None
    keys = str(name.path[-1]), str(score.path[-1])
    rows = ([str(item.get(keys[0])) for item in value if isinstance(item, dict)] for value in column.present)
    return keys if all(len(set(names)) == len(names) for names in rows) else None


def pairs_lists(column: ColumnProfile | None) -> tuple[ColumnProfile, ColumnProfile] | None:
    """The names and the scores, of an object such as {"classes": [...], "scores": [...]}."""
    for scores in column.children if column and column.is_object else ():
        names = names_beside(scores) if scores.path[-1] in LISTED_SCORES else None
        if names and names.path[-1] in LISTED_LABELS:
            return names, scores
    return None


def names_beside(scores: ColumnProfile) -> ColumnProfile | None:
    """The list that names the class of each score, as in {"classes": [...], "scores": [...]}."""
    if (
        not scores.is_list
        or scores.is_input
        or not scores.is_named(vocabulary.RAW_SCORE)
        or not scores.child(0).has_fractions
    ):
        return None

    def is_unfit(other: ColumnProfile) -> bool:
        is_as_long = other.is_list and other.lengths.max() > 1 and np.array_equal(other.lengths, scores.lengths)
        return not is_as_long or other.is_named(vocabulary.TRUTH) or not holds_distinct_names(other)

    beside = scores.parent.children if scores.parent else scores.profile.top
    return best_named(beside, "classes labels names categories", unless=is_unfit)


def holds_distinct_names(column: ColumnProfile) -> bool:
    """Whether its lists hold a few plain values, and none twice."""
    if not all(isinstance(item, str) for item in column.items) or len(set(column.items)) > len(column.items) / 2 + 2:
        return False
    return all(len(set(value)) == len(value) for value in column.values if isinstance(value, list))


def rows_add_up(column: ColumnProfile) -> bool:
    array = _array(column)
    return array is not None and adds_up(array)


def adds_up(matrix: Floats) -> bool:
    sums = matrix.sum(axis=1)
    sums = sums[np.isfinite(sums)]
    return matrix.shape[1] > 1 and bool(np.count_nonzero(abs(sums - 1) <= _SUM_TOLERANCE) > MOSTLY * len(sums))


def are_probabilities(scores: Floats) -> bool:
    """A few outliers, such as -1 or 999, are taken as bad rows. Many distinct values outside 0 to 1 are not."""
    known = scores[np.isfinite(scores)]
    outside = known[(known < -0.001) | (known > 1.001)]
    is_a_tail = len(np.unique(outside)) > 3 and len(outside) > 0.005 * len(known)
    return len(outside) < (1 - MOSTLY) * len(known) and not is_a_tail
