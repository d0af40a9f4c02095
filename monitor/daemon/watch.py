"""Noticing that the config, a certificate or a credential has changed on disk, and has stopped changing."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from monitor.config.listing import files_in
from monitor.config.stamps import Stamps, stamp_of
from monitor.errors import InputError

_QUIET_SECONDS = 1.5
_QUIET_SECONDS_AFTER_A_LOSS = 4.5  # a file that is gone or shorter may be in the middle of a save or a checkout
_LONGEST_WAIT_SECONDS = 60  # so that a file which keeps changing cannot delay a reload for ever
_RETRY_SECONDS = 30


class FileWatch:
    """Polls, because that follows swapped symlinks and works on any file system."""

    def __init__(self, path: Path, loaded: Stamps, clock: Callable[[], float] = time.monotonic) -> None:
        self._path, self._clock = path, clock
        self.note_loaded(loaded)

    def note_loaded(self, stamps: Stamps) -> None:
        """These files are watched from now on, beside any that the config's folder gains."""
        self._loaded = self._seen = stamps
        self._loaded_at = self._quiet_since = self._current_at = self._clock()

    def is_due(self, *, has_failed: bool = False) -> bool:
        """A load that `has_failed` is tried again now and then, since its cause need not be in the files."""
        now, seen = self._clock(), self.look()
        if seen != self._seen:
            self._seen, self._quiet_since = seen, now
        if seen == self._loaded:
            self._current_at = now
            return has_failed and any(seen.values()) and now - self._loaded_at > _RETRY_SECONDS
        needed = _QUIET_SECONDS_AFTER_A_LOSS if self._has_lost_something() else _QUIET_SECONDS
        return now - self._quiet_since >= needed or self._is_overdue()

    def has_stirred(self) -> bool:
        """Whether a file has changed since `is_due`, so that what was read meanwhile may be half written."""
        return self.look() != self._seen and not self._is_overdue()

    def look(self) -> Stamps:
        paths = dict.fromkeys(self._loaded)
        with suppress(InputError):  # it is no folder, or is gone
            paths |= dict.fromkeys(files_in(self._path))
        return {path: stamp_of(path) for path in paths}

    def _is_overdue(self) -> bool:
        return self._clock() - self._current_at > _LONGEST_WAIT_SECONDS

    def _has_lost_something(self) -> bool:
        pairs = ((old, self._seen[path]) for path, old in self._loaded.items())
        return any(old and (new is None or new.size < old.size) for old, new in pairs)
