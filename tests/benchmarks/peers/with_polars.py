"""Daily recall, precision, PR-AUC, ROC-AUC and Brier score by Polars and rapidstats, also of each segment."""

import sys

from answers import print_answers
from polars_rows import days_of, scores_of, segments_of
from rapidstats import metrics

job, folder = sys.argv[1:]


def measure(day):
    if segments_of(job):  # once, so that rapidstats finds each part sorted
        day = day.sort("score", descending=True)
    parts = {None: day}
    for column in segments_of(job):
        parts |= {(column, value): part for (value,), part in day.partition_by(column, as_dict=True).items()}
    for segment, part in parts.items():
        for index, column in scores_of(job).items():
            truth, score = part["label"] == index, part[column]
            matrix = metrics.confusion_matrix(truth, part["predicted"] == index)
            found = {
                "recall": matrix.tpr,
                "precision": matrix.precision,
                "pr_auc": metrics.average_precision(truth, score),
                "roc_auc": metrics.roc_auc(truth, score),
                "brier": metrics.brier_loss(truth, score),
            }
            yield segment, index, found


print_answers(measure, days_of(job, folder))
