"""Whether the keys of one model fit together."""

from typing import TYPE_CHECKING, Any

from monitor import limits
from monitor.config.tables import Outcomes, Table
from monitor.config.thresholds import refuse_dead_entries
from monitor.config.values import Misfit
from monitor.errors import suggest
from monitor.tables import Scoring

if TYPE_CHECKING:
    from monitor.config.model import Model


def check_fit(model: "Model") -> None:
    _check_classes(model)
    for key in ("predictions", "outcomes", "baseline"):
        if isinstance(source := getattr(model, key), Table | Outcomes):
            _check_columns(model, source, key)
    _check_scores(model)
    _check_thresholds(model)
    _check_metrics(model)
    _check_labels(model)
    for name in model.accepted_inputs if model.inputs and model.inputs != "auto" else ():
        if name not in model.inputs:
            raise Misfit(f"{name!r} is not in `inputs`. {suggest(name, model.inputs)}", "accepted_inputs", name)
    if model.shadow and not model.predictions.version:
        raise Misfit("A shadow is a version, so `predictions` needs `version`: the column that names it.", "shadow")


def _check_classes(model: "Model") -> None:
    classes = model.classes
    kind, most = ("multi-label model", limits.LABELS) if model.multi_label else ("model", limits.CLASSES)
    if not 2 <= len(classes) <= most:
        raise Misfit(f"A {kind} has from 2 to {most:,} classes, not {len(classes):,}.", "classes")
    if len({name.strip() for name in classes}) < len(classes):
        raise Misfit("Two classes differ only by outer spaces, which labels ignore.", "classes")
    if len(set(model.answers)) < len(model.answers):
        raise Misfit("With `multi_label`, each class brings its opposite. Leave out the class `not ...`.", "classes")
    if model.positive and len(classes) > 2:
        raise Misfit("`positive` is for two classes only.", "positive")


def _check_columns(model: "Model", source: Table | Outcomes, place: str) -> None:
    classes = model.classes
    if isinstance(source, Table):
        if model.multi_label and (source.score or source.confidence):
            raise Misfit("With `multi_label`, give `scores`.", place, "score" if source.score else "confidence")
        if source.has_scores and len(classes) > 2 and bool(source.confidence) != bool(model.predictions.confidence):
            raise Misfit("Give `confidence` both here and in `predictions`, or in neither.", place)
        if source.score and len(classes) > 2:
            raise Misfit(
                "With more than two classes, give `scores`, or `confidence` if this is the score of `predicted`.",
                place,
                "score",
            )
    for key in ("scores", "label", "predicted"):
        columns = getattr(source, key, None)
        if not (isinstance(columns, dict) and columns):
            continue
        if key != "scores" and not model.multi_label:
            raise Misfit("A column for each class needs `multi_label: true`.", place, key)
        for name in columns:
            if name not in classes:
                raise Misfit(f"{name!r} is not in `classes`. {suggest(name, classes)}", place, key, name)
        if missing := [name for name in classes if name not in columns]:
            raise Misfit(f"The class {missing[0]!r} has no {key.removesuffix('s')} column.", place, key)


def _check_scores(model: "Model") -> None:
    predictions = model.predictions
    if predictions.score and model.positive_index is None:
        raise Misfit(f"Say which class `score` is the score of, such as `positive: {model.classes[1]}`.", "classes")
    if model.score_kind == "raw" and not (predictions.score or predictions.scores):
        raise Misfit("Raw scores go in `score` or `scores`. A `confidence` is always a probability.", "score_kind")
    if model.lower_is_positive and model.score_kind != "raw":
        raise Misfit(
            "This is for `score_kind: raw`. For a probability, name the class that it is of as `positive`.",
            "lower_is_positive",
        )


def _check_thresholds(model: "Model") -> None:
    predictions, entries = model.predictions, model.threshold
    if predictions.score and not predictions.predicted and not entries:
        raise Misfit(
            "`threshold` is required with `score`: give the one used in production, or a `predicted` column.",
            "predictions",
            "score",
        )
    for name in model.classes if model.multi_label and not predictions.predicted else ():
        if not model.thresholds_of(name):
            raise Misfit(
                f"The class {name!r} has no threshold. Give one for all classes, or one each as {{{name}: 0.5}}.",
                *["threshold"] * bool(entries),
            )
    positive = None if model.positive_index is None else model.classes[model.positive_index]
    for entry in entries:
        if model.score_kind != "raw" and not 0 <= entry.value <= 1:
            raise Misfit(
                f"{entry.value:g} is not between 0 and 1. For a percentage, write 0.8 or 80%. "
                "For scores that are no probabilities, set `score_kind: raw`.",
                "threshold",
            )
        if entry.version and not predictions.version:
            raise Misfit("A threshold for a version needs `version` in `predictions`.", "threshold")
        if positive and entry.class_name not in (None, positive):
            raise Misfit(f"Of two classes, the threshold is on the score of `positive`, {positive!r}.", "threshold")
        if not (positive or model.multi_label or entry.class_name):
            raise Misfit(
                "Of more than two classes, the highest score or `predicted` wins. To predict one class from some "
                f"score on, name it: {{{model.classes[0]}: {entry.value:g}}}.",
                "threshold",
            )
    refuse_dead_entries(entries)


def _check_metrics(model: "Model") -> None:
    sections: list[tuple[str, dict[str, Any]]] = [("floors", model.floors), ("ceilings", model.ceilings)]
    for key, by_class in sections + [("segment_floors", entry.floors) for entry in model.segment_floors]:
        for name, metrics in by_class.items():
            if needy := sorted(metric for metric in metrics if not model.supports(metric)):
                need = "probabilities, and raw scores only rank"
                if model.scoring is not Scoring.RAW:
                    need = "`score` or `scores` in `predictions`"
                raise Misfit(f"{needy[0]} needs {need}.", key, name, needy[0])
    if model.overall_floors and model.multi_label:
        raise Misfit("A multi-label model has no one accuracy. Give its classes `floors`.", "overall_floors")


def _check_labels(model: "Model") -> None:
    predictions, outcomes = model.predictions, model.outcomes
    if (outcomes is None) == (predictions.label is None):
        raise Misfit("Say where the labels are: either `label` in `predictions`, or an `outcomes` source.")
    if outcomes and len(predictions.id) != len(outcomes.id):
        raise Misfit("To be joined, `predictions` needs an `id` with as many columns as this.", "outcomes", "id")
    late = "outcomes" if outcomes else "label_time" if predictions.label_time else model.unlabeled_as and "unlabeled_as"
    if late and model.labels_complete_after is None:
        raise Misfit(f"`labels_complete_after` is required with `{late}`: how long labels take to arrive, such as 45d.")
