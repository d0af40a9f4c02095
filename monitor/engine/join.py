"""The query's join, in NumPy, for checked rows that have keys. The query's own SQL settles the few that share a key."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.config import Model
from monitor.engine.key_index import NOT_FOUND, KeyIndex
from monitor.engine.keys import Keys, fingerprints
from monitor.engine.label_sheet import LabelSheet
from monitor.engine.live_rows import are_shadows, scored_first
from monitor.engine.query import Mark, Query
from monitor.engine.questions import assumed_label, no_label
from monitor.engine.runner import Runner, concat, in_threads, row_count, take, where
from monitor.sources.relation import Relation
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Columns, Ints, Objects
from monitor.windows import NO_TIME

_WITHOUT_LABEL = {"label_time": np.int64(NO_TIME), "label_weight": np.float64(1)}


@dataclass(frozen=True, eq=False)
class OutcomeCount:
    total: int = 0
    unmatched: int = 0
    example: Columns | None = None  # one that is unmatched

    @classmethod
    def of(cls, outcomes: Columns, is_matched: Bools) -> "OutcomeCount":
        unmatched = np.flatnonzero(~is_matched)
        return cls(len(is_matched), len(unmatched), take(outcomes, unmatched[:1]) if len(unmatched) else None)

    def __add__(self, other: "OutcomeCount") -> "OutcomeCount":
        return OutcomeCount(self.total + other.total, self.unmatched + other.unmatched, self.example or other.example)


@dataclass(frozen=True, eq=False)
class Matched:
    batches: list[Columns]  # one row per prediction, with its latest label
    outcomes: OutcomeCount


@dataclass(frozen=True, eq=False)
class Joiner:
    query: Query
    runner: Runner
    versions: Objects | None  # the name that each code in the column `version` stands for

    def join(self, predictions: list[Columns], outcomes: Iterable[Columns]) -> Matched:
        """All the rows with one key must be among these batches. The outcomes are taken one batch at a time."""
        if not (predictions := list(filter(row_count, predictions))):
            counts = (OutcomeCount.of(batch, np.zeros(row_count(batch), bool)) for batch in outcomes)
            return Matched([], sum(counts, OutcomeCount()))
        if "key" not in predictions[0]:
            return Matched(self._with_live(predictions, np.empty(0, np.int64)), OutcomeCount())
        index = KeyIndex(keys_in(predictions))
        joined = Matched(self._with_live(predictions, index.shared), OutcomeCount())
        if self.query.model.outcomes:
            joined = self._with_labels(joined.batches, outcomes, index)
        return replace(joined, batches=self._without_repeats(joined.batches, index.shared))

    def _with_live(self, predictions: list[Columns], shared: Ints) -> list[Columns]:
        model, names = self.query.model, self.versions
        if names is None:
            return predictions
        live = ~np.concatenate([are_shadows(model, names, batch["version"], batch["time"]) for batch in predictions])
        if len(deciding := shared[live[shared]]):
            deciding = deciding[KeyIndex(_rows_at(predictions, deciding, ["key"])["key"]).shared]
        if len(deciding):
            live[deciding] = scored_first(names, **_rows_at(predictions, deciding, ["version", "time", "key"]))
        return _beside(predictions, {"live": live.view(np.int8)})

    def _with_labels(self, predictions: list[Columns], outcomes: Iterable[Columns], index: KeyIndex) -> Matched:
        label = predictions[0]["predicted"].dtype.type(no_label(self.query.model))
        blank = {"label": label} | _WITHOUT_LABEL
        sheet = LabelSheet(
            sum(map(row_count, predictions)), {name: blank[name] for name in label_aliases(self.query.model)}
        )
        count = OutcomeCount()
        for batch in outcomes:
            rows = index.find(batch["key"])
            is_matched = rows != NOT_FOUND
            count += OutcomeCount.of(batch, is_matched)
            sheet.enter(rows if is_matched.all() else rows[is_matched], where(batch, is_matched))
        sheet.blank_the_rest()
        if rivals := sheet.rivals():
            latest = self.query.latest(self._table_of(rivals), ["id_0"], [])
            for batch in self.runner.batches(latest):
                sheet.overwrite(batch["id_0"], batch)
        if len(index.shared):
            standing_in = index.find(_rows_at(predictions, index.shared, ["key"])["key"])
            sheet.overwrite(index.shared, take(sheet.labels, standing_in))
        return Matched(_beside(predictions, sheet.labels), count)

    def _without_repeats(self, predictions: list[Columns], shared: Ints) -> list[Columns]:
        """Identical predictions merged, and later ones with the same key and version marked as repeats."""
        if len(shared) and self.versions is not None:
            shared = shared[KeyIndex(fingerprints(_rows_at(predictions, shared, ["key", "version"]).values())).shared]
        if not len(shared):
            return predictions
        repeats = _rows_at(predictions, shared, list(predictions[0]))
        # The query takes its list of columns from the source, which a row store may not have opened.
        query = replace(self.query, predictions=Relation("", dict.fromkeys([*repeats, "id_0"], "")))
        labels = label_aliases(query.model) if query.model.outcomes else []
        carried = [*labels, *query.aliases("live"), *query.aliases("file"), *query.aliases("extra_")]
        earliest = query.earliest(self._table_of(repeats), carried)
        found = self.runner.fetch(f"SELECT * RENAME (id_0 AS key) FROM ({earliest}) AS earliest")
        settled = {name: _unmasked(found[name]).astype(own.dtype) for name, own in repeats.items()}
        is_single = np.ones(sum(map(row_count, predictions)), bool)
        is_single[shared] = False
        parts = list(zip(predictions, _slices(predictions), strict=True))
        singles = in_threads(lambda part: where(part[0], is_single[part[1]]), parts)
        return [*filter(row_count, singles), settled]

    def _table_of(self, rows: Columns) -> str:
        """A SELECT of them under the query's names. It expects all label columns, even if the model has none."""
        columns = {name: np.full(row_count(rows), value) for name, value in _WITHOUT_LABEL.items()} | dict(rows)
        columns["id_0"] = columns.pop("key")
        return self.runner.table_of("rows_that_share_a_key", columns)


def label_aliases(model: Model) -> list[str]:
    has_weights = bool(model.outcomes and model.outcomes.weight)
    return ["label", *["label_time"] * model.has_label_times, *["label_weight"] * has_weights]


def with_marks(model: Model, joined: Columns, final_before: int) -> Columns:
    """What `Query.rows` gives for joined rows: a faulty label becomes none, and `unlabeled_as` is applied."""
    none = no_label(model)
    rows = {name: column for name, column in joined.items() if name != "fault"} | {"mark": joined["fault"]}
    label = rows["label"]
    if label.max(initial=0) < none:
        return rows
    rows["label"] = np.minimum(label, none)
    mark, is_unlabelled = (label - rows["label"]).astype(np.int8), label >= none
    if model.unlabeled_as is not None:
        is_assumed = (label == none) & (rows["time"] < final_before)
        mark[is_assumed], rows["label"][is_assumed] = Mark.ASSUMED, assumed_label(model)
    rows["mark"] = np.maximum(rows["mark"], mark)
    return rows | {
        name: np.where(is_unlabelled, value, rows[name]) for name, value in _WITHOUT_LABEL.items() if name in rows
    }


def keys_in(batches: list[Columns]) -> Keys:
    """Copied on every core, since fresh memory is slow to touch."""
    keys, parts = np.empty(sum(map(row_count, batches)), np.uint64), _slices(batches)
    list(in_threads(lambda index: np.copyto(keys[parts[index]], batches[index]["key"]), range(len(batches))))
    return keys


def _slices(batches: list[Columns]) -> list[slice]:
    return list(Runs.of_sizes(list(map(row_count, batches))).slices())


def _beside(batches: list[Columns], columns: Columns) -> list[Columns]:
    """Each batch with its own stretch of columns that run through all of them."""
    return [{**batch, **take(columns, part)} for batch, part in zip(batches, _slices(batches), strict=True)]


def _rows_at(batches: list[Columns], positions: Ints, names: Sequence[str]) -> Columns:
    """The positions ascend, and count on through all the batches."""
    found: list[Columns] = []
    for batch, part in zip(batches, _slices(batches), strict=True):
        own = positions[slice(*positions.searchsorted((part.start, part.stop)))] - part.start
        found.append({name: batch[name].take(own) for name in names})
    return concat(found)


def _unmasked(column: NDArray[Any]) -> NDArray[Any]:
    """DuckDB takes NumPy's NaN for NULL, and gives it back masked."""
    return np.ma.filled(column, np.nan) if np.ma.is_masked(column) else np.asarray(column)
