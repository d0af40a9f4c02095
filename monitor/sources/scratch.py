"""Private temporary folders for spills and copies of rows, and the removal of those that a killed process left.

A process holds a lock on each of its folders. The system ends the lock with the process, however that ends.
"""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

_PREFIX = "recallwatch-scratch-"
_NAME = re.compile(_PREFIX + "[0-9a-f]{32}")


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Most reads put nothing in it, so a full disk must not stop them."""
    remove_abandoned_folders()
    with ExitStack() as stack:
        folder = os.devnull
        with suppress(OSError):
            folder = str(_new_locked_folder(stack))
        yield folder


@cache
def remove_abandoned_folders() -> None:
    """Once in a process."""
    with suppress(OSError), os.scandir(tempfile.gettempdir()) as entries:
        for folder in [Path(entry) for entry in entries if _NAME.fullmatch(entry.name)]:
            with suppress(OSError), _opened(folder) as descriptor:
                if os.fstat(descriptor).st_uid == os.geteuid():
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # fails while its process lives
                    shutil.rmtree(folder)


def _new_locked_folder(stack: ExitStack) -> Path:
    while True:
        folder = Path(tempfile.gettempdir(), _PREFIX + os.urandom(16).hex())
        folder.mkdir(mode=0o700)
        with suppress(FileNotFoundError):
            descriptor = stack.enter_context(_opened(folder))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            with suppress(OSError):  # on a file system without locks, no other process gets one either
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        if folder.exists():  # until it was locked, another process could take it for abandoned
            return folder


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
