"""The lock of a SQLite state, which is on its folder."""

import fcntl
import os
from pathlib import Path

from sqlalchemy import Connection

from monitor.errors import StateError
from monitor.store.location import Location


class FolderLock:
    def __init__(self, folder: Path, location: Location) -> None:
        self._folder, self._location = folder, location
        self._descriptor: int | None = None

    def take(self) -> None:
        """Also makes the folder."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if self._descriptor is not None and os.path.samestat(os.fstat(self._descriptor), self._folder.stat()):
                return
            self.release()
            self._descriptor = os.open(self._folder, os.O_RDONLY)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.release()
            if isinstance(error, BlockingIOError):
                raise self._location.in_use() from None
            raise StateError(
                f"{self._folder}: the state cannot be kept here: {error.strerror}. "
                "Set `state` to a folder that is writable."
            ) from None

    def confirm(self, connection: Connection) -> None:
        """Does nothing: a live process cannot lose a file lock."""

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
