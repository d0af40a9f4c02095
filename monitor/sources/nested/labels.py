"""The list of a row's labels, from a list or from text that spells one."""

import duckdb
from duckdb.sqltypes import VARCHAR

from monitor.sources.nested.json_text import json_of, text_of
from monitor.sources.nested.values import Layers, Value

SEPARATORS = "[,;|]"


def names_in(layers: Layers, holder: Value) -> Value | None:
    """Brackets that hold no list stay one name, which is no class, so the row is rejected. None for a struct or map."""
    if holder.is_list:
        return Value(
            f"list_filter(({holder.sql})::VARCHAR[], lambda name: name IS NOT NULL)", duckdb.list_type(VARCHAR)
        )
    if holder.type.id in ("struct", "map"):
        return None
    if holder.type.id in ("float", "double"):  # as pandas stores a column of nothing
        holder = Value(f"nullif({holder.sql}, 'NaN')", holder.type)
    raw = text_of(layers, holder)
    is_bracketed = layers.name(f"{raw} ^@ '[' OR {raw} ^@ '{{' OR {raw} ^@ '(''' OR {raw} ^@ 'array(['")
    json = json_of(layers, layers.name(f"CASE WHEN {is_bracketed} THEN {raw} END"))
    names = (
        f"CASE WHEN {raw} IN ('{{}}', '()', 'set()') THEN [] "
        f"WHEN {json} ^@ '[' THEN json_extract_string({json}, '$[*]') "
        f"WHEN {is_bracketed} THEN [{raw}] ELSE regexp_split_to_array({raw}, '{SEPARATORS}') END"
    )
    return Value(
        f"list_filter(list_transform({names}, lambda name: trim(name)), lambda name: name <> '')",
        duckdb.list_type(VARCHAR),
    )
