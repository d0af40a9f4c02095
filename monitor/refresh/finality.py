"""Which windows are final."""

from collections.abc import Sequence

import numpy as np

from monitor.config import Model
from monitor.engine.interface import Engine
from monitor.refresh.checkpoint import Checkpoint
from monitor.results import LabelStall
from monitor.sources.relation import Relation
from monitor.tables import Bools, Ints
from monitor.windows import EARLIEST, HOUR, NO_TIME


def final_before(model: Model, now: int, newest_label: int | None) -> int:
    """Windows that end by this edge have waited long enough for their labels."""
    if model.labels_complete_after is None:
        return model.calendar.window_of(now)[0]
    if newest_label is None:
        return NO_TIME
    return model.calendar.window_of(max(EARLIEST, min(newest_label, now) - model.labels_complete_after))[0]


def held_back(model: Model, edge: int, stalls: Sequence[LabelStall]) -> int:
    """A feed that has stalled finalises nothing, even if the labels of other rows go on."""
    return min([edge, *(final_before(model, stall.newest_label, stall.newest_label) for stall in stalls)])


def are_final(model: Model, start: Ints, end: Ints, is_unlabelled: Bools, edge: int) -> Bools:
    """Of rows or summaries, given the window of each and whether it lacks a label."""
    final = end <= edge
    if model.labels_complete_after is None:
        final &= ~np.isin(start, np.unique(start[is_unlabelled]))
    return final


def edge_after_reading(engine: Engine, checkpoint: Checkpoint) -> int:
    """Half-written files hold finality back: to where their rows end or, if that is unknown, to where it stood.

    The checkpoint has the time indexes of this read, and is otherwise that of the read before.
    """
    query = engine.query
    model, now = query.model, query.now
    edges = [final_before(model, now, checkpoint.label_times.newest())]
    for source in (query.predictions, query.outcomes):
        if source is None or not source.unsettled:
            continue
        arriving = _still_arriving(engine, source)
        if arriving is not None and source is query.outcomes:
            edges.append(final_before(model, now, arriving))
        elif arriving is not None or checkpoint.now is None:
            edges.append(model.calendar.window_of(arriving or checkpoint.prediction_times.newest() or now)[0])
        else:
            edges.append(checkpoint.final_before)
    return min(edges)


def _still_arriving(engine: Engine, source: Relation) -> int | None:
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
