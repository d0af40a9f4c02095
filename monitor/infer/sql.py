"""Pieces of the SQL that `init` prints, which people will read."""

import re
from collections.abc import Sequence
from functools import cache

import duckdb

from monitor.sources.relation import quoted

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@cache
def _keywords() -> frozenset[str]:
    with duckdb.connect() as db:
        rows = db.execute("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
        return frozenset(word for (word,) in rows.fetchall())


def identifier(name: str) -> str:
    """For DuckDB, in quotes only if it needs them."""
    return name if _PLAIN.fullmatch(name) and name.lower() not in _keywords() else quoted(name)


def json_path(steps: Sequence[str | int]) -> str:
    def spelt(step: str | int) -> str:
        if isinstance(step, int):
            return f"[{step}]"
        return f".{step}" if _PLAIN.fullmatch(step) else '."' + re.sub(r'["\\]', r"\\\g<0>", step) + '"'

    return "".join(map(spelt, steps))


def select(columns: Sequence[str], rest: str) -> str:
    """On one line if that is short."""
    line = f"SELECT {', '.join(columns)} {rest}"
    return line if len(line) <= 100 else "SELECT\n  " + ",\n  ".join(columns) + f"\n{rest}"
