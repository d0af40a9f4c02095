"""Folders that belong to a table format."""

from typing import NoReturn

from monitor.errors import InputError


def refuse_delta_table(path: str, place: str) -> NoReturn:
    raise InputError(
        f"{place}: {path} is a Delta table, whose folder also holds rows that were replaced. Read it through Trino or "
        "Spark. If it is only ever appended to, end `path` with /**/*.parquet."
    )
