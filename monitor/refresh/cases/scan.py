"""One pass over a model's sources, from which rows can then be taken a few days at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from monitor.config import Model
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.join import with_marks
from monitor.engine.joined_rows import JoinedRows
from monitor.engine.opening import open_locally, whole_sources
from monitor.engine.runner import concat
from monitor.engine.time_index import TimeIndex
from monitor.refresh import checkpoint_format, finality
from monitor.refresh.cases.extras import refuse_unusable
from monitor.refresh.refresher import Refresher, Update
from monitor.results import LabelStall
from monitor.sources.storage.archive import archive_warning
from monitor.stats.ragged import Runs
from monitor.tables import Columns
from monitor.windows import DAY, Span

_VALUES_IN_A_STRETCH = 2_000_000


@dataclass(frozen=True, eq=False)
class Scan:
    rows: JoinedRows
    times: TimeIndex  # of the predictions
    final_before: int
    extras: Sequence[str]  # the names of extra_0, extra_1 and so on

    @classmethod
    def of_engine(cls, engine: EmbeddedEngine, final_before: int, extras: Sequence[str] = ()) -> "Scan":
        return cls(engine.rows, engine.times.predictions, final_before, extras)

    @classmethod
    def of_sources(
        cls,
        model: Model,
        now: int,
        columns: Sequence[str],
        warn: Callable[[str], object] | None,
        stalls: Sequence[LabelStall],
    ) -> "Scan":
        extras = extras_among(model, columns)
        predictions, outcomes = (replace(whole, may_lack_oldest=True) for whole in whole_sources(model))
        with open_locally(model.whole, now, predictions, outcomes, extras) as engine:
            for portion, relation in ((predictions, engine.query.predictions), (outcomes, engine.query.outcomes)):
                if warn and relation and relation.archived:
                    warn(archive_warning(f"models.{model.name}", [portion.files[at].name for at in relation.archived]))
            refuse_unusable(model, engine.query.predictions.types, extras)
            edge = finality.held_back(model, finality.final_before(model, now, engine.times.labels.newest()), stalls)
            return cls.of_engine(engine, edge, extras)

    def rows_in(self, period: Span) -> int:
        """At most."""
        return int(self._times_in(period).rows.sum())

    def stretches(self, period: Span) -> Iterator[Columns]:
        """Whole days, oldest first. Rows come in any order, as `Query.rows` gives them, with a lasting `key`."""
        times, model = self._times_in(period), self.rows.model
        blocks = Runs.of_sizes(times.rows).blocks(_VALUES_IN_A_STRETCH // len(self.rows.types), len(times.rows) + 1)
        days = np.unique(times.first[[block.start for block in blocks[1:]]] // DAY * DAY)
        for start, end in pairwise([period.start, *days[days > period.start].tolist(), period.end]):
            if batches := list(self.rows.between(start, end)):
                rows = dict(with_marks(model, concat(batches), self.final_before))
                rows.pop("file", None)
                yield rows | ({"key": self.rows.lasting(rows["key"])} if "key" in rows else {})

    def _times_in(self, period: Span) -> TimeIndex:
        seen = self.times.seen()
        return seen.take((seen.last >= period.start) & (seen.first < period.end))


class SpareScan:
    """The scan that a refresh has made, until an analysis takes it. It then goes, so that no row is held twice."""

    def __init__(self, scan: Scan | None = None) -> None:
        self._scan = scan

    def take(self, model: Model, columns: Sequence[str]) -> Scan | None:
        """None if there is none, or it lacks a column."""
        scan, self._scan = self._scan, None
        return scan if scan and set(extras_among(model, columns)) <= set(scan.extras) else None


def refresh_with_scan(model: Model, now: int, columns: Sequence[str]) -> tuple[Update, SpareScan]:
    """From the sources alone. A cluster keeps its rows, so it leaves no scan."""
    extras = extras_among(model, columns)
    update = Refresher(model).refresh(now, kept_columns=tuple(extras))
    if update.rows is None or update.record.checkpoint is None:
        return update, SpareScan()
    checkpoint = checkpoint_format.decode(update.record.checkpoint)
    scan = Scan(update.rows, checkpoint.prediction_times, checkpoint.final_before, extras)
    needs_a_warning = checkpoint.predictions.archived or checkpoint.outcomes.archived
    return replace(update, rows=None), SpareScan(None if needs_a_warning else scan)


def extras_among(model: Model, columns: Sequence[str]) -> list[str]:
    return [column for column in dict.fromkeys(columns) if column not in model.segments]
