"""Objects in a bucket of any cloud, through fsspec."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from monitor.errors import InputError, SourceError, keep_secret
from monitor.sources.extras import missing_extra
from monitor.sources.files.names import WILDCARD
from monitor.sources.relation import File
from monitor.sources.storage import parents
from monitor.sources.storage.clouds import CLOUDS
from monitor.sources.storage.interface import Denied, Folder
from monitor.sources.waiting import in_background, wait_for
from monitor.windows import to_micros

_AT_ONCE = 16


class Bucket:
    """It remembers what it has listed, so it serves one listing or one read."""

    def __init__(self, url: str, place: str, deadline: float) -> None:
        scheme, _, host = url.partition("://")
        self._url, self._place, self._deadline = url, place, deadline
        self._bucket, _, account_host = host.partition("@")  # as Azure has it: container@account.dfs.core.windows.net
        if scheme not in CLOUDS:
            raise InputError(f"{place}: files at {scheme}:// cannot be read.")
        if not self._bucket or WILDCARD.search(host):
            raise InputError(f"{place}: {url} does not name a bucket. Write {scheme}://bucket/folder/.")
        self._cloud = CLOUDS[scheme]
        self._folders: dict[str, Folder] = {}
        self._files: dict[str, File] = {}
        self._listed_deeply: set[str] = set()
        for variable in self._cloud.secrets:
            keep_secret(os.environ.get(variable, ""))
        with self._explaining(url):
            # Looking for credentials may wait for the network.
            self._client = wait_for(in_background(lambda: self._cloud.connect(account_host.split(".")[0])), deadline)

    def folder(self, name: str, *, deep: bool = False) -> Folder:
        if self._listed_deeply.isdisjoint((name, *parents(name))) and (deep or name not in self._folders):
            self._list(name, deep)
        return self._folders.get(name, Folder())

    def has_folder(self, name: str) -> bool:
        return self.folder(name) != Folder()

    def file(self, name: str) -> File | None:
        if name not in self._files and name != self._url:
            with self._explaining(name), suppress(FileNotFoundError):
                entry = self._run(self._client._info(self._key(name)))
                if entry["type"] == "file" and not entry["name"].endswith("/"):
                    self._files[name] = self._file(name, entry)
        return self._files.get(name)

    def resolved(self, name: str) -> str:
        return name

    def read(self, names: Sequence[str]) -> list[bytes]:
        contents = self._for_each(names, lambda name: self._client._cat_file(self._key(name)))
        return [contents[name] for name in names]

    def fetch(self, paths: Mapping[str, str]) -> None:
        self._for_each(paths, lambda name: self._client._get_file(self._key(name), paths[name]))

    def _key(self, name: str) -> str:
        return self._bucket + name.removeprefix(self._url)

    def _file(self, name: str, entry: Mapping[str, Any]) -> File:
        modified, etag = entry[self._cloud.modified_key], entry.get(self._cloud.etag_key, "")
        return File(name, entry["size"], to_micros(modified), str(etag))

    def _list(self, folder: str, deep: bool) -> None:
        entries: Iterable[Mapping[str, Any]] = ()
        with self._explaining(folder), suppress(FileNotFoundError):
            if deep:
                entries = self._run(self._client._find(self._key(folder), detail=True)).values()
            else:
                entries = self._run(self._client._ls(self._key(folder), detail=True))
        self._folders[folder] = Folder()
        if deep:
            self._listed_deeply.add(folder)
        for entry in entries:
            name = self._url + entry["name"].removeprefix(self._bucket)
            is_file = entry["type"] == "file" and not name.endswith("/")
            if is_file:
                self._files[name] = self._file(name, entry)
            name = name.rstrip("/")
            while name.startswith(f"{folder}/"):
                name, _, last = name.rpartition("/")
                holder = self._folders.setdefault(name, Folder())
                (holder.files if is_file else holder.folders).add(last)
                is_file = False

    def _for_each(self, names: Iterable[str], request: Callable[[str], Awaitable[Any]]) -> dict[str, Any]:
        waiting, answers = iter(names), {}

        async def take_turns() -> None:
            for name in waiting:
                with self._explaining(name):
                    answers[name] = await request(name)

        async def request_all() -> None:
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(_AT_ONCE):
                        group.create_task(take_turns())
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

        with self._explaining(self._url):
            self._run(request_all())
        return answers

    def _run(self, work: Coroutine[Any, Any, Any]) -> Any:
        """Only the coroutines behind fsspec's methods can be stopped, or given a limit that covers their retries."""
        return wait_for(asyncio.run_coroutine_threadsafe(work, self._client.loop), self._deadline)

    @contextmanager
    def _explaining(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except ImportError:
            raise missing_extra(self._place, self._url, self._cloud.extra) from None
        except Exception as error:  # the clouds' libraries share no base class
            cause = str(error).split("\n")[0].rstrip(".")[:300] or "it did not answer within `timeout`"
            is_denied = isinstance(error, PermissionError) or getattr(error, "status_code", None) == 403
            kind = Denied if is_denied or cause.startswith("Forbidden") else SourceError  # gcsfs says it in words
            raise kind(f"{self._place}: {name} cannot be read: {cause}. {self._cloud.advice}") from None
