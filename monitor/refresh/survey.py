"""The first look at opened sources: how many rows each file has, and when they happened."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.interface import Engine
from monitor.engine.mistaken_config import doubts_about_config, refuse_mistaken_config
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.refresh.checkpoint import WHOLE_SOURCE, Bookmark, Checkpoint
from monitor.refresh.plan import Plan, SourcePlan, side_of_label_times
from monitor.results import Side
from monitor.sources.relation import Relation
from monitor.tables import Bools, Ints


@dataclass(frozen=True, eq=False)
class Opened:
    """One source, as far as a plan has opened it."""

    plan: SourcePlan
    relation: Relation
    serials: Ints  # by the relation's `file`
    held: frozenset[int] = frozenset()  # half-written files with fewer rows than before, whose old rows stay

    @classmethod
    def of(cls, plan: SourcePlan, relation: Relation) -> "Opened":
        serials = [plan.serials[file] if plan.is_by_file else WHOLE_SOURCE for file in plan.portion.files]
        return cls(plan, relation, np.array(serials or [WHOLE_SOURCE], np.int32))

    @property
    def unsettled(self) -> frozenset[int]:
        return frozenset(int(self.serials[file]) for file in self.relation.unsettled)

    def replaces(self, serials: Ints) -> Bools:
        """Whether the rows with these serials are taken from this read."""
        replaced = (
            np.ones(len(serials), bool) if self.plan.replaces is None else np.isin(serials, list(self.plan.replaces))
        )
        return replaced & ~np.isin(serials, list(self.held)) if self.held else replaced

    def has_read(self, serials: Ints, times: Ints) -> Bools:
        """Like `replaces`, for predictions of which a database may have given the recent ones only."""
        since = self.plan.portion.since
        return self.replaces(serials) & (True if since is None else times >= since)

    def holding(self, before: Bookmark, rows: Mapping[int, int]) -> "Opened":
        shrunk = (serial for serial in self.unsettled if rows.get(serial, 0) < before.rows.get(serial, 0))
        return replace(self, held=frozenset(shrunk))

    def updated(self, known: TimeIndex, fresh: TimeIndex, since: int | None) -> TimeIndex:
        def is_replaced(index: TimeIndex) -> Bools:
            return self.replaces(index.file) & (True if since is None else ~index.is_before(since))

        return known.take(~is_replaced(known)).merged(fresh.take(is_replaced(fresh)))

    def counts(self, known: Mapping[int, int], fresh: Mapping[int, int]) -> dict[int, int]:
        """By serial."""
        stay = [serial for serial, goes in zip(known, self.replaces(np.array(list(known))), strict=True) if not goes]
        return {serial: count for serial, count in fresh.items() if serial not in self.held} | {
            serial: known[serial] for serial in stay
        }

    def bookmark(self, before: Bookmark, rows: Mapping[int, int]) -> Bookmark:
        malformed: Counter[int] = Counter()
        for file, lines in self.relation.malformed.items():
            malformed[int(self.serials[file])] += lines
        malformed_now = self.counts(before.malformed, malformed)
        serials, asked = self.plan.serials, self.plan.portion.files
        archived = before.archived.intersection(serials.values()).difference(serials[file] for file in asked)
        archived |= {serials[asked[position]] for position in self.relation.archived}
        return Bookmark(serials, rows, malformed_now, self.unsettled, before.expired_until, archived)


@dataclass(frozen=True, eq=False)
class Survey:
    checkpoint: Checkpoint  # with new bookmarks and time indexes
    sources: Mapping[Side, Opened]
    rows_read: int
    has_bad_times: bool
    warnings: list[str]


def survey(engine: Engine, plan: Plan, before: Checkpoint) -> Survey:
    query, model = engine.query, engine.query.model
    refuse_mistaken_config(engine)
    predictions = Opened.of(plan.sources["predictions"], query.predictions)
    # A read that holds all its rows counts them in passing, which spares it a scan.
    tally = engine.times if isinstance(engine, EmbeddedEngine) and not plan.occasion.uses_row_store else None

    def index_of(counted: TimeIndex | None, events: str, source: Opened) -> TimeIndex:
        index = TimeIndex.take_of(engine, events, bucket_of(model)) if counted is None else counted
        return index.with_serials(source.serials)

    counted_labels = tally.labels if tally else None
    times = index_of(tally.predictions if tally else None, query.predictions.sql, predictions)
    predictions = predictions.holding(before.predictions, times.rows_by_file())
    since, labelled_since = predictions.plan.portion.since, predictions.plan.portion.labelled_since
    all_times = predictions.updated(before.prediction_times, times, since)
    sources: dict[Side, Opened] = {"predictions": predictions}
    labels, of_outcomes, outcomes_read = before.label_times, before.outcomes, 0

    if query.outcomes:
        outcomes = Opened.of(plan.sources["outcomes"], query.outcomes)
        if side_of_label_times(model) == "outcomes":
            fresh = index_of(counted_labels, query.label_events(), outcomes)
            outcomes = outcomes.holding(before.outcomes, read := fresh.rows_by_file())
            labels = outcomes.updated(labels, fresh, outcomes.plan.portion.since)
            rows: Mapping[int, int] = labels.rows_by_file()
        else:
            outcomes = outcomes.holding(before.outcomes, read := _rows_by_file(engine, outcomes))
            rows = outcomes.counts(before.outcomes.rows, read)
        sources["outcomes"], of_outcomes, outcomes_read = (
            outcomes,
            outcomes.bookmark(before.outcomes, rows),
            read.total(),
        )

    # The row store dates outcomes that have no times itself, since it alone has their predictions.
    if not (query.outcomes and (model.has_label_times or plan.occasion.uses_row_store)):
        is_all_labelled = tally is None and _has_a_label_in_every_row(engine, times)
        fresh = times if is_all_labelled else index_of(counted_labels, query.label_events(), predictions)
        if model.has_label_times and since is not None and labelled_since is None:
            labels = labels.merged(fresh)  # the labels of some predictions only, so no entry is complete
        else:
            labels = predictions.updated(labels, fresh, labelled_since if model.has_label_times else since)

    checkpoint = replace(
        before,
        predictions=predictions.bookmark(before.predictions, all_times.rows_by_file()),
        outcomes=of_outcomes,
        prediction_times=all_times,
        label_times=labels,
    )
    warnings = doubts_about_config(engine) if before.now is None else []
    return Survey(checkpoint, sources, int(times.rows.sum()) + outcomes_read, bool(times.untimed.any()), warnings)


def _rows_by_file(engine: Engine, source: Opened) -> Counter[int]:
    found = engine.fetch(f"SELECT file, count(*) AS n FROM ({source.relation.sql}) AS every GROUP BY file")
    return Counter(dict(zip(source.serials[found["file"]].tolist(), found["n"].tolist(), strict=True)))


def _has_a_label_in_every_row(engine: Engine, predictions: TimeIndex) -> bool:
    """And with the row's own time. Counting reads no times, so it is far quicker than an index."""
    query = engine.query
    if query.outcomes or query.model.has_label_times:
        return False
    labelled = engine.fetch(f"SELECT count(*) AS n FROM ({query.label_events()}) AS labels")["n"][0]
    return bool(labelled == predictions.rows.sum())
