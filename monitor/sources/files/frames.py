"""A pandas DataFrame."""

from typing import Any

from monitor.sources.casts.columns import describe, match_columns, unique_name
from monitor.sources.casts.typed import Prunable
from monitor.sources.files.batch import FileBatch, FileColumn


def read_frame(batch: FileBatch, frame: Any) -> Prunable:
    import pandas as pd

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    names = [str(name) for name in frame.columns]
    found = match_columns(names, batch.request, batch.files[0].name)
    used = sorted(set(found.values())) if batch.request.columns else range(len(names))
    view = unique_name()
    columns = {f"c{index}": _scannable(frame.iloc[:, index].reset_index(drop=True)) for index in used}
    batch.db.register(view, pd.DataFrame(columns or {"c": []}, copy=False))
    types = describe(batch.db, view)
    return batch.relation(
        view, [FileColumn(names[index], f"c{index}", types[f"c{index}"]) for index in used], [0], index="0"
    )


def _scannable(column: Any) -> Any:
    """DuckDB would guess the type of Python objects from a sample, and knows no periods or half floats."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.inferred_type != "string":
        column = column.astype(object)
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if column.dtype == "float16":
        return column.astype("float32")
    is_unknown = column.dtype.kind == "c" or isinstance(column.dtype, pd.IntervalDtype)
    return column.astype("string") if column.dtype == object or is_unknown else column
