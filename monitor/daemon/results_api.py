"""/api/v1/results: the JSON of the chosen models and windows, encoded as the client reads it."""

import asyncio
import zlib
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

from aiohttp import web

from monitor.daemon.logs import log_fault
from monitor.daemon.responses import BLOCK_BYTES, plain, response_to, takes_gzip
from monitor.errors import StateError, suggest
from monitor.memory import release_freed_memory
from monitor.refresh.snapshot import Snapshot
from monitor.report.json_results import json_pieces
from monitor.report.url_times import time_in
from monitor.windows import EARLIEST, LATEST, Span

_STREAMS = 8  # each stream holds a batch of summaries in memory
_PATIENCE_SECONDS = 2  # how long a client may stall while all streams are taken
_GZIP_FORMAT = 16 + zlib.MAX_WBITS

Blocks = Generator[bytes, None, None]


class ResultsApi:
    def __init__(self) -> None:
        # Encoding stays off the loop that answers scrapes. Clients take turns on this thread, a block at a time.
        self._encoder = ThreadPoolExecutor(1, "json")
        self._streams = asyncio.Semaphore(_STREAMS)

    async def answer(self, request: web.BaseRequest, snapshot: Snapshot) -> web.StreamResponse:
        if name := request.query.get("model"):
            if name not in snapshot.names:
                return plain(404, f"There is no model named {name!r}. {suggest(name, snapshot.names)}")
            snapshot = replace(
                snapshot,
                models=tuple(model for model in snapshot.models if model.name == name),
                unloaded=tuple(model for model in snapshot.unloaded if model.name == name),
            )
        try:
            ranges = {result.name: _range(request.query, result.config.timezone) for result in snapshot.models}
        except ValueError as error:
            return plain(400, str(error))
        blocks = _blocks(json_pieces(snapshot, health=True, ranges=ranges))
        if takes_gzip(request):
            blocks = _gzipped(blocks)
        async with self._streams:
            try:
                return await self._stream(request, blocks)
            finally:
                with suppress(RuntimeError):  # the daemon is stopping
                    self._encoder.submit(_free, blocks)

    def close(self) -> None:
        self._encoder.shutdown(wait=False, cancel_futures=True)

    async def _stream(self, request: web.BaseRequest, blocks: Blocks) -> web.StreamResponse:
        response = response_to(request, "application/json")
        try:
            block = await self._next(blocks)
            await response.prepare(request)
            while block is not None and request.method == "GET":
                await self._write(request, response, block)
                block = await self._next(blocks)
        except StateError as error:
            log_fault("The stored results could not be loaded", error)
            if not response.prepared:
                return plain(503, "The stored results could not be loaded. The log says why.")
            _break_off(request)
        except ConnectionError:
            _break_off(request)
        return response

    async def _next(self, blocks: Blocks) -> bytes | None:
        return await asyncio.get_running_loop().run_in_executor(self._encoder, next, blocks, None)

    async def _write(self, request: web.BaseRequest, response: web.StreamResponse, block: bytes) -> None:
        watch = asyncio.create_task(self._make_room(request))
        try:
            await response.write(block)
        finally:
            watch.cancel()

    async def _make_room(self, stalled: web.BaseRequest) -> None:
        """A client may be as slow as it likes, until its stream is needed."""
        while True:
            await asyncio.sleep(_PATIENCE_SECONDS)
            if self._streams.locked():
                _break_off(stalled)


def _range(query: Mapping[str, str], zone: ZoneInfo) -> Span:
    start, end = (time_in(query, key, zone) for key in ("from", "to"))
    chosen = Span(EARLIEST if start is None else start, LATEST if end is None else end)
    if chosen.end < chosen.start:
        raise ValueError("`to` is earlier than `from`.")
    return chosen


def _blocks(pieces: Iterable[bytes]) -> Blocks:
    pending = bytearray()
    for piece in pieces:
        pending += piece
        while len(pending) >= BLOCK_BYTES:
            yield bytes(pending[:BLOCK_BYTES])
            del pending[:BLOCK_BYTES]
    yield bytes(pending)


def _gzipped(blocks: Blocks) -> Blocks:
    compressor = zlib.compressobj(level=1, wbits=_GZIP_FORMAT)
    yield from map(compressor.compress, blocks)
    yield compressor.flush()


def _free(blocks: Blocks) -> None:
    blocks.close()
    release_freed_memory()


def _break_off(request: web.BaseRequest) -> None:
    """Aborts the connection, so that the client cannot mistake a partial response for a complete one."""
    if request.transport:
        request.transport.abort()
