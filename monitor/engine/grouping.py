"""From a stretch of windows' rows to their summaries, by version and by segment value."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.stats.bursts import squares_by_period
from monitor.stats.ragged import Runs
from monitor.stats.summarise import newest_labels, outlook, summarise
from monitor.tables import OTHER, Bools, Ints, Objects, Rows, Scoring, Windows
from monitor.windows import HOUR


@dataclass(frozen=True, eq=False)
class Coded:
    """A text column, as positions in its sorted values."""

    codes: Ints
    values: Objects

    @classmethod
    def of(cls, texts: list[str]) -> "Coded":
        """Texts that differ only in how their accents are encoded are one value."""
        composed = np.array([unicodedata.normalize("NFC", text) for text in texts], object)
        values, codes = np.unique(composed, return_inverse=True)
        return cls(codes.astype(np.min_scalar_type(len(values))), values)

    @classmethod
    def of_sorted(cls, values: Objects) -> "Coded":
        return cls(np.arange(len(values), dtype=np.int32), values)

    def take(self, positions: Ints) -> "Coded":
        return Coded(self.codes.take(positions), self.values)


def summarise_groups(
    model: Model, rows: Rows, windows: Runs, columns: Mapping[str, Coded], live: Bools | None = None
) -> Windows:
    """`columns` holds `version` and `segment_N`. Each summary's `start` is the position of its window.

    All versions together count only the `live` rows; None stands for all.
    """
    window = windows.spread(np.arange(len(windows))) if columns else np.empty(0, np.int64)
    live = None if live is None or live.all() else live
    segments = {
        column: _fold(model, column, window, columns[f"segment_{index}"], live, rows.copies)
        for index, column in enumerate(model.segments)
        if f"segment_{index}" in columns
    }
    parts, version = [], columns.get("version")
    if live is None:
        parts = [_whole(model, rows, windows).replace(start=np.arange(len(windows)))]
        parts += [_split(model, rows, window, None, column, coded) for column, coded in segments.items()]
    elif len(chosen := np.flatnonzero(live)):
        some, of_some = rows.take(chosen), window[chosen]
        runs = Runs.of_equal(of_some)
        parts = [_whole(model, some, runs).replace(start=of_some[runs.bounds[:-1]])]
        parts += [_split(model, some, of_some, None, column, coded.take(chosen)) for column, coded in segments.items()]
    if version is not None and live is None and (version.codes == version.codes[0]).all():
        parts += [part.replace(version=np.full(len(part), version.values[version.codes[0]], object)) for part in parts]
    elif version is not None:
        order, runs = runs_of(window * len(version.values) + version.codes)
        firsts, ordered = order[runs.bounds[:-1]], rows.take(order)
        own = _whole(model, ordered, runs)
        parts.append(own.replace(start=window[firsts], version=version.values[version.codes[firsts]]))
        parts += [_split(model, rows, window, version, column, coded) for column, coded in segments.items()]
    return Windows.concat(parts)


def keeps_areas(model: Model, column: str) -> bool:
    """Sketches fine enough to pool areas are large, so a segment has them only if a floor needs them.

    Or if scores are raw, since their bins are not known before the baseline is.
    """
    if model.scoring is Scoring.RAW:
        return True
    model = model.whole
    floors = [entry.floors for entry in model.segment_floors if entry.segment == column]
    return any(metric.endswith("_auc") for by_class in floors for metrics in by_class.values() for metric in metrics)


def measures_hours(model: Model, column: str | None) -> bool:
    """Whether summaries get `hour_squares`. A segment without floors makes do with those of all rows."""
    has_floors = column is None or any(entry.segment == column for entry in model.segment_floors)
    return has_floors and model.window.nominal > HOUR


def folded(model: Model, column: str, window: Ints, value: Objects, rows: Ints) -> Bools:
    """Which of these counts, ordered by window and value, fold into OTHER: the smallest that no floor names."""
    named = {name for segment, name in model.named_segments if segment == column}
    order = np.lexsort((-rows, window))
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - np.searchsorted(window, window)
    small: Bools = (rank >= model.max_segment_values) | (value == OTHER)
    return small & np.array([name not in named for name in value.tolist()], bool) if named else small


def _fold(model: Model, column: str, window: Ints, coded: Coded, live: Bools | None, copies: Ints | None) -> Coded:
    count = len(coded.values)
    if count <= model.max_segment_values:
        return coded
    order, runs = runs_of(window * count + coded.codes)
    firsts = order[runs.bounds[:-1]]
    counts = copies if live is None else live * (1 if copies is None else copies)
    sizes = runs.sizes if counts is None else runs.sum(counts[order])
    small = folded(model, column, window[firsts], coded.values[coded.codes[firsts]], sizes)
    codes = coded.codes.astype(np.int32)
    codes[order[runs.spread(small)]] = count
    return Coded(codes, np.append(coded.values, OTHER))


def _split(model: Model, rows: Rows, window: Ints, version: Coded | None, column: str, coded: Coded) -> Windows:
    key = window if version is None else window * len(version.values) + version.codes
    order, runs = runs_of(coded.codes if not key.any() else key * len(coded.values) + coded.codes)
    firsts = order[runs.bounds[:-1]]
    rows = rows.take(order)
    summaries = _with_hours(model, column, summarise(rows, runs, poolable_areas=keeps_areas(model, column)), rows, runs)
    return summaries.replace(
        start=window[firsts],
        version=summaries.version if version is None else version.values[version.codes[firsts]],
        segment=np.full(len(runs), column, object),
        value=coded.values[coded.codes[firsts]],
    )


def runs_of(key: Ints) -> tuple[Ints, Runs]:
    """The order that brings equal keys together, and their runs in it."""
    key = key.astype(np.min_scalar_type(key.max()))  # NumPy radix-sorts keys of up to 16 bits
    order = np.argsort(key, kind="stable")
    return order, Runs.of_equal(key.take(order))


def _whole(model: Model, rows: Rows, runs: Runs) -> Windows:
    """Summaries of all segment values together."""
    summaries = _with_hours(model, None, summarise(rows, runs), rows, runs)
    if rows.label_time is not None:
        summaries = summaries.replace(newest_label=newest_labels(runs, rows.classes, rows.predicted, rows.label_time))
    return summaries.replace(outlook=outlook(rows, runs)) if rows.scores else summaries


def _with_hours(model: Model, column: str | None, summaries: Windows, rows: Rows, runs: Runs) -> Windows:
    if not measures_hours(model, column):
        return summaries
    weight = rows.weight if rows.copies is None else rows.copies.astype(np.float64)
    squares = squares_by_period(runs, rows.classes, rows.time // HOUR, rows.label, rows.predicted, weight)
    return summaries.replace(hour_squares=squares)
