"""All that differs between SQLite and PostgreSQL: connecting, becoming the one writer, and what errors mean."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine, event, func, make_url, select
from sqlalchemy.exc import DBAPIError, NoSuchTableError, SQLAlchemyError

from monitor.errors import StateError
from monitor.store.location import Location
from monitor.store.pages import DamagedState

_SQLITE_SETTINGS = ("page_size = 16384", "synchronous = NORMAL", "journal_mode = WAL", "journal_size_limit = 16000000")
_POSTGRESQL_DEFAULTS = {"connect_timeout": "10", "tcp_user_timeout": "30000", "application_name": "recallwatch"}


def engine_for(location: Location, *, create: bool = False) -> Engine:
    """Each of its transactions is all or nothing, and sees one consistent state."""
    return _sqlite_engine(location.file, create) if location.file else _postgresql_engine(location.url)


def claim(connection: Connection, location: Location) -> None:
    """Makes this connection the one writer. Call it outside a transaction."""
    if location.file:  # the lock is on the folder, and already held
        cursor = connection.connection.cursor()
        for setting in _SQLITE_SETTINGS:
            cursor.execute(f"PRAGMA {setting}")
        cursor.close()
        return
    lock = func.pg_try_advisory_lock(func.hashtext(func.concat("recallwatch ", func.current_schema())))
    with connection.begin():
        # Keepalives free the lock of a writer whose machine has vanished.
        connection.execute(select(func.set_config("tcp_keepalives_idle", "30", False)))
        connection.execute(select(func.set_config("tcp_keepalives_interval", "5", False)))
        if not connection.scalar(select(lock)):
            raise location.in_use()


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
        url = make_url(address).set(drivername="postgresql+psycopg")
        url = url.set(query={**_POSTGRESQL_DEFAULTS, **url.query})
        return create_engine(url, isolation_level="REPEATABLE READ", pool_pre_ping=True)
    except ImportError:
        raise StateError("state: PostgreSQL needs its driver: pip install 'recallwatch[postgres]'.") from None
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
    advice = "free space and permissions there" if location.file else "that server, and `state` in the config"
    return StateError(f"{location}: the state cannot be used: {cause}. Check {advice}.")
