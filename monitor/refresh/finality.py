"""Which windows are final."""

import numpy as np

from monitor.config import Model
from monitor.engine.interface import Engine
from monitor.sources.relation import Relation
from monitor.tables import Windows
from monitor.windows import EARLIEST, HOUR, NO_TIME


def final_before(model: Model, now: int, newest_label: int | None) -> int:
    """Windows that end by this edge have waited long enough for their labels."""
    if model.labels_complete_after is None:
        return model.calendar.window_of(now)[0]
    if newest_label is None:
        return NO_TIME
    return model.calendar.window_of(max(EARLIEST, min(newest_label, now) - model.labels_complete_after))[0]


def mark_final(model: Model, summaries: Windows, edge: int) -> Windows:
    """Orders summaries by start, and marks those of each window alike."""
    summaries = summaries.by_start()
    final = summaries.end <= edge
    if model.labels_complete_after is None:
        final &= ~np.isin(summaries.start, summaries.start[summaries.labeled < summaries.rows])
    return summaries.replace(final=final)


def still_arriving(engine: Engine, source: Relation) -> int | None:
    """The earliest time that rows still to be written to half-written files may have; None if nothing hints at it."""
    if "time" not in source.types:
        return None
    earliest = []
    for file in source.unsettled:
        rows = source.between(EARLIEST, engine.query.now)
        time = engine.fetch(f'SELECT "time" FROM ({rows}) AS rows WHERE file = {file}')["time"]
        if not len(time):
            return None
        # A log that grows in order of time will go on from its end. Of any other file, every window may be unfinished.
        disorder = int((np.maximum.accumulate(time) - time).max())
        earliest.append(int(time.max()) - disorder if disorder <= HOUR else int(time.min()))
    return min(earliest)
