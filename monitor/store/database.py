"""All that differs between SQLite and PostgreSQL: connecting, becoming the one writer, and what errors mean."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError, NoSuchTableError, SQLAlchemyError

from monitor.config.libpq import fixed_options, pooler_advice
from monitor.errors import StateError
from monitor.store.advisory_lock import AdvisoryLock
from monitor.store.folder_lock import FolderLock
from monitor.store.location import Location
from monitor.store.pages import DamagedState

_SQLITE_SETTINGS = ("page_size = 16384", "synchronous = NORMAL", "journal_mode = WAL", "journal_size_limit = 16000000")
_POSTGRESQL_DEFAULTS = {"connect_timeout": "10", "tcp_user_timeout": "30000", "application_name": "recallwatch"}
_UNTRANSLATABLE_CHARACTER = "22P05"


class Lock(Protocol):
    """What makes a process the one writer. It ends with the process, however that ends."""

    def take(self) -> None:
        """Takes the lock unless it is already held. Call it before each new connection."""

    def confirm(self, connection: Connection) -> None:
        """Raises if it was lost. Otherwise, no other writer starts while this transaction can still commit."""

    def release(self) -> None: ...


def engine_for(location: Location, *, create: bool = False) -> Engine:
    """Each of its transactions is all or nothing, and sees one consistent state."""
    return _sqlite_engine(location.file, create) if location.file else _postgresql_engine(location.url)


def lock_for(location: Location, engine: Engine) -> Lock:
    return FolderLock(location.file.parent, location) if location.file else AdvisoryLock(engine, location)


def prepare_for_writing(connection: Connection, location: Location) -> None:
    """Call it outside a transaction."""
    if location.file:
        cursor = connection.connection.cursor()
        for setting in _SQLITE_SETTINGS:
            cursor.execute(f"PRAGMA {setting}")
        cursor.close()


@contextmanager
def explaining_errors(location: Location) -> Iterator[None]:
    """Turns the faults of a database, and damage to what it holds, into a StateError."""
    try:
        yield
    except DBAPIError as error:
        raise _explain(location, error.orig or error) from None
    except NoSuchTableError as error:
        raise _explain(location, DamagedState(f"no such table: {error}")) from None
    except (sqlite3.Error, DamagedState, JSONDecodeError) as error:
        raise _explain(location, error) from None


def _sqlite_engine(file: Path, create: bool) -> Engine:
    uri = f"{file.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    # No pool: a connection that was kept would go on reading a file that has been deleted.
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True, isolation_level=None), poolclass=NullPool
    )
    # Left to itself, the driver would begin no transaction for a read or for a change to the tables.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def _postgresql_engine(address: str) -> Engine:
    try:
        from psycopg import ProgrammingError
        from psycopg.conninfo import make_conninfo
    except ImportError:
        raise StateError("state: PostgreSQL needs its driver: pip install 'recallwatch[postgres]'.") from None
    try:
        url = make_url(address).set(drivername="postgresql+psycopg")
        # Only libpq's own options: psycopg would take the text of `autocommit=false` for true.
        make_conninfo(" ".join(f"{name}=''" for name in url.query))
        url = url.set(query={**_POSTGRESQL_DEFAULTS, **url.query})
        fixed = fixed_options(url.query)
        return create_engine(url, connect_args=fixed, isolation_level="REPEATABLE READ", pool_pre_ping=True)
    except ProgrammingError as error:
        raise StateError(f"state: the driver does not accept this URL: {str(error).strip()}.") from None
    except (ValueError, SQLAlchemyError):
        raise StateError("state: write the URL as postgresql://user:password@host:5432/database.") from None


def _explain(location: Location, error: BaseException) -> StateError:
    cause = str(error).partition("\n")[0][:300].rstrip(".")
    code = getattr(error, "sqlite_errorname", "")
    if isinstance(error, ValueError) or code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
        return StateError(
            f"{location}: the state is corrupt ({cause}). It was left as it is. Restore a backup, or move it "
            "away: a new state is built from what the sources still hold."
        )
    return StateError(f"{location}: the state cannot be used: {cause}. {_advice(location, error)}.")


def _advice(location: Location, error: BaseException) -> str:
    if location.file:
        return "Check free space and permissions there"
    if getattr(error, "sqlstate", None) == _UNTRANSLATABLE_CHARACTER:
        return "The database's encoding cannot spell a model's name. Rename the model, or use a UTF8 database"
    return pooler_advice(error) or "Check that server, and `state` in the config"
