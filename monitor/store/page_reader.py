"""Fetches single segment pages for the writer's process, through a connection of its own."""

import weakref
from concurrent.futures import ThreadPoolExecutor

from monitor.errors import StateError
from monitor.store.database import engine_for, explaining_errors
from monitor.store.location import Location
from monitor.store.page_tables import read_segment_page
from monitor.store.pages import Page
from monitor.store.revisions import revision_of

_PATIENCE_SECONDS = 10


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
        fetching = self._thread.submit(self._fetch, key, day, checksum)
        try:
            page = fetching.result(_PATIENCE_SECONDS)
        except TimeoutError:
            fetching.cancel()
            raise StateError(f"{self.location}: the state has not answered for {_PATIENCE_SECONDS}s.") from None
        if page is None and not self._has_writer:
            raise StateError(f"{self.location}: another run changed the state while it was being read. Try again.")
        return page

    def note_writer_closed(self) -> None:
        """From now on, nothing makes up for a page that is gone."""
        self._has_writer = False
        self._engine.dispose()

    def _fetch(self, key: str, day: int, checksum: int) -> Page | None:
        if self.location.missing:
            return None
        with explaining_errors(self.location), self._engine.connect() as connection:
            if revision_of(connection, self.location) is None:
                return None
            return read_segment_page(connection, key, day, checksum)
