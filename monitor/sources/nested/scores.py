"""Each class's score, from a value that holds all of a row's scores."""

import json
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from duckdb.sqltypes import DOUBLE, FLOAT, VARCHAR, DuckDBPyType

from monitor.config.values import find_class, label_key
from monitor.sources.casts.columns import NOTHING, find_column, is_numeric, literal
from monitor.sources.nested import vectors
from monitor.sources.nested.json_text import json_of, text_of
from monitor.sources.nested.values import Layers, Value
from monitor.sources.nested.walking import field
from monitor.sources.relation import ClassSlot

# The keys of an entry in a list, as in Hugging Face's {label, score}.
ENTRY_LABELS = ("label", "class", "name", "key")
ENTRY_SCORES = ("score", "probability", "prob", "confidence", "value")
# The keys of two lists that run side by side, as in Vertex AI's {displayNames, confidences}.
LISTED_LABELS = ("displayNames", "classes", "labels")
LISTED_SCORES = ("confidences", "scores", "probabilities")

_SPACES = literal(" \t\r\n\u00a0\u3000")


@dataclass(frozen=True)
class _Lists:
    numbers: str
    type: DuckDBPyType  # of one number
    labels: str = "NULL::VARCHAR[]"  # of each number. NULL where they are in the order of the classes.


def class_scores(layers: Layers, holder: Value, slots: Sequence[ClassSlot]) -> list[Value] | None:
    """NULL for a class that is absent, and NaN for a list of the wrong length. None if the type holds no scores."""
    count = slots[0].count
    lists = _in_text(layers, holder, count) if holder.is_text else _in_type(holder, count)
    if lists is None:
        return _by_field(holder, slots)
    listed = layers.name(lists.numbers)
    positions = layers.name(f"list_transform({lists.labels}, lambda label: {_class_index('label', slots)})")
    is_whole = layers.name(f"len({listed}) = coalesce(len({positions}), {count})")
    scores = []
    for slot in slots:
        position = (
            f"CASE WHEN {positions} IS NULL THEN {slot.index + 1} ELSE list_position({positions}, {slot.index}) END"
        )
        if not (number := number_in(Value(f"{listed}[{position}]", lists.type))):
            return None
        unreadable = f"WHEN {listed} IS NOT NULL THEN 'NaN'::{number.type}"
        scores.append(Value(f"CASE WHEN {is_whole} THEN {number.sql} {unreadable} END", number.type))
    return scores


def number_in(value: Value) -> Value | None:
    """Inside a nested value, a number has one spelling, whatever the file's decimal mark. None if it cannot be one."""
    if value.type == FLOAT:
        return value
    if is_numeric(str(value.type)) or value.type.id == "boolean" or str(value.type) == '"NULL"':
        return Value(f"({value.sql})::DOUBLE", DOUBLE)
    if not value.is_text:
        return None
    unreadable = f"CASE WHEN upper(trim(({value.sql})::VARCHAR)) NOT IN {NOTHING} THEN 'NaN'::DOUBLE END"
    return Value(f"coalesce(TRY_CAST({value.sql} AS DOUBLE), {unreadable})", DOUBLE)


def first_of(keys: Sequence[str], names: Collection[str]) -> str | None:
    """The name that spells the earliest of the keys."""
    listed = list(names)
    return next((listed[found[0]] for key in keys if (found := find_column(key, listed))), None)


def field_of(slot: ClassSlot, slots: Sequence[ClassSlot], names: Collection[str]) -> str | None:
    """The name that means the slot's class."""
    free = [name for name in names if name == slot.name or all(name != other.name for other in slots)]
    with suppress(ValueError):
        return free[find_class(_composed(slot.name), [_composed(name) for name in free])]
    return None


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _by_field(holder: Value, slots: Sequence[ClassSlot]) -> list[Value] | None:
    names = [field_of(slot, slots, holder.fields) for slot in slots]
    numbers = [None if name is None else number_in(field(holder, name)) for name in names]
    return [number or Value("NULL::DOUBLE", DOUBLE) for number in numbers] if any(numbers) else None


def _in_type(holder: Value, count: int) -> _Lists | None:
    if holder.type.id == "map":
        return _Lists(f"map_values({holder.sql})", holder.parts["value"], f"map_keys({holder.sql})::VARCHAR[]")
    if holder.is_list:
        entry = Value("entry", holder.parts["child"])
        label, score = first_of(ENTRY_LABELS, entry.fields), first_of(ENTRY_SCORES, entry.fields)
        if label is None or score is None:
            return _Lists(holder.sql, entry.type)
        numbers = f"list_transform({holder.sql}, lambda entry: {field(entry, score).sql})"
        labels = f"list_transform({holder.sql}, lambda entry: {field(entry, label).sql}::VARCHAR)"
        return _Lists(numbers, entry.fields[score], labels)
    if vectors.is_vector(holder.fields):
        return _Lists(_dense(holder.sql, count), DOUBLE)
    if vectors.is_dense_vector(holder.fields) and field(holder, "values").is_list:
        return _in_type(field(holder, "values"), count)
    lists = [name for name in holder.fields if field(holder, name).is_list]
    label, score = first_of(LISTED_LABELS, lists), first_of(LISTED_SCORES, lists)
    if label is None or score is None:
        return None
    scores = field(holder, score)
    return _Lists(scores.sql, scores.parts["child"], f"{field(holder, label).sql}::VARCHAR[]")


def _in_text(layers: Layers, holder: Value, count: int) -> _Lists:
    """Each row may have a form of its own."""
    raw = text_of(layers, holder)
    value = json_of(layers, raw)
    vector = vectors.vector_in(layers, value)
    entry = json.dumps([dict.fromkeys(ENTRY_LABELS + ENTRY_SCORES, "VARCHAR")])
    entries = layers.name(
        f"CASE WHEN {value} ^@ '[' AND contains({value}, '{{') THEN json_transform({value}, {literal(entry)}) END"
    )
    # As pandas prints a map.
    pairs = layers.name(
        f"CASE WHEN {entries} IS NULL AND {value} ^@ '[[' THEN json_transform({value}, '[[\"VARCHAR\"]]') END"
    )
    listed = json.dumps({key: ["VARCHAR"] for key in LISTED_LABELS + LISTED_SCORES})
    sides = layers.name(
        f"CASE WHEN {value} ^@ '{{' AND contains({value}, '[') THEN json_transform({value}, {literal(listed)}) END"
    )
    has_sides = f"{_any(sides, LISTED_LABELS)} IS NOT NULL AND {_any(sides, LISTED_SCORES)} IS NOT NULL"
    are_pairs = f"list_bool_and(list_transform({pairs}, lambda pair: len(pair) = 2 AND pair[1] NOT LIKE '%.%'))"
    labels = (
        f"CASE WHEN {entries} IS NOT NULL THEN list_transform({entries}, lambda entry: {_any('entry', ENTRY_LABELS)}) "
        f"WHEN {are_pairs} THEN list_transform({pairs}, lambda pair: pair[1]) "
        f"WHEN {value} ^@ '[' OR {vector} IS NOT NULL THEN NULL "
        f"WHEN {has_sides} THEN {_any(sides, LISTED_LABELS)} ELSE json_keys({value}) END"
    )
    numbers = (
        f"CASE WHEN {entries} IS NOT NULL THEN list_transform({entries}, lambda entry: {_any('entry', ENTRY_SCORES)}) "
        f"WHEN {are_pairs} THEN list_transform({pairs}, lambda pair: pair[2]) "
        f"WHEN {value} ^@ '[' THEN json_extract_string({value}, '$[*]') "
        f"WHEN {vector} IS NOT NULL THEN ({_dense(vector, count)})::VARCHAR[] "
        f"WHEN {has_sides} THEN {_any(sides, LISTED_SCORES)} "
        f"WHEN {value} IS NOT NULL THEN json_extract_string({value}, '$.*') "
        f"WHEN upper({raw}) NOT IN {NOTHING} THEN [] END"
    )
    return _Lists(numbers, VARCHAR, labels)


def _any(struct: str, keys: Sequence[str]) -> str:
    return f"coalesce({', '.join(f'{struct}[{literal(key)}]' for key in keys)})"


def _dense(vector: str, count: int) -> str:
    """A sparse vector of another size may be huge, and becomes an empty list."""
    filled = f"list_transform(range({count}), lambda position: {vectors.element(vector, 'position')})"
    return (
        f"(CASE WHEN {vector}['type'] = 1 THEN {vector}['values'] WHEN {vector}['size'] = {count} THEN {filled} "
        f"WHEN {vector} IS NOT NULL THEN [] END)::DOUBLE[]"
    )


def _class_index(label: str, slots: Sequence[ClassSlot]) -> str:
    """As with labels, a loose match counts only where one class alone fits it."""
    loose = f"nfc_normalize(lower(trim({label}, {_SPACES})))"
    cases = [f"WHEN {label} = {literal(slot.name)} THEN {slot.index}" for slot in slots]
    uses = Counter(label_key(slot.name) for slot in slots)
    for slot in slots:
        if uses[key := label_key(slot.name)] > 1:
            continue
        if isinstance(key, Decimal):
            number = f"CASE {loose} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE TRY_CAST({loose} AS DOUBLE) END"
            cases.append(f"WHEN {number} = {float(key):.17e} THEN {slot.index}")
        else:
            cases.append(f"WHEN {loose} = {literal(_composed(key))} THEN {slot.index}")
    return f"CASE {' '.join(cases)} ELSE -1 END"
