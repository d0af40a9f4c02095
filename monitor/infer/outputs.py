"""Which columns could hold the model's output: one score, a score for each class, or a predicted class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.errors import InputError
from monitor.infer import evidence, vocabulary
from monitor.infer.class_scores import (
    ClassScores,
    are_probabilities,
    entry_keys,
    is_sparse_vector,
    pairs_lists,
    scores_in,
    spark_vectors,
)
from monitor.infer.column_profile import ColumnProfile, best_named
from monitor.infer.hints import Hints
from monitor.infer.profile import Profile
from monitor.infer.vocabulary import has_any, words_of
from monitor.tables import Floats


@dataclass(frozen=True)
class Output:
    """The candidates, before the true class is known."""

    profile: Profile
    together: ClassScores | None  # in one column
    scores: Sequence[ColumnProfile]  # single ones, the likeliest first
    predicted: ColumnProfile | None
    is_confidence: bool = False  # the user says that the one score is the probability of the predicted class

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
    if hints.confidence:
        if hints.score:
            raise InputError("--confidence takes the place of --score. Give one of them.")
        column = profile.named(hints.confidence, "--confidence")
        return Output(profile, None, [column], predicted or _find_predicted(profile, [], taken), is_confidence=True)
    if hints.score:
        vectors = [spark_vectors(column) for column in profile.everything if is_sparse_vector(column)]
        parts = {part.name: part for vector in vectors if vector for part in vector.parts}
        column = parts.get(hints.score) or profile.named(hints.score, "--score")
        together = scores_in(column) if column.is_nested else None
        if not together and not column.is_numeric:
            raise profile.lacks(f"scores under the name {hints.score!r}", "--score")
        return Output(
            profile, together, [] if together else [column], predicted or _find_predicted(profile, [], [column])
        )
    every = [found for column in profile.everything if _may_hold_scores(column) and (found := scores_in(column))]
    every = [found for found in every if found.add_up or _is_named_as_scores(found)]
    predicted = predicted or _find_predicted(profile, every, taken)
    free = [
        column
        for column in profile.columns
        if column not in taken and not column.is_input and column.distinct > 1
        if not any(found.includes(column) for found in every)
    ]
    together = max(every, key=lambda found: (found.add_up, found.are_probabilities), default=None)
    # A whole-number column called `prediction` may hold classes or deciles. The labels decide that later.
    scores = _single_scores([column for column in free if column is not predicted or not hints.predicted])
    if together and not together.are_probabilities and scores and are_probabilities(scores[0].numbers):
        together = None if scores[0].is_named(vocabulary.SCORE) else together
    return Output(profile, together, _score_of_entry(predicted) or scores, predicted)


def _score_of_entry(predicted: ColumnProfile | None) -> list[ColumnProfile]:
    """In a top-k list, only the score beside the predicted class is usable. The other entries' classes vary by row."""
    entry = predicted.parent if predicted else None
    keys = entry_keys(entry.parent) if entry and entry.parent else None
    return [field for field in entry.children if field.path[-1] == keys[1]] if entry and keys else []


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


def names_a_class(name: str, column: ColumnProfile) -> bool:
    """Whether the column's name contains the class's name, as in p_fraud."""
    words = words_of(name)
    return bool(words) and all(has_any(column.words, word) for word in words)
