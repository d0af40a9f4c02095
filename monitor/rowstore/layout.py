"""The columns of the row store's files. Released files must stay readable, so only add to them."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.results import Side
from monitor.sources.columns import score_indexes
from monitor.tables import NO_CLUSTER
from monitor.windows import NO_TIME

_WIDE = ("key", "time", "score_", "weight", "cluster_key", "label_time", "label_weight")


@dataclass(frozen=True)
class StoredColumn:
    name: str
    default: float | np.uint64 | None = None  # for expired rows that were stored before the config named the column
    is_coded: bool = False


def layout_of(model: Model, side: Side) -> dict[str, StoredColumn]:
    """Every column of a side's files, by its alias in the query."""
    predictions, outcomes = model.predictions, model.outcomes
    plain = ["origin", *["key"] * bool(predictions.id)]
    layout = {}
    if side == "predictions":
        plain += ["time", "predicted", "fault", *(f"score_{index}" for index in score_indexes(model, predictions))]
        for index, column in enumerate(model.segments):
            layout[f"segment_{index}"] = StoredColumn(f"segment {column}", is_coded=True)
        if predictions.version:
            layout["version"] = StoredColumn("version", is_coded=True)
        if predictions.weight:
            layout["weight"] = StoredColumn("weight", default=1.0)
        if predictions.cluster:
            layout["cluster_key"] = StoredColumn(f"cluster {predictions.cluster}", default=np.uint64(NO_CLUSTER))
    if side == "outcomes" or outcomes is None:
        plain.append("label")
        if model.has_label_times:
            layout["label_time"] = StoredColumn("label_time", default=NO_TIME)
        if outcomes and outcomes.weight:
            layout["label_weight"] = StoredColumn("label_weight", default=1.0)
    return {alias: StoredColumn(alias) for alias in plain} | layout


def bytes_per_row(model: Model, side: Side) -> float:
    """About. The columns that are not 8 bytes wide have few values, which Parquet packs into a few bits."""
    return sum(8 if alias.startswith(_WIDE) else 0.5 for alias in layout_of(model, side))
