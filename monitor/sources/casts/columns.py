"""Finding the wanted columns among a source's own, and small pieces of SQL."""

import itertools
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from monitor.config.values import NO_VALUE
from monitor.errors import InputError, suggest
from monitor.sources.connection import Connection
from monitor.sources.paths import Steps, readings, spelled
from monitor.sources.relation import Kind, Request, Wanted

INTEGERS = frozenset(sign + size + "INT" for sign in ("", "U") for size in ("TINY", "SMALL", "BIG", "HUGE")) | {
    "INTEGER",
    "UINTEGER",
}
FLOATS = frozenset({"FLOAT", "DOUBLE"})
EMPTY_TYPES = {
    Kind.TIME: "BIGINT",
    Kind.NUMBER: "DOUBLE",
    Kind.KEY: "VARCHAR",
    Kind.NAMES: "VARCHAR[]",
    Kind.INPUT: "DOUBLE",
}

_serial = itertools.count()


def unique_name() -> str:
    return f"rows_{next(_serial)}"


def literal(text: str | None) -> str:
    return "NULL::VARCHAR" if text is None else "'" + text.replace("'", "''").replace("\0", "") + "'"


NOTHING = f"({', '.join(map(literal, NO_VALUE))})"  # how exports spell an empty time or number


def tidy(text: str) -> str:
    """SQL for text in capitals, with every run of blanks as one space and none outside."""
    return f"upper(trim(regexp_replace({text}, '[\\s\\pZ]+', ' ', 'g')))"


def among(files: Sequence[int]) -> str:
    return f"file IN ({', '.join(map(str, files))})" if files else "false"


def is_numeric(type_name: str) -> bool:
    return type_name in INTEGERS or type_name in FLOATS or (type_name.startswith("DECIMAL") and type_name[-1] == ")")


def describe(db: Connection, select: str) -> dict[str, str]:
    return {name: type_name for name, type_name, *_ in db.execute(f"DESCRIBE {select}").fetchall()}


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("\ufeff", "").split())


def find_column(column: str, names: Sequence[str]) -> list[int]:
    """The positions of the names that spell `column` exactly, or else ignoring case and padding."""
    alike = [index for index, name in enumerate(names) if folded(name) == folded(column)]
    exact = [index for index in alike if names[index].strip() == column.strip()]
    if alike and not exact and f"{column}_1" in names:  # DuckDB's name for the second of two that differ only by case
        return [names.index(f"{column}_1")]
    return exact or alike


def find_path(path: str, names: Sequence[str]) -> tuple[list[int], Steps]:
    """The positions of the column that a path starts at, and the steps from there. A column of that very name wins."""
    for column, steps in readings(path):
        if found := find_column(column, names):
            return found, steps
    return [], ()


def match_columns(names: Sequence[str], request: Request, holder: str) -> dict[Wanted, int]:
    """The position of each wanted column, or of the one that its path starts at. `holder` names the file or table."""
    positions = {}
    for wanted in request.columns:
        found, _ = find_path(wanted.column, names)
        if len(found) > 1:
            raise InputError(
                f"{request.place}: {holder} has {len(found)} columns called {wanted.column!r} (`{wanted.key}`). "
                "Rename all but one."
            )
        if found:
            positions[wanted] = found[0]
        elif not wanted.optional:
            message = f"{request.place}: {holder} has no column {wanted.column!r} (`{wanted.key}`)."
            # Without a header, the names are a row's values, so they count as an example.
            raise InputError(message, nearest(wanted.column, [name.strip() for name in names if name.strip()]))
    return positions


def nearest(path: str, names: Sequence[str]) -> str:
    """A misspelt column at the start of a path is looked for by itself."""
    column, steps = readings(path)[-1]
    if steps and not get_close_matches(path, names, cutoff=0.8) and (close := get_close_matches(column, names, n=1)):
        return f"Did you mean {spelled(close[0], steps)!r}?"
    return suggest(path, names)
