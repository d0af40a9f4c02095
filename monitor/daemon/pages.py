"""The status page over HTTP. All viewers of one address share the same render.

An open page polls its own address with the tag of what it shows (templates/page/live.js). The answer is 200 with a
newer page, 204 if there is none, or 202 while one is being made, so that a slow render is not taken for a lost daemon.
"""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from aiohttp import web

from monitor.daemon.logs import log_fault
from monitor.daemon.response_cache import Body, Edition
from monitor.daemon.responses import HTML, own_address, plain, send
from monitor.refresh.snapshot import Snapshot

POLL_HEADER = "Recallwatch-Shown"
_TAG_HEADER, _AGE_HEADER = "Recallwatch-Page", "Recallwatch-Age"
_ADDRESSES = 64
_POLL_WAIT_SECONDS = 1
_FRESH_SECONDS = 10
_PENDING = re.compile(r"<[^<>]*\sdata-pending[\s=>]")

RenderPage = Callable[[Snapshot, Mapping[str, str]], str]


@dataclass(frozen=True)
class _Render:
    body: Body | None  # None if it failed
    tag: str
    edition: int
    asked: float
    finished: float
    cpu_seconds: float
    is_pending: bool

    def is_due(self, last_news: int) -> bool:
        """Whether to render again: within 3 seconds if the results changed, else within 30.

        Costly pages wait longer.
        """
        waited = time.monotonic() - self.finished
        if last_news > self.edition or self.is_pending or self.body is None:
            return waited >= min(max(5 * self.cpu_seconds, 1), 3)
        return waited >= min(max(50 * self.cpu_seconds, _FRESH_SECONDS), 30)


@dataclass
class _View:
    """The page at one address."""

    query: Mapping[str, str]
    newest: _Render | None = None
    rendering: asyncio.Task[_Render] | None = None


class Pages:
    def __init__(self, render_page: RenderPage) -> None:
        self._render_page = render_page
        self._views: dict[str, _View] = {}  # least recently requested first
        self._thread = ThreadPoolExecutor(1, "page")  # a page can take seconds, which no scrape should wait for

    async def answer(self, request: web.BaseRequest, edition: Edition) -> web.StreamResponse:
        if not (view := self._view(request)):
            return unavailable(request, 503, "Too many pages are being made.")
        shown = request.headers.get(POLL_HEADER)
        render = await (self._for_visit(view, edition) if shown is None else self._for_poll(view, edition, shown))
        if render is None:
            return plain(202, "The page is being made.", {_TAG_HEADER: "none"})
        headers = {_TAG_HEADER: render.tag, _AGE_HEADER: f"{time.monotonic() - render.asked:.0f}"}
        if render.body is None:
            return unavailable(request, 500, "This page could not be made. The daemon's log says why.", headers)
        if render.tag == shown:
            return plain(204, "", headers)
        return await send(request, render.body, HTML, headers)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _view(self, request: web.BaseRequest) -> _View | None:
        address = request.rel_url.raw_query_string
        if address not in self._views and len(self._views) >= _ADDRESSES:
            idle = [other for other, view in self._views.items() if not view.rendering]
            if not idle:
                return None
            del self._views[idle[0]]
        view = self._views.pop(address, _View(request.query))
        self._views[address] = view
        return view

    async def _for_visit(self, view: _View, edition: Edition) -> _Render:
        """A render that is at least as new as a scrape at the same moment would be."""
        render = view.newest
        if render and render.is_due(edition.number):
            render = None
        while render is None or render.edition < edition.number:
            render = await asyncio.shield(self._start(view, edition))
        return render

    async def _for_poll(self, view: _View, edition: Edition, shown: str) -> _Render | None:
        last_news = edition.last_news.get(view.query.get("model", ""), max(edition.last_news.values()))
        before = view.newest
        if before and not before.is_due(last_news):
            return before
        rendering = self._start(view, edition)
        await asyncio.wait([rendering], timeout=_POLL_WAIT_SECONDS)
        if rendering.done():
            return rendering.result()
        # Send the last render. Otherwise a tab would never get a page if every render were out of date once finished.
        if before and before.tag != shown and time.monotonic() - before.finished < _FRESH_SECONDS:
            return before
        return None

    def _start(self, view: _View, edition: Edition) -> asyncio.Task[_Render]:
        async def render() -> _Render:
            loop = asyncio.get_running_loop()
            view.newest = await loop.run_in_executor(self._thread, self._render, view, edition, time.monotonic())
            view.rendering = None
            return view.newest

        view.rendering = view.rendering or asyncio.create_task(render())
        return view.rendering

    def _render(self, view: _View, edition: Edition, asked: float) -> _Render:
        began = time.thread_time()
        try:
            html = self._render_page(edition.snapshot, view.query)
            body = Body.of(html.encode(errors="replace"))
        except Exception as error:
            html, body = "", None
            if view.newest is None or view.newest.body:  # once, since open tabs keep asking
                log_fault("The status page could not be made", error, model=view.query.get("model", "")[:80])
        tag = hashlib.sha256(body.plain).hexdigest()[:16] if body else "none"
        is_pending = bool(_PENDING.search(html))
        return _Render(body, tag, edition.number, asked, time.monotonic(), time.thread_time() - began, is_pending)


def unavailable(
    request: web.BaseRequest, status: int, text: str, headers: dict[str, str] | None = None
) -> web.Response:
    """A browser that gets this in place of the page tries again by itself."""
    return plain(status, text, {"Refresh": f"5; url={own_address(request)}"} | (headers or {}))
