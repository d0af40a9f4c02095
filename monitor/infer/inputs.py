"""Which columns look like the model's inputs. Their category names are shown, so personal data must be excluded."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from monitor import limits
from monitor.infer import evidence, vocabulary
from monitor.infer.column_profile import ColumnProfile
from monitor.infer.draft import Draft
from monitor.infer.outputs import Output
from monitor.infer.times import time_columns
from monitor.infer.truth import is_determined
from monitor.sources.files.folders import FOLDER_TIME
from monitor.tables import Bools

_PERSONAL_VALUE = re.compile(r"\S@\S+\.\w|://|^\d{1,3}(\.\d{1,3}){3}$|^\+?\(?\d(\D{0,2}\d){8,}$|^[\da-f:-]{16,}$", re.I)
_FEW_VALUES, _ROWS_PER_CATEGORY = 20, 10
_MOST_WORDS = 4  # in a category's name, on average
_FEWEST_ROWS = 20
_PURE = 0.99


def set_inputs(
    draft: Draft, output: Output, taken: Sequence[ColumnProfile | None], answers: Sequence[ColumnProfile]
) -> None:
    """`answers` are the true and the predicted class, with a value for each row of the predictions' sample."""
    profile, used = output.profile, [column for column in taken if column and column.profile is output.profile]
    used += [*time_columns(profile), *output.scores[:1]]
    if isinstance(by_class := draft.settings["predictions"].get("scores"), dict):
        used += [column for column in profile.columns if column.name in by_class.values()]
    fitting = [
        column
        for column in profile.columns
        if not any(column.is_within(other) for other in used) and _is_a_measure_or_category(column)
        if not _is_named_as_no_input(column) and not _comes_from_the_output(column, output)
        if not any(_follows(column, answer) for answer in answers)
    ]
    names = list({one.name.casefold(): one.name for one in sorted(fitting, key=lambda one: not one.is_input)}.values())
    if names:
        note = "GUESS: the model's inputs. A ticket opens when one breaks. Remove any that the model does not use."
        more = f" These are the first {limits.INPUTS} of {len(names):,}." * (len(names) > limits.INPUTS)
        draft.set("inputs", to=names[: limits.INPUTS], note=note + more)


def _is_a_measure_or_category(column: ColumnProfile) -> bool:
    if column.distinct < 2 or column.has_dates or column.name == FOLDER_TIME or _has_no_fixed_place(column):
        return False
    if column.is_numeric and column.has_fractions:
        return True
    personal = np.mean([bool(_PERSONAL_VALUE.search(value)) for value in column.given[:1000]])
    if column.is_numeric:
        counts_up = column.distinct == len(column.given) and bool((np.diff(column.numbers[column.is_given]) > 0).all())
        return bool(personal < 0.5 and not counts_up)
    words = np.mean([len(value.split()) for value in column.given[:1000]])
    is_few = column.distinct <= max(_FEW_VALUES, len(column.given) / _ROWS_PER_CATEGORY)
    return bool(not personal and is_few and words <= _MOST_WORDS)


def _has_no_fixed_place(column: ColumnProfile) -> bool:
    """True for an item of a list of varying length, such as tags, or of a long list, such as an embedding."""
    holder = column.parent
    if holder is None:
        return False
    is_ragged = holder.is_list and set(holder.lengths[holder.lengths > 0].tolist()) != {len(holder.children)}
    return is_ragged or _has_no_fixed_place(holder)


def _is_named_as_no_input(column: ColumnProfile) -> bool:
    words = tuple(word for word in column.words if not word.isdigit() and word not in ("number", "no", "of"))
    if vocabulary.has_any(words[-1:], f"{vocabulary.ID} {vocabulary.PERSONAL}") or words[:1] == ("unnamed",):
        return True
    if column.is_input:
        return False
    # `month` and `score2` are not inputs, but `month_total` and `credit_score` may be.
    is_bare = bool(words) and set(words) <= {*vocabulary.CALENDAR.split(), "score", "index", "row"}
    holders = (column, column.parent or column)
    return is_bare or column.is_named(vocabulary.SERVING) or any(one.is_named(vocabulary.AFTERMATH) for one in holders)


def _comes_from_the_output(column: ColumnProfile, output: Output) -> bool:
    if column.is_output or (output.together and output.together.includes(column)):
        return True
    if column.is_input:
        return False
    is_a_probability = column.has_fractions and column.is_mostly_within(0, 1) and column.is_named(vocabulary.SCORE)
    if is_a_probability or column.is_named(f"{vocabulary.PREDICTED} logit logits"):
        return True
    if column.distinct <= 100 and is_determined(column, output):
        return True
    scores = [*(one.numbers for one in output.scores[:1]), *(output.together.matrix.T[:10] if output.together else ())]
    return column.is_numeric and any(evidence.rank_together(column.numbers, score) for score in scores)


def _follows(column: ColumnProfile, answer: ColumnProfile) -> bool:
    """Whether the column leaks the answer: it is filled in only with it, or one of its values reveals a class."""
    known = answer.is_given
    has_both = min(known.sum(), (~known).sum()) >= _FEWEST_ROWS
    if has_both and column.is_given[~known].mean() < 1 - _PURE and column.is_given[known].mean() > 0.5:
        return True
    classes = evidence.memberships(answer, list(answer.classes)[:_FEW_VALUES])[known]
    rare = classes[:, classes.mean(axis=0) < 0.75]
    for group in _groups(column):
        cases, size = rare[group[known]].sum(axis=0), group[known].sum()
        if size >= _FEWEST_ROWS and ((cases >= _PURE * size) & (2 * cases >= rare.sum(axis=0))).any():
            return True
    return False


def _groups(column: ColumnProfile) -> Iterator[Bools]:
    """For each of the three commonest values, which may be empty: the rows with it, and the rows without it."""
    _, codes, counts = np.unique(np.where(column.is_given, column.sample, ""), return_inverse=True, return_counts=True)
    for code in np.argsort(-counts)[:3]:
        yield from (codes == code, codes != code)
