"""The classes of a model that gives each row one, and which of its outputs belongs to which."""

import re
from collections.abc import Sequence

import numpy as np

from monitor.config.values import is_no_value, label_key
from monitor.errors import InputError
from monitor.infer import evidence, vocabulary
from monitor.infer.class_scores import ClassScores, adds_up, are_probabilities
from monitor.infer.column_profile import ColumnProfile
from monitor.infer.draft import Draft
from monitor.infer.families import exactly_as, families, spelt_as
from monitor.infer.log import Log
from monitor.infer.outputs import Output, names_a_class
from monitor.infer.truth import has_confidence
from monitor.sources.casts.columns import literal
from monitor.tables import Floats

_PLACEHOLDERS = ("pending", "unknown", "open", "tbd", "unlabeled", "unlabelled", "?", "-")
_NONE = "none"  # a spelling of no value, and also a common name for a class
_STRAY_SHARE = 0.02
RAW_NOTE = "These scores are not probabilities, so they only rank rows. Thresholds are in their units."
_NO_SOFTMAX = "No softmax is applied, so PR-AUC and ROC-AUC may differ from those of the probabilities."


def set_classes(
    draft: Draft, labels: Log, label: ColumnProfile, output: Output, predicted: ColumnProfile | None
) -> str:
    """`label` must be aligned with the predictions' sample. Returns the label column's name, which may be a new one."""
    if not label.classes:
        raise InputError(f"{label.profile.place}: {label.name!r} does not hold classes. Name the labels with --label.")
    scores = output.together or _scores_by_name(label, output.scores) or _scores_by_value(label, output.scores)
    is_confident = bool(predicted and not scores and has_confidence(predicted, output))
    if output.is_confidence and not is_confident:
        raise output.profile.lacks("the predicted class, which --confidence needs", "--predicted")
    if predicted and (is_confident or not (scores or output.scores)):
        _refuse_if_opposed(predicted, label)
    elif predicted and (not predicted.shares_classes_with(label.classes) or evidence.are_opposed(label, predicted)):
        predicted = None  # a decision such as block or allow; it may still reveal the threshold
    own = list(scores.names or ()) if scores else []
    if predicted and not own:
        own = [*predicted.classes, *(name for name in predicted.counts if name.lower() == _NONE)]
    counts = _real_classes(label, own, scores)
    renamed = _in_the_models_words(label, counts, own, scores.matrix if scores else _marks(predicted, own))
    column = _add_label_column(labels, label, counts, renamed)
    counts = {renamed.get(name, name): count for name, count in counts.items()}

    if scores:
        classes = _classes_of(scores, label, counts)
    else:
        classes = _classes_seen(counts, own, may_have_strays=bool(output.scores) and not predicted)
    if len(counts) == 1 and len(classes) == 2 and not label.is_given.all():
        other = next(name for name in classes if label_key(name) not in map(label_key, counts))
        draft.set("unlabeled_as", to=other, note="GUESS: only one class is ever labelled, so no label means the other.")
    strays = [name for name in counts if label_key(name) not in map(label_key, classes)]
    note = f"Other labels, such as {strays[0][:40]!r}, are counted as rejected." if strays else ""
    draft.set("classes", to=classes, note=note)

    if predicted:
        draft.set("predictions", "predicted", to=predicted.name)
    if scores:
        _set_scores(draft, scores, classes, counts)
    elif is_confident:
        note = "The probability of the class that was predicted."
        draft.set("predictions", "confidence", to=output.scores[0].name, note=note)
        if len(classes) == 2:
            draft.set("positive", to=_rarer(classes, counts))
    elif len(classes) == 2 and output.scores:
        _set_score(draft, _one_score(label, output.scores), classes, counts, predicted or label)
    elif not predicted:
        what = "a score" if len(classes) == 2 else f"a score for each of the {len(classes)} classes in {label.name!r}"
        raise output.profile.lacks(
            f"{what}, or the predicted class", "--score or --predicted, or other classes with --label"
        )
    return column


def _refuse_if_opposed(predicted: ColumnProfile, label: ColumnProfile) -> None:
    if evidence.are_opposed(label, predicted):
        raise InputError(
            f"{predicted.profile.place}: {predicted.name!r} goes against the true class in {label.name!r}, so its "
            "values seem to mean the opposite. Name other columns with --predicted or --label, or turn one round."
        )


def _scores_by_name(label: ColumnProfile, scores: Sequence[ColumnProfile]) -> ClassScores | None:
    """Columns such as p_cat and p_dog, including any with the same pattern whose class is not among the labels."""
    if not scores:
        return None
    seen = list(label.counts)
    # The column of a class that the model rules out is all zeros.
    columns = [one for one in scores[0].profile.columns if one in scores or (one.is_yes_or_no and one.distinct == 1)]
    for family in sorted(families(columns), key=lambda family: -exactly_as(family, seen))[:20]:
        named = spelt_as(family, [*seen, *label.classes])
        known = named.keys() & {*seen, *label.classes}
        found = ClassScores(np.array([one.numbers for one in named.values()]).T, list(named), None, [*named.values()])
        is_whole = len(known) == len(named) >= max(3, len(label.classes))
        if len(known) >= min(2, len(label.classes)) and (found.add_up or is_whole):
            return found
    return None


def _scores_by_value(label: ColumnProfile, scores: Sequence[ColumnProfile]) -> ClassScores | None:
    """Columns such as p0, p1 and p2, whose names do not say which class each is of."""
    for parts in [scores, *(list(family.values()) for family in families(scores)[:20])]:
        if len(parts) >= max(3, len(label.classes)) and adds_up(matrix := np.array([one.numbers for one in parts]).T):
            return ClassScores(matrix, None, None, parts)
    return None


def _real_classes(label: ColumnProfile, own: Sequence[str], scores: ClassScores | None) -> dict[str, int]:
    """The rows of each class. A word such as "pending" or "NA" is a class only if the model has it too."""
    counts = {name: count for name, count in label.classes.items() if name.lower() not in _PLACEHOLDERS}
    for name, count in label.counts.items():
        if _is_among(name, counts) or not (name.lower() in _PLACEHOLDERS or is_no_value(name)):
            continue
        has_a_score = scores and not scores.names and len(counts) < scores.count and _stands_out(label, name, scores)
        is_the_other = len(counts) < 2 and (name.lower() == _NONE or not is_no_value(name))
        if _is_among(name, own) or has_a_score or (is_the_other and not own):
            counts[name] = count
    return counts


def _stands_out(label: ColumnProfile, name: str, scores: ClassScores) -> bool:
    return bool(evidence.lifts(evidence.memberships(label, [name]), scores.matrix).max() > 4)


def _is_among(name: str, classes: Sequence[str] | dict[str, int]) -> bool:
    return label_key(name) in map(label_key, classes)


def _marks(predicted: ColumnProfile | None, classes: Sequence[str]) -> Floats | None:
    return evidence.memberships(predicted, classes).astype(float) if predicted else None


def _in_the_models_words(
    label: ColumnProfile, counts: dict[str, int], own: Sequence[str], scores: Floats | None
) -> dict[str, str]:
    """Maps each label to the model's own name for that class, such as "1" to LABEL_1. Empty if the names agree."""
    if scores is None or not own or len(counts) > len(own) or any(_is_among(name, own) for name in counts):
        return {}
    numbered = {found[0]: name for name in own if (found := re.search(r"\d+$", name))}
    if counts.keys() <= numbered.keys():
        return {name: numbered[name] for name in counts}
    classes = _sorted(list(counts))
    places = evidence.assign(evidence.memberships(label, classes), scores)
    return {classes[index]: own[place] for index, place in places.items()}


def _add_label_column(labels: Log, label: ColumnProfile, counts: dict[str, int], renamed: dict[str, str]) -> str:
    placeholders = [name for name in label.classes if name not in counts]
    if not placeholders and not renamed:
        return label.name
    column = labels.refer(label)
    if not renamed:
        names = ", ".join(literal(name.lower()) for name in placeholders)
        value = f"CASE WHEN lower(trim({labels.as_text(label)})) NOT IN ({names}) THEN {column} END"
        return labels.add_column("true_class", value, f"GUESS: {placeholders[0]!r} means that there is no label yet.")
    targets = {label_key(name): literal(own) for name, own in renamed.items()}
    targets |= {label_key(name): "NULL" for name in placeholders}
    cases = [
        f"WHEN {literal(text)} THEN {targets[label_key(text)]}" for text in label.counts if label_key(text) in targets
    ]
    # Any other label stays as it is, to be counted as rejected.
    pairs = ", ".join(f"{name} is {own}" for name, own in list(renamed.items())[:5])
    note = f"GUESS: the model has its own names for the classes: {pairs}."
    return labels.add_column("true_class", f"CASE {column} {' '.join(cases)} ELSE {labels.as_text(label)} END", note)


def _classes_of(scores: ClassScores, label: ColumnProfile, counts: dict[str, int]) -> list[str]:
    """In the order of the scores."""
    if scores.names:
        return list(scores.names)
    positions = [str(index) for index in range(scores.count)]
    seen = _sorted(list(counts)[: scores.count])
    if set(seen) <= set(positions) or (len(counts) > scores.count and set(positions) <= counts.keys()):
        return positions
    places = evidence.assign(evidence.memberships(label, seen), scores.matrix)
    by_place = {place: seen[index] for index, place in places.items()}
    unseen = f"not {seen[0]}" if scores.count == 2 else None
    return [by_place.get(place) or unseen or f"unseen class {place}" for place in range(scores.count)]


def _classes_seen(counts: dict[str, int], own: Sequence[str], *, may_have_strays: bool) -> list[str]:
    classes = [*counts, *(name for name in own if not _is_among(name, counts))]
    if may_have_strays and sum(counts[name] for name in classes[2:]) <= _STRAY_SHARE * sum(counts.values()):
        classes = classes[:2]
    if len(classes) == 1:
        classes.append({"1": "0", "0": "1"}.get(classes[0], f"not {classes[0]}"))
    return _sorted(classes)


def _sorted(classes: Sequence[str]) -> list[str]:
    """As scikit-learn orders them."""
    return sorted(classes, key=lambda name: (len(name) * name.isdigit(), name))


def _rarer(classes: Sequence[str], counts: dict[str, int]) -> str:
    """Of two classes, the one to call positive."""
    for name in classes:
        if re.fullmatch(r"(label_)?1|pos(itive)?|yes", name.lower()) and "2" not in classes:
            return name
    by_key = {label_key(name): count for name, count in counts.items()}
    return min(classes, key=lambda name: by_key.get(label_key(name)) or np.inf)


def _set_scores(draft: Draft, scores: ClassScores, classes: Sequence[str], counts: dict[str, int]) -> None:
    if not scores.add_up:
        draft.set("score_kind", to="raw", note=f"{RAW_NOTE} {_NO_SOFTMAX}" if len(classes) > 2 else RAW_NOTE)
    if len(classes) == 2:
        positive = _rarer(classes, counts)
        draft.set("positive", to=positive, note="The class that the threshold is for.")
        says_all = scores.add_up or not (abs(scores.matrix.sum(axis=1)) > 1e-6).any()
        if scores.parts and says_all:
            draft.set("predictions", "score", to=scores.parts[classes.index(positive)].name)
            return
    if scores.holder:
        note = "" if scores.names else "A score for each class, in the order of `classes`."
        draft.set("predictions", "scores", to=scores.holder.name, note=note)
    else:
        draft.set("predictions", "scores", to={name: one.name for name, one in zip(classes, scores.parts, strict=True)})


def _one_score(label: ColumnProfile, scores: Sequence[ColumnProfile]) -> ColumnProfile:
    """Picks one of several scores: the one named like the label, or else the first that separates the classes well."""

    def kind(score: ColumnProfile) -> tuple[bool, bool]:
        return score.is_named(vocabulary.RAW_SCORE), are_probabilities(score.numbers)

    if stem := next((score for score in scores if label.words[: len(score.words)] == score.words), None):
        return stem
    alike = [score for score in scores if kind(score) == kind(scores[0])]
    spreads = {score: evidence.spread(label, [score.numbers]) for score in alike}
    return next(score for score in alike if spreads[score] >= max(spreads.values()) / 2)


def _set_score(
    draft: Draft, score: ColumnProfile, classes: Sequence[str], counts: dict[str, int], beside: ColumnProfile
) -> None:
    """`beside` is a column of classes that rises or falls with the score."""
    draft.set("predictions", "score", to=score.name)
    members = evidence.memberships(beside, classes)
    lift = evidence.lifts(members, evidence.ranks(score.numbers)[:, None])[:, 0]
    highest = classes[int(lift.argmax())]
    if not are_probabilities(score.numbers):
        positive = _rarer(classes, counts)
        draft.set("score_kind", to="raw", note=RAW_NOTE)
        draft.set("positive", to=positive, note="The class that the threshold flags.")
        if highest != positive and members[:, classes.index(positive)].any():
            draft.set("lower_is_positive", to=True, note=f"Cases of {positive!r} score lower than the others.")
        return
    named = [name for name in classes if names_a_class(name, score)]
    positive = "1" if set(classes) == {"0", "1"} else max(named, key=len, default=highest)
    draft.set("positive", to=positive, note="The class that `score` is the probability of.")
