"""The classes, and which columns hold the model's output for them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from monitor.config.values import label_key
from monitor.errors import InputError
from monitor.infer.columns import Hints
from monitor.infer.draft import Draft
from monitor.infer.profile import ColumnProfile, Profile, best_named, words_of
from monitor.sources.casts.columns import literal
from monitor.sources.relation import quoted

_SCORE = "score proba probability prob p pred prediction predicted yhat risk likelihood confidence"
_PLACEHOLDERS = ("pending", "unknown", "open", "tbd", "na", "n/a", "nan", "null", "none", "?", "-")


def score_columns(profile: Profile, hints: Hints) -> list[ColumnProfile]:
    if hints.score:
        return [profile.named(hints.score, "--score")]
    return [column for column in profile.columns if column.is_mostly_within(0, 1) and column.has_fractions]


def set_one_hot(draft: Draft, profile: Profile, scores: Sequence[ColumnProfile]) -> bool:
    """Handles three or more scores that each have a 0/1 column beside them, as with p_win and p_win_outcome."""
    marks = [column for column in profile.columns if column.is_mostly_within(0, 1) and column not in scores]
    pairs = {score: mark for score in scores for mark in marks if mark.words[: len(score.words)] == score.words}
    if len(pairs) < 3 or not _add_up(list(pairs)) or not _add_up(list(pairs.values())):
        return False
    label = "true_class"
    while any(column.name.lower() == label for column in profile.columns):
        label += "_"
    cases = " ".join(f"WHEN {quoted(mark.name)} = 1 THEN {literal(score.name)}" for score, mark in pairs.items())
    note = "The outcome is spread over 0/1 columns, which this turns into one."
    draft.set("predictions", "query", to=f"SELECT *, CASE {cases} END AS {label} FROM source", note=note)
    draft.set("predictions", "scores", to={score.name: score.name for score in pairs})
    draft.set("predictions", "label", to=label)
    return True


def set_classes(
    draft: Draft,
    scored: Profile,
    label: ColumnProfile,
    scores: Sequence[ColumnProfile],
    predicted: ColumnProfile | None,
) -> None:
    if not label.classes:
        raise InputError(f"{label.profile.place}: {label.name!r} does not hold classes. Name the labels with --label.")
    by_class = _scores_by_name(list(label.classes), scores) or _scores_by_value(label, scores)
    output = [*by_class] or [*(predicted.classes if predicted else ())]
    counts = _without_placeholders(draft, label, output, "predictions" if label.profile is scored else "outcomes")
    known = {label_key(name) for name in counts}
    classes = [*by_class] or [*counts, *(name for name in output if label_key(name) not in known)]
    if scores and not output and sum(counts[name] for name in classes[2:]) <= 0.02 * sum(counts.values()):
        classes = classes[:2]
    if len(classes) == 1:
        classes.insert(0, {"1": "0", "0": "1"}.get(classes[0], f"not {classes[0]}"))
    if len(counts) == 1 and sum(counts.values()) < scored.rows:
        other = next(name for name in classes if name not in counts)
        draft.set("unlabeled_as", to=other, note="GUESS: only one class is ever labelled, so no label means the other.")
    strays = [name for name in counts if label_key(name) not in map(label_key, classes)]
    note = f"Other labels, such as {strays[0][:40]!r}, are counted as rejected." if strays else ""
    classes = classes if by_class else sorted(classes, key=lambda name: (len(name) * name.isdigit(), name))
    draft.set("classes", to=classes, note=note)

    if len(classes) > 2 and by_class:
        draft.set("predictions", "scores", to={name: column.name for name, column in by_class.items()})
    elif len(classes) == 2 and by_class:
        positive = "1" if set(classes) == {"0", "1"} else min(classes, key=lambda name: counts.get(name, 0))
        _set_score(draft, by_class[positive], positive)
    elif len(classes) == 2 and (score := _one_score(label, scores, predicted)):
        _set_score(draft, score, _positive(classes, label, score, predicted))
    elif not predicted:
        what = "a probability from 0 to 1" if len(classes) == 2 else f"a score for each of its {len(classes)} classes"
        raise scored.lacks(f"{what}, or the predicted class", "--score or --predicted")
    if predicted:
        draft.set("predictions", "predicted", to=predicted.name)


def _without_placeholders(draft: Draft, label: ColumnProfile, output: Sequence[str], key: str) -> dict[str, int]:
    """The label's classes. Words such as "pending", which the model never gives, are turned into no label."""
    placeholders = [name for name in label.classes if name.lower() in _PLACEHOLDERS and name not in output]
    counts = {name: count for name, count in label.classes.items() if name not in placeholders}
    if not placeholders or len(counts) < 2:
        return label.classes
    is_real = f"lower({label.text}) NOT IN ({', '.join(literal(name.lower()) for name in placeholders)})"
    name = quoted(label.name)
    query = f"SELECT * REPLACE (CASE WHEN {is_real} THEN {name} END AS {name}) FROM source"
    draft.set(key, "query", to=query, note=f"GUESS: {placeholders[0]!r} means that there is no label yet.")
    return counts


def _set_score(draft: Draft, score: ColumnProfile, positive: str) -> None:
    draft.set("predictions", "score", to=score.name)
    draft.set("positive", to=positive, note="The class that `score` is the probability of.")


def _add_up(columns: Sequence[ColumnProfile]) -> bool:
    sums = np.sum([column.numbers for column in columns], axis=0)
    sums = sums[np.isfinite(sums)]
    return len(columns) > 1 and bool(np.count_nonzero(abs(sums - 1) <= 0.05) > 0.9 * len(sums))


def _scores_by_name(classes: Sequence[str], scores: Sequence[ColumnProfile]) -> dict[str, ColumnProfile]:
    """Columns such as p_cat and p_dog, with any of their pattern whose class has not been seen yet."""
    by_words = {words_of(name): name for name in classes}
    patterns = Counter(
        (column.words[:start], column.words[end:])
        for column in scores
        for start in range(len(column.words))
        for end in range(start + 1, len(column.words) + 1)
        if column.words[start:end] in by_words
    )
    for (before, after), _ in patterns.most_common(3):
        found = {}
        for column in scores[0].profile.columns:
            middle = column.words[len(before) : len(column.words) - len(after)]
            fits = middle and (*before, *middle, *after) == column.words and column.is_mostly_within(0, 1)
            if fits and (middle in by_words or column in scores):
                found[by_words.get(middle, "_".join(middle))] = column
        if len(found.keys() & set(classes)) >= min(2, len(classes)) and _add_up(list(found.values())):
            return found
    return {}


def _scores_by_value(label: ColumnProfile, scores: Sequence[ColumnProfile]) -> dict[str, ColumnProfile]:
    """Columns such as p0, p1 and p2, if each is highest for a class of its own."""
    if len(label.classes) != len(scores) or len(scores) < 3 or scores[0].profile is not label.profile:
        return {}
    found = {_highest_class(list(label.classes), label, score): score for score in scores}
    return found if len(found) == len(scores) and _add_up(scores) else {}


def _highest_class(classes: Sequence[str], label: ColumnProfile, score: ColumnProfile) -> str:
    """The class whose rows score highest."""
    keys = np.array([str(label_key(value)).removesuffix(".0") for value in label.sample])
    groups = [score.numbers[(keys == str(label_key(name))) & np.isfinite(score.numbers)] for name in classes]
    return classes[int(np.argmax([group.mean() if len(group) else np.inf for group in groups]))]


def _one_score(
    label: ColumnProfile, scores: Sequence[ColumnProfile], predicted: ColumnProfile | None
) -> ColumnProfile | None:
    if predicted:  # a confidence in whichever class was predicted is no class's probability
        scores = [score for score in scores if best_named([score], _SCORE) and np.nanmin(score.numbers) < 0.5]
    stems = [score for score in scores if label.words[: len(score.words)] == score.words]
    return next(iter(stems), None) or best_named(scores, _SCORE) or next(iter(scores), None)


def _positive(
    classes: Sequence[str], label: ColumnProfile, score: ColumnProfile, predicted: ColumnProfile | None
) -> str:
    named = [name for name in classes if words_of(name) and set(words_of(name)) <= set(score.words)]
    if set(classes) == {"0", "1"}:
        return "1"
    if named:
        return max(named, key=len)
    beside = next((column for column in (predicted, label) if column and column.profile is score.profile), None)
    if beside:
        return _highest_class(classes, beside, score)
    if len(label.classes) == 1:
        return next(iter(label.classes))
    # The outcomes are elsewhere, so go by which class's share is nearer to the mean score.
    total = sum(label.classes.values())
    return min(classes, key=lambda name: abs(label.classes.get(name, 0) / total - float(np.nanmean(score.numbers))))
