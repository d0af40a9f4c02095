"""What all HTTP answers share, and the sending of those that are whole beforehand."""

from contextlib import suppress

from aiohttp import web

from monitor.daemon.response_cache import Body

BLOCK_BYTES = 256_000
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


def plain(status: int, text: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(status=status, text=f"{text}\n", headers=_HEADERS | (headers or {}))


def takes_gzip(request: web.BaseRequest) -> bool:
    offers = (
        offer.partition(";q=") for offer in request.headers.get("Accept-Encoding", "").replace(" ", "").split(",")
    )
    return any(name.lower() == "gzip" and (not weight or weight.strip("0.")) for name, _, weight in offers)


def response_to(request: web.BaseRequest, content_type: str) -> web.StreamResponse:
    """Its body must be gzipped if the client takes that."""
    encoding = {"Content-Encoding": "gzip"} if takes_gzip(request) else {}
    return web.StreamResponse(headers=_HEADERS | {"Content-Type": content_type, "Vary": "Accept-Encoding"} | encoding)


async def send(request: web.BaseRequest, body: Body, content_type: str) -> web.StreamResponse:
    """In blocks, so that a client which does not read costs one block and not a copy of the body."""
    response = response_to(request, content_type)
    content = memoryview(body.gzipped if takes_gzip(request) else body.plain)
    response.content_length = len(content)
    with suppress(ConnectionError):
        await response.prepare(request)
        for start in range(0, len(content) if request.method == "GET" else 0, BLOCK_BYTES):
            await response.write(content[start : start + BLOCK_BYTES])
    return response
