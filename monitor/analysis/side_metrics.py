"""The usual metrics of two sides, and which of them clearly differ."""

from collections.abc import Mapping

from monitor.analysis.differences import Difference, Differences
from monitor.analysis.sides import Sides
from monitor.analysis.unanswered import for_counts, for_one_class
from monitor.tables import AREAS
from monitor.wording import listing, metric_name

_COUNTED = ("recall", "precision", "f1", "specificity")
_SCORED = ("pr_auc", "roc_auc", "brier")
_JUDGED = ("recall", "precision", "pr_auc", "roc_auc")
_MOST_CLASSES = 50  # compared one by one when none is asked for

SideMetrics = Mapping[tuple[str | None, str], Difference]  # by class and metric


def side_metrics(sides: Sides, class_index: int, *, every_class: bool) -> SideMetrics:
    model, (old, new), paired = sides.after.model, sides.compared(), sides.pairs is not None
    scored = old.cases.rows.ranks_every_class and new.cases.rows.ranks_every_class
    shown = (*_COUNTED, *filter(model.supports, _SCORED * scored), "prevalence")
    one = ranked = of_one_class(sides, class_index, scores=scored)
    if scored and (rescaled := sides.for_areas(class_index)) is not sides:
        ranked = of_one_class(rescaled, class_index)
    found: dict[tuple[str | None, str], Difference] = {
        (model.classes[class_index], metric): (ranked if metric in AREAS else one).of(metric, 1) for metric in shown
    }
    is_binary = model.positive_index is not None
    if not (is_binary or (every_class and len(model.classes) <= _MOST_CLASSES)):
        return found
    is_all = is_binary and not any(side.unanswered.count for side in sides.lacks)
    every = one if is_all else Differences(for_counts(old), for_counts(new), paired=paired)
    if is_binary:
        return found | {(None, "accuracy"): every.of("accuracy", None)}
    for other, name in enumerate(model.classes):
        found |= {(name, metric): every.of(metric, other) for metric in _COUNTED[:2]}
    return found | {(None, metric): every.of(metric, None) for metric in ("accuracy", "balanced_accuracy")}


def of_one_class(
    sides: Sides, class_index: int, segment: tuple[str, str] | None = None, *, scores: bool = True
) -> Differences:
    both = (for_one_class(side, class_index, scores=scores) for side in sides.compared(segment))
    return Differences(*both, paired=sides.pairs is not None)


def looks_at(metrics: SideMetrics, repeats: int) -> int:
    """`repeats` counts the comparisons of this size that are made, one for each class of a multi-label model."""
    return repeats * sum(metric in _JUDGED for _, metric in metrics)


def clear_changes(metrics: SideMetrics, direction: int, repeats: int) -> SideMetrics:
    looks = looks_at(metrics, repeats)
    return {key: one for key, one in metrics.items() if key[1] in _JUDGED and one.direction(looks) == direction}


def in_words(changes: SideMetrics) -> str:
    return listing(
        f"{metric_name(metric)} of class {name} ({one.before:.3f} to {one.after:.3f})"
        for (name, metric), one in changes.items()
    )
