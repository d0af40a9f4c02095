"""Reading the table of count pages, and keeping it in step with the segment pages."""

import time
from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select

from monitor.store.count_pages import CountPage, encode_counts
from monitor.store.page_tables import read_segment_page
from monitor.store.pages import DamagedState, decode
from monitor.store.schema import COUNT_PAGES
from monitor.tables import Windows

_CATCH_UP_SECONDS = 3  # in one write, so that other models' results do not wait long


def read_counts(
    connection: Connection, key: str, checksums: Mapping[int, int], class_index: int
) -> dict[int, CountPage]:
    """By day, the intact ones that were made from the segment pages with these checksums."""
    query = select(COUNT_PAGES).filter_by(record=key, class_index=class_index).where(COUNT_PAGES.c.day.in_(checksums))
    pages = {
        row.day: CountPage(checksum=row.checksum, summaries=row.summaries, size=row.size, content=row.content)
        for row in connection.execute(query)
        if row.page_checksum == checksums[row.day]
    }
    return {day: page for day, page in pages.items() if page.is_intact}


def write_counts(connection: Connection, key: str, day: int, page_checksum: int, summaries: Windows) -> None:
    _delete(connection, key, day, summaries.classes)
    rows = [
        {"record": key, "class_index": index, "day": day, "page_checksum": page_checksum, **vars(page)}
        for index, page in enumerate(encode_counts(summaries))
    ]
    connection.execute(insert(COUNT_PAGES), rows)


def catch_up(connection: Connection, key: str, checksums: Mapping[int, int], classes: int) -> None:
    """`checksums` covers all segment pages. Drops the counts of other days, and adds those that are missing."""
    query = select(COUNT_PAGES.c.day, COUNT_PAGES.c.page_checksum).filter_by(record=key, class_index=0)
    counted = {row.day: row.page_checksum for row in connection.execute(query)}
    for day in counted.keys() - checksums.keys():
        _delete(connection, key, day, classes)
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    for day, checksum in sorted(checksums.items() - counted.items(), reverse=True):
        if time.monotonic() > deadline:
            return
        if page := read_segment_page(connection, key, day, checksum):
            with suppress(DamagedState):  # the damage is reported when that page is read
                write_counts(connection, key, day, checksum, decode([page], classes))


def _delete(connection: Connection, key: str, day: int, classes: int) -> None:
    every_class = COUNT_PAGES.c.class_index.in_(range(classes))  # so that the primary key finds them
    connection.execute(delete(COUNT_PAGES).filter_by(record=key, day=day).where(every_class))
