"""Which columns are searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from monitor.analysis.inputs import feature_columns
from monitor.config import Model
from monitor.refresh.cases import Cases, Column, Texts, decoded
from monitor.tables import Floats, Ints, Objects, Rows

_ECHO = 0.05
_GLANCE = 20_000  # rows that decide what kind of column it is
_FEWEST_LABELS = 20
_MOST_CODES = 50  # more distinct numbers than this measure something


@dataclass(frozen=True)
class Columns:
    searched: tuple[str, ...]
    inputs: tuple[str, ...]  # those of them that the model may lean on
    empty: tuple[str, ...]  # in every row
    left_out: tuple[str, ...]  # since they describe no case


def columns_to_read(model: Model, named: Sequence[str] = ()) -> list[str]:
    given = [*(feature_columns(model) if model.inputs == "auto" else model.inputs), *named]
    return list(dict.fromkeys([*(given or feature_columns(model)), *model.threshold_columns]))


def choose_columns(model: Model, named: Sequence[str], cases: Cases) -> Columns:
    """The config's inputs and those named. With neither, the columns that describe a case."""
    given = [*(() if model.inputs == "auto" else model.inputs), *named]
    glance = cases.take(slice(None, None, len(cases.rows) // _GLANCE + 1))
    empty = [name for name, some in glance.columns.items() if _is_empty(some) and _is_empty(cases.columns[name])]
    others = [name for name in cases.columns if name not in (*model.segments, *given, *empty)]
    if given and model.inputs != "auto":
        others = []
    found = [
        name for name in others if name not in model.leakage.feature_times and _describes(glance.columns[name], glance)
    ]
    searched = [name for name in dict.fromkeys([*model.segments, *given, *found]) if name not in empty]
    are_listed = bool(model.inputs) and model.inputs != "auto"
    inputs = [name for name in searched if (name in given or not are_listed) and not _is_time(cases.columns[name])]
    return Columns(tuple(searched), tuple(inputs), tuple(empty), tuple(name for name in others if name not in found))


def _is_empty(column: Column) -> bool:
    return bool((column.is_among(None) if isinstance(column, Texts) else np.isnan(column)).all())


def _is_time(column: Column) -> bool:
    return not isinstance(column, Texts) and column.dtype.kind == "M"


def as_measured(column: Column) -> Column:
    """A measurement that has some text among its numbers, as numbers. Any other column as it is."""
    if not isinstance(column, Texts):
        return column
    some = column[:: len(column) // _GLANCE + 1].by_appearance()
    is_measured = np.isfinite(numbers_among(some.values)).sum() > _MOST_CODES
    return numbers_among(column.values)[column.codes] if is_measured else column


def numbers_among(texts: Objects) -> Floats:
    """NaN where a text is no number."""
    return np.asarray(pd.to_numeric(texts, errors="coerce"), np.float64)


def _describes(column: Column, cases: Cases) -> bool:
    """False for ids, times, free text, and copies of the score, the prediction or the label."""
    values, rows = pd.Series(decoded(column)), cases.rows
    if _is_time(column) or _tells_the_label(values, rows):
        return False
    distinct = values.nunique()
    if isinstance(column, Texts):
        is_free_text = distinct > max(20, len(column) // 10) and as_measured(column) is column
        return not is_free_text and not _tells_the_prediction(values, rows.predicted)
    if distinct > 0.99 * len(column) and (values.dropna() % 1 == 0).all():
        return False
    scores = (score for score in rows.scores if score is not None)
    echoes = pd.DataFrame(dict(enumerate([rows.time, rows.predicted, *scores])))
    with np.errstate(invalid="ignore", divide="ignore"):
        # Empty values get a rank too, so that a leading input that went missing is no copy of the score.
        return not (echoes.rank().corrwith(values.rank(na_option="bottom")).abs() > 0.98).any()


def _tells_the_label(values: "pd.Series[Any]", rows: Rows) -> bool:
    labeled = rows.label < rows.classes
    known = values[labeled]
    if len(known) < _FEWEST_LABELS or known.nunique(dropna=False) < 2:
        return False
    return bool((known.groupby(rows.label[labeled]).nunique(dropna=False) <= 1).all())


def _tells_the_prediction(values: "pd.Series[Any]", predicted: Ints) -> bool:
    """Whether guessing the prediction from the value leaves hardly any of the errors of guessing it blindly."""
    counts = pd.Series(predicted).groupby(values, dropna=False).value_counts()
    errors = len(predicted) - counts.groupby(level=0, dropna=False).max().sum()
    return bool(errors < _ECHO * (len(predicted) - np.bincount(predicted).max()))
