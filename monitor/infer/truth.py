"""Which column holds the true class, and which the model's own answer. Both are often called `label`."""

from collections.abc import Sequence

import numpy as np

from monitor.errors import InputError
from monitor.infer import evidence, vocabulary
from monitor.infer.column_profile import ColumnProfile, best_named
from monitor.infer.hints import Hints
from monitor.infer.outputs import Output
from monitor.infer.profile import Profile

_ASK = "--label, or give a second file with the outcomes"


def find_label(
    labels: Profile, scored: Profile, output: Output, hints: Hints, taken: Sequence[ColumnProfile | None]
) -> tuple[ColumnProfile, bool]:
    """The column, and whether it is a mere guess."""
    if hints.label:
        return labels.named(hints.label, "--label"), False
    candidates = [column for column in labels.columns if column not in taken and _could_be_truth(column, output)]
    if labels is scored:
        candidates = _without_answers(candidates, output)
    if named := _best_named(candidates):
        rival = _rival(named, candidates, output) if labels is scored else None
        return rival or named, bool(rival and not rival.is_named(vocabulary.LABEL))
    candidates = [column for column in candidates if not column.is_input and not isinstance(column.path[-1], int)]
    candidates = [column for column in candidates if column.distinct > 1] or candidates
    if output.predicted:
        candidates = [one for one in candidates if one.shares_classes_with(output.predicted.classes)] or candidates
    if output.together or len(output.scores) < 3:
        count = output.together.count if output.together else 2
        candidates = [column for column in candidates if len(column.classes) == count] or candidates
    if not candidates:
        raise labels.lacks("the true class", _ASK)
    signals = output.signals if labels is scored else []
    return max(candidates, key=lambda column: evidence.spread(column, signals)), labels is scored or len(candidates) > 1


def _could_be_truth(column: ColumnProfile, output: Output) -> bool:
    is_the_models = column.is_output or column.is_named(vocabulary.PREDICTED) or column in output.scores[:1]
    if (is_the_models and not column.is_named(vocabulary.TRUTH)) or column is output.predicted:
        return False
    is_a_score = output.together and output.together.includes(column)
    return not is_a_score and not column.is_named("version") and column.could_be_classes


def _best_named(candidates: Sequence[ColumnProfile]) -> ColumnProfile | None:
    """`label_source` and `label_id` are about the label, and serve only if nothing else does."""
    plain = [column for column in candidates if not column.is_named(vocabulary.ABOUT)]
    return best_named(plain, vocabulary.LABEL) or best_named(candidates, vocabulary.LABEL)


def is_determined(column: ColumnProfile, output: Output) -> bool:
    """Whether it follows from the scores alone, as a decision or a risk band does."""
    if scores := output.together:
        by_threshold = scores.count == 2 and evidence.cuts(column, scores.matrix[:, 1])
        return bool(by_threshold) or evidence.follows_the_highest(column, scores.matrix)
    fractions = [score.numbers for score in output.scores if score.has_fractions]
    if len(fractions) > 2 and evidence.follows_the_highest(column, np.array(fractions).T):
        return True
    return bool(output.scores and evidence.cuts(column, output.scores[0].numbers))


def _without_answers(candidates: Sequence[ColumnProfile], output: Output) -> list[ColumnProfile]:
    answers = [column for column in candidates if len(column.classes) <= 100 and is_determined(column, output)]
    others = [column for column in candidates if column not in answers]
    named = best_named(answers, vocabulary.LABEL)
    if not named or _best_named(others) or any(column.shares_classes_with(named.classes) for column in others):
        return others
    if named.is_named(vocabulary.TRUTH) or _is_far_apart(named, output):  # a perfect model
        return [named]
    if any(evidence.spread(column, output.signals) > 10 for column in others):
        return others
    raise _is_an_answer(named, "follows from the score alone")


def _is_far_apart(column: ColumnProfile, output: Output) -> bool:
    """Whether a wide gap in the scores separates the column's values. A threshold would leave only a narrow one."""
    score = output.scores[0].numbers if output.scores else np.zeros(0)
    borders = evidence.cuts(column, score) if len(score) else []
    return any(above - below > 0.1 * (np.nanmax(score) - np.nanmin(score)) for below, above in borders)


def _rival(named: ColumnProfile, candidates: Sequence[ColumnProfile], output: Output) -> ColumnProfile | None:
    """The real label column, if the one called `label` is really the model's answer. Else None."""
    if output.predicted or not named.is_named(vocabulary.EITHER_CLASS) or named.is_named(vocabulary.TRUTH):
        return None
    others = [column for column in candidates if column is not named and not column.is_named(vocabulary.ABOUT)]
    alike = [column for column in others if column.shares_classes_with(named.classes)]
    if clearer := best_named(alike, vocabulary.TRUTH):
        return clearer
    if not has_confidence(named, output):
        return None
    as_many = [column for column in others if len(column.classes) == len(named.classes)]
    rivals = [column for column in alike + as_many if column in alike or column.is_named(vocabulary.LABEL)]
    if not rivals:
        raise _is_an_answer(named, f"looks like the class that {output.scores[0].name!r} is the confidence in")
    rival = best_named(rivals, vocabulary.LABEL) or max(rivals, key=lambda column: _agreement(column, named))
    return None if _goes_with(output.scores[0], rival, rather_than=named) else rival


def _goes_with(score: ColumnProfile, column: ColumnProfile, rather_than: ColumnProfile) -> bool:
    """Whether something shows that the score is the confidence in this column."""

    def signs(one: ColumnProfile) -> tuple[bool, ...]:
        has_no_gaps = np.array_equal(one.is_given, score.is_given)
        shares_its_name = set(one.words) < set(score.words)
        is_the_models = one.is_named("model")
        is_next = abs(score.profile.columns.index(one) - score.profile.columns.index(score)) == 1
        return has_no_gaps, one.parent is score.parent, shares_its_name, is_the_models, is_next and is_generic(one)

    def is_generic(one: ColumnProfile) -> bool:
        return one.is_named(vocabulary.EITHER_CLASS)

    return not column.is_named(vocabulary.TRUTH) and signs(column) > signs(rather_than)


def has_confidence(predicted: ColumnProfile, output: Output) -> bool:
    """Whether the one score is the probability of whichever class the column has."""
    if output.together or not output.scores or len(predicted.classes) < 2:
        return False
    score, named = output.scores[0], [one for one in output.scores if one.is_named(vocabulary.SCORE)]
    if output.is_confidence or evidence.is_thresholded_confidence(score, predicted):
        return True
    if len(named or output.scores) >= max(3, len(predicted.classes)) or evidence.cuts(predicted, score.numbers):
        return False
    return evidence.could_be_confidence(score, len(predicted.classes))


def _agreement(one: ColumnProfile, other: ColumnProfile) -> float:
    """Beyond chance, as Cohen's kappa."""
    classes = list(other.classes)
    own, others = evidence.memberships(one, classes), evidence.memberships(other, classes)
    chance = float(own.mean(axis=0) @ others.mean(axis=0))
    return (float((own & others).any(axis=1).mean()) - chance) / max(1 - chance, 1e-9)


def _is_an_answer(column: ColumnProfile, because: str) -> InputError:
    return InputError(
        f"{column.profile.place}: {column.name!r} {because}, so it is the model's answer, and no other column looks "
        f"like the true class. Name that with {_ASK}."
    )


def find_predicted(
    scored: Profile, label: ColumnProfile, output: Output, taken: Sequence[ColumnProfile | None]
) -> ColumnProfile | None:
    """The model's answer, now that the truth is known. `label` has the rows of the predictions' sample."""
    if output.predicted:
        return output.predicted

    def is_answer(column: ColumnProfile) -> bool:
        is_named, is_alike = column.is_named(vocabulary.EITHER_CLASS), column.shares_classes_with(label.classes)
        if has_confidence(column, output):
            return is_named or (is_alike and _agreement(label, column) > 0.1)
        if not output.scores and not output.together:
            return is_named
        return is_named and is_alike and is_determined(column, output)

    candidates = [
        column
        for column in scored.columns
        if column not in taken and (column.profile, column.path) != (label.profile, label.path)
        if not column.is_input and not (output.together and output.together.includes(column))
        if not column.is_named(f"{vocabulary.ABOUT} {vocabulary.TRUTH}") and column.could_be_classes
    ]
    answers = [column for column in candidates if is_answer(column)]
    return max(answers, key=lambda column: _agreement(label, column), default=None)
