"""The one writer of a state. Its work runs on a thread of its own, so that a slow state delays no refresh."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

from monitor.store.connection import Connection
from monitor.store.database import StateDatabase
from monitor.store.location import Location
from monitor.store.queries import read_standings

Result = TypeVar("Result")


class Writer:
    def __init__(self, state: str) -> None:
        self.location = Location(state)
        self.database = StateDatabase(self.location, writer=True)  # only for work that is submitted
        self._thread = ThreadPoolExecutor(1, "state")
        try:
            self.standings = self.read(read_standings)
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

    def read(self, query: Callable[[Connection], Result]) -> Result:
        def in_transaction() -> Result:
            with self.database.transaction() as connection:
                return query(connection)

        return self.submit(in_transaction).result()

    def close(self, timeout: float | None = None) -> None:
        """Finishes what was submitted."""
        self.submit(self.database.close).result(timeout)
        self._thread.shutdown()
        self.location.unlock()
