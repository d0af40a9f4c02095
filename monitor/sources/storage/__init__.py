"""Where files are kept: on a disk or in an object store. A file's name is its absolute path or its URL."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from monitor.sources.storage.interface import Denied, Folder, Storage
from monitor.sources.storage.local import Disk

__all__ = ["Denied", "Folder", "Storage", "base_name", "is_remote", "parents", "reader", "storage_of", "top_of"]


def storage_of(name: str, place: str, deadline: float) -> Storage:
    """The deadline, by `time.monotonic`, is for an object store."""
    if not is_remote(name):
        return Disk()
    from monitor.sources.storage.objects import Bucket

    return Bucket(top_of(name), place, deadline)


def reader(place: str, deadline: float) -> Callable[[str], bytes]:
    """Reads small files, wherever they are."""
    storage_at = cache(lambda top: storage_of(top, place, deadline))
    return lambda name: storage_at(top_of(name)).read([name])[0]


def is_remote(name: str) -> bool:
    return "://" in name


def top_of(name: str) -> str:
    """The URL of the bucket. On a disk, the root folder, whose name is empty since no name ends with a slash."""
    return found[0] if (found := re.match(r"\w+://[^/]*", name)) else ""


def base_name(name: str) -> str:
    return name.rpartition("/")[2]


def parents(name: str) -> Iterator[str]:
    """The nearest first."""
    top = top_of(name)
    while len(name) > len(top):
        name = name.rpartition("/")[0]
        yield name
