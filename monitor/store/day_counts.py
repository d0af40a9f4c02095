"""Reading one class's counts from many segment days."""

from collections.abc import Iterable, Iterator

from monitor.segments import Segments
from monitor.store.count_pages import DayCounts


def counts_by_day(segments: Segments, days: Iterable[int], class_index: int) -> Iterator[DayCounts]:
    """Of whole days and every version, whatever `segments` was narrowed to."""
    for day in days:
        if day in segments.days:
            yield DayCounts.of(segments.days[day].load(), class_index)
