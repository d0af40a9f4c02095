"""One model's folder in the row store: reading, writing and removing its Parquet files."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from monitor.config import Model
from monitor.engine.keys import Keys
from monitor.engine.runner import numbers_in
from monitor.errors import RowStoreDamaged, RowStoreError
from monitor.results import Side
from monitor.rowstore.layout import StoredColumn, layout_of
from monitor.rowstore.listing import Files, RowFile, RowListing, current, expired, rows_in
from monitor.rowstore.table import RowTable
from monitor.tables import MISSING
from monitor.windows import DAY, NO_TIME, to_datetime

_MOST_FILES = 4  # of one side of a day, before the small ones are merged
_LARGE_FILE_ROWS = 1_000_000


class RowFolder:
    def __init__(self, model: Model, path: Path) -> None:
        self.model, self._path = model, path
        self._layouts: dict[Side, dict[str, StoredColumn]] = {
            "predictions": layout_of(model, "predictions"),
            "outcomes": layout_of(model, "outcomes"),
        }

    def aliases(self, side: Side) -> list[str]:
        return list(self._layouts[side])

    def read(self, side: Side, files: Files, *, with_origin: bool = True) -> RowTable:
        """The rows of one file or more, in their order."""
        layout = {alias: column for alias, column in self._layouts[side].items() if with_origin or alias != "origin"}
        return RowTable.concat([self._read(layout, file) for file in files])

    def read_keys(self, file: RowFile) -> Keys:
        with self._opened(file) as parquet:
            return _numbers(parquet.read(["key"], use_threads=False)["key"])

    def write(self, side: Side, home: int | None, rows: RowTable) -> list[RowFile]:
        """No file for no rows. Unmatched outcomes have no home."""
        if not len(rows):
            return []
        rows, layout = rows.by_key().with_own_names(), self._layouts[side]
        values = {layout[alias].name: names.tolist() for alias, names in rows.names.items()}
        arrays = {column.name: _arrow(rows[alias]) for alias, column in layout.items()}
        fields = [pa.field(name, array.type, nullable=False) for name, array in arrays.items()]
        table = pa.Table.from_arrays(list(arrays.values()), schema=pa.schema(fields, {"values": json.dumps(values)}))
        name = f"{'unmatched' if home is None else _date(home)}/{side}-{secrets.token_hex(8)}.parquet"
        with self._writing():
            self._create(self._path / name)
            with pa.OSFile(str(self._path / name), "wb") as sink:
                small = [field.name for field in fields if field.type.bit_width < 64]
                pq.write_table(
                    table,
                    sink,
                    compression="none",
                    use_dictionary=small,
                    write_statistics=False,
                    write_page_checksum=True,
                    write_batch_size=65_536,
                )
                size = sink.tell()
        days = self._days_of(rows) if side == "predictions" else {}
        origins = int(rows["origin"].min()), int(rows["origin"].max())
        return [RowFile(name, size, len(rows), *origins, _newest(rows), days)]

    def as_expired(self, files: Files) -> list[RowFile]:
        """These rows cannot be read from the source again, so they must also survive a power cut."""
        for path in (self._path / file.name for file in files):
            for entry in (path, path.parent):
                with self._writing():
                    descriptor = os.open(entry, os.O_RDONLY)
                    try:
                        os.fsync(descriptor)
                    finally:
                        os.close(descriptor)
        return [replace(file, expired=True) for file in files]

    def rewrite(self, side: Side, home: int | None, files: Files, rows: RowTable) -> list[RowFile]:
        """Files for some of the rows of these files, which are all expired or all current."""
        if len(rows) == rows_in(files):
            return list(files)
        written = self.write(side, home, rows)
        return self.as_expired(written) if files[0].expired else written

    def merged(self, side: Side, home: int | None, files: Files) -> list[RowFile]:
        """The same rows in few files. The largest stays as it is while the others together are much smaller."""
        result = []
        for alike in (current(files), expired(files)):
            small = sorted((file for file in alike if file.rows < _LARGE_FILE_ROWS), key=lambda file: file.rows)
            if len(small) > _MOST_FILES:
                small = small if 2 * rows_in(small[:-1]) > small[-1].rows else small[:-1]
                written = self.write(side, home, self.read(side, small))
                alike = [file for file in alike if file not in small]
                alike += self.as_expired(written) if small[0].expired else written
            result += alike
        return result

    def is_present(self, file: RowFile) -> bool:
        try:
            return os.stat(f"{self._path}/{file.name}").st_size == file.size  # noqa: PTH116 (pathlib triples the cost)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise self._unusable(error) from None

    def is_sound(self, file: RowFile) -> bool:
        with suppress(RowStoreDamaged), self._opened(file) as parquet:
            return bool(len(parquet.read(use_threads=False)) == file.rows)
        return False

    def remove_unlisted(self, listing: RowListing) -> None:
        """Replaced files, and those of refreshes that never finished. What cannot be removed now waits."""
        listed = {file.name for file in listing.files()}
        for day in _entries(self._path):
            names = [f"{day}/{name}" for name in _entries(f"{self._path}/{day}")]
            with suppress(OSError):
                for name in names:
                    if name not in listed and name.endswith(".parquet"):
                        (self._path / name).unlink()
                if listed.isdisjoint(names):
                    (self._path / day).rmdir()

    def _read(self, layout: Mapping[str, StoredColumn], file: RowFile) -> RowTable:
        with self._opened(file) as parquet:
            table = parquet.read([column.name for column in layout.values()], use_threads=False)
            values = json.loads(table.schema.metadata[b"values"])
            stored = {name: _numbers(column) for name, column in zip(table.column_names, table.columns, strict=True)}
        columns, names = {}, {}
        for alias, column in layout.items():
            if column.is_coded:
                names[alias] = np.array(values.get(column.name, [MISSING]), object)
            default = np.uint8(0) if column.is_coded else column.default
            columns[alias] = stored[column.name] if column.name in stored else np.full(file.rows, default)
        return RowTable(columns, names)

    def _days_of(self, predictions: RowTable) -> dict[int, int]:
        time, calendar = predictions["time"], self.model.calendar
        first, last = calendar.days_of(np.array([time.min(), time.max()])).tolist()
        if first == last:
            return {first: len(time)}
        days, counts = np.unique(calendar.days_of(time), return_counts=True)
        return dict(zip(days.tolist(), counts.tolist(), strict=True))

    def _create(self, path: Path) -> None:
        """An empty file that only this user can read, in folders that only this user can enter."""
        if not path.parent.is_dir():
            for folder in (self._path.parent, self._path, path.parent):
                folder.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)

    @contextmanager
    def _opened(self, file: RowFile) -> Iterator[pq.ParquetFile]:
        try:
            with pa.OSFile(f"{self._path}/{file.name}") as source:
                yield pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
        except (OSError, ValueError, KeyError, pa.ArrowNotImplementedError) as error:
            if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
                raise self._unusable(error) from None
            raise RowStoreDamaged(f"{self._path / file.name} is missing or damaged.") from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: Exception) -> RowStoreError:
        code = getattr(error, "errno", None)
        return RowStoreError(
            f"The row store {self._path.parent} cannot be used: {os.strerror(code) if code else error}. "
            "Check free space and permissions there, or set `row_store`."
        )


def _newest(rows: RowTable) -> int | None:
    if "time" not in rows and ("label_time" not in rows or rows["label_time"].min() == NO_TIME):
        return None
    return max(int(rows[alias].max()) for alias in ("time", "label_time") if alias in rows)


def _date(day: int) -> date:
    return to_datetime(day * DAY).date()


def _entries(folder: Path | str) -> Sequence[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (pathlib triples the cost)
    except OSError:
        return ()


# Arrow's own conversions import pandas, which takes longer than most refreshes.
def _arrow(column: NDArray[Any]) -> pa.Array:
    content = pa.py_buffer(np.ascontiguousarray(column))
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), [None, content])


def _numbers(column: pa.ChunkedArray) -> NDArray[Any]:
    return numbers_in(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())
