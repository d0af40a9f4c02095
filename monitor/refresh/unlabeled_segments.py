"""Segment values whose misses have gone out of sight, as when one region's feed of labels breaks.

Only unflagged rows count, since flagged ones are often reviewed apart from that feed.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from monitor.checks.sentences import doubted
from monitor.config import Model
from monitor.results import Check, VersionResult
from monitor.stats.case_counts import COUNT_NAMES, CaseCounts
from monitor.store.day_counts import counts_by_day
from monitor.tables import Bools, Floats, Ints
from monitor.windows import DAY, WEEK, Span
from monitor.wording import listing

_TRICKLE = 0.1  # of the labels that a value would have at its column's rate
_FEWEST_DUE = 20  # such labels
_MATERIAL = 0.15  # of a column's rows

_Segment = tuple[str, str]


@dataclass(frozen=True)
class UnlabeledSegments:
    """Values are named as in "region = us". One that had no labels in the baseline is accepted. Raises StateError."""

    model: Model
    version: VersionResult
    however_small: Collection[_Segment] = ()

    def during(self, span: Span) -> list[str]:
        """In its final windows, the largest first."""
        baseline, found = self.version.baseline, self._thinly_labeled(span)
        if found and baseline and baseline.start is not None and baseline.end is not None:
            accepted = self._thinly_labeled(Span(baseline.start, baseline.end))
            found = {segment: share for segment, share in found.items() if segment not in accepted}
        by_column = Counter[str]()
        for (column, _), share in found.items():
            by_column.update({column: share})
        return [
            f"{column} = {value}"
            for column, value in sorted(found, key=lambda segment: (-found[segment], segment))
            if by_column[column] >= _MATERIAL or (column, value) in self.however_small
        ]

    def at_the_end_of(self, span: Span) -> list[str]:
        """In the newest week of its final windows."""
        windows = self.version.windows
        starts = windows.start[windows.final & span.holds(windows.start)]
        if not (len(starts) and self.version.baseline):
            return []
        return self.during(Span(max(int(starts[-1]) - WEEK + 1, span.start), int(starts[-1]) + 1))

    def _thinly_labeled(self, span: Span) -> dict[_Segment, float]:
        """Each with its share of the rows."""
        windows = self.version.windows
        chosen = windows.final & span.holds(windows.start)
        rows, labeled = windows.rows[chosen].sum(), windows.labeled[chosen].sum()
        # This spares most models the read.
        if not self.model.segments or rows - labeled <= (0 if self.however_small else _MATERIAL / 2 * rows):
            return {}
        found: dict[_Segment, float] = {}
        for column, by_value in self._counts(windows.start[chosen]).items():
            counts = CaseCounts(**dict(zip(COUNT_NAMES, np.transpose(list(by_value.values())), strict=True)))
            thin = zip(by_value, counts.rows / rows, _lack_labels(counts), strict=True)
            found |= {(column, value): float(share) for value, share, is_thin in thin if is_thin}
        return found

    def _counts(self, starts: Ints) -> dict[str, dict[str, Floats]]:
        """By column and value, in the order of COUNT_NAMES."""
        model, sums = self.model, defaultdict[str, dict[str, Floats]](dict)
        index = model.classes.index(model.positive or next(iter(model.floors), model.classes[0]))
        for day in counts_by_day(self.version.segments, np.unique(starts // DAY).tolist(), index):
            is_chosen, size = np.isin(day.start, starts), len(day.groups)
            by_group = [np.bincount(day.group, getattr(day.counts, name) * is_chosen, size) for name in COUNT_NAMES]
            for (version, column, value), counts in zip(day.groups, np.transpose(by_group), strict=True):
                if version == self.version.version:
                    sums[column][value] = sums[column].get(value, 0) + counts
        return sums


def _lack_labels(counts: CaseCounts) -> Bools:
    """Of the values of one column."""
    whole = counts.map(np.sum)
    if not (whole.pending_unflagged and whole.labeled < whole.rows):
        return np.zeros(len(counts.rows), bool)
    # A review may stand for hundreds of rows, so chance goes by their number and not by their weight.
    row_weight = (whole.pending_flagged + whole.pending_unflagged) / (whole.rows - whole.labeled)
    reviews = whole.labeled - (whole.caught + whole.false_alarms) / row_weight
    part = counts.unflagged / whole.unflagged
    is_trickle = counts.missed + counts.passed < _TRICKLE * part * (whole.missed + whole.passed)
    return np.asarray(is_trickle & (part * reviews >= _FEWEST_DUE))


def doubting(version: VersionResult, segments: list[str]) -> VersionResult:
    """No floor on all rows is known to hold while these hide their misses. Breaches stand, and so does precision."""

    def checked(check: Check) -> Check:
        if (
            check.kind != "floor"
            or check.segment
            or check.metric == "precision"
            or check.state in ("breach", "unknown")
        ):
            return check
        words = doubted(check.metric, "unlabeled_segment", check.message, None)
        message = f"where {listing(segments)}, {words}"
        return replace(check, state="unknown", value=None, reason="unlabeled_segment", message=message)

    return replace(version, checks=tuple(map(checked, version.checks))) if segments else version
