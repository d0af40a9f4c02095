"""Listing and fetching objects. The endpoint and credentials come from the standard AWS variables and files."""

import os
import time
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from monitor.errors import InputError, SourceError, keep_secret
from monitor.sources.connection import interruptible
from monitor.sources.files.names import WILDCARD, is_data, is_hidden
from monitor.sources.files.table_folders import refuse_delta_table
from monitor.sources.relation import File
from monitor.windows import to_micros

_CLIENT = {"connect_timeout": 5, "read_timeout": 20, "retries": {"total_max_attempts": 2, "mode": "standard"}}
_AT_ONCE = 16


def list_objects(url: str, place: str, seconds: float) -> list[File]:
    deadline = time.monotonic() + seconds
    path = url.removeprefix("s3://").rstrip("/")
    start = WILDCARD.split(path)[0]
    if not start or ("/" not in start and start != path):
        raise InputError(f"{place}: {url} does not name a bucket. Write s3://bucket/folder/.")
    with _client(url, place) as s3:
        found = _wait(s3, s3._find(path, detail=True), deadline)
        is_glob = not found and start != path
        if is_glob:
            found = _wait(s3, s3._glob(path, detail=True), deadline)
            for folder in [key for key, entry in found.items() if entry["type"] == "directory"]:
                found |= _wait(s3, s3._find(folder, detail=True), deadline)
    if any(key.startswith(f"{path}/_delta_log/") for key in found):
        refuse_delta_table(url, place)
    named = path.split("/")
    return [
        File(f"s3://{key}", entry["size"], to_micros(entry["LastModified"]), entry.get("ETag", ""))
        for key, entry in found.items()
        if entry["type"] == "file" and not key.endswith("/")
        if key == path or is_data(key.rpartition("/")[2], matched=is_glob)
        if not any(is_hidden(folder) and folder not in named for folder in key.split("/")[:-1])
    ]


def download(url: str, files: Sequence[File], paths: Sequence[str], place: str, seconds: float) -> None:
    import asyncio

    async def fetch_all(s3: Any) -> None:
        waiting = zip(files, paths, strict=True)

        async def fetch() -> None:
            for file, path in waiting:
                await s3._get_file(file.name, path)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(_AT_ONCE):
                    group.create_task(fetch())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    with _client(url, place) as s3:
        _wait(s3, fetch_all(s3), time.monotonic() + seconds)


def _wait(s3: Any, work: Coroutine[Any, Any, Any], deadline: float) -> Any:
    """Only the coroutines behind s3fs's methods can be stopped, or given a time limit that covers their retries."""
    import asyncio

    future = asyncio.run_coroutine_threadsafe(work, s3.loop)

    def stop() -> None:
        future.cancel()

    interruptible.add(stop)
    try:
        return future.result(deadline - time.monotonic())
    finally:
        stop()
        interruptible.discard(stop)


@contextmanager
def _client(url: str, place: str) -> Iterator[Any]:
    try:
        import s3fs
    except ImportError:
        raise InputError(f"{place}: s3:// needs a driver. Install it with: pip install 'recallwatch[s3]'") from None
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        keep_secret(os.environ.get(name, ""))
    try:
        # A new client each time takes up rotated credentials.
        s3 = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True, config_kwargs=_CLIENT)
        s3.retries = 2
        yield s3
    except Exception as error:  # botocore, aiohttp and s3fs share no base class
        cause = str(error).rstrip(".")[:300] or "it did not answer within `timeout`"
        raise SourceError(
            f"{place}: {url} cannot be read: {cause}. Check the bucket, AWS_ENDPOINT_URL and the AWS credentials."
        ) from None
