"""The headers of all HTTP responses, and the sending of bodies that are already complete."""

import base64
import hashlib
from contextlib import suppress
from urllib.parse import quote

from aiohttp import web

from monitor.daemon.response_cache import Body
from monitor.report.html import render_template

BLOCK_BYTES = 256_000
HTML = "text/html; charset=utf-8"
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(render_template("page/live.js").encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        f"script-src 'sha256-{_SCRIPT_HASH}'; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Server": "recallwatch",
}


def plain(status: int, text: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(status=status, text=f"{text}\n", headers=_HEADERS | (headers or {}))


def own_address(request: web.BaseRequest) -> str:
    """A relative URL, so that it works under a proxy's path prefix and cannot point to another site."""
    query = quote(request.rel_url.raw_query_string, safe="%&=+/:,@", errors="surrogateescape")
    return f"?{query}" if query else f"./{request.rel_url.name}"


def takes_gzip(request: web.BaseRequest) -> bool:
    offers = (
        offer.partition(";q=") for offer in request.headers.get("Accept-Encoding", "").replace(" ", "").split(",")
    )
    return any(name.lower() == "gzip" and (not weight or weight.strip("0.")) for name, _, weight in offers)


def response_to(request: web.BaseRequest, content_type: str) -> web.StreamResponse:
    """Its body must be gzipped if the client takes that."""
    encoding = {"Content-Encoding": "gzip"} if takes_gzip(request) else {}
    return web.StreamResponse(headers=_HEADERS | {"Content-Type": content_type, "Vary": "Accept-Encoding"} | encoding)


async def send(
    request: web.BaseRequest, body: Body, content_type: str, headers: dict[str, str] | None = None, status: int = 200
) -> web.StreamResponse:
    """In blocks, so that a client which does not read costs one block and not a copy of the body."""
    response = response_to(request, content_type)
    response.set_status(status)
    response.headers.update(headers or {})
    content = memoryview(body.gzipped if takes_gzip(request) else body.plain)
    response.content_length = len(content)
    with suppress(ConnectionError):
        await response.prepare(request)
        for start in range(0, 0 if request.method == "HEAD" else len(content), BLOCK_BYTES):
            await response.write(content[start : start + BLOCK_BYTES])
    return response
