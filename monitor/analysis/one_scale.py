"""Scores put on one scale. Pooled across a move of the scores, rows seem to be ranked worse than they ever were."""

from dataclasses import replace

import numpy as np

from monitor.analysis.sample import Sample
from monitor.analysis.unanswered import is_answered
from monitor.tables import Floats


def on_one_scale(sample: Sample, class_index: int, moves: list[int]) -> Sample:
    """Each score becomes the share of the other classes' rows that it outranks, between the same two moves.

    That keeps each stretch's ROC curve, whatever map was applied and however common the class was.
    """
    if not moves:
        return sample
    rows = sample.cases.rows
    answered = sample.positions[sample.pick(is_answered(rows))]
    is_rest = rows.label != class_index
    rest_times = rows.time[answered[is_rest[answered]]]
    # A stretch with nothing to outrank joins its neighbour.
    rest_before, kept = np.unique(rest_times.searchsorted(moves), return_index=True)
    starts = np.array(moves, np.int64)[kept][(rest_before > 0) & (rest_before < len(rest_times))]
    if not len(starts):
        return sample
    score = rows.score(class_index).astype(np.float64)
    stretches = np.split(answered, rows.time[answered].searchsorted(starts))
    for stretch in stretches:
        rest = stretch[is_rest[stretch]]
        weight = np.ones(len(rest)) if rows.weight is None else rows.weight[rest]
        score[stretch] = _share_outranked(score[stretch], score[rest], weight)
    # Coarse scores would lose their ties between stretches, which raises PR-AUC. So all take the finest one's steps.
    steps = max((np.unique(score[stretch]) for stretch in stretches), key=len)
    score[answered] = steps[((steps[:-1] + steps[1:]) / 2).searchsorted(score[answered])]
    scores = tuple(score if index == class_index else column for index, column in enumerate(rows.scores))
    return replace(sample, cases=replace(sample.cases, rows=replace(rows, scores=scores)))


def _share_outranked(scores: Floats, others: Floats, weight: Floats) -> Floats:
    """A tie counts half."""
    order = np.argsort(others)
    ascending, weight_below = others[order], np.append(0, weight[order].cumsum())
    under, up_to = ascending.searchsorted(scores, "left"), ascending.searchsorted(scores, "right")
    return np.asarray((weight_below[under] + weight_below[up_to]) / (2 * weight_below[-1]))
