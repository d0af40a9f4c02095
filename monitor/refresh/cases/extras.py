"""The columns that have no role in the config, and that an analysis reads all the same."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.config import Model, SourceConfig
from monitor.config.values import NO_NAME, is_no_value
from monitor.errors import InputError
from monitor.refresh.cases.texts import Column, Texts
from monitor.sources.casts.columns import nearest
from monitor.sources.connection import connect
from monitor.sources.inputs import numbers_rows
from monitor.sources.kinds import all_of, source_of
from monitor.sources.relation import Request
from monitor.sources.source import Portion
from monitor.sources.storage.archive import Archived
from monitor.tables import Objects
from monitor.windows import NO_TIME

_NESTED = re.compile(r"\]$|^(STRUCT|MAP|UNION|BLOB|VARIANT|GEOMETRY)")


def column_names(model: Model, source: SourceConfig, place: str) -> list[str]:
    """Those that hold plain values, and not lists, structures, bytes or the row numbers of pandas."""
    key = place.removeprefix(f"models.{model.name}.")
    request = Request(f"models.{model.name}.{key}", (), model.timezone, model.timeout)
    files, opened = all_of(model, key, source).files, source_of(model, key, source)
    with connect(request.place, model.timezone, model.timeout) as db:
        try:
            types = opened.open(db, request, Portion(files if source.query else files[:1], may_lack_oldest=True)).types
        except Archived:
            types = opened.open(db, request, Portion(files[-1:])).types
    return [name for name, kind in types.items() if not (_NESTED.search(kind) or numbers_rows(name))]


def refuse_unusable(model: Model, types: Mapping[str, str], extras: Sequence[str]) -> None:
    for index, name in enumerate(extras):
        kind = types.get(f"extra_{index}")
        if kind is None and name not in model.inputs:
            hint = nearest(name, column_names(model, model.predictions, "predictions"))
            raise InputError(f"models.{model.name}.predictions: there is no column {name!r}.", hint)
        if kind and _NESTED.search(kind):
            raise InputError(
                f"models.{model.name}: the column {name!r} holds lists, structures or bytes. Leave it out."
            )


def as_column(held: NDArray[Any], texts: Objects | None) -> Column:
    """From an extra column as the engine gives it: codes for `texts`, floats, or else microseconds."""
    if texts is None:
        is_time = held.dtype.kind != "f"
        return np.where(held == NO_TIME, np.datetime64("NaT"), held.view("datetime64[us]")) if is_time else held
    import pandas as pd

    tidied = Texts.of([None if (text := one.strip()) in NO_NAME else text for one in texts.tolist()])
    # Text files give every column as text. Codes such as 007 stay text.
    values = pd.Series(tidied.values, dtype=object)
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(np.float64)
    others = values[~np.isfinite(numbers)].dropna()
    is_numeric = all(map(is_no_value, others)) and not values.str.match("0[0-9]", na=False).any()
    return numbers[tidied.codes][held] if is_numeric else tidied[held]
