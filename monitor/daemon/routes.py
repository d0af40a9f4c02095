"""The HTTP paths, and their answers."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from aiohttp import web

from monitor.daemon.access import Access
from monitor.daemon.response_cache import Body, Edition, ResponseCache
from monitor.prometheus.exposition import CONTENT_TYPE
from monitor.report.page import render_page

_PATHS = ("/metrics", "/api/v1/results", "/", "/-/healthy", "/-/ready")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Server": "recallwatch",
}
_CHUNK_BYTES = 256_000


class Routes:
    def __init__(self, responses: ResponseCache, access: Access) -> None:
        self.access = access
        self._responses = responses
        # Pages and JSON can take seconds, so they are made away from the loop that answers scrapes, and apart.
        self._pages, self._json = ThreadPoolExecutor(1, "page"), ThreadPoolExecutor(1, "json")

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        path, edition = request.path, self._responses.edition
        if path not in _PATHS:
            return _plain(404, f"Not found. Try {', '.join(_PATHS)}.")
        if request.method not in ("GET", "HEAD"):
            return _plain(405, "Only GET and HEAD.", {"Allow": "GET, HEAD"})
        if edition is None:
            return _plain(503, "The results could not be rendered. The log says why.")
        if path == "/-/healthy":
            return _plain(200, "Healthy.")
        if path == "/-/ready":
            return _plain(200, "Ready.") if edition.ready else _plain(503, "The first refresh is under way.")
        if not self.access.allows(request.headers.get("Authorization", "")):
            return _plain(401, "Unauthorized.", {"WWW-Authenticate": f'{self.access.scheme} realm="recallwatch"'})
        if path == "/metrics":
            return await _send(request, edition.metrics, CONTENT_TYPE)
        render = asyncio.get_running_loop().run_in_executor
        if path == "/":
            page = await render(self._pages, _page, edition, dict(request.query))
            return await _send(request, page, "text/html; charset=utf-8")
        return await _send(request, await render(self._json, lambda: edition.results), "application/json")

    def close(self) -> None:
        for renderer in (self._pages, self._json):
            renderer.shutdown(wait=False, cancel_futures=True)


def _page(edition: Edition, query: dict[str, str]) -> Body:
    return Body.of(render_page(edition.snapshot, query).encode(errors="replace"))


def _plain(status: int, text: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(status=status, text=f"{text}\n", headers=_HEADERS | (headers or {}))


def _takes_gzip(request: web.BaseRequest) -> bool:
    offers = (
        offer.partition(";q=") for offer in request.headers.get("Accept-Encoding", "").replace(" ", "").split(",")
    )
    return any(name.lower() == "gzip" and (not weight or weight.strip("0.")) for name, _, weight in offers)


async def _send(request: web.BaseRequest, body: Body, content_type: str) -> web.StreamResponse:
    """In chunks, so that a client which does not read costs one chunk and not a copy of the body."""
    response = web.StreamResponse(headers=_HEADERS | {"Content-Type": content_type, "Vary": "Accept-Encoding"})
    content = memoryview(body.plain)
    if _takes_gzip(request):
        response.headers["Content-Encoding"], content = "gzip", memoryview(body.gzipped)
    response.content_length = len(content)
    with suppress(ConnectionError):
        await response.prepare(request)
        for start in range(0, len(content) if request.method == "GET" else 0, _CHUNK_BYTES):
            await response.write(content[start : start + _CHUNK_BYTES])
    return response
