"""SQL for single values: what counts as the same id, as a class, as a score. Users' text is only ever bound."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from monitor.config.values import label_key, no_label_spellings
from monitor.engine import plain_text
from monitor.tables import MISSING

_WHOLE = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
_FLOATING = ("FLOAT", "DOUBLE")
_HEAVIEST = 1e30  # squares of sums of weights must stay finite
_ROUNDING = 0.008  # the step after 1 in bfloat16, the coarsest type in which models give scores


def is_whole(kind: str) -> bool:
    return kind in _WHOLE


def id_text(column: str, kind: str) -> str:
    """An id as text in which 7, "7" and 7.0 agree, as do the spellings of a UUID; NULL if there is none."""
    if kind in _FLOATING:
        return plain_text.of_float(column)
    text = f"CAST({column} AS VARCHAR)"
    return text if is_whole(kind) or kind == "UUID" else plain_text.of_id(text)


def id_value(column: str, kind: str) -> str:
    """Like `id_text`, for DuckDB alone: a time has one spelling however it is stored, and 16 bytes are a UUID."""
    if kind in ("VARCHAR", "BLOB") or kind.startswith(("DATE", "TIMESTAMP")):
        return plain_text.of_id_or_time(f"CAST({column} AS VARCHAR)")
    return id_text(column, kind)


def text_hash(*texts: str) -> str:
    """A number that tells texts apart within one read, in DuckDB.

    Its plain hash often gives one value to texts that differ only in every eighth byte. A shifted copy parts them.
    """
    shifted = (f"'....' || {text}" for text in texts)
    return f"hash({', '.join((*texts, *shifted))})"


def segment_text(column: str, kind: str) -> str:
    """Agrees with `config.values.segment_value`, but for accents, which `grouping.Coded` composes."""
    if kind in _FLOATING or is_whole(kind):
        return f"coalesce({id_text(column, kind)}, '{MISSING}')"
    return plain_text.of_segment(f"CAST({column} AS VARCHAR)")


def version_text(column: str, kind: str) -> str:
    """Text stays as it is written, since 1.10 is not 1.1."""
    text = f"CAST({column} AS VARCHAR)"
    if kind in _FLOATING:
        return f"coalesce({plain_text.whole_or(column, text)}, '{MISSING}')"
    if is_whole(kind):
        return f"coalesce({text}, '{MISSING}')"
    if kind.startswith("DECIMAL"):
        return f"coalesce(regexp_replace({text}, '[.]0+$', ''), '{MISSING}')"
    untidy = f"{text} IS NULL OR {text} = '' OR {text} LIKE ' %' OR {text} LIKE '% '"
    return f"CASE WHEN {untidy} THEN coalesce(nullif(trim({text}), ''), '{MISSING}') ELSE {text} END"


def class_parameters(classes: Sequence[str]) -> dict[str, str]:
    parameters = {"spaces": " \t\r\n\u00a0\u3000"}
    for index, name in enumerate(classes):
        parameters[f"class_{index}"] = name.strip()
        # Accents as one character, and as macOS writes them.
        parameters[f"nfc_{index}"] = unicodedata.normalize("NFC", name.strip().lower())
        parameters[f"nfd_{index}"] = unicodedata.normalize("NFD", name.strip().lower())
    return parameters


def class_index(column: str, kind: str, classes: Sequence[str], *, empty: int, unknown: int) -> str:
    """The index of the class that a label names. A loose match counts only where one class alone fits it."""
    keys = [label_key(name) for name in classes]
    uses = Counter(keys)
    loose = {index: key for index, key in enumerate(keys) if uses[key] == 1}
    numbers = {index: key for index, key in loose.items() if isinstance(key, Decimal)}
    if kind == "BOOLEAN":
        column, kind = f"CAST({column} AS TINYINT)", "TINYINT"
    text = f"CAST({column} AS VARCHAR)"
    cases = [(f"{column} IS NULL", empty)]
    if is_whole(kind):
        spelled = {index: Decimal(name) for index, name in enumerate(classes) if re.fullmatch("0|-?[1-9][0-9]*", name)}
        return choice(
            cases + [(f"{column} = {number:f}", index) for index, number in (numbers | spelled).items()], unknown
        )
    if kind in _FLOATING:
        cases += [(f"{column} = CAST({number:f} AS {kind})", index) for index, number in numbers.items()]
        cases.append((f"isnan({column})", empty))
    trimmed = f"trim({text}, $spaces)"
    for spelling in (text, trimmed):  # clean labels are settled before any is trimmed
        cases += [(f"{spelling} = $class_{index}", index) for index in range(len(classes))]
        cases.append((f"{spelling} = ''", empty))
    cases += [(f"lower({trimmed}) IN ($nfc_{index}, $nfd_{index})", index) for index in loose]
    for index, number in numbers.items():
        cases.append((f"TRY_CAST(replace({trimmed}, ',0', '.0') AS DOUBLE) = {double(float(number))}", index))
        if number in (0, 1):
            cases.append((f"lower({trimmed}) = '{str(bool(number)).lower()}'", index))
    cases.append((plain_text.is_among(f"upper({trimmed})", no_label_spellings(classes)), empty))
    return choice(cases, unknown)


def is_filled(column: str, kind: str, classes: Sequence[str]) -> str:
    """Whether there is a label, of a class or not; false or NULL where `class_index` is `empty`."""
    if is_whole(kind) or kind == "BOOLEAN":
        return f"{column} IS NOT NULL"
    if kind in _FLOATING:
        return f"NOT isnan({column})"
    text = f"CAST({column} AS VARCHAR)"
    is_empty = plain_text.is_among(f"upper(trim({text}, $spaces))", no_label_spellings(classes))
    # No space and no spelling of "no value" starts in these ranges, so most labels need no closer look.
    is_plain = " OR ".join(f"{text} BETWEEN '{low}' AND '{high}'" for low, high in ("0;", "AN", "OZ", "an", "o~"))
    return f"CASE WHEN {is_plain} THEN TRUE ELSE NOT ({is_empty}) END"


def choice(cases: Sequence[tuple[str, object]], otherwise: object) -> str:
    if not cases:
        return str(otherwise)
    return f"CASE {' '.join(f'WHEN {condition} THEN {value}' for condition, value in cases)} ELSE {otherwise} END"


def double(number: float) -> str:
    """With an exponent, every engine reads a number as a double and not as a decimal."""
    return f"{number:.17e}"


def are_probabilities(columns: Sequence[str]) -> str:
    """True, or else false or NULL. Rounding may have carried a score just past 0 or 1."""
    conditions = [f"{column} BETWEEN {double(-_ROUNDING)} AND {double(1 + _ROUNDING)}" for column in columns]
    if len(columns) > 1:
        conditions.append(f"abs({balanced('+', columns)} - 1) <= {double(0.05 + 1e-7)}")
    return balanced("AND", conditions)


def probability(column: str) -> str:
    """A score in its own type, back at 0 or 1 if rounding carried it past. One that is further out stays as it is."""
    return (
        f"CASE WHEN {column} > 1 AND {column} <= {double(1 + _ROUNDING)} THEN 1 "
        f"WHEN {column} < 0 AND {column} >= {double(-_ROUNDING)} THEN 0 ELSE {column} END"
    )


def reaches(score: str, kind: str, threshold: float, *, from_above: bool = False) -> str:
    """Whether a score is at least the threshold, or at most `from_above`, at the precision that it was made with."""
    sign = "<=" if from_above else ">="
    if kind == "FLOAT":
        return f"{score} {sign} CAST({double(threshold)} AS FLOAT)"
    short = [value for value in _as_32_bits(threshold) if (value > threshold if from_above else value < threshold)]
    conditions = [f"{score} {sign} {double(threshold)}", *(f"{score} = {double(value)}" for value in short)]
    return f"({' OR '.join(conditions)})"


def _as_32_bits(number: float) -> list[float]:
    """What becomes of the 32-bit float with this number's digits when it is widened or printed: 0.7 is 0.699999988."""
    with np.errstate(over="ignore"):
        single = np.float32(number)
    widened, shortest = float(single), float(str(single))
    if number not in (widened, shortest):
        return []
    return sorted({shortest, *(float(f"{widened:.{digits}g}") for digits in (9, 15, 16, 17))})


def is_weight(column: str) -> str:
    return f"{column} BETWEEN 0 AND {double(_HEAVIEST)}"


def balanced(operator: str, terms: Sequence[str]) -> str:
    """Parsers limit nesting, and a chain of a thousand terms nests a thousand deep."""
    middle = len(terms) // 2
    if not middle:
        return terms[0]
    return f"({balanced(operator, terms[:middle])} {operator} {balanced(operator, terms[middle:])})"
