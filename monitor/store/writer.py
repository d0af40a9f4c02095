"""The one writer of a state. Its work runs on a thread of its own, so that a slow state delays no refresh."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Self, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from monitor.errors import StateError
from monitor.store import revisions
from monitor.store.database import engine_for, explaining_errors, lock_for, prepare_for_writing
from monitor.store.event_log import read_last_logged
from monitor.store.location import Location
from monitor.store.page_reader import PageReader

T = TypeVar("T")


class Writer:
    def __init__(self, state: str) -> None:
        self.location = Location(state)
        self.page_reader = PageReader(self.location)
        self._engine = engine_for(self.location, create=True)
        self._lock = lock_for(self.location, self._engine)
        self._connection: Connection | None = None
        self._connected_inode: int | None = None
        self._thread = ThreadPoolExecutor(1, "state")
        try:
            self.last_logged = self.read(read_last_logged)  # by model, as of the start
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """Runs the work after all that was submitted before."""
        return self._thread.submit(work)

    def read(self, query: Callable[[Connection], T]) -> T:
        def in_transaction() -> T:
            with self.transaction() as connection:
                return query(connection)

        return self.submit(in_transaction).result()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A transaction, for use inside submitted work only. After an error, the next one reconnects."""
        with explaining_errors(self.location):
            try:
                connection = self._begin()
                yield connection
                self._commit(connection)
            except BaseException:
                self._disconnect()
                raise

    def close(self, timeout: float | None = None) -> None:
        """Finishes what was submitted."""
        self.submit(self._disconnect).result(timeout)
        self._thread.shutdown()
        self.page_reader.note_writer_closed()
        self._lock.release()
        self._engine.dispose()

    def _begin(self) -> Connection:
        # Writing into a deleted file would look like success.
        if self._connection is not None and self.location.inode == self._connected_inode:
            with suppress(DBAPIError, StateError):  # the connection or the lock was lost since the last time
                return self._begin_on(self._connection)
        self._disconnect()
        return self._begin_on(self._connect())

    def _begin_on(self, connection: Connection) -> Connection:
        connection.begin()
        self._lock.confirm(connection)
        return connection

    def _commit(self, connection: Connection) -> None:
        self._lock.confirm(connection)
        connection.commit()

    def _connect(self) -> Connection:
        self._lock.take()
        connection = self._connection = self._engine.connect()
        self._connected_inode = self.location.inode
        with connection.begin():  # before a SQLite file is prepared, which writes to it
            revision = revisions.revision_of(connection, self.location)
        prepare_for_writing(connection, self.location)
        if revision != revisions.REVISION:
            self._begin_on(connection)
            if revision is None:
                revisions.create_tables(connection)
            else:
                revisions.upgrade(connection, revisions.REVISION)
            self._commit(connection)
        return connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.invalidate()  # a rollback would wait for a silent server
            connection.close()
