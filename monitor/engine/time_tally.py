"""The time indexes of a source's rows and labels, made in passing while the rows are read."""

import numpy as np

from monitor.engine.query import Query
from monitor.engine.questions import no_label
from monitor.engine.runner import where
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.tables import Columns


class TimeTally:
    def __init__(self, query: Query) -> None:
        self._query, self._bucket = query, bucket_of(query.model)
        self._predictions: list[TimeIndex] = []
        self._labels: list[TimeIndex] = []

    @property
    def predictions(self) -> TimeIndex:
        return TimeIndex().merged(*self._predictions, counts=np.add)

    @property
    def labels(self) -> TimeIndex:
        return TimeIndex().merged(*self._labels, counts=np.add)

    def add(self, batch: Columns) -> None:
        """Rows of either source, as `Scanner` reads them."""
        if "time" in batch:
            self._predictions.append(self._index_of(batch))
        if "is_event" not in batch:
            return
        if not self._query.model.has_label_times and batch["is_event"].all():
            self._labels.append(self._predictions[-1])
        else:
            events = {"file": batch["file"], "time": batch["event_time"]}
            self._labels.append(self._index_of(where(events, batch["is_event"] > 0)))

    def add_joined(self, batch: Columns) -> None:
        """For outcomes without times, which get those of their predictions."""
        is_labelled = batch["label"] != no_label(self._query.model)
        self._labels.append(self._index_of(where({"file": batch["file"], "time": batch["time"]}, is_labelled)))

    def _index_of(self, rows: Columns) -> TimeIndex:
        return TimeIndex.of_rows(rows["file"], rows["time"], self._query.now, self._bucket)
