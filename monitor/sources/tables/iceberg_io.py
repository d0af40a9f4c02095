"""Lets pyiceberg read through a function of ours, so that one client and one login serve each cloud."""

import io
from collections.abc import Callable
from typing import NoReturn

from pyiceberg.io import FileIO, InputFile, InputStream, OutputFile


class StoredFile(InputFile):
    def __init__(self, location: str, read: Callable[[str], bytes]) -> None:
        super().__init__(location)
        self._read = read

    def __len__(self) -> int:
        return len(self._read(self.location))

    def exists(self) -> bool:
        raise io.UnsupportedOperation("Only the files that the metadata names are read.")

    def open(self, seekable: bool = True) -> InputStream:
        return io.BytesIO(self._read(self.location))


class StoredFiles(FileIO):
    def __init__(self, read: Callable[[str], bytes]) -> None:
        super().__init__()
        self._read = read

    def new_input(self, location: str) -> InputFile:
        return StoredFile(location, self._read)

    def new_output(self, location: str) -> NoReturn:
        raise io.UnsupportedOperation("Tables are only read.")

    def delete(self, location: str | InputFile | OutputFile) -> NoReturn:
        raise io.UnsupportedOperation("Tables are only read.")
