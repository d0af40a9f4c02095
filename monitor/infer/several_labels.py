"""Labels given as a list of classes, or as a 0/1 column for each class. A row may have one class or several."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from monitor.config.values import label_key
from monitor.infer import evidence, vocabulary
from monitor.infer.class_scores import ClassScores, adds_up, holds_distinct_names, pairs_lists
from monitor.infer.classes import RAW_NOTE
from monitor.infer.column_profile import ColumnProfile, best_named, classes_among
from monitor.infer.draft import Draft
from monitor.infer.families import Family, exactly_as, families, spelt_as
from monitor.infer.hints import Hints
from monitor.infer.joins import Join
from monitor.infer.log import Log
from monitor.infer.outputs import Output
from monitor.infer.profile import Profile
from monitor.infer.sql import select
from monitor.sources.casts.columns import literal
from monitor.sources.nested.labels import SEPARATORS
from monitor.tables import Bools

_LISTS = f"{vocabulary.TRUTH} {vocabulary.LABEL} tags classes categories topics genres"
_MOST_FAMILIES = 40


def set_several_labels(draft: Draft, labels: Log, join: Join, output: Output, hints: Hints) -> list[ColumnProfile]:
    """Sets the classes, the scores and the label if the truth has such a form. Returns the columns that it used."""
    hinted = labels.profile.named(hints.label, "--label") if hints.label else None
    options = _score_options(output)
    if listed := _find_list(labels.profile, options, output, hinted):
        return _set_list(draft, labels, join.aligned(listed), listed, options, output)
    if gathered := _gather_rows(draft, labels, join, options):
        return [gathered]
    if hinted and not hinted.is_nested:
        return []
    marks = [
        column
        for column in labels.profile.columns
        if column.is_yes_or_no and (column.is_within(hinted) if hinted else _could_be_truth(column, output))
    ]
    for scores, family in _pairings(options, marks, join):
        if hinted or _are_truth(scores, family, join, output):
            return [] if _are_mirror_images(scores, family) else _set_marks(draft, labels, scores, family)
    return []


def _gather_rows(draft: Draft, labels: Log, join: Join, options: Sequence[ClassScores]) -> ColumnProfile | None:
    """Outcomes with a row for each class that a case has. Returns the column of those classes."""
    profile = labels.profile
    if not join.other or any(part.parent for part in join.other) or any(scores.add_up for scores in options):
        return None
    for column in (column for column in profile.top if not column.is_nested and column.could_be_classes):
        seen = sorted(column.classes)
        scores = max(options, key=lambda one: _known(one, seen), default=None)
        if not scores or _known(scores, seen)[0] < max(2, len(seen) / 2):
            continue
        if profile.unique_share([*join.other, column]) > profile.unique_share(join.other) + 0.01:
            labels.require_files(f"each id's rows of {column.name!r} must be gathered")
            ids, others = [part.value for part in join.other], [one for one in profile.top if one not in join.other]
            values = [f"{'list' if one is column else 'max'}({one.value}) AS {one.value}" for one in others]
            sql = select([*ids, *values], f"FROM {labels.rows}\nGROUP BY {', '.join(ids)}")
            labels.add_step("gathered", sql, "The rows of an id become one, with a list of its classes.")
            _set_scores(draft, scores, _classes_of(scores, seen, column))
            _set_multi_label(draft, labels, column.name)
            draft.set("unlabeled_as", to="none", note="GUESS: a prediction without an outcome has none of the classes.")
            return column
    return None


def _set_multi_label(draft: Draft, labels: Log, label: str | dict[str, str]) -> None:
    draft.set("multi_label", to=True, note="A row may have any number of the classes.")
    draft.set(labels.key, "label", to=label)


def _are_mirror_images(scores: ClassScores, marks: Family) -> bool:
    """Whether these are two complementary scores with an outcome each, like p_home and p_away. One pair is enough."""
    pairs = zip(scores.parts, marks.values(), strict=False)
    are_own = all(mark.words[: len(score.words)] == score.words for score, mark in pairs)
    return scores.count == 2 and scores.add_up and not scores.holder and are_own


def _score_options(output: Output) -> list[ClassScores]:
    if output.together:
        return [output.together]
    return [
        ClassScores(np.array([one.numbers for one in family.values()]).T, list(family), None, list(family.values()))
        for family in families(output.scores)[:_MOST_FAMILIES]
    ]


def _could_be_truth(column: ColumnProfile, output: Output) -> bool:
    is_the_models = column.is_output or _is_predicted(column) or bool(column.parent and _is_predicted(column.parent))
    return not is_the_models and not column.is_input and not (output.together and output.together.includes(column))


def _has_one_label(profile: Profile, output: Output, beside: Collection[ColumnProfile] = ()) -> bool:
    """Whether some column is plainly called the label, as `label` and `y_true` are."""
    words = {*vocabulary.LABEL.split(), "ground"}
    return any(
        column.words and set(column.words) <= words and _could_be_truth(column, output) and column.could_be_classes
        for column in profile.columns
        if column not in beside and not isinstance(column.path[-1], int)
    )


def _is_predicted(column: ColumnProfile) -> bool:
    return column.is_named(f"{vocabulary.PREDICTED} flag") and not column.is_named(vocabulary.TRUTH)


def _joins_classes(column: ColumnProfile, options: Sequence[ClassScores]) -> bool:
    """Whether it has text such as `spam|abuse`, whose parts the scores are named after."""
    known = {label_key(name) for scores in options for name in scores.names or ()}
    joined = {value for value in column.given if re.search(SEPARATORS, value) and label_key(value) not in known}
    parts = {label_key(part) for value in joined for part in re.split(SEPARATORS, value) if part.strip()}
    return len(parts & known) > max(1, len(parts) / 2)


def _find_list(
    profile: Profile, options: Sequence[ClassScores], output: Output, hinted: ColumnProfile | None
) -> ColumnProfile | None:
    def lists_classes(column: ColumnProfile) -> bool:
        if not column.is_list:
            return not column.is_nested and not column.is_numeric and _joins_classes(column, options)
        is_one_each = bool((column.lengths[column.is_given] == 1).all())
        return bool(column.items) and holds_distinct_names(column) and not is_one_each and not _names_scores(column)

    if hinted:
        return hinted if lists_classes(hinted) else None
    known = {label_key(name) for scores in options for name in scores.names or ()}
    lists = [column for column in profile.everything if _could_be_truth(column, output) and lists_classes(column)]
    if fitting := [one for one in lists if not one.is_list or len(known & set(map(label_key, one.items))) > 1]:
        return best_named(fitting, _LISTS) or (None if _has_one_label(profile, output) else fitting[0])
    is_by_position = output.together and not output.together.names and not output.together.add_up
    named = None if _has_one_label(profile, output) else best_named(lists, _LISTS)
    return named if named and (is_by_position or _predicted_list(output.profile, named.items)) else None


def _names_scores(column: ColumnProfile) -> bool:
    """A list that is the same in every row says which classes there are."""
    return column.distinct == 1


def _predicted_list(profile: Profile, classes: Collection[str]) -> ColumnProfile | None:
    for column in profile.lists:
        is_the_models = (_is_predicted(column) or column.is_output) and not pairs_lists(column.parent)
        holds_names = is_the_models and holds_distinct_names(column) and not _names_scores(column)
        if holds_names and set(column.items) & set(classes):
            return column
    return None


def _set_list(
    draft: Draft,
    labels: Log,
    aligned: ColumnProfile,
    listed: ColumnProfile,
    options: Sequence[ClassScores],
    output: Output,
) -> list[ColumnProfile]:
    column, items = listed.name, listed.inside("[*]")
    if not listed.is_list:
        items = f"regexp_split_to_array({listed.value}, '{SEPARATORS}')"
        aligned = replace(aligned, values=[re.split(f" *{SEPARATORS} *", value) for value in aligned.sample])
        if not listed.is_given.all():
            note = f"GUESS: an empty {listed.name} means none of the classes, and not that there is no label yet."
            column = labels.add_column("true_classes", f"coalesce(nullif({labels.refer(listed)}, ''), '[]')", note)
    seen = sorted(classes_among(listed.profile.counts_of(f"trim(unnest({items}))")))
    scores = max(options, key=lambda one: _known(one, seen), default=None)
    if scores and scores.names and not _known(scores, seen)[0]:
        scores = None
    predicted = _predicted_list(output.profile, seen)
    if not scores and not predicted:
        raise output.profile.lacks(f"a score for each class in {listed.name!r}", "--score")
    if scores:
        _set_scores(draft, scores, _classes_of(scores, seen, aligned))
    elif predicted:
        draft.set("classes", to=sorted({*seen, *predicted.items}))
    if predicted:
        draft.set("predictions", "predicted", to=predicted.name)
    _set_multi_label(draft, labels, column)
    return [listed, *([predicted] if predicted else [])]


def _known(scores: ClassScores, seen: Sequence[str]) -> tuple[int, int]:
    """How many of the classes the scores are named after, and how many of them exactly."""
    family = dict(zip(scores.names or (), scores.parts, strict=False))
    names = spelt_as(family, seen) if family else scores.names or ()
    return len(set(map(label_key, names)) & set(map(label_key, seen))), exactly_as(family, seen)


def _classes_of(scores: ClassScores, seen: Sequence[str], listed: ColumnProfile) -> list[str]:
    if scores.names:
        return list(
            scores.names if scores.holder else spelt_as(dict(zip(scores.names, scores.parts, strict=True)), seen)
        )
    positions = [str(index) for index in range(scores.count)]
    if set(seen) <= set(positions):
        return positions
    rows = [{label_key(str(item)) for item in value or ()} for value in listed.values]
    return _in_order(seen, np.array([[label_key(name) in row for name in seen] for row in rows]), scores)


def _in_order(classes: Sequence[str], members: Bools, scores: ClassScores) -> list[str]:
    by_place = {place: classes[index] for index, place in evidence.assign(members, scores.matrix).items()}
    return [by_place.get(place, f"unseen class {place}") for place in range(scores.count)]


def _pairings(
    options: Sequence[ClassScores], marks: Sequence[ColumnProfile], join: Join
) -> Iterator[tuple[ClassScores, Family]]:
    """Scores, and a 0/1 column for each of them in their order, as with p_win and p_win_outcome."""
    groups = families(marks)[: 10 * _MOST_FAMILIES] if options else []
    groups.sort(key=lambda family: not all(mark.is_named(vocabulary.LABEL) for mark in family.values()))
    for scores in options:
        names = list(scores.names or map(str, range(scores.count)))
        for family in groups:
            if (named := spelt_as(family, names)).keys() >= set(names):
                yield scores, {name: named[name] for name in names}
        unnamed = [] if scores.names else [family for family in groups if len(family) == scores.count]
        for family in sorted(unnamed, key=lambda family: len("".join(family)))[:3]:
            yield scores, {name: family[name] for name in _in_order(list(family), _members(family, join), scores)}


def _members(marks: Family, join: Join) -> Bools:
    return np.array([_is_set(join.aligned(mark)) for mark in marks.values()]).T


def _are_truth(scores: ClassScores, marks: Family, join: Join, output: Output) -> bool:
    """Whether the 0/1 columns are the labels, and not inputs or the model's decisions."""
    columns, members = list(marks.values()), _members(marks, join)
    if _has_one_label(columns[0].profile, output, columns) or (not join.other and _are_answers(scores, marks)):
        return False
    is_named = all(mark.is_named(vocabulary.LABEL) for mark in columns)
    if scores.add_up and not is_named and members.sum(axis=1).max() > 1:
        return False
    return is_named or float(np.median(evidence.lifts(members, scores.matrix).diagonal())) > 3


def _are_answers(scores: ClassScores, marks: Family) -> bool:
    """Whether each mark follows from its score alone."""
    columns = list(marks.values())
    if all(evidence.cuts(mark, score) for mark, score in zip(columns, scores.matrix.T, strict=True)):
        return True
    chosen = np.array([_is_set(mark) for mark in columns]).T
    return scores.add_up and len(chosen) >= 30 and bool((chosen.argmax(axis=1) == scores.matrix.argmax(axis=1)).all())


def _is_set(mark: ColumnProfile) -> Bools:
    return evidence.memberships(mark, ["1"])[:, 0]


def _set_marks(draft: Draft, labels: Log, scores: ClassScores, marks: Family) -> list[ColumnProfile]:
    columns = list(marks.values())
    chosen = np.array([_is_set(mark) for mark in columns], float).T[columns[0].is_given]
    _set_scores(draft, scores, list(marks))
    if not adds_up(chosen) or (not scores.add_up and chosen.sum(axis=1).max() > 1):
        _set_multi_label(draft, labels, {name: mark.name for name, mark in marks.items()})
        return columns

    def is_one(mark: ColumnProfile) -> str:
        ones = [text for text in mark.counts if label_key(text) == 1] or ["1"]
        spelt = ", ".join(text if text == "1" and labels.source.url else literal(text) for text in ones)
        return f"{labels.refer(mark)} IN ({spelt})"

    cases = "".join(f"\n    WHEN {is_one(mark)} THEN {literal(name)}" for name, mark in marks.items())
    note = "The outcome is spread over 0/1 columns, which become one."
    draft.set(labels.key, "label", to=labels.add_column("true_class", f"CASE{cases} END", note))
    if not scores.add_up:
        draft.set("score_kind", to="raw", note=RAW_NOTE)
    if len(marks) == 2:
        cases_of = dict(zip(marks, chosen.sum(axis=0), strict=True))
        draft.set("positive", to="1" if marks.keys() == {"0", "1"} else min(marks, key=cases_of.__getitem__))
    return columns


def _set_scores(draft: Draft, scores: ClassScores, classes: Sequence[str]) -> None:
    draft.set("classes", to=list(classes))
    if not scores.are_probabilities:
        draft.set("score_kind", to="raw", note=RAW_NOTE)
    columns = {name: part.name for name, part in zip(classes, scores.parts, strict=False)}
    draft.set("predictions", "scores", to=scores.holder.name if scores.holder else columns)
