"""Any database that has a SQLAlchemy dialect. Drivers agree on little, so nothing is assumed but Python's types."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import pyarrow as pa
import sqlalchemy
from sqlalchemy.exc import InterfaceError, OperationalError

from monitor.sources.databases.database import (
    BATCH_ROWS,
    CONNECT_SECONDS,
    NUMERAL,
    OPAQUE,
    UNTYPED,
    ZONED,
    Batches,
    Database,
    Fault,
    ServerColumn,
    as_text,
)
from monitor.sources.waiting import in_background, wait_for

Result = TypeVar("Result")

_SAMPLE = 1000
_NESTED = (list, tuple, dict)
_TYPES: dict[type, str] = {
    bool: "BOOLEAN",
    int: NUMERAL,
    Decimal: NUMERAL,
    float: "DOUBLE",
    str: "VARCHAR",
    bytes: "BLOB",
    date: "DATE",
    **dict.fromkeys(_NESTED, OPAQUE),
}


class DriverError(Exception):
    """Whatever a driver raised."""

    def __init__(self, cause: BaseException, fault: Fault) -> None:
        super().__init__(str(getattr(cause, "orig", None) or cause) or "It did not answer.")
        self.fault = fault


class AnyDatabase(Database):
    """Each call to the driver runs in a thread that can be left behind, since few drivers can be stopped."""

    placeholder = "%s"
    errors = (DriverError,)

    def __init__(self, url: str, zone: ZoneInfo, seconds: float) -> None:
        super().__init__(url, zone, seconds)
        self._deadline = time.monotonic() + seconds
        self._engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        self.product = self._engine.dialect.name

    def connect(self) -> None:
        try:
            self._connection = self._call(self._engine.connect, time.monotonic() + CONNECT_SECONDS)
        except DriverError as error:
            error.fault = Fault.REFUSED  # drivers do not tell a refused login from a lost connection
            raise

    def describe(self, sql: str) -> list[ServerColumn]:
        def sample() -> list[ServerColumn]:
            result = self._execute(self.first_rows(sql, _SAMPLE))
            dialect, names, rows = self._engine.dialect, list(result.keys()), result.fetchall()
            if dialect.requires_name_normalize:  # SQLAlchemy has put Oracle's and Snowflake's names in lower case
                names = [dialect.denormalize_name(name) for name in names]
            return [ServerColumn(name, _type_of([row[at] for row in rows])) for at, name in enumerate(names)]

        return self._call(sample)

    def first_rows(self, select: str, count: int) -> str:
        """LIMIT, TOP or FETCH FIRST."""
        frame = sqlalchemy.select(sqlalchemy.text("*")).select_from(sqlalchemy.text("({select}) limited")).limit(count)
        return str(frame.compile(self._engine, compile_kwargs={"literal_binds": True})).replace("{select}", select)

    def batches(self, sql: str, values: Sequence[Any] = ()) -> Batches:
        result = self._call(lambda: self._execute(sql, values))
        names = list(result.keys())
        while rows := self._call(lambda: result.fetchmany(BATCH_ROWS)):
            yield pa.table([_array(column) for column in zip(*rows, strict=True)], names)

    def quote(self, name: str) -> str:
        quoted = self._engine.dialect.identifier_preparer.quote_identifier(name)
        return quoted if quoted.count("%") > name.count("%") else self.verbatim(quoted)

    def fault(self, error: Exception) -> Fault:
        return error.fault if isinstance(error, DriverError) else Fault.BAD_QUERY

    def abort(self) -> None:
        self._deadline = time.monotonic()

    def close(self) -> None:
        """Nothing is committed, so a database with transactions undoes whatever a query may have written."""
        closed = in_background(self._connection.close)
        with suppress(Exception):
            wait_for(closed, min(self._deadline, time.monotonic() + CONNECT_SECONDS))

    def _execute(self, sql: str, values: Sequence[Any] = ()) -> sqlalchemy.CursorResult[Any]:
        bound = {f"p{index}": as_bound(value) for index, value in enumerate(values)}
        statement = sqlalchemy.text(sql.replace(":", "\\:") % tuple(f":{name}" for name in bound))
        return self._connection.execute(statement.bindparams(**bound), execution_options={"stream_results": True})

    def _call(self, work: Callable[[], Result], deadline: float | None = None) -> Result:
        try:
            return wait_for(in_background(work), min(deadline or self._deadline, self._deadline))
        except (OperationalError, InterfaceError, OSError) as error:
            raise DriverError(error, Fault.REFUSED) from None
        except Exception as error:  # not every driver keeps to the DB-API's errors
            raise DriverError(error, Fault.BAD_QUERY) from None


def as_bound(value: Any) -> Any:
    """Drivers and servers differ on the zone of a bound time. These bound old rows, so a day too early is safe."""
    return value.replace(tzinfo=None, microsecond=0) - timedelta(days=1) if isinstance(value, datetime) else value


def _type_of(values: Sequence[Any]) -> str:
    def type_of(value: Any) -> str:
        if isinstance(value, datetime):
            return ZONED if value.tzinfo else "TIMESTAMP"
        return _TYPES.get(type(value), "VARCHAR")

    types = {type_of(value) for value in values if value is not None}
    return types.pop() if len(types) == 1 else UNTYPED


def _array(values: Sequence[Any]) -> pa.Array:
    """What Arrow would not take exactly travels as text."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 and types <= {bool, int, float, str, bytes, date, datetime}:
        with suppress(OverflowError):
            return pa.array(values)
    return pa.array([as_text(value) for value in values], pa.string())
