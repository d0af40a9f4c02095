"""Fresh summaries over stored ones. Expiry is not correction: what the source has lost stays as it was stored."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.stats.differences import results_differ
from monitor.tables import Bools, Ints, Windows


@dataclass(frozen=True, eq=False)
class Merged:
    summaries: Windows
    changed: Ints  # starts of the windows that were added, replaced or removed
    revised: Ints  # those of them that were final, and now have other results


def merge(
    stored: Windows, fresh: Windows, since: int, *, rebuild: bool = False, repeats: Mapping[int, int] | None = None
) -> Merged:
    """`fresh` holds what the source has from `since` on. Both are ordered by start."""
    first = int(stored.start.searchsorted(since))
    before, old = stored.take(slice(first)), stored.take(slice(first, None))
    if not rebuild and len(expired := np.intersect1d(shrunk(old, fresh, repeats), old.start[old.final])):
        kept = old.take(np.isin(old.start, expired))
        fresh = fresh.take(~np.isin(fresh.start, expired))
        fresh = Windows.concat([kept.replace(kept=np.ones(len(kept), bool)), fresh]).by_start()
    other_results, other_marks = _differences(old, fresh)
    revised = np.intersect1d(other_results, old.start[old.final])
    return Merged(Windows.concat([before, fresh]), np.union1d(other_results, other_marks), revised)


def shrunk(old: Windows, fresh: Windows, repeats: Mapping[int, int] | None = None) -> Ints:
    """Starts of the windows that now have fewer rows, or fewer labels from the source. `repeats` counts, by start, rows
    that have turned out to repeat an id: the source still has those."""
    old = old.totals()
    fresh = Windows.concat([fresh.totals(), Windows.blank(1, fresh.classes)])
    position = fresh.start[:-1].searchsorted(old.start)
    position[fresh.start[position] != old.start] = -1
    lost = np.maximum(old.rows - fresh.rows[position], old.sourced - fresh.sourced[position])
    has_shrunk: Bools = lost > ([repeats.get(start, 0) for start in old.start.tolist()] if repeats else 0)
    return old.start[has_shrunk]


def _differences(old: Windows, fresh: Windows) -> tuple[Ints, Ints]:
    """Starts of the windows whose results differ, and of those that differ only in how they are marked or stored."""
    starts = np.union1d(old.start, fresh.start)
    sizes = [side.start.searchsorted(starts, "right") - side.start.searchsorted(starts) for side in (old, fresh)]
    resized = starts[sizes[0] != sizes[1]]
    old, fresh = (side.take(~np.isin(side.start, resized)) for side in (old, fresh))
    length = np.frompyfunc(np.size, 1, 1)
    resketched = np.any(length(old.sketch) != length(fresh.sketch), axis=1)
    marks = (old.kept != fresh.kept) | (old.final != fresh.final) | resketched
    return np.union1d(resized, old.start[results_differ(old, fresh)]), np.unique(old.start[marks])
