"""Rows that a model gave no usable score or prediction. In a comparison they are missed, whatever their class."""

from dataclasses import replace

import numpy as np

from monitor.analysis.measured import against_rest
from monitor.analysis.sample import Sample
from monitor.engine.keys import NO_ID
from monitor.refresh.cases import Cases
from monitor.tables import Bools, Rows, Scoring


def with_unanswered(cases: Cases) -> Cases:
    """Those rows are among the others, and `predicted` is `classes` itself there, as `label` is for no label."""
    parts = [
        replace(part, rows=replace(part.rows, predicted=np.full(len(part.rows), part.rows.classes, np.int16)))
        for part in cases.unanswered
    ]
    if not parts:
        return cases
    every = Cases.concat([cases, *parts])
    kept = np.flatnonzero(is_answered(every.rows) | ~_is_a_retry(every))
    return every.take(kept[np.argsort(every.rows.time[kept], kind="stable")])


def _is_a_retry(cases: Cases) -> Bools:
    """Of the ids that have a row without an answer: whether a row's version has its id further up."""
    is_a_retry = np.zeros(len(cases.rows), bool)
    if cases.keys is None:
        return is_a_retry
    import pandas as pd

    unanswered = cases.keys[~is_answered(cases.rows) & (cases.keys != NO_ID)]
    some = np.flatnonzero(pd.Series(cases.keys, copy=False).isin(unanswered))
    keys = pd.DataFrame({"id": cases.keys[some], "version": 0 if cases.version is None else cases.version.codes[some]})
    is_a_retry[some] = keys.duplicated()
    return is_a_retry


def is_answered(rows: Rows) -> Bools:
    return rows.predicted < rows.classes


def for_one_class(sample: Sample, class_index: int, *, scores: bool = True) -> Rows:
    """As `against_rest`. A row without an answer is not flagged, and has the lowest score."""
    rows = sample.rows_scored_for(class_index if scores else None)
    two, answered = against_rest(rows, class_index, scores=scores), is_answered(rows)
    if not two.scores or answered.all():
        return two
    score = two.score(1)
    lowest = score[answered].min(initial=0) - 1 if rows.scoring is Scoring.RAW else 0.0
    return replace(two, scores=(None, np.where(answered, score, lowest)))


def for_counts(sample: Sample) -> Rows:
    """Of labelled rows. No answer is one more class, which no row has."""
    return replace(sample.rows_scored_for(None), classes=sample.cases.rows.classes + 1)
