"""Baselines. They come from stored final windows, which outlive the source's rows, so they stay put."""

import itertools

import numpy as np

from monitor.config import Model, Table, TimeRange
from monitor.engine.grouping import keeps_areas
from monitor.engine.interface import WindowPlan
from monitor.engine.opening import open_set
from monitor.engine.time_index import BASELINE_SPAN, first_settled
from monitor.errors import InputError
from monitor.results import Baseline
from monitor.segments import Segments
from monitor.sources.columns import score_indexes
from monitor.stats.pooling import pool
from monitor.stats.widening import widened
from monitor.tables import Bools, Ints, Windows
from monitor.windows import ALL_TIME, EARLIEST, LATEST, Span


def partial_windows(model: Model) -> list[Span]:
    """The parts of the configured range that are less than a whole window."""
    if not isinstance(model.baseline, TimeRange):
        return []
    start, end = model.baseline.start, model.baseline.end
    windows = {model.calendar.window_of(start), model.calendar.window_of(end - 1)}
    return sorted({Span(max(first, start), min(last, end)) for first, last in windows} - windows)


def default_span(model: Model, starts: Ints, ends: Ints, rows: Ints, final: Bools) -> Span | None:
    """The range of the first final windows that cover 28 days, strays aside; None until there are enough."""
    settled = first_settled(starts, ends, rows, model.window.nominal)
    usable = settled + np.flatnonzero(final[settled:])
    if not len(usable):
        return None
    reaching = ends[usable][ends[usable] >= starts[usable[0]] + BASELINE_SPAN]
    return Span(int(starts[usable[0]]), int(reaching[0])) if len(reaching) else None


def span_of(model: Model, version: str | None, windows: Windows) -> Span | None:
    """A version that has no rows in the configured range is measured against its own first weeks."""
    if isinstance(chosen := model.baseline, TimeRange) and (
        version is None or ((windows.end > chosen.start) & (windows.start < chosen.end)).any()
    ):
        return Span(chosen.start, chosen.end)
    return default_span(model, windows.start, windows.end, windows.rows, windows.final)


def build_baseline(
    model: Model, span: Span | None, windows: Windows, segments: Segments, reference: Windows
) -> Baseline | None:
    """From one version's summaries, and its test set or its parts of windows."""
    is_test_set = isinstance(model.baseline, Table) and len(reference) > 0
    if is_test_set:
        span, windows, segments = ALL_TIME, windows.take(slice(0)), Segments(windows.classes)
    elif span is None:
        return None
    start, end = span
    segments = segments.between(start, end)

    def members(summaries: Windows) -> Windows:
        return summaries.where(summaries.final & (summaries.start >= start) & (summaries.end <= end))

    def pool_segments() -> Windows:
        lots = itertools.chain(segments.chunks(), [reference.segmented()])
        return _pool_by_value(model, Windows.concat([_pool_by_value(model, members(lot)) for lot in lots]))

    windows = Windows.concat([members(windows), members(reference.unsegmented())]).by_start()
    if not windows.labeled.any():
        return None
    if is_test_set:
        return Baseline(None, None, windows, pool(windows), pool_segments)
    return Baseline(start, end, windows, pool(widened(model.calendar, windows, with_hindsight=True)), pool_segments)


def _pool_by_value(model: Model, segments: Windows) -> Windows:
    pooled = [segments.take(slice(0))]
    for (column,), indexes in segments.indexes_by("segment").items():
        values = segments.take(indexes)
        pooled.append(pool(values, list(values.indexes_by("value").values()), areas=keeps_areas(model, column)))
    return Windows.concat(pooled)


def read_test_set(model: Model, table: Table) -> tuple[Windows, list[str]]:
    """Its summaries, and warnings."""
    place = f"models.{model.name}.baseline"
    # A column that merely shares a name with production's id need not identify a row.
    with open_set(model, table, "baseline", merges_repeats=bool(table.id)) as engine:
        query, scores = engine.query, len(engine.query.aliases("score_"))
        needed = len(score_indexes(model, table if table.has_scores else model.predictions)) * model.has_scores
        decides = model.threshold if model.multi_label or scores == 1 else scores
        if scores < needed or not (query.has_predicted or (decides and not query.model.predictions.confidence)):
            raise InputError(
                f"{place}: the model's output is not in the test set. Name it with `score`, `scores` or `predicted`."
            )
        if not query.has_predicted and len(query.aliases("where_")) < len(model.threshold_columns):
            raise InputError(f"{place}: the test set lacks a column that `threshold` names in `where`.")
        summaries, rejections = engine.summarise(
            WindowPlan(np.array([EARLIEST]), np.array([LATEST]), np.zeros(1, np.int64))
        )
        rejected = int(rejections.rows.sum()) + sum(engine.query.predictions.malformed.values())
    if not summaries.labeled.any():
        raise InputError(f"{place}: the test set has no usable row with a label. Check its `label` and its scores.")
    warnings = [f"{model.name}: {rejected:,} rows of the baseline's test set were rejected."] if rejected else []
    return summaries.replace(final=np.ones(len(summaries), bool)), warnings
