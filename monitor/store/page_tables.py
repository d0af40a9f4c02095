"""Reading and writing the three tables of pages."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, Table, bindparam, delete, insert, select

from monitor.store.pages import DamagedState, Page
from monitor.store.schema import REFERENCE_PAGES, SEGMENT_PAGES

_PAGES_AT_ONCE = 16  # otherwise PostgreSQL's driver holds a second copy of them all


def read_days(connection: Connection, table: Table, key: str) -> dict[int, Page]:
    """All of a record's pages in the table, by day and oldest first."""
    query = select(table).where(table.c.record == key).order_by(table.c.day)
    with connection.execute(query.execution_options(yield_per=_PAGES_AT_ONCE)) as rows:
        return {row.day: _page_of(row) for row in rows}


def read_reference(connection: Connection, key: str) -> Page:
    row = connection.execute(select(REFERENCE_PAGES).where(REFERENCE_PAGES.c.record == key)).first()
    if row is None:
        raise DamagedState("a stored page is missing")
    return _page_of(row)


def read_segment_checksums(connection: Connection, key: str) -> dict[int, int]:
    """By day, oldest first."""
    query = select(SEGMENT_PAGES.c.day, SEGMENT_PAGES.c.checksum).filter_by(record=key).order_by(SEGMENT_PAGES.c.day)
    return {row.day: row.checksum for row in connection.execute(query)}


def read_segment_page(connection: Connection, key: str, day: int, checksum: int) -> Page | None:
    """None if the state has no page for the day, or another one."""
    row = connection.execute(select(SEGMENT_PAGES).filter_by(record=key, day=day, checksum=checksum)).first()
    return None if row is None else _page_of(row)


def insert_page(connection: Connection, table: Table, page: Page, **keys: str | int) -> None:
    content = {
        "checksum": page.checksum,
        "header": page.header,
        "numbers": page.numbers,
        "cells": page.cells,
        "sketches": page.sketches,
        "additions": page.additions,
        "outlooks": page.outlooks,
    }
    connection.execute(insert(table), keys | content)


def delete_days(connection: Connection, table: Table, key: str, days: Collection[int]) -> None:
    if days:
        statement = delete(table).where(table.c.record == key, table.c.day == bindparam("day"))
        connection.execute(statement, [{"day": day} for day in days])


def _page_of(row: Row[Any]) -> Page:
    return Page(
        checksum=row.checksum,
        header=row.header,
        numbers=row.numbers,
        cells=row.cells,
        sketches=row.sketches,
        additions=row.additions or b"",
        outlooks=row.outlooks or b"",
    )
