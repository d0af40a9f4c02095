"""The columns of each library's frames as Arrow arrays, in types that the engine scans."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor import limits

_CONTAINERS = (list, tuple, set, frozenset, dict, np.ndarray)


class UnreadableFrame(Exception):
    """In the words of the frame's library, which may quote a row."""


class FrameColumns(Protocol):
    def names(self) -> list[str]: ...

    def read(self, positions: Sequence[int]) -> list[pa.Array | pa.ChunkedArray]: ...


def is_polars(value: object) -> bool:
    """A DataFrame or a LazyFrame. Polars is no dependency, so it is known by a method."""
    return hasattr(type(value), "collect_schema")


def columns_of(frame: Any) -> FrameColumns:
    if isinstance(frame, pd.DataFrame):
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        return _Pandas(frame.reset_index(levels) if levels else frame)
    return _Polars(frame) if is_polars(frame) else _Arrow(frame)


@dataclass(frozen=True)
class _Arrow:
    table: pa.Table

    def names(self) -> list[str]:
        return list(self.table.column_names)

    def read(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        return [_scannable(self.table.column(position)) for position in positions]


@dataclass(frozen=True)
class _Polars:
    """A lazy frame is run on each read, for the wanted columns alone."""

    frame: Any

    def names(self) -> list[str]:
        with self._failures():
            return list(self.frame.collect_schema())

    def read(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        import polars as pl

        if not positions:
            return []
        with self._failures():
            chosen = self.frame.lazy().select(pl.nth(positions)).collect()
            return [_scannable(_from_polars(column)) for column in chosen.iter_columns()]

    @contextmanager
    def _failures(self) -> Iterator[None]:
        import polars as pl

        try:
            yield
        except (pl.exceptions.PolarsError, pa.ArrowException, OSError) as error:
            raise UnreadableFrame(error) from error


@dataclass(frozen=True)
class _Pandas:
    frame: pd.DataFrame

    def names(self) -> list[str]:
        return [str(name) for name in self.frame.columns]

    def read(self, positions: Sequence[int]) -> list[pa.Array | pa.ChunkedArray]:
        return [self._read(self.frame.iloc[:, position]) for position in positions]

    def _read(self, column: pd.Series) -> pa.Array | pa.ChunkedArray:
        try:
            return _scannable(_from_pandas(column))
        except (pa.ArrowException, ValueError) as error:
            raise UnreadableFrame(f"The column {column.name!r}: {error}") from error


def _from_polars(column: Any) -> pa.Array | pa.ChunkedArray:
    import polars as pl

    if column.dtype == pl.Object:  # Arrow would get the objects' addresses
        return _from_objects(pd.Series(column.to_list(), dtype=object))
    is_too_wide = str(column.dtype) in ("Int128", "UInt128")  # for Arrow
    return (column.cast(pl.String) if is_too_wide else column).to_frame().to_arrow().column(0)


def _from_pandas(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.inferred_type != "string":
        column = column.astype(object)
    if column.dtype == object:
        return _from_objects(column)
    if column.dtype == np.longdouble:
        column = column.astype(float)
    is_unknown = column.dtype.kind == "c" or isinstance(column.dtype, pd.IntervalDtype)
    return pa.array(column.astype("string") if is_unknown else column, from_pandas=True)


def _from_objects(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Single values become text, which is read as a file's is. Lists, dicts and arrays stay nested."""
    values = column.to_numpy()
    if not any(issubclass(kind, _CONTAINERS) for kind in set(map(type, values))):
        return pa.array(column.astype("string"))
    with suppress(pa.ArrowException, TypeError, OverflowError):
        kind = pa.infer_type(values, from_pandas=True)
        if _is_regular(kind) and not _mixes_times(values, kind):
            return pa.array(values, kind, from_pandas=True)
    # Rows of different shapes have no type in common.
    return pa.array(column.map(_as_json, na_action="ignore"), pa.large_string(), from_pandas=True)


def _is_regular(kind: pa.DataType) -> bool:
    """Every row of a struct has room for every key, and the engine takes keys that differ by case for the same."""
    fields = [kind.field(index) for index in range(kind.num_fields)]
    is_distinct = len({field.name.lower() for field in fields}) == len(fields)
    return is_distinct and len(fields) <= limits.CLASSES and all(_is_regular(field.type) for field in fields)


def _mixes_times(values: Iterable[Any], kind: pa.DataType) -> bool:
    """Arrow reads the times under a key as it does the first: it would drop an hour or an offset, or assume UTC."""
    if pa.types.is_temporal(kind):
        times = (value for value in values if isinstance(value, date) and value is not pd.NaT)
        return len({(isinstance(time, datetime), getattr(time, "tzinfo", None) is None) for time in times}) > 1
    if not pa.types.is_struct(kind):
        return False
    rows = [row for row in values if isinstance(row, dict)]
    return any(_mixes_times((row.get(field.name) for row in rows), field.type) for field in kind)


def _as_json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(_as_builtin(value), ensure_ascii=False, default=str)


def _as_builtin(value: Any) -> object:
    if isinstance(value, dict):
        return {str(key): _as_builtin(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, _CONTAINERS):
        return list(map(_as_builtin, value))
    return None if pd.isna(value) is True else value


def _scannable(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if getattr(column.type, "extension_name", None) == "pandas.period":  # the engine would see a count of periods
        return pa.array(column.to_pandas().dt.start_time)
    kind = _scannable_type(column.type)
    return column if kind == column.type else column.cast(kind)


def _scannable_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_float16(kind):
        return pa.float32()
    if pa.types.is_decimal256(kind):
        return pa.large_string()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_scannable_type(field.type)) for field in kind])
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    if is_list and (item := _scannable_type(kind.value_type)) != kind.value_type:
        return pa.large_list(item)
    return kind
