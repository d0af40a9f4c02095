"""A version's summaries in small batches, so that the memory needed for output does not grow with the history."""

from collections.abc import Iterator

import numpy as np

from monitor.segments import Segments
from monitor.tables import Windows

_CLASS_ROWS_IN_A_LOT = 8_000  # summaries times classes


def in_lots(summaries: Windows) -> Iterator[Windows]:
    size = max(1, _CLASS_ROWS_IN_A_LOT // summaries.classes)
    return (summaries.take(slice(first, first + size)) for first in range(0, len(summaries), size))


def segments_in_lots(segments: Segments) -> Iterator[Windows]:
    """Ordered by start, column and value."""
    for chunk in segments.chunks():
        yield from in_lots(chunk.take(np.lexsort((chunk.value.astype(str), chunk.segment.astype(str), chunk.start))))
