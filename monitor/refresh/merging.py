"""Recomputed days take the place of the stored ones."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from monitor.checks.stalls import label_stalls
from monitor.config import Model, Table
from monitor.engine.interface import Rejections, WindowPlan
from monitor.refresh import finality
from monitor.refresh.baseline import partial_windows
from monitor.results import Record
from monitor.segments import SegmentDay, Segments
from monitor.stats.differences import qualifiers_differ, results_differ
from monitor.tables import NO_WINDOWS, Bools, Ints, Windows
from monitor.windows import DAY


class Summariser(Protocol):
    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]: ...


@dataclass(frozen=True, eq=False)
class Recomputed:
    days: frozenset[int]  # a stored window that starts on one of these, and is not among `windows`, has no rows now
    windows: Windows  # unsegmented, ordered by start
    segments: Segments
    pieces: Windows  # the parts of these windows at the ends of the baseline's range
    rejections: Rejections

    def covers(self, starts: Ints) -> Bools:
        return np.isin(starts // DAY, list(self.days))


@dataclass(frozen=True, eq=False)
class Merged:
    record: Record
    changed: Ints  # starts of the windows that were added, replaced or removed
    revised: Ints  # those of them that were final, and now have other results


def recompute(
    model: Model, rows: Summariser, plans: Iterable[WindowPlan], days: Collection[int], edge: int
) -> Recomputed:
    """Summarises the windows of the plans, which are all that have rows on their days and on `days`."""
    nothing = Windows.blank(0, len(model.answers))
    windows, segments, rejections, days = [nothing], dict[int, SegmentDay](), [], set(days)
    for plan in plans:
        summaries, rejected = rows.summarise(plan)
        summaries = _marked(model, summaries, edge)
        windows.append(summaries.unsegmented())
        segments |= Segments.of(summaries.segmented()).days
        rejections.append(rejected)
        days.update((plan.starts // DAY).tolist())
    pieces = [
        rows.summarise(WindowPlan(np.array([start]), np.array([end]), np.zeros(1, np.int64), edge))[0]
        for start, end in partial_windows(model)
        if end <= edge and model.calendar.window_of(start)[0] // DAY in days
    ]
    return Recomputed(
        frozenset(days),
        Windows.concat(windows),
        Segments(nothing.classes, segments),
        _marked(model, Windows.concat([nothing, *pieces]).with_rows(), edge),
        Rejections.concat(rejections),
    )


def recompute_up_to_stalls(
    model: Model, stored: Windows, edge: int, recompute_to: Callable[[int], Recomputed]
) -> tuple[Recomputed, int]:
    """With the edge of finality that it used. Only summaries show a stall, so its start and end take two goes."""
    stored = stored.totals()
    expected = finality.held_back(model, edge, label_stalls(model, stored))
    fresh = recompute_to(expected)
    totals = Windows.concat([stored.where(~np.isin(stored.start, fresh.windows.start)), fresh.windows.totals()])
    found = finality.held_back(model, edge, label_stalls(model, totals.by_start()))
    return fresh if found == expected else recompute_to(found), found


def merge(
    model: Model, record: Record, fresh: Recomputed, standing: Ints = NO_WINDOWS, kept: Ints = NO_WINDOWS
) -> Merged:
    """The stored windows that start at `standing` stay as they are. Those at `kept` are among them, and marked so."""
    if not fresh.days:
        return Merged(record, NO_WINDOWS, NO_WINDOWS)
    newly_kept = np.isin(record.windows.start, kept) & ~record.windows.kept
    stored = record.windows.replace(kept=record.windows.kept | newly_kept)
    is_replaced = fresh.covers(stored.start) & ~np.isin(stored.start, standing)
    old, new = stored.where(is_replaced), fresh.windows.where(~np.isin(fresh.windows.start, standing))
    windows = Windows.concat([stored.where(~is_replaced), new]).by_start()
    other_results, other_marks = _differences(old, new)
    segments = _merged_segments(record.segments, fresh, old, new, standing)
    record = replace(
        record,
        windows=windows,
        segments=replace(segments, kept=np.unique(windows.start[windows.kept])),
        reference=record.reference
        if isinstance(model.baseline, Table)
        else _merged_pieces(model, record, fresh, standing),
    )
    changed = np.unique(np.concatenate((other_results, other_marks, stored.start[newly_kept])))
    return Merged(record, changed, np.intersect1d(other_results, old.start[old.final]))


def _marked(model: Model, summaries: Windows, edge: int) -> Windows:
    summaries = summaries.by_start()
    awaits_labels = summaries.awaits_labels & (summaries.version == np.array(None))  # no window waits for a shadow's
    final = finality.are_final(model, summaries.start, summaries.end, awaits_labels, edge)
    return summaries.replace(final=final)


def _merged_segments(stored: Segments, fresh: Recomputed, old: Windows, new: Windows, standing: Ints) -> Segments:
    """`old` holds the windows that go, and `new` those that come. A stored day is loaded only if part of it stands."""
    days, partly_standing = dict(stored.days), set((standing // DAY).tolist())
    for day in np.unique(np.concatenate((old.start, new.start)) // DAY).tolist():
        before, after = days.pop(day, None), fresh.segments.days.get(day)
        if day in partly_standing:
            parts = [(some.load(), some is before) for some in (before, after) if some]
            chosen = [part.where(np.isin(part.start, standing) == is_stored) for part, is_stored in parts]
            after = SegmentDay.holding(Windows.concat(chosen).by_start()) if any(map(len, chosen)) else None
        if after:
            days[day] = after
    return Segments(stored.classes, days)


def _merged_pieces(model: Model, record: Record, fresh: Recomputed, standing: Ints) -> Windows:
    def is_recomputed(pieces: Windows) -> Bools:
        starts = np.array([model.calendar.window_of(start)[0] for start in pieces.start.tolist()], np.int64)
        return fresh.covers(starts) & ~np.isin(starts, standing)

    stored = record.reference
    old, new = stored.where(is_recomputed(stored)), fresh.pieces.where(is_recomputed(fresh.pieces))
    if not any(map(len, _differences(old, new))):
        return stored
    return Windows.concat([stored.where(~is_recomputed(stored)), new]).by_start()


def _differences(old: Windows, fresh: Windows) -> tuple[Ints, Ints]:
    """Starts of the windows whose results differ, and of those that differ only in how they are marked or stored."""
    starts = np.union1d(old.start, fresh.start)
    sizes = [side.start.searchsorted(starts, "right") - side.start.searchsorted(starts) for side in (old, fresh)]
    resized = starts[sizes[0] != sizes[1]]
    old, fresh = (side.take(~np.isin(side.start, resized)) for side in (old, fresh))
    length = np.frompyfunc(np.size, 1, 1)
    resketched = np.any(
        (length(old.sketch) != length(fresh.sketch)) | (length(old.outlook) != length(fresh.outlook)), axis=1
    )
    marks = (old.kept != fresh.kept) | (old.final != fresh.final) | resketched | qualifiers_differ(old, fresh)
    return np.union1d(resized, old.start[results_differ(old, fresh)]), np.unique(old.start[marks])
