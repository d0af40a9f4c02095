"""The state as a SQLite file. SQLAlchemy takes longer to import than this to write, so it only migrates."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import sqlalchemy


class Sqlite:
    binary_type = "BLOB"
    counter_type = "INTEGER"

    def __init__(self, file: Path, *, create: bool) -> None:
        uri = f"{file.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        self._connection = sqlite3.connect(uri, uri=True, isolation_level=None)

    def run(self, sql: str, **values: Any) -> list[Any]:
        return self._connection.execute(sql, values).fetchall()

    def run_each(self, sql: str, rows: list[Mapping[str, Any]]) -> None:
        self._connection.executemany(sql, rows)

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_master WHERE name = :name", name=name))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self.run("BEGIN")
            yield

    @contextmanager
    def migration(self) -> Iterator["sqlalchemy.Connection"]:
        from sqlalchemy import StaticPool, create_engine

        with create_engine("sqlite://", creator=lambda: self._connection, poolclass=StaticPool).begin() as connection:
            self.run("BEGIN")
            yield connection

    def claim(self) -> None:
        """The lock is on the folder, and already held."""
        for setting in (
            "page_size = 16384",
            "synchronous = NORMAL",
            "journal_mode = WAL",
            "journal_size_limit = 16000000",
        ):
            self.run(f"PRAGMA {setting}")

    def close(self) -> None:
        self._connection.close()
