"""SQL that gives a value one spelling. Cheap tests first let through the text that needs no change."""

from collections.abc import Sequence

from monitor.config.values import BOOLEANS, NEGATIVE_ZERO, NO_BREAK_SPACE, NO_NAME, SCIENTIFIC, ZERO_PADDED
from monitor.sources.casts.columns import literal
from monitor.sources.casts.times import ISO_DATE, ISO_OFFSET
from monitor.tables import MISSING

_DIGITS_BY_START = {1: 8, 9: 4, 13: 4, 17: 4, 21: 12}  # the groups of a UUID's 32 digits
_UUID_GROUPS = "-?".join(f"([0-9a-fA-F]{{{digits}}})" for digits in _DIGITS_BY_START.values())
_UUID = rf"^(?:urn:uuid:|URN:UUID:|0x|\\x|\{{)?{_UUID_GROUPS}\}}?$"
UUID_LENGTH = 36
# Finer fractions would be rounded, and merge ids that differ.
_TIME = rf"{ISO_DATE}([T ]\d\d:\d\d(:\d\d(\.\d{{1,6}}0*)?)?{ISO_OFFSET}?)?"


def is_among(text: str, values: Sequence[str]) -> str:
    """Of a long IN, DuckDB makes a join, for which it works out `text` in every row, even within a CASE."""
    return f"list_contains([{', '.join(map(literal, values))}], {text})"


def whole_or(number: str, otherwise: str) -> str:
    """The digits of a float that is a whole number. NULL for NaN."""
    whole = f"CAST(TRY_CAST({number} AS DECIMAL(38, 0)) AS VARCHAR)"
    return f"CASE WHEN isnan({number}) THEN NULL WHEN {number} = floor({number}) THEN {whole} ELSE {otherwise} END"


def of_float(number: str) -> str:
    text = f"CAST({number} AS VARCHAR)"
    return whole_or(number, f"CASE WHEN abs({number}) BETWEEN 1e-3 AND 1e6 THEN {text} ELSE {_plain_number(text)} END")


def of_segment(text: str) -> str:
    def word(text: str) -> str:
        return f"CASE WHEN {is_among(text, BOOLEANS)} THEN lower({text}) ELSE '{MISSING}' END"

    words, trimmed = (*NO_NAME, *BOOLEANS), f"trim(replace({text}, '{NO_BREAK_SPACE}', ' '))"
    tidied = f"CASE WHEN {is_among(trimmed, words)} THEN {word(trimmed)} ELSE {_plain_number(trimmed)} END"
    return (
        f"CASE WHEN {text} IS NULL OR {text} IN ({', '.join(map(literal, words))}) THEN {word(text)} "
        f"WHEN {_may_be_padded(text)} OR {text} LIKE '%{NO_BREAK_SPACE}%' THEN {tidied} "
        f"{_number_case(text)} ELSE {text} END"
    )


def of_id(text: str) -> str:
    """NULL if there is none."""
    length = f"length({text})"
    return f"CASE WHEN {is_plain_uuid(text, length)} THEN {text} {_id_cases(text, length)} END"


def of_id_or_time(text: str) -> str:
    """Like `of_id`, for DuckDB alone. Bytes are known by their escaped text, which is all that mixed sources keep."""
    length, trimmed, as_bytes = f"strlen({text})", f"trim({text})", f"TRY_CAST({text} AS BLOB)"
    may_be_time = f"{text} LIKE '____-__-__%' OR {text} LIKE ' %'"
    # A short cut for a UUID without dashes, which the general cases would spell alike but slowly.
    undashed = f"CASE WHEN {length} = 32 THEN CAST(TRY_CAST({text} AS UUID) AS VARCHAR) END"
    return (
        f"coalesce({undashed}, CASE WHEN {is_plain_uuid(text, length)} THEN {text} "
        f"WHEN CASE WHEN {may_be_time} THEN regexp_full_match({trimmed}, '{_TIME}') END "
        f"THEN coalesce(CAST(TRY_CAST({trimmed} AS TIMESTAMPTZ) AS VARCHAR), {trimmed}) "
        rf"WHEN CASE WHEN {length} > 16 AND contains({text}, '\x') THEN octet_length({as_bytes}) = 16 END "
        f"THEN CAST(CAST({as_bytes} AS UUID) AS VARCHAR) {_id_cases(text, length)} END)"
    )


def _id_cases(text: str, length: str) -> str:
    trimmed = f"trim({text})"
    any_uuid = rf"lower(regexp_replace({trimmed}, '{_UUID}', '\1-\2-\3-\4-\5'))"
    tidied = (
        f"CASE WHEN {is_among(trimmed, NO_NAME)} THEN NULL "
        f"WHEN regexp_matches({trimmed}, '{_UUID}') THEN {any_uuid} ELSE {_plain_number(trimmed)} END"
    )
    dashed = " || '-' || ".join(f"substr({text}, {start}, {digits})" for start, digits in _DIGITS_BY_START.items())
    uuid = f"CASE WHEN {length} = 36 THEN lower({text}) WHEN {length} = 32 THEN lower({dashed})"
    return (
        f"WHEN {_may_be_padded(text)} THEN {tidied} "
        f"WHEN CASE WHEN {length} <= {max(map(len, NO_NAME))} THEN {is_among(text, NO_NAME)} END THEN NULL "
        f"WHEN CASE WHEN {length} >= 32 THEN regexp_matches({text}, '{_UUID}') END THEN {uuid} ELSE {any_uuid} END "
        f"{_number_case(text)} ELSE {text}"
    )


def is_plain_uuid(text: str, length: str) -> str:
    """Or other text of that length which needs no change. These searches are far quicker than a pattern or lower()."""
    return f"{length} = {UUID_LENGTH}" + "".join(f" AND {text} NOT LIKE '%{mark}%'" for mark in "ABCDEF. ")


def _may_be_padded(text: str) -> str:
    return f"{text} < '!' OR {text} LIKE '% '"


def _number_case(text: str) -> str:
    starts_as_number = f"{text} < ':'"
    may_change = f"{text} LIKE '%.%0' OR ({text} LIKE '%e%' OR {text} LIKE '%E%')"
    return f"WHEN {starts_as_number} AND ({may_change}) THEN {_plain_number(text)}"


def _plain_number(text: str) -> str:
    """A number without an exponent, and a whole one without a fraction. Other text stays as it is."""
    expanded = f"CAST(TRY_CAST({text} AS DECIMAL(38, 18)) AS VARCHAR)"
    return (
        f"CASE WHEN regexp_matches({text}, '{ZERO_PADDED}') THEN "
        f"CASE WHEN {text} LIKE '-%' AND regexp_matches({text}, '{NEGATIVE_ZERO}') THEN '0' ELSE {_cut(text)} END "
        f"WHEN regexp_matches({text}, '{SCIENTIFIC}') THEN {_cut(expanded)} ELSE {text} END"
    )


def _cut(digits: str) -> str:
    return f"rtrim(rtrim({digits}, '0'), '.')"
