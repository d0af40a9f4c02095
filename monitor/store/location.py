"""Where a state is, and the lock that keeps a second writer out of a folder."""

import fcntl
import os
import re
from pathlib import Path

from monitor.errors import StateError, redact


class Location:
    def __init__(self, state: str) -> None:
        self.url = state
        self.file = None if "://" in state else Path(state) / "state.sqlite"
        self._locked_folder: int | None = None

    def __str__(self) -> str:
        return str(self.file or redact(re.sub(r"\?.*", "", self.url)))

    @property
    def missing(self) -> bool:
        return self.file is not None and self.inode is None

    @property
    def inode(self) -> int | None:
        """Tells a SQLite file from one that has taken its place. None without a file."""
        try:
            return self.file.stat().st_ino if self.file else None
        except OSError:
            return None

    def lock(self) -> None:
        """Makes and locks the folder, unless that is done. The lock ends with the process, however that ends."""
        if self.file is None:
            return
        folder = self.file.parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if self._locked_folder is not None and os.path.samestat(os.fstat(self._locked_folder), folder.stat()):
                return
            self.unlock()
            self._locked_folder = os.open(folder, os.O_RDONLY)
            fcntl.flock(self._locked_folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.unlock()
            if isinstance(error, BlockingIOError):
                raise self.in_use() from None
            raise StateError(
                f"{folder}: the state cannot be kept here: {error.strerror}. Set `state` to a folder that is writable."
            ) from None

    def unlock(self) -> None:
        if self._locked_folder is not None:
            os.close(self._locked_folder)
            self._locked_folder = None

    def in_use(self) -> StateError:
        return StateError(
            f"{self}: the state is in use: another `recallwatch run` holds its lock, and a state has one writer. "
            "Stop that one, or give this one its own `state`. `history` works beside it."
        )
