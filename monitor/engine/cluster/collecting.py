"""From a cluster's counts and score tables to summaries."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.engine.cluster.grouped import KEYS, Grouped
from monitor.engine.grouping import keeps_areas
from monitor.engine.interface import Rejections
from monitor.engine.left_out import is_left_out, with_left_out
from monitor.engine.query import Mark
from monitor.stats.bursts import squares_by_period
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import bins_only, outline, pack, sketches_of
from monitor.stats.summarise import from_counts, newest_labels, with_scores, without_undefined
from monitor.stats.tally import Tally
from monitor.tables import Floats, Windows
from monitor.windows import NO_TIME

Arrays = dict[str, NDArray[Any]]


def rejections_in(grouped: Grouped, counts: pa.Table) -> Rejections:
    of_every_row = grouped.splits.index((bool(grouped.query.aliases("version")), None))
    marked = counts.filter((counts["split"].to_numpy() == of_every_row) & (counts["mark"].to_numpy() > Mark.ASSUMED))
    keys = ["window_start", "mark", "live"]
    found = marked.group_by(keys).aggregate([("n", "sum"), ("newest", "max")])
    found = found.sort_by([(key, "ascending") for key in keys])
    return Rejections(
        *(found[name].to_numpy().astype(np.int64) for name in ("window_start", "mark", "n_sum", "newest_max", "live"))
    )


def groups_in(grouped: Grouped, counts: pa.Table) -> pa.Table:
    """The keys of the groups that get a summary, each with its `group` number."""
    is_whole = np.array([segment is None for _, segment in grouped.splits])[counts["split"].to_numpy()]
    unscored = counts.filter(is_whole & (counts["mark"].to_numpy() == Mark.BAD_SCORE))
    keys = (
        pa.concat_tables([_accepted(counts), unscored])
        .group_by(list(KEYS))
        .aggregate([])
        .sort_by([(key, "ascending") for key in KEYS])
    )
    return keys.append_column("group", pa.array(np.arange(len(keys))))


def counted(grouped: Grouped, groups: pa.Table, counts: pa.Table) -> Windows:
    """Summaries of all that needs no scores."""
    classes, found = len(grouped.model.classes), _by_group(_accepted(counts), groups)
    runs = Runs.of_sizes(np.bincount(found["group"], minlength=len(groups)))
    tally = Tally(runs, classes, found["label"], found["predicted"])
    summaries = from_counts(tally.weighted(found["n"], found["n"]), tally.weighted(found["weight"], found["squares"]))
    is_assumed = found["mark"] == Mark.ASSUMED
    start, split = groups["window_start"].to_numpy(), groups["split"].to_numpy()
    by_version, segment = (np.array(column, object)[split] for column in zip(*grouped.splits, strict=True))
    if "delay_sum" in found:
        newest = newest_labels(runs, classes, found["predicted"], found["newest_label"])
        summaries = summaries.replace(newest_label=np.where(segment.astype(bool)[:, None], NO_TIME, newest))
        delays = {name: runs.sum(found[name]) for name in ("delay_sum", "delay_count")}
        summaries = summaries.replace(**delays, delay_max=runs.reduce(np.maximum, found["delay_max"]))
    left_out = _by_group(counts.filter(is_left_out(counts["mark"].to_numpy())), groups)
    hour, label, predicted = (found[name].astype(np.int64) for name in ("hour_number", "label", "predicted"))
    summaries = summaries.replace(segment=segment, newest=runs.reduce(np.maximum, found["newest"], NO_TIME))
    return with_left_out(summaries, left_out["group"], left_out).replace(
        hour_squares=squares_by_period(runs, classes, hour, label, predicted, found["weight"]),
        scoring=grouped.model.scoring,
        start=start,
        end=grouped.plan.ends[grouped.plan.starts.searchsorted(start)],
        version=np.where(by_version, groups["version"].to_numpy(), np.array(None)),
        value=np.where(segment.astype(bool), groups["segment_value"].to_numpy(), np.array(None)),
        sourced=summaries.labeled - runs.sum(found["n"] * is_assumed),
        assumed=tally.by_predicted(found["weight"] * is_assumed),
        predicted=tally.by_predicted(found["own_weight"]),
    )


def scored(grouped: Grouped, groups: pa.Table, summaries: Windows, entries: list[pa.Table]) -> Windows:
    """Sketches and variances come from the buckets. Areas and errors come from their sums, so they are exact."""
    classes, count = summaries.classes, len(summaries)
    found = _by_group(pa.concat_tables(entries or [_no_entries(groups)]), groups)

    def tables_of(subject: int) -> ScoreTables:
        own = np.flatnonzero(found["subject"] == subject)
        runs = Runs.of_sizes(np.bincount(found["group"][own], minlength=count))
        return ScoreTables.from_entries(runs, *(found[name][own] for name in ("score", "positives", "negatives")))

    def total(name: str) -> Floats:
        sums = np.bincount(found["group"] * 2 * classes + found["subject"], found[name], count * 2 * classes)
        return sums.astype(np.float64).reshape(count, -1)[:, :classes]

    summaries = with_scores(summaries, grouped.scored, tables_of)
    model, split = grouped.model, groups["split"].to_numpy()
    unpooled = np.array([name is not None and not keeps_areas(model, name) for _, name in grouped.splits])[split]
    is_whole = ~summaries.segment.astype(bool)
    sketch, outlook = summaries.sketch.copy(), summaries.outlook.copy()
    outlook[is_whole] = None
    for index in grouped.scored:
        sketch[unpooled, index] = pack(bins_only(sketches_of(sketch[unpooled], index)))
        outlook[is_whole, index] = pack(outline(tables_of(classes + index)))[is_whole]
    positives = total("positives")
    summaries = summaries.replace(
        pr_auc=np.minimum(ratio(total("precisions"), positives), 1),
        roc_auc=np.clip(ratio(total("outranked"), positives * total("negatives")), 0, 1),
        squared_error=total("squared_error"),
        log_error=total("log_error"),
        sketch=sketch,
        outlook=outlook,
    )
    return without_undefined(summaries)


def _no_entries(groups: pa.Table) -> pa.Table:
    numbers = ("score", "positives", "negatives", "precisions", "outranked", "squared_error", "log_error")
    columns = {"subject": pa.array([], pa.int64())} | {name: pa.array([], pa.float64()) for name in numbers}
    return pa.table({key: groups[key][:0] for key in KEYS} | columns)


def _accepted(counts: pa.Table) -> pa.Table:
    return counts.filter(counts["mark"].to_numpy() < Mark.BAD_SCORE)


def _by_group(table: pa.Table, groups: pa.Table) -> Arrays:
    """The table's other columns, ordered by group. Rows of unknown groups were written between two queries."""
    joined = table.join(groups, list(KEYS), join_type="inner", use_threads=False).drop_columns(list(KEYS))
    joined = joined.sort_by("group")
    return {name: joined[name].to_numpy() for name in joined.column_names}
