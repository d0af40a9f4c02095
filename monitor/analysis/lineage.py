"""Which columns a user's `query` makes others from."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from monitor.config.queries import dialect_of
from monitor.sources.casts.columns import folded


def origins_of(made: Collection[str], query: str, url: str | None, names: Collection[str]) -> set[str]:
    """Those of `names`, the query's columns, that decide one of `made`. A name is followed whatever its scope."""
    try:
        tree = sqlglot.parse_one(query, read=dialect_of(url))
    except SqlglotError:  # the engine knows syntax that sqlglot does not
        return set()
    given, origins = set(map(folded, names)), set(map(folded, made))
    definitions = [(folded(name), set(_columns_in(part, given))) for name, part in _definitions(tree)]
    while more := {column for name, columns in definitions if name in origins for column in columns} - origins:
        origins |= more
    # A column that is given under another name is still that column. A copy beside it is one more.
    renamed = (alias for alias in tree.find_all(exp.Alias) if isinstance(alias.this, exp.Column))
    origins |= {folded(alias.alias) for alias in renamed if folded(alias.this.name) in origins - given}
    return {name for name in names if folded(name) in origins}


def _definitions(tree: exp.Expr) -> Iterator[tuple[str, exp.Expr]]:
    """Each name that the query gives, with each expression that decides its value."""
    for alias in tree.find_all(exp.Alias):
        yield from _decided_by(alias.alias, alias)
    for union in tree.find_all(exp.SetOperation):  # later branches go by position
        for first, later in zip(union.selects, union.right.selects, strict=False):
            yield from _decided_by(first.alias_or_name, later)
    for table in tree.find_all(exp.TableAlias):  # as in `t(a, b)`
        if isinstance(query := table.parent and table.parent.this, exp.Query):
            for column, part in zip(table.columns, query.selects, strict=False):
                yield from _decided_by(column.name, part)
        elif join := table.find_ancestor(exp.Join):  # a list of values to look up
            keys = [join.args.get("on"), *(exp.column(key.name) for key in join.args.get("using") or ())]
            yield from ((column.name, key) for column in table.columns for key in keys if key)


def _decided_by(name: str, part: exp.Expr) -> Iterator[tuple[str, exp.Expr]]:
    yield name, part
    # With `SELECT 1 AS label ... WHERE refunded`, it is the filter that labels.
    select = part.parent_select
    if select and not part.find(exp.Column) and (where := select.args.get("where")):
        yield name, where


def _columns_in(part: exp.Expr, names: Collection[str]) -> Iterator[str]:
    for column in part.find_all(exp.Column):
        yield from (folded(step.name) for step in column.parts)  # `a.b` may be a field of the column `a`
    for several in part.find_all(exp.Columns):
        if several.this.is_string:
            with suppress(re.error):
                yield from (name for name in names if re.search(several.this.name, name, re.IGNORECASE))
