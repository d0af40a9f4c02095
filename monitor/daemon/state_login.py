"""Takes up a new password for a state in PostgreSQL.

Only new connections use it. Open ones stay open, so the state's lock is kept.
"""

from typing import Any

from sqlalchemy import URL, Engine, event, make_url
from sqlalchemy.exc import ArgumentError


class StateLogin:
    def __init__(self, state: str) -> None:
        self._state, self._first = state, _url(state)
        self._password = self._first and _password(self._first)
        if self._first:
            # On all engines, since the writer and its page reader each have one.
            event.listen(Engine, "do_connect", self._log_in)

    def is_same_state(self, state: str) -> bool:
        first, url = self._first, _url(state)
        return _without_password(first) == _without_password(url) if first and url else state == self._state

    def take_password(self, state: str) -> None:
        if url := _url(state):
            self._password = _password(url)

    def close(self) -> None:
        if self._first:
            event.remove(Engine, "do_connect", self._log_in)

    def _log_in(self, _dialect: Any, _record: Any, _arguments: Any, options: dict[str, Any]) -> None:
        if self._first and self._password:
            place = self._first.translate_connect_args(username="user", database="dbname", password=None)
            if place.items() <= options.items():
                options["password"] = self._password


def _url(state: str) -> URL | None:
    """None for a folder, and for a URL that the state itself will refuse."""
    try:
        return make_url(state) if "://" in state else None
    except (ArgumentError, ValueError):
        return None


def _password(url: URL) -> str | None:
    return url.normalized_query.get("password", (url.password,))[-1]


def _without_password(url: URL) -> URL:
    return url.set(password="").difference_update_query(["password"])
