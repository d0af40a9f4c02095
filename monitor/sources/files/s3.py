"""Listing and fetching objects. The endpoint and credentials come from the standard AWS variables and files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from monitor.errors import InputError, SourceError, keep_secret
from monitor.sources.files.names import WILDCARD, is_data, is_hidden, refuse_delta_table
from monitor.sources.relation import File
from monitor.windows import to_micros

_LISTING_SECONDS = 120
_CLIENT = {"connect_timeout": 5, "read_timeout": 20, "retries": {"total_max_attempts": 2, "mode": "standard"}}
_AT_ONCE = 16


def list_objects(url: str, place: str) -> list[File]:
    path = url.removeprefix("s3://").rstrip("/")
    start = WILDCARD.split(path)[0]
    if not start or ("/" not in start and start != path):
        raise InputError(f"{place}: {url} does not name a bucket. Write s3://bucket/folder/.")
    with _client(url, place) as s3:
        found = _wait(s3, s3._find, _LISTING_SECONDS, path, detail=True)
        is_glob = not found and start != path
        if is_glob:
            found = _wait(s3, s3._glob, _LISTING_SECONDS, path, detail=True)
            for folder in [key for key, entry in found.items() if entry["type"] == "directory"]:
                found |= _wait(s3, s3._find, _LISTING_SECONDS, folder, detail=True)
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
        _wait(s3, fetch_all, seconds, s3)


def _wait(s3: Any, work: Any, seconds: float, /, *arguments: Any, **options: Any) -> Any:
    """Only the coroutines behind s3fs's methods can be given a time limit that covers their retries."""
    from fsspec.asyn import sync

    return sync(s3.loop, work, *arguments, timeout=seconds, **options)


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
        cause = "it took too long" if isinstance(error, TimeoutError) else str(error).rstrip(".")[:300]
        raise SourceError(
            f"{place}: {url} cannot be read: {cause}. Check the bucket, AWS_ENDPOINT_URL and the AWS credentials."
        ) from None
