"""The embedded engine: an in-memory DuckDB that lives for one read."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from zoneinfo import ZoneInfo

import duckdb

from monitor.errors import InputError, SourceError
from monitor.sources.exhaustion import ENGINE_BYTES, explaining_exhaustion
from monitor.sources.scratch import scratch_folder
from monitor.windows import SECOND, format_duration

Connection = duckdb.DuckDBPyConnection

_SETTINGS = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "python_enable_replacements": "false",
    "checkpoint_threshold": "1000TB",  # a checkpoint would compress tables that are about to be read once and dropped
}
interruptible: set[Callable[[], None]] = set()  # how to stop each read in progress


@contextmanager
def connect(place: str, zone: ZoneInfo, timeout: int) -> Iterator[Connection]:
    """A connection whose work is interrupted after `timeout`, and whose errors become messages about `place`."""
    with (
        explaining_exhaustion(),
        scratch_folder() as spill,
        duckdb.connect(config={**_SETTINGS, "temp_directory": spill}) as db,
    ):
        interrupt = db.interrupt
        timer = threading.Timer(timeout / SECOND, interrupt)
        timer.daemon = True
        timer.start()
        interruptible.add(interrupt)
        try:
            db.execute(f"SET enable_progress_bar = false; SET GLOBAL TimeZone = '{zone.key}'")
            db.execute("SET streaming_buffer_size = '60MB'")  # to decode the next batch while NumPy works on one
            db.execute(f"SET memory_limit = '{_memory_bytes(db)}B'")
            yield db
        except duckdb.InterruptException:
            raise SourceError(f"{place}: reading was stopped. `timeout` allows {format_duration(timeout)}.") from None
        except duckdb.Error as error:
            # The engine's own words may quote a row, so they stay off HTTP.
            kind = SourceError if isinstance(error, duckdb.OperationalError) else InputError
            raise kind(f"{place}: the data could not be read.", str(error).split("\n\n")[0][:500]) from None
        finally:
            timer.cancel()
            interruptible.discard(interrupt)


def _memory_bytes(db: Connection) -> int:
    """DuckDB's default is 80% of the machine's or the container's memory. Half of that is left to NumPy and Arrow."""
    [(default,)] = db.execute("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    return min(int(default) // 2, ENGINE_BYTES)


def interrupt_all() -> None:
    """Stops every read in progress, for a quick shutdown."""
    for interrupt in list(interruptible):
        with suppress(duckdb.ConnectionException):  # that read has just ended
            interrupt()
