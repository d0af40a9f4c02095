"""URLs that hold secrets."""

import re
from urllib.parse import quote, unquote

from pydantic import ValidationInfo

from monitor.errors import keep_secret

# Greedy up to the last @, since people paste passwords as they are.
_CREDENTIALS = re.compile(r"(?P<user>[\w+.-]+://[^:/?#]*):(?P<password>.*)@(?P<rest>[^@]*)", re.DOTALL)
_USER_IN_QUERY = re.compile(r"[\w+.-]+://[\w.-]*:[0-9]+/[^@]*[?;][^@]*=")
_ENCODED = re.compile(r"(?:[^%@#/? ]|%[0-9a-fA-F]{2})*")
_SECRET_PARAMETER = re.compile(r"[?&;][\w.-]*(?:password|passwd|pwd|token|secret|key)=([^&;]+)", re.IGNORECASE)


def settle_url(url: str, info: ValidationInfo) -> str:
    """A URL of a config, as drivers take it. SQLite's file starts at the config's folder."""
    if file := re.fullmatch(r"(sqlite(?:\+\w+)?:///)(.+)", url):
        return f"{file[1]}{(info.context or {})['folder'] / file[2]}"
    return normalise_url(url)


def normalise_url(url: str) -> str:
    """The URL with its password percent-encoded. Its secrets are hidden from all messages from now on."""
    for secret in _SECRET_PARAMETER.findall(url):
        keep_secret(secret)
        keep_secret(unquote(secret))
    found = _CREDENTIALS.fullmatch(url)
    if not found or _USER_IN_QUERY.match(url):
        return url
    written = found["password"]
    password = unquote(written) if _ENCODED.fullmatch(written) else written
    encoded = quote(password, safe="")
    for form in (written, password, encoded):
        keep_secret(form)
    return f"{found['user']}:{encoded}@{found['rest']}"
