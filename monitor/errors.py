"""Errors that reach users as one message, and the removal of secrets and control characters from what they read."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_secrets: set[str] = set()


def keep_secret(secret: str) -> None:
    """Have `redact` hide this text from now on."""
    if secret:
        _secrets.add(secret)


@contextmanager
def hiding(texts: set[str]) -> Iterator[None]:
    """Have `redact` also hide these inside the block, for errors that people other than the config's owner read."""
    added = texts - _secrets
    _secrets.update(added)
    try:
        yield
    finally:
        _secrets.difference_update(added)


def redact(text: str) -> str:
    """Drivers quote connection strings in their errors, so outside text passes through here."""
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot steer the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points to the nearest valid name, or lists the first of them."""
    names = list(known)
    by_folded = {other.casefold(): other for other in names}
    if nearest := difflib.get_close_matches(name[:200].casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = ", ".join(other[:60] for other in names[:20])
    return f"Choose from: {listed}{', ...' if len(names) > 20 else ''}."


def causes_of(error: BaseException) -> list[BaseException]:
    """The error and those that led to it, hidden ones too."""
    found = [error]
    while (cause := found[-1].__cause__ or found[-1].__context__) is not None and cause not in found:
        found.append(cause)
    return found


class RecallwatchError(Exception):
    """A fault with a known cause: shown without a traceback, with exit status 2."""

    def __str__(self) -> str:
        return redact(super().__str__())


class InputError(RecallwatchError):
    """Bad config, arguments or data. The message names the place and the fix.

    `example` quotes the data. It goes to the terminal and the log, never over HTTP.
    """

    def __init__(self, message: str, example: str = "") -> None:
        super().__init__(f"{message} {example}".rstrip())
        self.summary = redact(message)


class SourceError(InputError):
    """A source could not be reached or read; it may work later."""


class StateError(RecallwatchError):
    """The state could not be opened or written."""


class RowStoreError(RecallwatchError):
    """The row store cannot be used. The message is safe to show over HTTP."""


class RowStoreDamaged(RowStoreError):
    """A file of the row store is missing, or is not as it was written."""
