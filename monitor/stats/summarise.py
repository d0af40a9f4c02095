"""From rows to summaries: one count and one sort per class."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from monitor.confusion import Confusion, opposite
from monitor.stats.counts import row_units
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import bins_only, outline, pack, thin
from monitor.stats.tally import Tally
from monitor.tables import Bools, Floats, Ints, Objects, Rows, Scoring, Windows
from monitor.windows import NO_TIME

_SYMMETRIC = ("roc_auc", "squared_error", "roc_auc_variance")  # the same for both of two classes
SCORE_COLUMNS = ("pr_auc", "log_error", "pr_auc_variance", "sketch", *_SYMMETRIC)
_UNDEFINED = {
    Scoring.PROBABILITY: (),
    Scoring.RAW: ("squared_error", "log_error"),
    Scoring.CONFIDENCE: ("pr_auc", "pr_auc_variance", "roc_auc", "roc_auc_variance", "log_error"),
}
_Place = tuple[slice, int]  # summaries and a class


def summarise(rows: Rows, runs: Runs, *, poolable_areas: bool = True) -> Windows:
    """One summary per run of rows. The caller says which window, version and segment each is."""
    counted = _count(rows, runs)
    if not rows.scores:
        return counted
    counted = counted.replace(scoring=rows.scoring)
    labeled: Ints | slice = slice(None)
    if (counted.labeled < counted.rows).any():
        labeled = np.flatnonzero(rows.label < rows.classes)
        runs = runs.keeping(labeled)
    label, weight = rows.label[labeled], None if rows.weight is None else rows.weight[labeled]

    def tables_of(index: int) -> ScoreTables:
        score, is_case = rows.score(index)[labeled], label == index
        if rows.scoring is Scoring.CONFIDENCE:
            return _tables_of_some(np.flatnonzero(rows.predicted[labeled] == index), runs, score, is_case, weight)
        return ScoreTables.from_rows(runs, score, is_case, weight)

    scored = [index for index, column in enumerate(rows.scores) if column is not None]
    return with_scores(counted, scored, tables_of, poolable_areas=poolable_areas)


def _tables_of_some(some: Ints, runs: Runs, score: Floats, is_case: Bools, weight: Floats | None) -> ScoreTables:
    return ScoreTables.from_rows(
        runs.keeping(some), score[some], is_case[some], None if weight is None else weight[some]
    )


def with_scores(
    counted: Windows, scored: Sequence[int], tables_of: Callable[[int], ScoreTables], *, poolable_areas: bool = True
) -> Windows:
    """Fills in all that comes from score tables. A class left out of `scored` mirrors the other one."""
    columns: dict[str, Any] = {name: getattr(counted, name).copy() for name in SCORE_COLUMNS}
    positive_unit, negative_unit = row_units(counted)
    is_raw = counted.scoring is Scoring.RAW

    def fill_own(place: _Place, tables: ScoreTables, sketches: ScoreTables) -> None:
        columns["pr_auc"][place] = tables.pr_auc()
        columns["log_error"][place] = np.nan if is_raw else tables.log_error()
        columns["pr_auc_variance"][place] = sketches.pr_auc_variance(positive_unit[place], negative_unit[place])

    def fill_symmetric(place: _Place, tables: ScoreTables, sketches: ScoreTables) -> None:
        columns["roc_auc"][place] = tables.roc_auc()
        columns["squared_error"][place] = np.nan if is_raw else tables.squared_error()
        columns["roc_auc_variance"][place] = sketches.roc_auc_variance(positive_unit[place], negative_unit[place])

    for index in scored:
        tables = tables_of(index)
        sketches = thin(tables)
        fill_own((slice(None), index), tables, sketches)
        fill_symmetric((slice(None), index), tables, sketches)
        columns["sketch"][:, index] = pack(sketches if poolable_areas else bins_only(sketches))
        if len(scored) < counted.classes:
            other = opposite(index, counted.classes)
            mirrored, place = tables.mirrored(), (slice(None, None, -1), other)
            mirrored_sketches = mirrored if sketches is tables else sketches.mirrored()
            fill_own(place, mirrored, mirrored_sketches)
            if len(mirrored.score) < len(tables.score):  # 1 minus tiny scores rounds them into ties
                fill_symmetric(place, mirrored, mirrored_sketches)
            else:
                for name in _SYMMETRIC:
                    columns[name][:, other] = columns[name][:, index]
            columns["sketch"][:, other] = None
    return without_undefined(counted.replace(**columns))


def without_undefined(summaries: Windows) -> Windows:
    """Blanks what the summaries' kind of score cannot give."""
    names = _UNDEFINED[summaries.scoring]
    return summaries.replace(**dict.fromkeys(names, np.full(summaries.support.shape, np.nan))) if names else summaries


def outlook(rows: Rows, runs: Runs) -> Objects:
    """`Windows.outlook` for each run of rows that have scores."""
    column = np.full((len(runs), rows.classes), None)
    for index, score in enumerate(rows.scores):
        if score is not None:
            flagged, weight = rows.predicted == index, rows.prediction_weight
            if rows.scoring is Scoring.CONFIDENCE:
                tables = _tables_of_some(np.flatnonzero(flagged), runs, score, flagged, weight)
            else:
                tables = ScoreTables.from_rows(runs, score, flagged, weight)
            column[:, index] = pack(outline(tables))
    return column


def newest_labels(runs: Runs, classes: int, predicted: Ints, label_time: Ints) -> Ints:
    """`Windows.newest_label` for each run of entries."""
    newest = np.full(len(runs) * classes, NO_TIME)
    np.maximum.at(newest, runs.spread(np.arange(len(runs)) * classes) + predicted, label_time)
    return newest.reshape(-1, classes)


def from_counts(counts: Confusion, confusion: Confusion) -> Windows:
    """Summaries from the matrices of rows and of their weights."""
    support = counts.sum_by_true(counts.weight).astype(np.int64)
    labeled = support.sum(axis=1)
    return Windows.blank(len(counts), counts.classes).replace(
        rows=counts.sum(counts.weight).astype(np.int64),
        labeled=labeled,
        sourced=labeled,
        support=support,
        confusion=confusion,
        predicted=confusion.sum_by_predicted(confusion.weight),
    )


def _count(rows: Rows, runs: Runs) -> Windows:
    tally = Tally(runs, rows.classes, rows.label, rows.predicted)
    counts = tally.counts if rows.copies is None else tally.weighted(rows.copies, rows.copies)
    if rows.cluster is None:
        confusion = counts if rows.weight is None else tally.weighted(rows.weight, np.square(rows.weight))
    else:
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        confusion = tally.weighted(weight, tally.squares_of_clusters(rows.cluster, weight))
    counted = from_counts(counts, confusion)
    columns: dict[str, Any] = {"newest": runs.reduce(np.maximum, rows.time, NO_TIME)}
    if rows.prediction_weight is not rows.weight:
        own_weight = counts.weight if rows.prediction_weight is None else tally.by_cell(rows.prediction_weight)
        columns["predicted"] = counts.sum_by_predicted(own_weight)
    if rows.assumed is not None:
        assumed = rows.assumed if rows.copies is None else rows.assumed * rows.copies
        columns["assumed"] = tally.by_predicted(assumed * (1.0 if rows.weight is None else rows.weight))
        columns["sourced"] = counted.labeled - runs.sum(assumed)
    if rows.label_time is not None and rows.copies is None:
        delay = np.maximum(rows.label_time - rows.time, 0)  # 0 also where there is no label time
        columns["delay_count"] = runs.sum(rows.label_time != NO_TIME)
        columns["delay_max"] = runs.reduce(np.maximum, delay)
        delay //= 1000  # whole milliseconds add up exactly, in any order
        columns["delay_sum"] = runs.sum(delay) * 1000.0
    return counted.replace(**columns)
