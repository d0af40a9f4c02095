"""The HTTP paths, and their answers."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from monitor.daemon.access import Access
from monitor.daemon.response_cache import Body, Edition, ResponseCache
from monitor.daemon.responses import plain, send
from monitor.daemon.results_api import ResultsApi
from monitor.prometheus.exposition import CONTENT_TYPE
from monitor.refresh.snapshot import Snapshot

_PATHS = ("/metrics", "/api/v1/results", "/", "/-/healthy", "/-/ready")

RenderPage = Callable[[Snapshot, Mapping[str, str]], str]


class Routes:
    def __init__(self, responses: ResponseCache, access: Access, render_page: RenderPage) -> None:
        self.access = access
        self._responses, self._render_page = responses, render_page
        self._results = ResultsApi()
        self._pages = ThreadPoolExecutor(1, "page")  # a page can take seconds, which no scrape should wait for

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        path, edition = request.path, self._responses.edition
        if path not in _PATHS:
            return plain(404, f"Not found. Try {', '.join(_PATHS)}.")
        if request.method not in ("GET", "HEAD"):
            return plain(405, "Only GET and HEAD.", {"Allow": "GET, HEAD"})
        if edition is None:
            return plain(503, "The results could not be rendered. The log says why.")
        if path == "/-/healthy":
            return plain(200, "Healthy.")
        if path == "/-/ready":
            return plain(200, "Ready.") if edition.ready else plain(503, "The first refresh is under way.")
        if not self.access.allows(request.headers.get("Authorization", "")):
            return plain(401, "Unauthorized.", {"WWW-Authenticate": f'{self.access.scheme} realm="recallwatch"'})
        if path == "/metrics":
            return await send(request, edition.metrics, CONTENT_TYPE)
        if path == "/":
            page = await asyncio.get_running_loop().run_in_executor(self._pages, self._page, edition, request.query)
            return await send(request, page, "text/html; charset=utf-8")
        return await self._results.answer(request, edition.snapshot)

    def close(self) -> None:
        self._pages.shutdown(wait=False, cancel_futures=True)
        self._results.close()

    def _page(self, edition: Edition, query: Mapping[str, str]) -> Body:
        return Body.of(self._render_page(edition.snapshot, query).encode(errors="replace"))
