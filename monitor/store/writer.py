"""The one writer of a state. Its work runs on a thread of its own, so that a slow state delays no refresh."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

from monitor.store.entries import Standing
from monitor.store.location import Location

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from monitor.store.database import Database

Result = TypeVar("Result")


class Writer:
    def __init__(self, state: str) -> None:
        self.location = Location(state)
        self.location.lock()
        self.is_new = self.location.missing
        self._thread = ThreadPoolExecutor(1, "state")
        opened = self.submit(self._read_standings)
        try:
            # A new state has nothing to load, so the first read of the sources goes on while SQLAlchemy is imported.
            self.standings = {} if self.is_new else opened.result()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        """Runs the work after all that was submitted before."""
        return self._thread.submit(work)

    def transaction(self) -> AbstractContextManager["Connection"]:
        """Only for submitted work."""
        return self._database.transaction()

    def close(self, timeout: float | None = None) -> None:
        """Finishes what was submitted."""
        self._thread.submit(lambda: self._database.close()).result(timeout)
        self._thread.shutdown()
        self.location.unlock()

    @cached_property
    def _database(self) -> "Database":
        from monitor.store.database import Database

        return Database(self.location, writer=True)

    def _read_standings(self) -> dict[str, Standing]:
        from monitor.store.queries import read_standings

        with self.transaction() as connection:
            return read_standings(connection)
