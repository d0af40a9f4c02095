"""How many failures may hide among the rows that a summary leaves out."""

from typing import NamedTuple

import numpy as np

from monitor.checks.batch import Batch, Steps
from monitor.checks.entries import Entries
from monitor.stats.counts import effective_size, for_every_class
from monitor.stats.ragged import ratio
from monitor.stats.sampling import sampling_of
from monitor.tables import Bools, Floats, Windows

_FEW = 0.1  # hidden misses up to this share of the seen ones are negligible


class LeftOut(NamedTuple):
    """(N, K) weights of failures."""

    rejected_cases: Floats  # cases whose score was rejected, as if all were missed
    rejected_labels: Floats  # rows whose label was rejected, as if it proved the model wrong
    unreviewed: Floats  # extra failures if rows had been labelled evenly; negative for fewer


def left_out(batch: Batch, metric: str) -> LeftOut:
    """For one of PROPORTIONS, or for accuracy."""
    windows, nothing = batch.windows, np.zeros(batch.windows.support.shape)
    if not (windows.lacks_labels.any() or windows.rejected_cases.any()):
        return LeftOut(nothing, nothing, nothing)
    flagged = windows.rejected_labels
    unflagged = windows.confusion.others(flagged)
    hides_misses, hides_false_alarms = metric in ("recall", "f1"), metric != "recall"
    # A rejected row's own weight is unknown, so use the mean weight of a case or of a row.
    of_a_row = batch.row_weight[:, None]
    of_a_case = np.where(windows.support > 0, ratio(batch.outcomes.positives, windows.support), of_a_row)
    may_lean = batch.representative & ~batch.is_sampled  # a random sample is uneven only by chance, which averages out
    if metric == "accuracy":
        return LeftOut(
            rejected_cases=for_every_class(of_a_case * windows.rejected_cases),
            rejected_labels=for_every_class(of_a_row * flagged),
            unreviewed=_unreviewed_errors(batch) * may_lean.all(axis=1, keepdims=True) + nothing,
        )
    return LeftOut(
        rejected_cases=of_a_case * windows.rejected_cases.astype(float) * hides_misses,
        rejected_labels=unflagged * of_a_case * hides_misses + flagged * of_a_row * hides_false_alarms,
        unreviewed=_unreviewed(batch, metric) * may_lean,
    )


def shows_all_misses(summary: Windows) -> Bools:
    """(K,) whether the weighted labels of one summary account for nearly all misses."""
    batch = Batch(summary, sampling=sampling_of(summary))
    hidden = batch.shared(left_out, "recall").unreviewed
    return np.asarray(batch.representative & (hidden <= _FEW * batch.outcomes.false_negative)).ravel()


def entries_of(steps: Steps, class_index: int, successes: Floats, size: Floats) -> Entries:
    """Entries for a metric that needs scores. Clustering and hidden failures are taken from recall."""
    batch, at, sides = steps.batch, (steps.members, class_index), steps.sides[:, class_index]
    hidden, weight = batch.shared(left_out, "recall"), batch.outcomes.positives[at]
    cases = effective_size(sides[:, 1], sides[:, 3])
    scale = np.where(
        cases > 0, ratio(cases, sides[:, 1]), 1 / steps.runs.reduce(np.maximum, batch.row_weight[steps.members])
    )
    by_hour = ratio(steps.runs.sum(batch.shared(Batch.by_hour, "recall")[at] * weight), sides[:, 1])
    everywhere = np.ones(len(cases), bool)
    return Entries(
        start=steps.start,
        end=steps.end,
        successes=successes,
        size=size,
        settled=everywhere,
        by_hour=np.nan_to_num(by_hour),
        cases=cases,
        final=everywhere,
        **{name: steps.runs.sum(column[at]) * scale for name, column in hidden._asdict().items()},
    )


def _unreviewed_errors(batch: Batch) -> Floats:
    """(N, 1) the extra errors if the rows of every predicted class had been labelled at the same rate."""
    outcomes, predicted = batch.outcomes, batch.windows.predicted
    right, labeled = outcomes.true_positive, outcomes.true_positive + outcomes.false_positive

    def more_errors(coverage: Floats) -> Floats:
        scale = np.nan_to_num(ratio(np.ones(coverage.shape), coverage))
        accuracy = ratio((right * scale).sum(axis=1), (labeled * scale).sum(axis=1))
        return np.asarray(np.nan_to_num(ratio(right.sum(axis=1), accuracy) - labeled.sum(axis=1)))

    # As in `_unreviewed`, weights on outcomes may reduce the imbalance but never increase it.
    by_rows, by_weight = 1 - ratio(outcomes.pending_flagged, predicted), ratio(labeled, predicted)
    return np.asarray(np.median((more_errors(by_rows), more_errors(by_weight), np.zeros(len(right))), axis=0)[:, None])


def _unreviewed(batch: Batch, metric: str) -> Floats:
    outcomes, predicted = batch.outcomes, batch.windows.predicted
    if metric == "precision":
        return np.zeros(predicted.shape)
    others = batch.windows.confusion.others(predicted)
    by_rows = ratio(1 - ratio(outcomes.pending_flagged, predicted), 1 - ratio(outcomes.pending_unflagged, others))
    by_weight = ratio(
        ratio(outcomes.true_positive + outcomes.false_positive, predicted),
        ratio(outcomes.true_negative + outcomes.false_negative, others),
    )
    # `lean` is how much likelier a flagged row is to be labelled. Taking the median lets weights on outcomes reduce it,
    # but never increase it.
    lean = np.nan_to_num(np.median((by_rows, by_weight, np.ones(predicted.shape)), axis=0), nan=1)
    if metric == "specificity":
        return outcomes.false_positive * np.nan_to_num(ratio(1 - lean, lean))
    return np.asarray(outcomes.false_negative * (lean - 1))
