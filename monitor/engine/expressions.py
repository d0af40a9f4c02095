"""SQL for single values: what counts as the same id, as a class, as a score. Users' text is only ever bound."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from monitor.config.values import label_key
from monitor.sources.casts.times import ISO_DATE, ISO_OFFSET
from monitor.tables import MISSING

_WHOLE = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
_FLOATING = ("FLOAT", "DOUBLE")
_HEAVIEST = 1e30  # squares of sums of weights must stay finite


def is_whole(kind: str) -> bool:
    return kind in _WHOLE


def id_text(column: str, kind: str) -> str:
    """An id as text in which 7, "7" and 7.0 agree and 007 stays itself; NULL if there is none."""
    if kind in _FLOATING:
        whole = f"CAST(TRY_CAST({column} AS DECIMAL(38, 0)) AS VARCHAR)"
        return (
            f"CASE WHEN isnan({column}) THEN NULL WHEN {column} = floor({column}) THEN {whole} "
            f"ELSE CAST({column} AS VARCHAR) END"
        )
    text = f"CAST({column} AS VARCHAR)"
    if is_whole(kind):
        return text
    tidied = rf"nullif(regexp_replace(trim({text}), '^(0|-?[1-9][0-9]*)[.]0+$', '\1'), '')"
    untidy = f"{text} = '' OR {text} LIKE ' %' OR {text} LIKE '% ' OR {text} LIKE '%.0%'"
    return f"CASE WHEN {untidy} THEN {tidied} ELSE {text} END"


def id_value(column: str, kind: str) -> str:
    """Like `id_text`, and a time has one spelling, whether it is stored as a date, a timestamp or ISO text."""
    text = id_text(column, kind)
    if kind.startswith(("DATE", "TIMESTAMP")) or kind == "VARCHAR":
        # Finer fractions would be rounded, and merge ids that differ.
        is_time = rf"regexp_full_match({text}, '{ISO_DATE}([T ]\d\d:\d\d(:\d\d(\.\d{{1,6}}0*)?)?{ISO_OFFSET}?)?')"
        time = f"CASE WHEN {is_time} THEN CAST(TRY_CAST({text} AS TIMESTAMPTZ) AS VARCHAR) END"
        may_be_time = f"{column} LIKE '____-__-__%' OR {column} LIKE ' %'" if kind == "VARCHAR" else "TRUE"
        return f"CASE WHEN {may_be_time} THEN coalesce({time}, {text}) ELSE {text} END"
    return text


def segment_text(column: str, kind: str) -> str:
    return version_text(column, kind)


def version_text(column: str, kind: str) -> str:
    if kind != "VARCHAR":
        return f"coalesce({id_text(column, kind)}, '{MISSING}')"
    untidy = f"{column} IS NULL OR {column} = '' OR {column} LIKE ' %' OR {column} LIKE '% '"
    return f"CASE WHEN {untidy} THEN coalesce(nullif(trim({column}), ''), '{MISSING}') ELSE {column} END"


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
    return choice(cases, unknown)


def is_filled(column: str, kind: str) -> str:
    """Whether there is a label, of a class or not; false or NULL where `class_index` is `empty`."""
    if is_whole(kind) or kind == "BOOLEAN":
        return f"{column} IS NOT NULL"
    if kind in _FLOATING:
        return f"NOT isnan({column})"
    text = f"CAST({column} AS VARCHAR)"
    # Every space sorts outside this range, so most labels need no trimming.
    return f"CASE WHEN {text} BETWEEN '!' AND '~' THEN TRUE ELSE trim({text}, $spaces) <> '' END"


def choice(cases: Sequence[tuple[str, object]], otherwise: object) -> str:
    if not cases:
        return str(otherwise)
    return f"CASE {' '.join(f'WHEN {condition} THEN {value}' for condition, value in cases)} ELSE {otherwise} END"


def double(number: float) -> str:
    """With an exponent, every engine reads a number as a double and not as a decimal."""
    return f"{number:.17e}"


def are_probabilities(columns: Sequence[str]) -> str:
    """True, or else false or NULL."""
    conditions = [f"{column} BETWEEN 0 AND 1" for column in columns]
    if len(columns) > 1:
        conditions.append(f"abs({_balanced('+', columns)} - 1) <= {double(0.05 + 1e-7)}")
    return _balanced("AND", conditions)


def is_weight(column: str) -> str:
    return f"{column} BETWEEN 0 AND {double(_HEAVIEST)}"


def _balanced(operator: str, terms: Sequence[str]) -> str:
    """Parsers limit nesting, and a chain of a thousand terms nests a thousand deep."""
    middle = len(terms) // 2
    if not middle:
        return terms[0]
    return f"({_balanced(operator, terms[:middle])} {operator} {_balanced(operator, terms[middle:])})"
