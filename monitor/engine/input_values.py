"""SQL that reads an input as a number or a text, whatever type it is stored in. With neither, it is empty."""

from functools import reduce

from monitor.config.values import NO_VALUE
from monitor.engine.periods import Periods
from monitor.engine.query import Query
from monitor.sources.casts.columns import literal

A_TIME = "(time)"  # every date and time, since each is new once and says nothing of a fault

_LONGEST_TEXT = 100
_STARTS_AS_DATE = r"^(\d{4}[-/]\d\d[-/]\d\d|\d\d?[/.]\d\d?[/.]\d{4})"
_GROUPED_BY_COMMAS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_GROUPED_BY_POINTS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+$"
_GAPS = " '\u2019\u00a0\u202f"
_GROUPED_BY_GAPS = rf"^[+-]?[1-9]\d{{0,2}}([{_GAPS}]\d{{3}})+([.,]\d+)?$"


def live_rows(query: Query, periods: Periods) -> str:
    """The source's own, from the first period to the last. Nothing is checked, since a broken input spoils scores."""
    rows = query.predictions.between(int(periods.start[0]), min(int(periods.end[-1]), query.now))
    return f"SELECT * FROM ({rows}) AS every WHERE NOT {query.is_shadow}"


def number_of(column: str) -> str:
    """Of a text column. NULL if it spells none."""
    text = f"trim({column})"
    closed_up = reduce(lambda rest, gap: f"replace({rest}, {literal(gap)}, '')", _GAPS, text)
    return (
        f"TRY_CAST(CASE WHEN regexp_matches({text}, {literal(_GROUPED_BY_GAPS)}) THEN replace({closed_up}, ',', '.') "
        f"WHEN {text} NOT LIKE '%,%' THEN replace({text}, '%', 'e-2') "
        f"WHEN regexp_matches({text}, '{_GROUPED_BY_COMMAS}') THEN replace({text}, ',', '') "
        f"WHEN regexp_matches({text}, '{_GROUPED_BY_POINTS}') THEN replace(replace({text}, '.', ''), ',', '.') "
        f"ELSE replace({text}, ',', '.') END AS DOUBLE)"
    )


def text_of(column: str, number: str) -> str:
    """Of a text column. `number` holds its `number_of`."""
    text = f"trim({column})"
    is_nothing = " OR ".join(f"upper({text}) = {literal(word)}" for word in NO_VALUE)
    return (
        f"CASE WHEN {number} IS NOT NULL OR {is_nothing} THEN NULL "
        f"WHEN upper({text}) IN ('TRUE', 'FALSE') THEN lower({text}) "
        f"WHEN regexp_matches({text}, '{_STARTS_AS_DATE}') THEN '{A_TIME}' "
        f"ELSE substr({text}, 1, {_LONGEST_TEXT}) END"
    )
