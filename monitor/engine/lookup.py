"""The query's join for ids that are serial numbers. An array indexed by id is far quicker than a hash table."""

from collections.abc import Iterator

import numpy as np

from monitor.config import Model
from monitor.engine.query import Mark, Query
from monitor.engine.questions import assumed_label, no_label
from monitor.engine.runner import Runner, concat, in_threads, take
from monitor.tables import Columns, Ints
from monitor.windows import NO_TIME

_IDS_PER_ROW = 4
_IDS_THAT_ALWAYS_FIT = 4_000_000
_NO_ID = -(2**63)


def looked_up(query: Query, runner: Runner, predictions: str, rows: int, final_before: int) -> list[Columns] | None:
    """What `query.rows` gives for about `rows` of its `counted_predictions`; None if their ids lie too far apart."""
    batches: list[Columns] = []
    low, high = -_NO_ID, _NO_ID
    plain = f"coalesce(id_0, {_NO_ID}) AS id_0, CAST(fault AS TINYINT) AS fault"
    for batch in runner.batches(f"SELECT * REPLACE ({plain}) FROM ({predictions}) AS predictions"):
        ids = batch["id_0"] if batch["id_0"].min() > _NO_ID else batch["id_0"][batch["id_0"] > _NO_ID]
        if len(ids):
            low, high = min(low, int(ids.min())), max(high, int(ids.max()))
        if high - low > max(_IDS_PER_ROW * rows, _IDS_THAT_ALWAYS_FIT):
            return None
        batches.append(batch)
    low, high = (low, high) if low <= high else (0, 0)
    labels = _labels_by_id(query, runner, low, high)
    return list(in_threads(lambda batch: _join(query, batch, labels, low, final_before), batches))


def _labels_by_id(query: Query, runner: Runner, low: int, high: int) -> Columns:
    """The latest label of each id from `low` on, after a first entry for rows without an id."""
    assert query.outcomes
    none, size = no_label(query.model), high - low + 2
    labels = {"label": np.full(size, none, np.min_scalar_type(-none - len(Mark)))}
    if query.model.has_label_times:
        labels["label_time"] = np.empty(size, np.int64)
    if "weight" in query.outcomes.types:
        labels["label_weight"] = np.empty(size)
    outcomes = f"FROM ({query.checked_outcomes(query.outcomes.sql)}) AS outcomes WHERE id_0 BETWEEN {low} AND {high}"
    repeated: list[Columns] = []
    is_repeated = np.zeros(size, bool)
    if query.outcome_repeats and (ids := query.outcome_repeats.ids) is not None:
        is_repeated[ids[(ids >= low) & (ids <= high)] - (low - 1)] = True

    def enter(batch: Columns) -> Ints:
        slot: Ints = batch["id_0"] - (low - 1)
        for name, column in labels.items():
            column[slot] = batch[name]
        return slot

    for batch in runner.batches(f"SELECT id_0, {', '.join(labels)} {outcomes}"):
        repeated.append(take(batch, np.flatnonzero(is_repeated[enter(batch)])))
    if any(len(batch["id_0"]) for batch in repeated):
        for batch in latest_labels(query, runner, concat(repeated)):
            enter(batch)
    return labels


def _join(query: Query, predictions: Columns, labels: Columns, low: int, final_before: int) -> Columns:
    slot = predictions["id_0"] - (low - 1)
    slot[predictions["id_0"] == _NO_ID] = 0
    return with_labels(query.model, predictions, take(labels, slot), final_before)


def latest_labels(query: Query, runner: Runner, repeated: Columns) -> Iterator[Columns]:
    """Of checked outcomes that share their `id_0` with others, the label that counts for each."""
    return runner.batches(query.latest(table_of_repeats(runner, "repeated_labels", repeated), ["id_0"], []))


def table_of_repeats(runner: Runner, name: str, rows: Columns) -> str:
    """A SELECT of rows with `id_0`, and with the label columns that the query expects even if the model has none."""
    count = len(rows["id_0"])
    return runner.table_of(name, {"label_time": np.full(count, NO_TIME), "label_weight": np.ones(count)} | dict(rows))


def with_labels(model: Model, predictions: Columns, labels: Columns, final_before: int) -> Columns:
    """What `Query.rows` gives for counted predictions, given the label of each. It writes into `labels`."""
    none = no_label(model)
    joined = {name: column for name, column in predictions.items() if name not in ("id_0", "fault")} | dict(labels)
    label, mark = joined["label"], predictions["fault"].copy()
    unlabelled = np.flatnonzero(label >= none)
    marks = label[unlabelled] - none
    label[unlabelled] = none
    if model.unlabeled_as is not None:
        assumed = (marks == 0) & (joined["time"][unlabelled] < final_before)
        marks[assumed], label[unlabelled[assumed]] = Mark.ASSUMED, assumed_label(model)
    mark[unlabelled] = np.maximum(mark[unlabelled], marks)
    for name, nothing in (("label_time", NO_TIME), ("label_weight", 1)):
        if name in joined:
            joined[name][unlabelled] = nothing
    return joined | {"mark": mark}
