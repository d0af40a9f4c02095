"""The few metrics that an audit leads with, which depend on the kind of problem."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.report.measured import Measured
from monitor.stats.ragged import ratio
from monitor.tables import Windows
from monitor.wording import metric_name

_RARE = 0.25  # accuracy says little once a class has less than this share of the rows


@dataclass(frozen=True)
class Headline:
    metric: str
    label: str
    value: float
    baseline: float | None


def headlines(model: Model, summaries: Windows, class_index: int) -> tuple[str, list[Headline]]:
    """The kind of problem and its metrics. `summaries` are the period pooled and, if there is one, the baseline."""
    measured = Measured.of(model, summaries, None)
    if model.multi_label:
        case, metrics = "multi-label", ["recall_macro", "f1_macro", "f1_micro", "recall", "precision"]
    elif len(model.classes) > 2:
        case, metrics = "many classes", ["recall_macro", "f1_macro", "recall", "accuracy", "majority_accuracy"]
    elif measured.overall["majority_accuracy"][0] > 1 - _RARE:
        case, metrics = "imbalanced", ["recall", "precision", "pr_auc", "mcc", "prevalence"]
    else:
        case, metrics = "balanced", ["accuracy", "majority_accuracy", "roc_auc", "f1", "log_loss"]
    if model.costs:
        case, metrics = "costed", ["cost_per_1000_rows", *dict.fromkeys(["recall", "precision", *metrics])][:5]
    overall = measured.overall | {
        "cost_per_1000_rows": 1000 * ratio(measured.overall["cost"], summaries.confusion.labeled_weight())
    }
    found = []
    for metric in metrics:
        label = metric_name(metric) + ("" if metric in overall else f" of class {model.classes[class_index]}")
        values = overall[metric] if metric in overall else measured.classes[metric][:, class_index]
        value, baseline, *_ = (*(None if np.isnan(value) else value for value in values.tolist()), None)
        if value is not None:
            found.append(Headline(metric, label, value, baseline))
    return case, found
