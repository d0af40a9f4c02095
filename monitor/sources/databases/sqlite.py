"""SQLite, whose values have types but whose columns do not."""

import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from monitor.sources.databases.database import (
    CONNECT_SECONDS,
    UNTYPED,
    Batches,
    Database,
    Fault,
    ServerColumn,
    backticked,
    fetched,
)


class SQLite(Database):
    product = "SQLite"
    errors = (sqlite3.Error,)
    list_tables = "SELECT 'main', name FROM sqlite_master WHERE type IN ('table', 'view')"

    @property
    def address(self) -> str:
        return re.sub(r"^[^:]+:///?|\?\w+=.*", "", self.url)

    def connect(self) -> None:
        uri = f"{Path(self.address).absolute().as_uri()}?mode=ro"
        self._connection = sqlite3.connect(uri, timeout=min(self.seconds, CONNECT_SECONDS), uri=True)

    def describe(self, sql: str) -> list[ServerColumn]:
        return [ServerColumn(name, UNTYPED) for name, *_ in self._connection.execute(f"{sql} LIMIT 0").description]

    def batches(self, sql: str, values: Sequence[Any] = ()) -> Batches:
        return fetched(self._connection.execute(sql, values))

    def quote(self, name: str) -> str:
        return backticked(name)  # an unknown name in double quotes would be read as text

    def fault(self, error: Exception) -> Fault:
        if str(error).startswith("no such table"):
            return Fault.NO_TABLE
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code == sqlite3.SQLITE_ERROR:
            return Fault.BAD_QUERY
        return Fault.UNREACHABLE if code == sqlite3.SQLITE_BUSY else Fault.REFUSED

    def abort(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()
