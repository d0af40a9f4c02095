"""The lock of a PostgreSQL state. It uses only transaction-level locks, so that it works behind a connection pooler.

A transaction that stays open on a connection of its own holds three advisory locks:
- the seat, which is exclusive and keeps a second writer out;
- a random token, by which the writer's other transactions check that this one is still open;
- the gate, shared with those other transactions. Release 0.1.0 takes the gate exclusively, so it is kept out too.
"""

import secrets
import threading
import time
from contextlib import ExitStack, closing, suppress

from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import DBAPIError

from monitor.errors import StateError
from monitor.store.location import Location

_HEARTBEAT_SECONDS = 1
_SILENCE_SECONDS = 30  # after which the server frees the lock
_PATIENCE_SECONDS = 2

_GATE = "hashtext(concat('recallwatch ', current_schema()))"
# Through pg_settings, since transaction_timeout is unknown before PostgreSQL 17.
_SET_LIMITS = text(
    "SELECT set_config(name, wanted, true) FROM pg_settings JOIN "
    "(VALUES ('idle_in_transaction_session_timeout', :silence), ('transaction_timeout', '0')) AS limits (name, wanted) "
    "USING (name)"
)
_TAKE = text(
    f"SELECT CASE WHEN pg_try_advisory_xact_lock({_GATE}, 0) "
    f"THEN pg_try_advisory_xact_lock_shared({_GATE}) AND pg_try_advisory_xact_lock(:token) END"
)
# Take the gate first, so that a writer who takes the seat after this check can see this transaction.
_CONFIRM = text(
    f"SELECT CASE WHEN pg_try_advisory_xact_lock_shared({_GATE}) THEN NOT pg_try_advisory_xact_lock_shared(:token) END"
)
_END_STRAYS = text(
    "WITH held AS (SELECT pid, classid::bigint << 32 | objid::bigint AS key FROM pg_locks "
    "WHERE locktype = 'advisory' AND objsubid = 1 AND granted "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())), "
    "holder AS (SELECT pid FROM held WHERE key = :token AND pid <> pg_backend_pid()) "
    "SELECT count(pg_terminate_backend(held.pid)) FROM held, holder "
    f"WHERE key = {_GATE} AND held.pid NOT IN (holder.pid, pg_backend_pid())"
)


class AdvisoryLock:
    def __init__(self, engine: Engine, location: Location) -> None:
        # At this level, a transaction that writes nothing does not hold back vacuum.
        self._engine = engine.execution_options(isolation_level="READ COMMITTED")
        self._location = location
        self._holder: _Holder | None = None

    def take(self) -> None:
        if self._holder is None or not self._holder.is_alive():
            self._holder = self._new_holder()
            self._holder.start()
        self._end_strays(self._holder.token)

    def confirm(self, connection: Connection) -> None:
        is_held = self._holder is not None and connection.scalar(_CONFIRM, {"token": self._holder.token})
        if is_held:
            return
        self.release()
        if is_held is None:
            raise self._location.in_use()
        raise StateError(f"{self._location}: the connection that held the state's lock was lost.")

    def release(self) -> None:
        holder, self._holder = self._holder, None
        if holder is not None:
            holder.releasing.set()
            holder.join(_PATIENCE_SECONDS)

    def _new_holder(self) -> "_Holder":
        token = secrets.randbits(62) | 1 << 62  # beyond the 32 bits of any gate
        with ExitStack() as on_failure:
            connection = on_failure.enter_context(self._engine.connect())
            connection.execute(_SET_LIMITS, {"silence": f"{_SILENCE_SECONDS}s"})
            if not connection.scalar(_TAKE, {"token": token}):
                raise self._location.in_use()
            on_failure.pop_all()
        return _Holder(connection, token)

    def _end_strays(self, token: int) -> None:
        """Ends an earlier writer's transactions. One cut off by the network stays open, blocks ours and may commit."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with self._engine.connect() as connection:
            while connection.scalar(_END_STRAYS, {"token": token}):
                if time.monotonic() > deadline:
                    raise self._location.in_use()
                time.sleep(0.05)


class _Holder(threading.Thread):
    """Pings on the lock's transaction so that the server does not end it as idle. Exits if the connection is lost."""

    def __init__(self, connection: Connection, token: int) -> None:
        super().__init__(name="state-lock", daemon=True)
        self.token = token
        self.releasing = threading.Event()
        self._connection = connection

    def run(self) -> None:
        with suppress(DBAPIError), closing(self._connection):
            while True:
                self._connection.exec_driver_sql("SELECT 1")  # with a bound value, it would keep its snapshot
                if self.releasing.wait(_HEARTBEAT_SECONDS):
                    return
