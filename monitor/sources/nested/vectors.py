"""Spark ML's vectors: a struct whose `type` is 1 for all the `values`, and 0 for those at `indices` alone."""

from collections.abc import Collection

from monitor.sources.casts.columns import literal
from monitor.sources.nested.values import Layers

FIELDS = ("type", "size", "indices", "values")
_STRUCTURE = literal('{"type": "INTEGER", "size": "INTEGER", "indices": ["INTEGER"], "values": ["DOUBLE"]}')


def is_vector(fields: Collection[str]) -> bool:
    return set(fields) == set(FIELDS)


def is_dense_vector(fields: Collection[str]) -> bool:
    """Without the fields that a dense vector leaves empty, as after a trip through JSON."""
    return set(fields) == {"type", "values"}


def vector_in(layers: Layers, json: str) -> str:
    """NULL if the JSON is no vector."""
    parsed = layers.name(
        f"CASE WHEN {json} ^@ '{{' AND contains({json}, '\"values\"') THEN json_transform({json}, {_STRUCTURE}) END"
    )
    return layers.name(f"CASE WHEN {parsed}['type'] IN (0, 1) AND {parsed}['values'] IS NOT NULL THEN {parsed} END")


def size(vector: str) -> str:
    return f"CASE WHEN {vector}['type'] = 0 THEN {vector}['size'] ELSE len({vector}['values']) END"


def element(vector: str, index: int | str) -> str:
    listed = f"{vector}['values'][list_position({vector}['indices'], {index})]"
    return (
        f"CASE WHEN {vector}['type'] = 1 THEN {vector}['values'][{index} + 1] "
        f"WHEN {index} < {vector}['size'] THEN coalesce({listed}, 0) END"
    )
