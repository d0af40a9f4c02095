"""The embedded engine: DuckDB runs the query, a slice of time at once, and NumPy summarises its rows exactly."""

import dataclasses
from functools import cached_property

import numpy as np

from monitor import limits
from monitor.engine.blocks import rejections_in, summarise_batches
from monitor.engine.grouping import Coded
from monitor.engine.interface import Rejections, WindowPlan, refuse_too_many_in_a_day
from monitor.engine.lookup import looked_up
from monitor.engine.query import Query
from monitor.engine.repeats import survey
from monitor.engine.runner import Runner
from monitor.sources.connection import Connection
from monitor.sources.relation import Relation, quoted
from monitor.stats.ragged import Runs
from monitor.tables import Columns, Windows

_VALUES_AT_ONCE = 48_000_000  # fetched in one slice: at most 400 MB


class EmbeddedEngine:
    def __init__(self, db: Connection, query: Query) -> None:
        self.query, self.runner = query, Runner(db, query.parameters)

    def fetch(self, sql: str) -> Columns:
        return self.runner.fetch(sql)

    def survey_ids(self) -> tuple[int, int]:
        if not self.query.aliases("id_"):
            return 0, 0
        self.query, outcomes, unmatched = survey(self.query, self.runner)
        return outcomes, unmatched

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        query = self.query
        summaries, rejections = [Windows.blank(0, len(query.model.answers))], []
        width = 3 + len(query.aliases("score_")) + len(query.aliases("weight")) + len(query.aliases("cluster_key"))
        for part in Runs.of_sizes(plan.rows).blocks(_VALUES_AT_ONCE // width, limits.WINDOWS):
            some = WindowPlan(plan.starts[part], plan.ends[part], plan.rows[part], plan.final_before)
            batches = self._batches(some)
            rejections += [rejections_in(batch, some.starts) for batch in batches]
            summaries.append(summarise_batches(query.model, batches, some, self.names))
            del batches
        return Windows.concat(summaries), Rejections.concat(rejections)

    def hold_sources(self) -> None:
        """Copies the sources into ordered tables, from which many small reads are quick. Inputs are left out."""

        def held(name: str, source: Relation, order: str) -> Relation:
            types = {alias: kind for alias, kind in source.types.items() if alias not in source.inputs}
            columns = ", ".join(["file", *map(quoted, types)])
            self.fetch(f"CREATE TEMP TABLE {name} AS SELECT {columns} FROM ({source.sql}) AS every ORDER BY {order}")
            return Relation(f"SELECT * FROM {name}", types)

        predictions, outcomes = held("held_predictions", self.query.predictions, '"time"'), self.query.outcomes
        outcomes = outcomes and held("held_outcomes", outcomes, "id_0")
        self.query = dataclasses.replace(self.query, predictions=predictions, outcomes=outcomes)

    def coded(self, rows: str) -> str:
        """With codes for `names` in place of versions and segment values, since text is slow to hand to NumPy."""
        codes = ", ".join(f"enum_code(CAST({alias} AS {alias}_values)) AS {alias}" for alias in self.names)
        return f"SELECT * REPLACE ({codes}) FROM ({rows}) AS named" if codes else rows

    @cached_property
    def names(self) -> dict[str, Coded]:
        """For each version and segment column, the value of every code."""
        query, db, names = self.query, self.runner.db, {}
        for alias in query.groupings:
            most = limits.VERSIONS if alias == "version" else limits.SEGMENT_VALUES
            written = f"SELECT DISTINCT {alias} FROM ({query.predictions.sql}) AS every"
            distinct = f"SELECT DISTINCT {query.name(alias)} AS name FROM ({written}) AS written"
            self.fetch(f"CREATE TEMP TABLE {alias}_names AS {distinct}")
            if self.runner.number(f"SELECT count(*) FROM {alias}_names") > most:
                refuse_too_many_in_a_day(self, alias, most)
            values = [name for (name,) in db.execute(f"FROM {alias}_names ORDER BY name").fetchall()]
            db.execute(f"CREATE TYPE {alias}_values AS ENUM (FROM {alias}_names ORDER BY name)")
            names[alias] = Coded.of(values)
        return names

    def _batches(self, plan: WindowPlan) -> list[Columns]:
        query, start, end = self.query, int(plan.starts[0]), int(plan.ends[-1])
        if query.outcomes and query.whole_ids and len(query.aliases("id_")) == 1:
            predictions = self.coded(query.counted_predictions(start, end))
            batches = looked_up(query, self.runner, predictions, int(np.sum(plan.rows)), plan.final_before)
            if batches is not None:
                return batches
        return list(self.runner.batches(self.coded(query.rows(start, end, plan.final_before))))
