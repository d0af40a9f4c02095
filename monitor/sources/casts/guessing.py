"""The type that all of some texts have, so that a query can compare and add them."""

from collections.abc import Iterable

from monitor.sources.casts import times
from monitor.sources.casts.columns import NOTHING
from monitor.sources.casts.spellings import NUMBER
from monitor.sources.connection import Connection

WHOLE_TYPES = ("BIGINT", "HUGEINT")
NUMBER_TYPES = (*WHOLE_TYPES, "DOUBLE")
TIME_TYPES = ("DATE", "TIMESTAMP", "TIMESTAMPTZ")

# None matches 007.
_PATTERNS = {
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "HUGEINT": r"0|-?[1-9]\d{0,36}",
    "DOUBLE": NUMBER,
    "DATE": times.ISO_DATE,
    "TIMESTAMP": f"{times.ISO_DATE}({times.ISO_CLOCK})?",
    "TIMESTAMPTZ": times.ISO_DATE + times.ISO_CLOCK + times.ISO_OFFSET,
}
_NOT_A_FLOAT = r"^[+-]?(0\d|\d{16})|^\D*$"


def type_of(db: Connection, value: str, rows: str, types: Iterable[str], *, is_key: bool = False) -> str:
    """The first of the types that each value fits, or else VARCHAR. In a key, `NA` is a value like any other."""
    is_given = "text <> ''" if is_key else f"upper(text) NOT IN {NOTHING}"
    values = f"SELECT 1 FROM (SELECT trim({value}) AS text FROM ({rows})) WHERE {is_given}"
    for type_name in types:
        fits = f"NOT regexp_matches(text, '{_NOT_A_FLOAT}')"
        if type_name != "DOUBLE":
            fits = f"TRY_CAST(text AS {type_name}) IS NOT NULL"
        misfit = f"{values} AND NOT (regexp_full_match(text, '(?i){_PATTERNS[type_name]}') AND {fits}) LIMIT 1"
        if not db.execute(misfit).fetchall():
            return type_name if db.execute(f"{values} LIMIT 1").fetchall() else "VARCHAR"
    return "VARCHAR"
