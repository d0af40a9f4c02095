"""Segment values whose labels have stopped while those of the others go on, as when one region's feed breaks."""

from collections import Counter
from dataclasses import replace

import numpy as np

from monitor.checks.sentences import doubted
from monitor.results import Check, VersionResult
from monitor.store.day_counts import counts_by_day
from monitor.windows import DAY, WEEK, Span
from monitor.wording import listing

_TRICKLE = 0.1  # of the labels that a value would have at its column's rate
_FEWEST_DUE = 20  # such labels
_MATERIAL = 0.15  # of a column's rows


def unlabeled_segments(version: VersionResult, span: Span) -> list[str]:
    """Such as "region = us", in the final windows of a span. A value that had no labels in the baseline is accepted.

    Raises StateError.
    """
    baseline, found = version.baseline, _thinly_labeled(version, span)
    if found and baseline and baseline.start is not None and baseline.end is not None:
        accepted = _thinly_labeled(version, Span(baseline.start, baseline.end))
        found = {segment: share for segment, share in found.items() if segment not in accepted}
    by_column = Counter[str]()
    for (column, _), share in found.items():
        by_column.update({column: share})
    largest_first = sorted(found, key=lambda segment: (-found[segment], segment))
    return [f"{column} = {value}" for column, value in largest_first if by_column[column] >= _MATERIAL]


def lately_unlabeled(version: VersionResult, span: Span) -> list[str]:
    """In the newest week of a span's final windows."""
    starts = version.windows.start[version.windows.final & span.holds(version.windows.start)]
    if not (len(starts) and version.baseline):
        return []
    return unlabeled_segments(version, Span(max(int(starts[-1]) - WEEK + 1, span.start), int(starts[-1]) + 1))


def doubting(version: VersionResult, segments: list[str]) -> VersionResult:
    """No floor on all rows is known to hold while these have no labels. Breaches stand."""

    def checked(check: Check) -> Check:
        if check.kind != "floor" or check.segment or check.state in ("breach", "unknown"):
            return check
        words = doubted(check.metric, "unlabeled_segment", check.message, None)
        message = f"where {listing(segments)}, {words}"
        return replace(check, state="unknown", value=None, reason="unlabeled_segment", message=message)

    return replace(version, checks=tuple(map(checked, version.checks))) if segments else version


def _thinly_labeled(version: VersionResult, span: Span) -> dict[tuple[str, str], float]:
    """Each with its share of the rows."""
    windows = version.windows
    chosen = windows.final & span.holds(windows.start)
    starts, all_rows, all_labeled = windows.start[chosen], windows.rows[chosen].sum(), windows.labeled[chosen].sum()
    if all_rows - all_labeled <= (1 - _TRICKLE) * _MATERIAL * all_rows:  # which spares most models the read
        return {}
    rows, labeled = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for day in counts_by_day(version.segments, np.unique(starts // DAY).tolist(), 0):
        is_chosen = np.isin(day.start, starts)
        for sums, counts in ((rows, day.counts.rows), (labeled, day.counts.labeled)):
            by_group = zip(day.groups, np.bincount(day.group, counts * is_chosen, len(day.groups)), strict=True)
            sums.update({(column, value): n for (of, column, value), n in by_group if of == version.version})
    due = {segment: count * all_labeled / all_rows for segment, count in rows.items()}
    return {
        segment: rows[segment] / all_rows
        for segment, count in due.items()
        if count >= _FEWEST_DUE and labeled[segment] < _TRICKLE * count
    }
