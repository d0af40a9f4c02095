"""From DuckDB's dialect to a cluster's."""

import re
from collections.abc import Mapping
from typing import Any

import sqlglot
from sqlglot import exp

from monitor.engine.cluster.syntax import SYNTAXES


def translate(sql: str, dialect: str, parameters: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """The statement, with a question mark for each $name, and the values in their order."""
    tree = sqlglot.parse_one(sql, read="duckdb")
    for node in reversed(list(tree.walk())):  # children first
        if (adapted := _adapt(node, dialect)) is not None:
            node.replace(adapted)
    text = tree.sql(dialect, identify=True, copy=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
    names = re.compile(r"\$([a-z]\w*)")
    return names.sub("?", text), [parameters[name] for name in names.findall(text)]


def _adapt(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """What to write in place of a node that sqlglot would leave with another meaning."""
    if isinstance(node, exp.Placeholder):
        return exp.var(f"${node.name}")
    if isinstance(node, exp.Bracket):  # which would fail past a list's end, and count from 0 on Spark
        return exp.Anonymous(this=SYNTAXES[dialect].element, expressions=[node.this, *node.expressions])
    if isinstance(node, exp.ArraySize):  # Spark's `size` may give -1 for NULL
        return exp.Anonymous(this=SYNTAXES[dialect].length, expressions=[node.this])
    if isinstance(node, exp.Anonymous) and node.name == "hash":  # of one text, as a signed number
        hashed: exp.Expr = node.expressions[0]
        for name in SYNTAXES[dialect].hashing:
            hashed = exp.Anonymous(this=name, expressions=[hashed])
        return hashed
    if isinstance(node, exp.IntDiv) and dialect == "trino":  # which would pass through a double
        return exp.Div(this=node.this, expression=node.expression, typed=True)
    if isinstance(node, exp.Literal) and isinstance(node.parent, exp.RegexpReplace) and node.arg_key == "replacement":
        return exp.Literal.string(node.name.replace("\\", "$"))
    if isinstance(node, exp.TryCast) and node.is_type("double"):  # Java would read 1d and 1f as 1
        text = exp.Anonymous(this="translate", expressions=[node.this, *map(exp.Literal.string, ("dDfF", "xxxx"))])
        return exp.TryCast(this=text, to=node.to, safe=True)
    return None
