"""Tables that the status page and the audit both show."""

from collections.abc import Iterable, Sequence

import numpy as np

from monitor.analysis.finding import ReportTable
from monitor.analysis.segments.falls import SegmentFall
from monitor.config import Model
from monitor.report.one_class import one_against_rest
from monitor.results import Incident, VersionResult
from monitor.segments import Segments
from monitor.stats.metrics import measure
from monitor.stats.pooling import pool
from monitor.tables import Windows

_MOST_SEGMENTS = 8


def incidents_of(versions: Iterable[VersionResult]) -> list[tuple[VersionResult, Incident]]:
    """Open ones first, pages before tickets, then the newest."""
    pairs = [(version, incident) for version in versions for incident in version.incidents]
    return sorted(pairs, key=lambda pair: (pair[1].cleared is not None, not pair[1].pages, -pair[1].raised))


def weakest_segments(
    model: Model, segments: Segments, class_index: int, period: str, fallen: Sequence[SegmentFall] = ()
) -> ReportTable | None:
    """Fallen segments first, then by the upper end of recall's interval, so that tiny segments do not rank first."""
    pooled = _pooled_counts(segments, class_index)
    pooled = pooled.take(pooled.support[:, 1] > 0)
    if not len(pooled):
        return None
    metrics = measure(pooled)
    recall, precision = (metrics.classes[metric][:, 1].tolist() for metric in ("recall", "precision"))
    low, high = (limit[:, 1] for limit in metrics.intervals["recall"])
    places = {(fall.column, fall.value): place for place, fall in enumerate(fallen)}
    place = [places.get(segment, len(fallen)) for segment in zip(pooled.segment, pooled.value, strict=True)]
    rows = [
        (
            f"{pooled.segment[row]} = {pooled.value[row]}",
            int(pooled.support[row, 1]),
            recall[row],
            f"{low[row]:.2f}–{high[row]:.2f}",
            None if np.isnan(precision[row]) else precision[row],
        )
        for row in np.lexsort((high, np.array(place)))[:_MOST_SEGMENTS].tolist()
    ]
    note = f"Class {model.classes[class_index]}, over {period}; {len(rows)} of {len(pooled):,} segment values."
    note += "".join(f" Listed first: {fall.sentence}." for fall in fallen[:_MOST_SEGMENTS])
    return ReportTable(
        "segments", "Weakest segments", ("segment", "cases", "recall", "95% interval", "precision"), rows, note
    )


def _pooled_counts(segments: Segments, class_index: int) -> Windows:
    """For each segment value, the class against the rest over the final windows."""
    pooled = Windows.blank(0, 2)
    for chunk in segments.chunks():
        final = one_against_rest(chunk.where(chunk.final), class_index)
        both = Windows.concat([pooled, final.without_scores()])
        pooled = pool(both, list(both.indexes_by("segment", "value").values()))
    return pooled
