"""Which names a query takes apart, as in `proba[2]`, `meta.time` or `unnest(tags)`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from monitor.sources.casts.columns import folded
from monitor.sources.connection import Connection

Node = dict[str, Any]  # of the engine's syntax tree

_SUBSCRIPTS = ("ARRAY_EXTRACT", "ARRAY_SLICE", "STRUCT_EXTRACT")
_TAKES_APART = re.compile(r"(list|array|struct|map)_.*|unnest|unlist|len|length|contains|generate_subscripts")
_PASSES_ON = re.compile(r"(arg_?)?(min|max)(_by)?|(first|last|any)(_value)?|lag|lead|if|ifnull|nullif")


def taken_apart(db: Connection, query: str) -> set[str]:
    """Folded. A value that is cast first, or goes through a function of JSON or text, is not taken apart."""
    [(tree,)] = db.execute("SELECT json_serialize_sql($1)", [query]).fetchall()
    nodes = list(_nodes(json.loads(tree)))
    names = {folded(name) for node in nodes for name in _opened_by(node)}
    renamed = [(folded(node["alias"]), node) for node in nodes if "class" in node and node.get("alias")]
    while more := {folded(name) for alias, node in renamed if alias in names for name in _carried(node)} - names:
        names |= more
    return names


def _nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    for branch in _branches(tree):
        yield from _nodes(branch)


def _branches(tree: Any) -> list[Any]:
    return list(tree.values()) if isinstance(tree, dict) else tree if isinstance(tree, list) else []


def _opened_by(node: Node) -> list[str]:
    if node.get("class") == "COLUMN_REF":
        return list(node["column_names"][:-1])
    if node.get("class") == "STAR":
        return [node.get("relation_name", "")]
    if node.get("class") == "OPERATOR" and node["type"] in _SUBSCRIPTS:
        return _carried(node["children"][0])
    if _TAKES_APART.fullmatch(node.get("function_name", "")):
        return [node.get("schema", ""), *_carried(_branches(node))]  # `proba.len()` has the column for a schema
    return []


def _carried(tree: Any) -> list[str]:
    """The columns whose value an expression may give as it is."""
    if isinstance(tree, dict):
        if tree.get("class") == "COLUMN_REF":
            return list(tree["column_names"][-1:])
        is_opaque = "function_name" in tree and not _PASSES_ON.fullmatch(tree["function_name"])
        if is_opaque or tree.get("class") in ("CAST", "LAMBDA", "COMPARISON"):
            return []
    return [name for branch in _branches(tree) for name in _carried(branch)]
