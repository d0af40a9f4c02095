"""The state in a PostgreSQL schema."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, NullPool, create_engine, inspect, make_url, text
from sqlalchemy.exc import SQLAlchemyError

from monitor.errors import StateError
from monitor.store.location import Location

_DEFAULTS = {"connect_timeout": "10", "tcp_user_timeout": "30000", "application_name": "recallwatch"}
# The keepalives free the lock of a writer whose machine has vanished.
_LOCK = """
    SELECT pg_try_advisory_lock(hashtext('recallwatch ' || coalesce(current_schema(), ''))),
        set_config('tcp_keepalives_idle', '30', false), set_config('tcp_keepalives_interval', '5', false)
"""


class PostgreSQL:
    binary_type = "BYTEA"
    counter_type = "SERIAL"

    def __init__(self, location: Location) -> None:
        self._location = location
        try:
            url = make_url(location.url).set(drivername="postgresql+psycopg")
            url = url.set(query={**_DEFAULTS, **url.query})
            engine = create_engine(url, poolclass=NullPool, isolation_level="REPEATABLE READ")
        except ImportError:
            raise StateError("state: PostgreSQL needs its driver: pip install 'recallwatch[postgres]'.") from None
        except (ValueError, SQLAlchemyError):
            raise StateError("state: write the URL as postgresql://user:password@host:5432/database.") from None
        self._connection = engine.connect()

    def run(self, sql: str, **values: Any) -> list[Any]:
        result = self._connection.execute(text(sql), values)
        return list(result) if result.returns_rows else []

    def run_each(self, sql: str, rows: list[Mapping[str, Any]]) -> None:
        if rows:
            self._connection.execute(text(sql), rows)

    def has_table(self, name: str) -> bool:
        return inspect(self._connection).has_table(name)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._connection.begin():
            yield self._connection

    migration = transaction

    def claim(self) -> None:
        with self.transaction():
            if not self.run(_LOCK)[0][0]:
                raise self._location.in_use()

    def close(self) -> None:
        self._connection.invalidate()
