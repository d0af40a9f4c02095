"""The engine for sources that are all on one Trino or Spark cluster: the query runs there."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from monitor import limits
from monitor.config import Model
from monitor.engine.cluster import collecting
from monitor.engine.cluster.grouped import Grouped
from monitor.engine.cluster.portable import translate
from monitor.engine.cluster.remote import MustStream, Remote, open_remote
from monitor.engine.interface import Rejections, WindowPlan, refuse_too_many_in_a_day
from monitor.engine.query import Query, Repeats
from monitor.errors import SourceError
from monitor.sources.columns import outcome_request, prediction_request, with_inputs
from monitor.sources.databases.database import Database, Fault
from monitor.sources.databases.session import deadline_of, session
from monitor.sources.source import Portion
from monitor.stats.side_by_side import side_by_side
from monitor.tables import Columns, Windows
from monitor.windows import EARLIEST

_MOST_CLASSES = 40
_log = logging.getLogger(__name__)


class ClusterEngine:
    def __init__(self, database: Database, sources: Sequence[Remote], query: Query) -> None:
        self.query, self._database, self._sources = query, database, sources

    def fetch(self, sql: str) -> Columns:
        table = self._table(sql)
        if table is None:
            return defaultdict(lambda: np.empty(0, np.int64))
        return {
            name: np.array(column.to_pylist(), object) if column.null_count else column.to_numpy()
            for name, column in zip(table.column_names, table.columns, strict=True)
        }

    def match_outcomes(self) -> tuple[int, int]:
        self._find_repeats()
        if self.query.outcomes is None:
            return 0, 0
        found = self.fetch(self.query.unmatched())
        return int(found["outcomes"][0]), int(found["unmatched"][0])

    def unmatched_id(self) -> list[str | None] | None:
        found = self.fetch(f"{self.query.unmatched_outcomes()} LIMIT 1")
        return [part for alias in self.query.aliases("id_") for part in found[f"written_{alias}"].tolist()] or None

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        model = self.query.model
        questions = list(map(model.asking, range(model.questions))) if model.multi_label else [model]
        found = [self._summarise(Grouped(self.query, one, plan, self._crowded)) for one in questions]
        (first, rejections), parts = found[0], [summaries for summaries, _ in found]
        # Either was written just now: a first repeat, which may have counted twice, or rows between two questions.
        if self._find_repeats():
            return self.summarise(plan)
        if not all(np.array_equal(part.rows, first.rows) for part in parts):
            raise SourceError(f"models.{model.name}: the table changed while it was read.")
        return side_by_side(parts) if model.multi_label else first, rejections

    def _summarise(self, grouped: Grouped) -> tuple[Windows, Rejections]:
        nothing, plan = Windows.blank(0, len(grouped.model.classes)), grouped.plan
        counts = self._table(grouped.counts(), grouped.parameters) if len(plan.starts) else None
        if counts is None:
            return nothing, Rejections.concat([])
        counts = counts.filter(np.isin(counts["window_start"].to_numpy(), plan.starts))
        groups = collecting.groups_in(grouped, counts)
        summaries = collecting.counted(grouped, groups, counts) if len(groups) else nothing
        if grouped.scored and len(groups):
            summaries = collecting.scored(grouped, groups, summaries, self._entries(grouped))
        return summaries, collecting.rejections_in(grouped, counts)

    def _find_repeats(self) -> bool:
        """Sorting out repeats is most of the work, so a source is spared it until it has one. True if one now has."""
        query = self.query
        found: dict[str, Any] = {}
        for key, source in (("prediction_repeats", query.predictions), ("outcome_repeats", query.outcomes)):
            if source is None or getattr(query, key) or not query.aliases("id_"):
                continue
            ids, is_predictions = query.ids(source), source is query.predictions
            present = " AND ".join(f"{part} IS NOT NULL" for part in ids)
            rows = f"SELECT * FROM ({source.sql}) AS every WHERE {present}"
            repeated = "count(*) > 1"
            if is_predictions and query.marks_live:  # a shadow shares every id, which is no reason to sort them out
                deciding = f"count(CASE WHEN NOT {query.is_shadow} THEN 1 END)"
                repeated = f"{deciding} > 1 OR count(*) > count(DISTINCT {query.name('version')})"
            by_id = f"SELECT count(*) AS n FROM ({rows}) AS known GROUP BY {', '.join(ids)}"
            if self._table(f"{by_id} HAVING {repeated} LIMIT 1"):
                found[key] = Repeats(rows, f"NOT ({present})" if is_predictions else None)
        self.query = dataclasses.replace(query, **found)
        return bool(found)

    def _entries(self, grouped: Grouped) -> list[pa.Table]:
        """Trino sorts in memory, so when it runs out, the score tables are asked for in smaller shares."""
        shares, entries = [grouped], []
        while shares:
            try:
                entries.append(self._table(shares[0].scores(), grouped.parameters))
                del shares[0]
            except self._database.errors as error:
                if self._database.fault(error) is not Fault.TOO_LARGE or len(shares[0].halves()) < 2:
                    raise
                shares = [half for share in shares for half in share.halves()]
        return [table for table in entries if table]

    @cached_property
    def _crowded(self) -> list[str]:
        """The segments with more values than are kept apart."""
        query, model = self.query, self.query.model
        if not query.groupings:
            return []
        counts = ", ".join(f"count(DISTINCT {query.name(alias)}) AS {alias}" for alias in query.groupings)
        found = self.fetch(f"SELECT {counts} FROM ({query.predictions.sql}) AS every")
        if "version" in found and found["version"][0] > limits.VERSIONS:
            refuse_too_many_in_a_day(self, "version", limits.VERSIONS)
        return [alias for alias in query.aliases("segment_") if found[alias][0] > model.max_segment_values]

    def _table(self, sql: str, parameters: Mapping[str, Any] = {}) -> pa.Table | None:
        """None if there are no rows."""
        sql, values = translate(sql, self._database.dialect, {**self.query.parameters, **parameters})
        definitions = ", ".join(source.definition for source in self._sources)
        bound = [*(value for source in self._sources for value in source.values), *values]
        batches = [batch for batch in self._database.batches(f"WITH {definitions} {sql}", bound) if len(batch)]
        return pa.concat_tables(batches, promote_options="permissive") if batches else None


@contextmanager
def open_cluster(
    model: Model, now: int, predictions: Portion, outcomes: Portion, *, reads_inputs: bool
) -> Iterator[ClusterEngine | None]:
    """None if the rows have to be streamed after all."""
    request = prediction_request(model)
    with session(model.predictions, request, deadline_of(request)) as database:
        try:
            engine = _engine(database, model, now, predictions, outcomes, reads_inputs=reads_inputs)
        except MustStream as reason:
            _log.warning("%s: every row is fetched from %s, which %s.", model.name, database.product, str(reason))
        else:
            yield engine
            return
    yield None


def oldest_labelled_since(model: Model, now: int, since: int) -> int | None:
    """The time of the oldest prediction that has a label from `since` on. None also if the rows must be streamed."""
    request = prediction_request(model)
    with session(model.predictions, request, deadline_of(request)) as database, suppress(MustStream):
        engine = _engine(database, model, now, Portion(), Portion(since=since))
        rows = engine.query.rows(EARLIEST, now)
        [oldest] = engine.fetch(f'SELECT min("time") AS oldest FROM ({rows}) AS labelled WHERE label_time >= {since}')[
            "oldest"
        ]
        return None if oldest is None else int(oldest)
    return None


def _engine(
    database: Database, model: Model, now: int, predictions: Portion, outcomes: Portion, *, reads_inputs: bool = False
) -> ClusterEngine:
    if database.dialect == "trino" and len(model.classes) > _MOST_CLASSES:
        raise MustStream(f"cannot compile the query for more than {_MOST_CLASSES} classes")
    request = with_inputs(model, prediction_request(model)) if reads_inputs else prediction_request(model)
    sources = [open_remote(database, model.predictions, request, predictions, "predictions_as_stored")]
    if model.outcomes:
        request = outcome_request(model, model.outcomes)
        sources.append(open_remote(database, model.outcomes, request, outcomes, "outcomes_as_stored"))
    query = Query(model, sources[0].relation, sources[1].relation if model.outcomes else None, now)
    engine = ClusterEngine(database, sources, query)
    for source in sources:
        for column, probe in source.probes.items():
            if len(engine.fetch(probe)["found"]):
                raise MustStream.for_column(column)
    return engine
