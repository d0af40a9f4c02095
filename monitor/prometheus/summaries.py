"""The gauges of window summaries. `rows` holds each summary's labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.samples import Block, Labels
from monitor.results import Baseline
from monitor.stats.calibration import Reliability
from monitor.stats.counts import ClassCounts
from monitor.stats.metrics import matching_segments, measure
from monitor.stats.ragged import ratio
from monitor.stats.sketch import RELIABILITY_BINS, sketches_of
from monitor.tables import OTHER, Windows
from monitor.windows import SECOND

_BINS = [f"{tenth / RELIABILITY_BINS:.1f}-{(tenth + 1) / RELIABILITY_BINS:.1f}" for tenth in range(RELIABILITY_BINS)]


def metric_blocks(model: Model, windows: Windows, rows: Sequence[Labels], baseline: Baseline | None) -> Iterator[Block]:
    reference = None if baseline is None else baseline.total
    yield from _measured(catalog.WHOLE, model, windows, rows, reference, list(range(len(model.classes))))
    outcomes, classes = ClassCounts.of(windows.confusion), [(name,) for name in model.classes]
    for field, gauge in catalog.OUTCOMES.items():
        yield Block.of(gauge, rows, getattr(outcomes, field)[:, : len(classes)], classes)
    dated = windows.end > windows.start  # a test set has no dates
    yield Block.of(catalog.WINDOW_START, rows, np.where(dated, windows.start / SECOND, np.nan))
    yield Block.of(catalog.WINDOW_END, rows, np.where(dated, windows.end / SECOND, np.nan))
    yield Block.of(catalog.PROVISIONAL, rows, ~windows.final)
    yield Block.of(catalog.KEPT, rows, windows.kept)


def detail_blocks(model: Model, windows: Windows, rows: Sequence[Labels]) -> Iterator[Block]:
    yield _confusion(model, windows, rows)
    for index in _detailed_classes(model) if model.supports("ece") else ():
        sums, bins = Reliability.of(sketches_of(windows.sketch, index)), [(model.classes[index], b) for b in _BINS]
        yield Block.of(catalog.RELIABILITY_ROWS, rows, np.where(sums.weight > 0, sums.weight, np.nan), bins)
        yield Block.of(catalog.RELIABILITY_EXPECTED, rows, ratio(sums.expected, sums.weight), bins)
        yield Block.of(catalog.RELIABILITY_OBSERVED, rows, ratio(sums.observed, sums.weight), bins)


def segment_blocks(
    model: Model, segments: Windows, rows: Sequence[Labels], baseline: Baseline | None
) -> Iterator[Block]:
    """`rows` holds the labels of each segment's window."""
    if not len(segments):
        return
    named = [(*row, column, value) for row, column, value in zip(rows, segments.segment, segments.value, strict=True)]
    reference = None if baseline is None else matching_segments(segments, baseline.segments)
    yield from _measured(catalog.SEGMENT, model, segments, named, reference, _detailed_classes(model))
    places: dict[Labels, int] = {}
    place = [places.setdefault(row[:-1], len(places)) for row in named]
    folded = np.bincount(place, segments.rows * (segments.value == OTHER))
    yield Block.of(catalog.FOLDED, list(places), ratio(folded, np.bincount(place, segments.rows)))


def _measured(
    gauges: catalog.SummaryGauges,
    model: Model,
    windows: Windows,
    rows: Sequence[Labels],
    reference: Windows | None,
    shown: list[int],
) -> Iterator[Block]:
    metrics = measure(windows, reference, model.cost_matrix)
    classes = [(model.classes[index],) for index in shown]
    for metric, gauge in gauges.classes.items():
        yield Block.of(gauge, rows, metrics.classes[metric][:, shown], classes)
    for metric, ends in gauges.intervals.items():
        for gauge, values in zip(ends, metrics.intervals[metric], strict=True):
            yield Block.of(gauge, rows, values[:, shown], classes)
    yield Block.of(gauges.support, rows, windows.support[:, shown], classes)
    for metric, gauge in gauges.overall.items():
        yield Block.of(gauge, rows, metrics.overall[metric])
    yield Block.of(gauges.rows, rows, windows.rows)
    yield Block.of(gauges.labeled, rows, windows.labeled)


def _detailed_classes(model: Model) -> list[int]:
    limited = set(model.floors).union(model.ceilings, *(entry.floors for entry in model.segment_floors))
    few = len(model.classes) <= catalog.DETAILED_CLASSES
    return [index for index, name in enumerate(model.classes) if few or name in limited]


def _confusion(model: Model, windows: Windows, rows: Sequence[Labels]) -> Block:
    names, matrix = model.answers, windows.confusion.dense()[:, :-1]
    if model.multi_label:
        own = np.equal.outer(*[np.arange(len(names)) % model.questions] * 2)  # both answer one question
        pairs = [(names[true], names[predicted]) for true, predicted in np.argwhere(own).tolist()]
        return Block.of(catalog.CONFUSION, rows, matrix[:, own], pairs)
    if len(names) <= catalog.DETAILED_CLASSES:
        return Block.of(catalog.CONFUSION, rows, matrix, [(true, predicted) for true in names for predicted in names])
    # The rest of each class's errors fold into one cell, so that its cells still add up to its cases.
    is_correct = np.eye(len(names), dtype=bool)
    errors = (matrix * ~is_correct).reshape(len(matrix), -1)
    largest = np.argsort(-errors, kind="stable")[:, : catalog.CONFUSION_ERRORS]
    is_large = np.zeros(errors.shape, bool)
    np.put_along_axis(is_large, largest, True, axis=1)
    kept = (is_large & (errors > 0)).reshape(matrix.shape) | is_correct  # by each summary
    shown = kept.any(axis=0)
    rest = OTHER
    while rest in names:
        rest = f"({rest})"
    cells = [(names[true], names[predicted]) for true, predicted in np.argwhere(shown).tolist()]
    values = np.hstack((np.where(kept, matrix, np.nan)[:, shown], matrix.sum(axis=2, where=~kept)))
    return Block.of(catalog.CONFUSION, rows, values, cells + [(true, rest) for true in names])
