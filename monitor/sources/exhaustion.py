"""Running out of memory or threads, which each library reports in its own way, as one message."""

import errno
import os
import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.errors import SourceError, causes_of

ENGINE_BYTES = 900_000_000  # the most that DuckDB holds for one read. Beyond that it spills to the temporary folder

_M_ARENA_MAX = -8
_MORE_MEMORY = "Raise the memory limit of the container or the process"
_NO_MEMORY = f"out of memory. {_MORE_MEMORY}, or read fewer rows with a narrower `path` or `query`."
_NO_THREAD = f"out of memory or threads, so a thread could not start. {_MORE_MEMORY}, or its limit on processes."
_NO_SPILL = "out of memory, and the temporary folder has no room for what does not fit. Free it, or set TMPDIR."
_ENGINE_FULL = (
    f"out of memory: one step needs more than DuckDB may take, which is 40% of the container's memory and "
    f"{ENGINE_BYTES // 10**6} MB at most. Read fewer rows or columns, simplify `query`, or enlarge a small container."
)
_LIBRARIES = ("builtins", "_duckdb", "duckdb", "pyarrow")  # and not the drivers, which quote their servers
_BY_WORDS = {
    r"Out of Memory Error: .*max_temp_directory_size": _NO_SPILL,
    r"Out of Memory Error: .*\([\d.]+ \w+/[\d.]+ \w+ used\)": _ENGINE_FULL,
    r"Out of Memory Error|(Exception: )?std::bad_alloc|can't allocate (read )?lock": _NO_MEMORY,
    r"can't start new thread|Failed to launch worker thread|Resource temporarily unavailable$": _NO_THREAD,
}


class OutOfMemory(SourceError):
    pass


@contextmanager
def explaining_full_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutOfMemory(_NO_SPILL) from error


@contextmanager
def explaining_exhaustion() -> Iterator[None]:
    """It looks behind other errors too, since one that takes any failure for a damaged file gives wrong advice."""
    try:
        yield
    except Exception as error:
        if message := next(filter(None, map(_message_for, causes_of(error))), None):
            raise OutOfMemory(message) from None
        raise


def spare_address_space() -> None:
    """Under a limit, allocators would reserve what they never use, and glibc aborts a thread that finds none left."""
    if _has_address_limit():
        import ctypes

        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)


def _has_address_limit() -> bool:
    """As `ulimit -v` and `ulimit -d` set. A container's limit ends the process, and fails no allocation."""
    return any(
        resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    )


def _message_for(error: BaseException) -> str | None:
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return _NO_MEMORY
    if type(error).__module__.partition(".")[0] not in _LIBRARIES:
        return None
    is_half_loaded = isinstance(error, ImportError) and re.search("failed to map|cannot (map|allocate)", str(error))
    if (is_half_loaded or isinstance(error, SystemError)) and _has_address_limit():
        return _NO_MEMORY
    matches = (message for words, message in _BY_WORDS.items() if re.match(rf"([\w ]+: )?({words})", str(error), re.S))
    return next(matches, None)
