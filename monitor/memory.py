"""glibc keeps freed memory in a pool per thread, so a process would grow to the sum of all its threads' peaks."""

import ctypes

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "gnu_get_libc_version")


def share_memory_between_threads() -> None:
    if _is_glibc:
        _libc.mallopt(_M_ARENA_MAX, 2)


def release_freed_memory() -> None:
    if _is_glibc:
        _libc.malloc_trim(0)
