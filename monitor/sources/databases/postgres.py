"""PostgreSQL, read with COPY."""

import math
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from monitor.config.libpq import fixed_options, pooler_advice
from monitor.sources.databases.database import (
    CONNECT_SECONDS,
    NUMERAL,
    UUID,
    ZONED,
    Batches,
    Database,
    Fault,
    ServerColumn,
)
from monitor.sources.databases.postgres_copy import copied_batches, copy_statement

_TYPES: dict[str, tuple[str, ...]] = {
    "bool": ("BOOLEAN",),
    "int2": ("BIGINT",),
    "int4": ("BIGINT",),
    "int8": ("BIGINT",),
    "float4": ("FLOAT",),
    "float8": ("DOUBLE",),
    "numeric": (NUMERAL,),
    "uuid": (UUID,),
    "date": ("DATE",),
    "timestamp": ("TIMESTAMP",),
    "timestamptz": (ZONED,),
    "bpchar": ("VARCHAR", "CAST({} AS text)"),  # drops the padding
    "bytea": ("BLOB", "encode({}, 'hex')", "unhex({})"),
}
_BY_OID = {psycopg.adapters.types[name].oid: reading for name, reading in _TYPES.items()}
_TEXTS = {psycopg.adapters.types[name].oid for name in ("text", "varchar", "json", "jsonb")}


class PostgreSQL(Database):
    product = "PostgreSQL"
    placeholder = "%s"
    errors = (psycopg.Error,)
    list_tables = (
        "SELECT table_schema, table_name FROM information_schema.tables "
        "WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"
    )

    def connect(self) -> None:
        try:
            given = conninfo_to_dict(self.url_as("postgresql"))
        except psycopg.ProgrammingError as error:
            raise ValueError(error) from None
        options: dict[str, Any] = {
            "connect_timeout": math.ceil(min(self.seconds, CONNECT_SECONDS)),
            "application_name": "recallwatch",
            **given,
            **fixed_options(given),
        }
        self._connection = psycopg.connect(**options)
        self._socket = socket.socket(fileno=socket.dup(self._connection.fileno()))

    def begin(self) -> None:
        self._connection.read_only = True
        # For this transaction only, which a pooler such as PgBouncer allows. Defaults may round floats.
        self._connection.execute(
            "SELECT set_config('statement_timeout', %s, true), set_config('TimeZone', %s, true), "
            "set_config('DateStyle', 'ISO', true), set_config('extra_float_digits', '3', true)",
            (str(math.ceil(self.seconds * 1000)), self.zone.key),
        )

    def describe(self, sql: str) -> list[ServerColumn]:
        # With a bound value the server accepts one statement only, so none can end the read-only transaction.
        fields = self._connection.execute(f"{sql} LIMIT %s".encode(), (0,)).description or []
        return [_column(field.name, field.type_code) for field in fields]

    def batches(self, sql: str, values: Sequence[Any] = ()) -> Batches:
        cursor = psycopg.ClientCursor(self._connection)
        cursor.execute(f"SELECT * FROM ({sql}) AS copied LIMIT 0".encode(), values)  # COPY does not tell its types
        oids = [field.type_code for field in cursor.description or []]
        with cursor.copy(cursor.mogrify(copy_statement(sql, oids).encode(), values).encode()):
            yield from copied_batches(self._connection.pgconn, oids)

    def fault(self, error: Exception) -> Fault:
        if isinstance(error, psycopg.errors.UndefinedTable):
            return Fault.NO_TABLE
        if isinstance(error, psycopg.errors.QueryCanceled) or "authentication" in str(error) or self.advice(error):
            return Fault.REFUSED
        return Fault.UNREACHABLE if isinstance(error, psycopg.OperationalError) else Fault.BAD_QUERY

    def advice(self, error: Exception) -> str | None:
        if isinstance(error, psycopg.errors.CharacterNotInRepertoire):
            converted = "convert_from(convert(convert_to(city, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'UTF8')"
            return f"It holds text that is not UTF-8. Convert that column in `query`, as in {converted}"
        if isinstance(error, psycopg.errors.UntranslatableCharacter):
            return "A character of the query or of a row cannot pass between the database's encoding and UTF-8"
        return pooler_advice(error)

    def abort(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()
        self._socket.close()


def _column(name: str, oid: int) -> ServerColumn:
    if oid in _BY_OID:
        return ServerColumn(name, *_BY_OID[oid])
    return ServerColumn(name, "VARCHAR", as_json="" if oid in _TEXTS else "to_json({})")  # arrays and composite types
