"""Reading one class's counts from many segment days."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeGuard

from monitor.segments import Segments
from monitor.store.count_pages import CountPage, DayCounts

if TYPE_CHECKING:  # it loads SQLAlchemy, which would slow the commands that need no state
    from monitor.store.stored_days import StoredDay

_DAYS_AT_ONCE = 128


def counts_by_day(segments: Segments, days: Iterable[int], class_index: int) -> Iterator[DayCounts]:
    """Of whole days and every version, whatever `segments` was narrowed to. Raises StateError."""
    loads = [(day, segments.days[day].load) for day in days if day in segments.days]
    for first in range(0, len(loads), _DAYS_AT_ONCE):
        lot = loads[first : first + _DAYS_AT_ONCE]
        pages = _fetch([load for _, load in lot if _is_stored(load)], class_index)
        for day, load in lot:
            yield pages[day].decode() if day in pages else DayCounts.of(load(), class_index)


def _is_stored(load: object) -> TypeGuard["StoredDay"]:
    return hasattr(load, "page_id")


def _fetch(days: list["StoredDay"], class_index: int) -> dict[int, CountPage]:
    """They are all of one record."""
    if not days:
        return {}
    checksums = {one.page_id.day: one.page_id.checksum for one in days}
    return days[0].reader.fetch_counts(days[0].page_id.key, checksums, class_index)
