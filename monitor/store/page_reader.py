"""Fetches segment pages and their counts for the writer's process, through a connection of its own."""

import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sqlalchemy import Connection

from monitor.errors import StateError
from monitor.store.count_pages import CountPage
from monitor.store.count_table import read_counts
from monitor.store.database import engine_for, explaining_errors
from monitor.store.location import Location
from monitor.store.page_tables import read_segment_page
from monitor.store.pages import Page
from monitor.store.revisions import revision_of

_PATIENCE_SECONDS = 10
_Read = TypeVar("_Read")


class PageReader:
    """Serves any thread. It outlives the writer, since `run --once` prints its results after closing that."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._engine = engine_for(location)
        self._thread = ThreadPoolExecutor(1, "state-pages")  # so that a caller can give up on a state that hangs
        self._has_writer = True
        weakref.finalize(self, self._engine.dispose)

    def fetch(self, key: str, day: int, checksum: int) -> Page | None:
        """None if the state no longer has that page."""
        page = self._read(lambda connection: read_segment_page(connection, key, day, checksum))
        if page is None and not self._has_writer:
            raise StateError(f"{self.location}: another run changed the state while it was being read. Try again.")
        return page

    def fetch_counts(self, key: str, checksums: Mapping[int, int], class_index: int) -> dict[int, CountPage]:
        """By day, those that the state has of the pages with these checksums."""
        return self._read(lambda connection: read_counts(connection, key, checksums, class_index)) or {}

    def note_writer_closed(self) -> None:
        """From now on a missing page is an error, since no refresh will rebuild it."""
        self._has_writer = False
        self._engine.dispose()

    def _read(self, read: Callable[[Connection], _Read]) -> _Read | None:
        """None if there is no state."""
        reading = self._thread.submit(self._read_here, read)
        try:
            return reading.result(_PATIENCE_SECONDS)
        except TimeoutError:
            reading.cancel()
            raise StateError(f"{self.location}: the state has not answered for {_PATIENCE_SECONDS}s.") from None

    def _read_here(self, read: Callable[[Connection], _Read]) -> _Read | None:
        if self.location.missing:
            return None
        with explaining_errors(self.location), self._engine.connect() as connection:
            return None if revision_of(connection, self.location) is None else read(connection)
