"""Every id of a model once, with what decides its chance of a review."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from monitor.analysis.finding import CannotAnalyse, Cell
from monitor.config import Model
from monitor.engine import expressions
from monitor.engine.blocks import rows_of
from monitor.engine.keys import NO_ID, key_columns, keys_of
from monitor.engine.opening import open_locally, whole_sources
from monitor.engine.query import Mark, Query
from monitor.engine.questions import columns_for, no_label
from monitor.engine.runner import concat, numbers_in, take
from monitor.tables import Bools, Columns, Floats, Ints, Rows
from monitor.windows import EARLIEST, LATEST


@dataclass(frozen=True, eq=False)
class Candidates:
    """By time. Where versions share an id, its row is that of the version that decided."""

    model: Model
    columns: Columns  # those of `Query.rows`, the id's `key`, and the row's `position` in `written_ids`
    written_ids: pa.Table
    without_id: int  # unlabelled rows, which no answer could be joined to

    def __len__(self) -> int:
        return len(self.time)

    @property
    def time(self) -> Ints:
        return self.columns["time"]

    @property
    def lot(self) -> Floats:
        """Between 0 and 1, and the same for an id in every release."""
        return np.asarray((self.columns["key"] + 0.5) / 2.0**64)

    @property
    def own_weight(self) -> Floats:
        return self.columns.get("weight", np.ones(len(self)))

    @property
    def label_weight(self) -> Floats:
        return self.columns.get("label_weight", np.ones(len(self)))

    @property
    def is_labelled(self) -> Bools:
        return np.asarray(self.columns["label"] < no_label(self.model))

    @property
    def is_unlabelled(self) -> Bools:
        """Not those with a rejected label, which a second one would clash with."""
        return ~self.is_labelled & self.has_mark(Mark.NONE) & (self.own_weight > 0)

    @property
    def is_review(self) -> Bools:
        """Whether its label stands for other rows too."""
        return self.is_labelled & (self.label_weight > 1)

    def has_mark(self, mark: Mark) -> Bools:
        return np.asarray(self.columns["mark"] == int(mark))

    def rows_for(self, class_index: int) -> tuple[Rows, int]:
        """The rows as a class sees them, and its index in them."""
        if not self.model.multi_label:
            return rows_of(self.model, self.columns), class_index
        question = self.model.asking(class_index)
        return rows_of(question, columns_for(question, self.columns)), 1

    def ids_at(self, positions: Ints) -> list[list[Cell]]:
        """A list for each id column."""
        return [column.to_pylist() for column in self.written_ids.take(self.columns["position"][positions]).columns]


def read_candidates(model: Model, now: int) -> Candidates:
    """Labels are as the source has them: `unlabeled_as` fills in none."""
    parts = len(model.predictions.id)
    batches: list[Columns] = []
    ids = []
    with open_locally(model, now, *whole_sources(model), model.predictions.id) as engine:
        engine.survey_ids()
        for batch in engine.runner.arrow_batches(_select(dataclasses.replace(engine.query, detailed=True))):
            names = [name for name in batch.schema.names if not name.startswith(("text_", "number_", "extra_"))]
            batches.append({"key": keys_of(batch, parts), **{name: numbers_in(batch[name]) for name in names}})
            ids.append(batch.select([f"extra_{part}" for part in range(parts)]))
    if not batches:
        raise CannotAnalyse(f"{model.name} has no usable predictions yet. `recallwatch check` shows what is read.")
    columns = concat(batches)
    key, time = columns["key"], columns["time"]
    order = np.lexsort((columns["predicted"], time, columns["is_set_aside"], key))
    once = order[np.diff(key[order], prepend=np.uint64(NO_ID)) != 0]
    once = once[np.argsort(time[once], kind="stable")]
    without_id = np.count_nonzero((key == NO_ID) & (columns["label"] == no_label(model)))
    return Candidates(model, {**take(columns, once), "position": once}, pa.Table.from_batches(ids), int(without_id))


def _select(query: Query) -> str:
    def as_written(alias: str) -> str:
        kind = query.predictions.types[alias]
        return alias if expressions.is_whole(kind) or kind == "DOUBLE" else f"CAST({alias} AS VARCHAR) AS {alias}"

    columns = [
        """COLUMNS('^(time|score_[0-9]+|predicted|label|mark|weight|label_weight)$')""",
        f"CAST({'NOT live' if query.marks_live else 0} AS TINYINT) AS is_set_aside",
        *key_columns(query.id_types(query.predictions)),
        *map(as_written, query.aliases("extra_")),
    ]
    return f"SELECT {', '.join(columns)} FROM ({query.rows(EARLIEST, LATEST)}) AS every WHERE mark < {Mark.BAD_SCORE}"
