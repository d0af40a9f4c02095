"""One connection to the state, made again after a fault, and its errors as messages."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import SQLAlchemyError

from monitor.errors import StateError
from monitor.store import schema
from monitor.store.location import Location
from monitor.store.pages import DamagedPage

_POSTGRESQL_DEFAULTS = {"connect_timeout": "10", "tcp_user_timeout": "30000", "application_name": "recallwatch"}
# The keepalives free the lock of a writer whose machine has vanished.
_POSTGRESQL_LOCK = """
    SELECT pg_try_advisory_lock(hashtext('recallwatch ' || coalesce(current_schema(), ''))),
        set_config('tcp_keepalives_idle', '30', false), set_config('tcp_keepalives_interval', '5', false)
"""


class Database:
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
            with connection.begin():
                yield connection
        except BaseException as error:
            self.close()
            if isinstance(error, SQLAlchemyError | sqlite3.Error | DamagedPage | JSONDecodeError):
                raise self._explain(getattr(error, "orig", error)) from None
            raise

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.invalidate()

    def _connect(self) -> Connection:
        location = self._location
        if self._writer:
            location.lock()
        engine = self._sqlite(location.file) if location.file else self._postgresql()
        connection = self._connection = engine.connect()
        if not self._writer:
            return connection
        with connection.begin():
            if not location.file and not connection.exec_driver_sql(_POSTGRESQL_LOCK).scalar():
                raise location.in_use()
            revision = schema.revision_of(connection, str(location))
        if location.file:  # only now that the state is known to be ours to change
            connection.connection.cursor().execute("PRAGMA journal_mode = WAL")
            connection.connection.cursor().execute("PRAGMA synchronous = NORMAL")
        if revision != schema.REVISION:
            with connection.begin():
                (schema.upgrade if revision else schema.create)(connection)
        return connection

    def _sqlite(self, file: Path) -> Engine:
        def connect() -> sqlite3.Connection:
            uri = f"{file.absolute().as_uri()}?mode={'rwc' if self._writer else 'rw'}"
            connection = sqlite3.connect(uri, uri=True, isolation_level=None)
            connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_size_limit = 16000000")
            return connection

        engine = create_engine("sqlite://", creator=connect, poolclass=NullPool)
        # The driver would start a transaction only at the first INSERT, leaving out reads and CREATE.
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        return engine

    def _postgresql(self) -> Engine:
        try:
            url = make_url(self._location.url).set(drivername="postgresql+psycopg")
            url = url.set(query={**_POSTGRESQL_DEFAULTS, **url.query})
            return create_engine(url, poolclass=NullPool, isolation_level="REPEATABLE READ")
        except ImportError:
            raise StateError("state: PostgreSQL needs its driver: pip install 'recallwatch[postgres]'.") from None
        except ValueError:
            raise StateError("state: write the URL as postgresql://user:password@host:5432/database.") from None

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
