"""SQL that reads a multi-label row's classes, from a list of names or from a yes-or-no column for each."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from monitor.config.model import NO_CLASS
from monitor.config.values import label_key
from monitor.engine import expressions
from monitor.engine.expressions import choice
from monitor.engine.questions import NO, UNLABELLED, YES, packed

_UNREADABLE = UNLABELLED + 1
_IGNORED = -1  # a name that is none of the classes: a model need not cover every tag


def classes_in(column: str, classes: Sequence[str]) -> str:
    """The indexes of the classes that a list names."""
    index = expressions.class_index("tag", "VARCHAR", classes, empty=_IGNORED, unknown=_IGNORED)
    return f"list_transform({column}, lambda tag: {index})"


def is_ignored(tag: str, classes: Sequence[str]) -> str:
    """Whether a name in a list is neither a class nor any of the spellings that mean something else."""
    index = expressions.class_index(tag, "VARCHAR", classes, empty=NO, unknown=_IGNORED)
    return f"{index} = {_IGNORED} AND {tag} <> '{NO_CLASS}' AND {_yes_or_no(tag, 'VARCHAR')} = {_UNREADABLE}"


def is_empty(column: str, classes: Sequence[str]) -> str:
    """A text file may spell "no value" as a word, which is read as a list of one name. But `none` means no class."""
    is_no_value = f"{column}[1] <> '{NO_CLASS}' AND NOT {expressions.is_filled(f'{column}[1]', 'VARCHAR', classes)}"
    return f"CASE WHEN array_length({column}) = 1 THEN coalesce({is_no_value}, FALSE) ELSE {column} IS NULL END"


def from_list(column: str, indexes: str, classes: Sequence[str], *, empty: int, unknown: int) -> str:
    """`indexes` is a column of `classes_in`. Where no class is a number, a list of 0s and 1s goes by position."""
    count = len(classes)
    cases: list[tuple[str, object]] = [(is_empty(column, classes), empty), (f"array_length({column}) = 0", NO)]
    cases.append((f"{column}[1] LIKE '[%' OR {column}[1] LIKE '{{%'", unknown))  # a list that was cut short
    if any(isinstance(label_key(name), Decimal) for name in classes):  # then [0, 1, 0] cannot be told from names
        cases.append((f"array_length(list_distinct({column})) < array_length({column})", unknown))
    else:
        flags = {f"{column}[{at + 1}]": "VARCHAR" for at in range(count)}
        by_position = choice([(f"array_length({column}) = {count}", from_columns(flags, unknown=unknown))], unknown)
        first = f"{column}[1]"
        cases.append((f"lower({first}) IN ('true', 'false') OR TRY_CAST({first} AS DOUBLE) IS NOT NULL", by_position))
    return choice(cases, packed([f"list_contains({indexes}, {index})" for index in range(count)]))


def from_columns(types: Mapping[str, str], *, unknown: int, may_be_empty: bool = True) -> str:
    """The columns are in the order of the classes."""
    digits = [_yes_or_no(column, kind) for column, kind in types.items()]
    worst = _UNREADABLE if may_be_empty else UNLABELLED
    return choice([(f"greatest({', '.join(digits)}) >= {worst}", unknown)], packed(digits))


def _yes_or_no(column: str, kind: str) -> str:
    if kind == "BOOLEAN":
        return f"coalesce(CAST({column} AS TINYINT), {UNLABELLED})"
    text = f"CAST({column} AS VARCHAR)"
    number = column if expressions.is_whole(kind) else f"TRY_CAST({text} AS DOUBLE)"
    cases: list[tuple[str, object]] = [(f"{text} = '0'", NO), (f"{text} = '1'", YES)] if kind == "VARCHAR" else []
    cases += [(f"NOT coalesce({expressions.is_filled(column, kind, ())}, FALSE)", UNLABELLED)]
    cases += [(f"{number} = 0", NO), (f"{number} = 1", YES)]
    for answer, words in ((NO, "'false', 'f', 'no', 'n'"), (YES, "'true', 't', 'yes', 'y'")):
        cases += [(f"lower(trim({text})) IN ({words})", answer)] * (kind == "VARCHAR")
    return choice(cases, _UNREADABLE)
