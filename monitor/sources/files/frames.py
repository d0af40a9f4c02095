"""A pandas, Polars or Arrow frame. The engine scans its wanted columns as an Arrow table."""

from typing import Any

from monitor.errors import InputError
from monitor.sources.casts.columns import describe, match_columns, unique_name
from monitor.sources.casts.typed import Prunable
from monitor.sources.files.batch import FileBatch
from monitor.sources.inputs import with_spare_columns
from monitor.sources.nested import SourceColumn


def read_frame(batch: FileBatch, frame: Any) -> Prunable:
    import pyarrow as pa

    from monitor.sources.files.frame_kinds import UnreadableFrame, columns_of

    holder = batch.files[0].name
    try:
        columns = columns_of(frame)
        names = columns.names()
        found = match_columns(names, with_spare_columns(batch.request, names), holder)
        used = sorted(set(found.values()) if batch.request.columns else range(len(names)))
        # By position, since the engine would rename columns that differ only by case.
        arrays = {f"c{index}": array for index, array in zip(used, columns.read(used), strict=True)}
    except UnreadableFrame as error:
        raise InputError(f"{batch.request.place}: {holder} cannot be read.", str(error)[:500]) from error.__cause__
    view = unique_name()
    batch.db.register(view, pa.table(arrays or {"c": pa.nulls(0)}))
    types = describe(batch.db, view)
    return batch.relation(
        view, [SourceColumn(names[index], f"c{index}", types[f"c{index}"]) for index in used], [0], index="0"
    )
