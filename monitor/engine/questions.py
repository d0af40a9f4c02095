"""Multi-label rows. A row's answers to all questions are one number, so that it is joined and stored like a class.

Each question has a digit of it in base 3: no, yes, or not labelled. These are the labels of a two-class model too.
"""

from collections.abc import Sequence

import numpy as np

from monitor.config import Model
from monitor.engine import expressions
from monitor.tables import Columns

NO, YES, UNLABELLED = range(3)
_BASE = 3
_PACKED = ("label", "predicted")


def no_label(model: Model) -> int:
    """The `label` of a row without one. Every label is less."""
    return _BASE ** len(model.classes) - 1 if model.multi_label else len(model.classes)


def assumed_label(model: Model) -> int:
    """The `label` that `unlabeled_as` gives."""
    return NO if model.multi_label else model.classes.index(str(model.unlabeled_as))


def packed(digits: Sequence[str]) -> str:
    """SQL for all the answers, from SQL for each."""
    return expressions.balanced("+", [f"CAST({digit} AS BIGINT) * {_BASE**at}" for at, digit in enumerate(digits)])


def columns_for(question: Model, columns: Columns) -> Columns:
    """From a multi-label model's rows to those of `Model.asking`."""
    assert question.question
    index = question.question.index
    own = {name: column for name, column in columns.items() if not name.startswith("score_")}
    own |= {name: (columns[name].astype(np.int64) // _BASE**index % _BASE).astype(np.int8) for name in _PACKED}
    return own | ({f"score_{YES}": columns[f"score_{index}"]} if f"score_{index}" in columns else {})


def sql_for(question: Model, rows: str, carried: Sequence[str]) -> str:
    """Like `columns_for`, on a cluster. `carried` names the other columns."""
    assert question.question
    index = question.question.index
    own = [f"CAST({name} // {_BASE**index} % {_BASE} AS TINYINT) AS {name}" for name in _PACKED]
    own += [f"score_{index} AS score_{YES}"] * question.has_scores
    return f"SELECT {', '.join([*carried, *own])} FROM ({rows}) AS packed"
