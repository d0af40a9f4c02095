"""What a model's output looks like: one score, a score for each class in any of its forms, or a predicted class."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from monitor.infer import evidence, vocabulary
from monitor.infer.hints import Hints
from monitor.infer.profile import MOSTLY, ColumnProfile, Profile, best_named, number_of
from monitor.infer.vocabulary import has_any, words_of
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


@dataclass(frozen=True)
class Output:
    """The candidates, before the true class is known."""

    profile: Profile
    together: ClassScores | None  # in one column
    scores: Sequence[ColumnProfile]  # single ones, the likeliest first
    predicted: ColumnProfile | None

    @property
    def signals(self) -> list[Floats]:
        """Numbers that should differ between the true classes."""
        signals = [score.numbers for score in self.scores[:10]]
        if self.together:
            signals += list(self.together.matrix.T[:10])
        if self.predicted:
            signals.append((np.array(self.predicted.sample) == self.predicted.given[0]).astype(float))
        return signals


def find_output(profile: Profile, hints: Hints, taken: Sequence[ColumnProfile | None]) -> Output:
    predicted = profile.named(hints.predicted, "--predicted") if hints.predicted else None
    if hints.score:
        vectors = [_spark_vectors(column) for column in profile.everything if is_sparse_vector(column)]
        parts = {part.name: part for vector in vectors if vector for part in vector.parts}
        column = parts.get(hints.score) or profile.named(hints.score, "--score")
        together = _scores_in(column) if column.is_nested else None
        if not together and not column.is_numeric:
            raise profile.lacks(f"scores under the name {hints.score!r}", "--score")
        return Output(
            profile, together, [] if together else [column], predicted or _find_predicted(profile, [], [column])
        )
    every = [found for column in profile.everything if _may_hold_scores(column) and (found := _scores_in(column))]
    every = [found for found in every if found.add_up or _is_named_as_scores(found)]
    predicted = predicted or _find_predicted(profile, every, taken)
    free = [
        column
        for column in profile.columns
        if column not in taken and not column.is_input and column.distinct > 1
        if not any(found.includes(column) for found in every)
    ]
    together = max(every, key=lambda found: (found.add_up, found.are_probabilities), default=None)
    # Whole numbers called `prediction` may be classes or deciles. The labels will tell.
    scores = _single_scores([column for column in free if column is not predicted or not hints.predicted])
    if together and not together.are_probabilities and scores and are_probabilities(scores[0].numbers):
        together = None if scores[0].is_named(vocabulary.SCORE) else together
    return Output(profile, together, scores, predicted)


def _single_scores(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """Probabilities that are named as scores, then other numbers that are, then any other fractions."""

    def by_name(some: Sequence[ColumnProfile], words: str) -> list[ColumnProfile]:
        named = [column for column in some if column.is_named(words) and not column.is_named(vocabulary.ABOUT)]
        ranked = words.split()
        return sorted(named, key=lambda c: (min(ranked.index(w) for w in c.words if w in ranked), len(c.words)))

    fractions = [column for column in columns if column.has_fractions and are_probabilities(column.numbers)]
    fractions = [column for column in fractions if column.is_numeric]
    others = [column for column in columns if column not in fractions and column.is_numeric and column.distinct > 2]
    named = by_name(fractions, vocabulary.SCORE) + by_name(others, vocabulary.RAW_SCORE)
    unnamed = [column for column in fractions if column not in named and not isinstance(column.path[-1], int)]
    return named + sorted(unnamed, key=lambda column: not column.is_output)


def _find_predicted(
    profile: Profile, scores: Sequence[ClassScores], taken: Sequence[ColumnProfile | None]
) -> ColumnProfile | None:
    def is_unfit(column: ColumnProfile) -> bool:
        is_used = column in taken or column.is_input or any(found.includes(column) for found in scores)
        is_other = column.is_named(f"{vocabulary.ABOUT} {vocabulary.TRUTH}")
        return is_used or is_other or column.distinct == 0 or not column.could_be_classes

    def is_no_class(column: ColumnProfile) -> bool:
        return is_unfit(column) or (column.is_numeric and column.is_named("score decile percentile points"))

    answers = [column for column in profile.columns if column.is_output or _has_score_beside(column)]
    return best_named(profile.columns, vocabulary.PREDICTED, unless=is_no_class) or best_named(
        answers, f"{vocabulary.EITHER_CLASS} classes names {vocabulary.OUTPUT}", unless=is_no_class
    )


def _has_score_beside(column: ColumnProfile) -> bool:
    """As in {"label": "spam", "score": 0.98}."""
    beside = column.parent.children if column.parent and column.parent.is_object else []
    scores = [other for other in beside if other.has_fractions and other.is_named(vocabulary.SCORE)]
    return column.distinct > 1 and any(evidence.could_be_confidence(score, column.distinct) for score in scores)


def _may_hold_scores(column: ColumnProfile) -> bool:
    is_a_part = is_sparse_vector(column.parent) or pairs_lists(column.parent)
    return column.is_nested and not column.is_input and not is_a_part


def _is_named_as_scores(scores: ClassScores) -> bool:
    holder = scores.holder
    if not holder or entry_keys(holder) or pairs_lists(holder):
        return True
    # An object called `prediction` may hold any numbers.
    return holder.is_named(vocabulary.RAW_SCORE) and (scores.names is None or scores.are_probabilities)


def _scores_in(column: ColumnProfile) -> ClassScores | None:
    if is_sparse_vector(column):
        return _spark_vectors(column)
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


def _spark_vectors(column: ColumnProfile) -> ClassScores | None:
    values, indices = column.child("values"), column.child("indices")
    width = int(max(values.lengths.max(), np.nan_to_num(column.child("size").numbers).max()))
    if width < 2 or width * len(values.values) > 20_000_000:
        return None
    matrix = np.full((len(values.values), width), np.nan)
    for row, numbers, places in zip(matrix, values.values, indices.values, strict=True):
        if isinstance(numbers, list):
            row[:] = 0
            row[[int(place) for place in places or range(len(numbers))]] = [number_of(number) for number in numbers]
    # A path takes a vector for the list that it stands for.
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
    """Those of the class and of its score, in lists such as [{"label": "spam", "score": 0.9}] with no class twice."""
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
    """A few values such as -1 or 999 are faults. A tail that runs on beyond 0 or 1 is another scale."""
    known = scores[np.isfinite(scores)]
    outside = known[(known < -0.001) | (known > 1.001)]
    is_a_tail = len(np.unique(outside)) > 3 and len(outside) > 0.005 * len(known)
    return len(outside) < (1 - MOSTLY) * len(known) and not is_a_tail


def names_a_class(name: str, column: ColumnProfile) -> bool:
    """As p_fraud does."""
    words = words_of(name)
    return bool(words) and all(has_any(column.words, word) for word in words)
