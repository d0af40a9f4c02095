"""Following paths into structs, maps, lists and text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from duckdb.sqltypes import DOUBLE

from monitor.sources.casts.columns import find_column, literal
from monitor.sources.nested import vectors
from monitor.sources.nested.json_text import json_of, pointer, text_of
from monitor.sources.nested.values import Layers, Value, text
from monitor.sources.paths import Steps, as_index


@dataclass(frozen=True)
class Member:
    """What one step leads to."""

    value: Value
    is_there: str = ""  # SQL for whether a row has it, even as a null. Empty if the type says that all do.


def walk(layers: Layers, start: Value, paths: Collection[Steps], at: Steps = ()) -> Iterator[tuple[Steps, Member]]:
    """Each member on the way along the paths, as far as the types allow."""
    steps = list(dict.fromkeys(path[0] for path in paths if path))
    if not steps:
        return
    members = _in_text(layers, start, steps) if start.is_text else [_in_type(start, step) for step in steps]
    for step, member in zip(steps, members, strict=True):
        if member:
            yield (*at, step), member
            yield from walk(layers, member.value, [path[1:] for path in paths if path[:1] == (step,)], (*at, step))


def steps_in(layers: Layers, value: Value) -> str:
    """SQL for the list of the steps that a row's value allows."""
    if value.is_text:
        json = json_of(layers, text_of(layers, value))
        vector = vectors.vector_in(layers, json)
        length = f"coalesce({vectors.size(vector)}, json_array_length({json}))"
        return f"CASE WHEN {json} ^@ '[' OR {vector} IS NOT NULL THEN {_indexes(length)} ELSE json_keys({json}) END"
    if vectors.is_vector(value.fields):
        return _indexes(vectors.size(value.sql))
    if vectors.is_dense_vector(value.fields):
        return steps_in(layers, field(value, "values"))
    if value.type.id == "map":
        return f"map_keys({value.sql})::VARCHAR[]"
    return _indexes(f"len({value.sql})") if value.is_list else f"[{', '.join(map(literal, value.fields))}]::VARCHAR[]"


def field(struct: Value, name: str) -> Value:
    return Value(f"{struct.sql}[{literal(name)}]", struct.fields[name])


def _indexes(length: str) -> str:
    return f"range(least(coalesce({length}, 0), 10000)::BIGINT)::VARCHAR[]"


def _in_type(holder: Value, step: str) -> Member | None:
    index, names = as_index(step), list(holder.fields)
    if found := find_column(step, names):
        return Member(field(holder, names[found[0]]))
    if holder.type.id == "map":
        key = f"TRY_CAST({literal(step)} AS {holder.parts['key']})"
        return Member(Value(f"{holder.sql}[{key}]", holder.parts["value"]), f"map_contains({holder.sql}, {key})")
    if index is None:
        return None
    if holder.is_list:
        return Member(Value(f"{holder.sql}[{index + 1}]", holder.parts["child"]), f"len({holder.sql}) > {index}")
    if vectors.is_vector(names):
        element = vectors.element(holder.sql, index)
        return Member(Value(f"({element})::DOUBLE", DOUBLE), f"{vectors.size(holder.sql)} > {index}")
    return _in_type(field(holder, "values"), step) if vectors.is_dense_vector(names) else None


def _in_text(layers: Layers, holder: Value, steps: list[str]) -> Sequence[Member | None]:
    """One parse gives all the members. Each is text again, so JSON in a JSON string needs no care."""
    json = json_of(layers, text_of(layers, holder))
    found = layers.name(f"json_extract_string({json}, [{', '.join(map(pointer, steps))}])")
    members = []
    for position, step in enumerate(steps, 1):
        value, is_there = f"{found}[{position}]", f"json_exists({json}, {pointer(step)})"
        if (index := as_index(step)) is not None:
            vector = vectors.vector_in(layers, json)
            value = f"coalesce({value}, ({vectors.element(vector, index)})::VARCHAR)"
            is_there += f" OR {vectors.size(vector)} > {index}"
        members.append(Member(text(value), is_there))
    return members
