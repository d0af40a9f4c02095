"""Encrypted Parquet, on which the engine fails as it does on a file that is half written."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import duckdb

from monitor.sources.casts.columns import folded
from monitor.sources.files.batch import FileBatch
from monitor.sources.relation import quoted

_END = b"PARE"  # of a file whose footer is encrypted
_FAULT = "is encrypted, so it cannot be read. Write a copy without encryption."


def refuse_encrypted_file(batch: FileBatch, position: int) -> None:
    with Path(batch.paths[position]).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(_END), 0))
        if file.read() == _END:
            raise batch.refusal(position, _FAULT)


def refuse_encrypted_columns(batch: FileBatch, positions: Sequence[int], names: Iterable[str]) -> None:
    """Under a plain footer, some columns may be encrypted and the others readable."""
    footers = f"parquet_file_metadata({batch.path_list(positions)})"
    with suppress(duckdb.InvalidInputException):  # an algorithm's random bytes are seldom text
        if batch.db.execute(f"SELECT count(encryption_algorithm) FROM {footers}").fetchall() == [(0,)]:
            return
    used = ", ".join(quoted(name) for name in names if folded(name) in batch.wanted_names) or "*"
    for position in positions:
        first_row = f"SELECT {used} FROM read_parquet({batch.path_list([position])}) LIMIT 1"
        try:
            batch.db.execute(f"SELECT hash(*COLUMNS(*)) FROM ({first_row})").fetchall()
        except duckdb.InvalidInputException:
            raise batch.refusal(position, _FAULT) from None
