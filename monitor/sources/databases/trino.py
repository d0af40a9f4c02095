"""Trino, over its HTTP protocol."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import make_url
from trino import dbapi, exceptions
from trino.sqlalchemy.dialect import TrinoDialect

from monitor.sources.databases.database import (
    CONNECT_SECONDS,
    NUMERAL,
    OPAQUE,
    ZONED,
    Batches,
    Database,
    Fault,
    ServerColumn,
    fetched,
)

_MICROS = "CAST(round(to_unixtime({}) * 1e6) AS bigint)"
# Only the cast from text takes a time that happens twice as the first of the two. Nanoseconds are cut, not rounded.
_THROUGH_TEXT = _MICROS.format(
    r"TRY_CAST(regexp_replace(replace(CAST({} AS varchar), 'T', ' '), '(\.\d{{6}})\d+', '$1') "
    "AS timestamp(6) with time zone)"
)
_TYPES: dict[str, tuple[str, ...]] = {
    "boolean": ("BOOLEAN",),
    "tinyint": ("BIGINT",),
    "smallint": ("BIGINT",),
    "integer": ("BIGINT",),
    "bigint": ("BIGINT",),
    "real": ("FLOAT",),
    "double": ("DOUBLE",),
    "decimal": (NUMERAL,),
    "date": ("DATE", "{}", "{}", _THROUGH_TEXT),
    "timestamp": ("TIMESTAMP", "{}", "{}", _THROUGH_TEXT),
    "char": ("VARCHAR", "rtrim(CAST({} AS varchar))"),
    "varbinary": ("BLOB", "{}", "from_base64({})"),
    "varchar": ("VARCHAR", "{}", "{}", _THROUGH_TEXT),
    "uuid": ("VARCHAR", "CAST({} AS varchar)"),
}
# In its own zone, a time in the repeated hour of autumn is sent without its offset.
_IN_UTC = (ZONED, "at_timezone({}, 'UTC')", "replace({}, ' UTC', '+00')")


class Trino(Database):
    product = "Trino"
    dialect = "trino"
    errors = (exceptions.Error, exceptions.HttpError, OSError)
    list_tables = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema = current_schema"
    _aborted = False

    def connect(self) -> None:
        url = make_url(self.url_as("trino"))
        options = dict(TrinoDialect().create_connect_args(url)[1])  # type: ignore[no-untyped-call]
        secure = "auth" in options and not options.get("allow_insecure_auth")
        options |= {
            "user": url.username or (None if "auth" in options else "recallwatch"),
            "source": url.query.get("source", "recallwatch"),
            "http_scheme": url.query.get("http_scheme", "https" if secure else None),
            "timezone": self.zone.key,
            "legacy_primitive_types": True,  # times and decimals stay text, for DuckDB to parse
            "max_attempts": 2,
            # A coordinator answers every poll within seconds, however long the query runs.
            "request_timeout": (min(self.seconds, CONNECT_SECONDS), min(self.seconds, 3 * CONNECT_SECONDS)),
        }
        self._connection: Any = dbapi.Connection(**options)
        self._cursor = self._connection.cursor(stats_callback=self._stop_if_aborted)

    def describe(self, sql: str) -> list[ServerColumn]:
        self._cursor.execute(f"{sql} LIMIT 0").fetchall()
        return [_column(field.name, field.type_code) for field in self._cursor.description]

    def batches(self, sql: str, values: Sequence[Any] = ()) -> Batches:
        return fetched(self._cursor.execute(sql, list(values)))

    def fault(self, error: Exception) -> Fault:
        if isinstance(error, exceptions.TrinoUserError):
            return Fault.NO_TABLE if error.error_name in ("TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND") else Fault.BAD_QUERY
        if isinstance(error, exceptions.TrinoQueryError) and "MEMORY" in (error.error_name or ""):
            return Fault.TOO_LARGE
        return Fault.UNREACHABLE if isinstance(error, exceptions.TrinoConnectionError | OSError) else Fault.REFUSED

    def abort(self) -> None:
        self._aborted = True

    def close(self) -> None:
        self._aborted = False
        with suppress(*self.errors):
            self._cursor.close()  # cancels a query that still runs
        self._connection.close()

    def _stop_if_aborted(self, _: object) -> None:
        if self._aborted:
            raise exceptions.OperationalError("The query was cancelled.")


def _column(name: str, declared: str) -> ServerColumn:
    kind = declared.partition("(")[0]
    if declared.startswith("timestamp") and declared.endswith("with time zone"):
        has_nanoseconds = re.search(r"\(([7-9]|1\d)\)", declared)
        micros = _THROUGH_TEXT.replace("{}", "at_timezone({}, '+01:00')") if has_nanoseconds else _MICROS
        return ServerColumn(name, *_IN_UTC, micros)
    return ServerColumn(name, *_TYPES.get(kind, (OPAQUE,)))
