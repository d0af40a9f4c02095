"""One connection to the state, made again after a fault, and its errors as messages."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError

from monitor.errors import StateError
from monitor.store import schema
from monitor.store.connection import Connection
from monitor.store.location import Location
from monitor.store.pages import DamagedPage
from monitor.store.sqlite import Sqlite


class StateDatabase:
    def __init__(self, location: Location, *, writer: bool) -> None:
        self._location = location
        self._writer = writer
        self._connection: Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """All or nothing for the writer, and one consistent view for a reader."""
        try:
            if self._location.missing:  # writing on into a deleted file would look like success
                self.close()
            connection = self._connection or self._connect()
            with connection.transaction():
                yield connection
        except BaseException as error:
            self.close()
            cause = getattr(error, "orig", None)  # SQLAlchemy wraps the errors of a driver
            if cause or isinstance(error, sqlite3.Error | DamagedPage | JSONDecodeError):
                raise self._explain(cause or error) from None
            raise

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _connect(self) -> Connection:
        location = self._location
        if self._writer:
            location.lock()
        if location.file:
            self._connection = Sqlite(location.file, create=self._writer)
        else:
            from monitor.store.postgresql import PostgreSQL

            self._connection = PostgreSQL(location)
        if self._writer:
            schema.prepare(self._connection, str(location))
        return self._connection

    def _explain(self, error: BaseException) -> StateError:
        cause = str(error).partition("\n")[0][:300].rstrip(".")
        code = getattr(error, "sqlite_errorname", "")
        if isinstance(error, ValueError) or code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return StateError(
                f"{self._location}: the state is corrupt ({cause}). It was left as it is. Restore a backup, or move it "
                "away: a new state is built from what the sources still hold."
            )
        advice = "free space and permissions there" if self._location.file else "that server, and `state` in the config"
        return StateError(f"{self._location}: the state cannot be used: {cause}. Check {advice}.")
