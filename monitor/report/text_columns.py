"""Text columns that also compare equal to the numbers and booleans that they spell.

Classes, versions and segment values are text in every output, but users know them as 1 or True. The dtype is pandas'
own, so a frame is saved, joined and passed on like any other.
"""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_scalar
from pandas.arrays import ArrowStringArray

from monitor.config.values import label_key
from monitor.tables import Bools


class TextColumn(ArrowStringArray):  # type: ignore[misc]
    def __eq__(self, other: object) -> Any:
        return self.isin([other]) if _is_value(other) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return ~self.isin([other]) if _is_value(other) else super().__ne__(other)

    def isin(self, values: Iterable[object]) -> Bools:
        return np.asarray(super().isin([text for value in values for text in self._spellings(value)]))

    def map(self, mapper: Any, na_action: str | None = None) -> Any:
        if isinstance(mapper, Mapping | pd.Series) and not hasattr(mapper, "__missing__"):
            mapper = {text: item for value, item in mapper.items() for text in self._spellings(value)}
        return super().map(mapper, na_action=na_action)

    def _spellings(self, value: object) -> list[object]:
        if isinstance(value, str) or not _is_value(value):
            return [value]
        key = label_key(str(value))
        alike = [text for text in self.unique().dropna() if label_key(text) == key]
        is_fraction = isinstance(key, Decimal) and key != key.to_integral_value()
        # 1.1 and 1.10 may be different versions, so prefer an exact match.
        return [str(value)] if is_fraction and str(value) in alike else alike


def with_text_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The same frame, changed in place."""
    for position, (_, column) in enumerate(frame.items()):
        if infer_dtype(column, skipna=True) == "string":
            # Before pandas 3, text comes as objects.
            dtype = column.dtype if isinstance(column.array, ArrowStringArray) else None
            frame.isetitem(position, TextColumn._from_sequence(column.array, dtype=dtype))
    return frame


def _is_value(value: object) -> bool:
    return is_scalar(value) and not pd.isna(value)
