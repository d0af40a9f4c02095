"""A browser cannot send a bearer token, so a form trades the token for a cookie.

The cookie is its expiry, signed with the token. Nothing is stored, so it holds on any daemon with that token.
"""

import hashlib
import hmac
import re
import time
from urllib.parse import parse_qs

from aiohttp import web

from monitor.daemon.response_cache import Body
from monitor.daemon.responses import HTML, own_address, plain, send
from monitor.report.html import render_template

_DAYS = 30
_SECONDS = _DAYS * 86_400
_FORM_BYTES = 32_000


class SignIn:
    def __init__(self, token: str) -> None:
        self._expected = fingerprint(token)
        # Slow to derive, so that a cookie is of little help in guessing a weak token.
        self._key = hashlib.pbkdf2_hmac("sha256", self._expected, b"recallwatch sign-in", 100_000)
        # Cookies ignore ports, so daemons on one host with different tokens need different names.
        self._cookie_name = f"recallwatch-{self._signature('name')[:8]}"

    def has_cookie(self, request: web.BaseRequest) -> bool:
        cookies = "; ".join(request.headers.getall("Cookie", ()))
        return any(
            hmac.compare_digest(signature, self._signature(expiry)) and time.time() < int(expiry)
            for expiry, signature in re.findall(rf"{self._cookie_name}=([0-9]+)\.([0-9a-f]+)", cookies)
        )

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        """The form takes the place of whatever was asked for, and is posted to that same address."""
        if request.method == "POST" and hmac.compare_digest(fingerprint(await _posted_token(request)), self._expected):
            return plain(303, "Signed in.", {"Location": own_address(request), "Set-Cookie": self._cookie(request)})
        form = render_template("page/sign_in.html", refused=request.method == "POST", days=_DAYS)
        return await send(
            request, Body.of(form.encode()), HTML, {"WWW-Authenticate": 'Bearer realm="recallwatch"'}, 401
        )

    def _cookie(self, request: web.BaseRequest) -> str:
        """Without a Path, the cookie stays under a proxy's prefix. SameSite=Lax lets links from other sites work."""
        expiry = str(int(time.time()) + _SECONDS)
        cookie = f"{self._cookie_name}={expiry}.{self._signature(expiry)}; Max-Age={_SECONDS}; HttpOnly; SameSite=Lax"
        over_tls = request.secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")
        return f"{cookie}; Secure" if over_tls else cookie

    def _signature(self, text: str) -> str:
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()


def is_from_a_person(request: web.BaseRequest) -> bool:
    """Some HTTP libraries ask for HTML by default, but only browsers ask for XHTML."""
    accepted = request.headers.get("Accept", "")
    if request.path == "/":
        return "text/html" in accepted or request.method == "POST"
    return "application/xhtml+xml" in accepted


async def _posted_token(request: web.BaseRequest) -> str:
    if not 0 < (request.content_length or 0) <= _FORM_BYTES or "Content-Encoding" in request.headers:
        return ""
    return parse_qs((await request.read()).decode(errors="replace")).get("token", [""])[0].strip()


def fingerprint(credentials: str) -> bytes:
    """A fixed-length digest, so that the time a comparison takes does not reveal the secret's length."""
    return hashlib.sha256(credentials.encode(errors="surrogateescape")).digest()
