"""The same five metrics by Polars alone, each written out as an expression, with one sort for each day and class."""

import sys

import polars as pl
from answers import print_answers
from polars_rows import days_of, scores_of, segments_of

job, folder = sys.argv[1:]

truth, flagged, score = pl.col("truth"), pl.col("flagged"), pl.col("score")
ends_a_tie = score.ne_missing(score.shift(-1))
caught = truth.cast(pl.Int64).cum_sum().filter(ends_a_tie)
above = pl.int_range(1, pl.len() + 1).filter(ends_a_tie)
gained, false_alarms = caught - caught.shift(fill_value=0), above - caught
cases, others = truth.sum().cast(pl.Float64), (~truth).sum()
METRICS = {
    "recall": (truth & flagged).sum() / cases,
    "precision": (truth & flagged).sum() / flagged.sum(),
    "pr_auc": (gained * caught / above).sum() / cases,
    "roc_auc": 1 - (gained * (false_alarms + false_alarms.shift(fill_value=0))).sum() / (2 * cases * others),
    "brier": ((score - truth) ** 2).mean(),
}


def measure(day):
    for index, column in scores_of(job).items():
        own = {"truth": pl.col("label") == index, "flagged": pl.col("predicted") == index, "score": column}
        ranked = day.select(*segments_of(job), **own).sort("score", descending=True).lazy()
        yield None, index, ranked.select(**METRICS).collect(engine="in-memory").row(0, named=True)
        for segment in segments_of(job):
            for found in ranked.group_by(segment).agg(**METRICS).collect(engine="in-memory").iter_rows(named=True):
                yield (segment, found.pop(segment)), index, found


print_answers(measure, days_of(job, folder))
