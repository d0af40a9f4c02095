"""Who may read over HTTP, and over what: authentication and TLS."""

import base64
import hashlib
import hmac
import ssl

from monitor.config import Config
from monitor.errors import InputError, keep_secret


class Access:
    def __init__(self, config: Config) -> None:
        self.tls = _context(config.tls.cert, config.tls.key) if config.tls else None
        self.scheme: str | None = None
        credentials = ""
        if (auth := config.auth) and auth.bearer_token:
            self.scheme, credentials = "Bearer", auth.bearer_token.strip()
        elif auth:
            self.scheme, credentials = "Basic", base64.b64encode(f"{auth.username}:{auth.password}".encode()).decode()
        keep_secret(credentials)
        self._expected = _fingerprint(credentials)

    def allows(self, authorization: str) -> bool:
        scheme, _, credentials = authorization.partition(" ")
        matches = hmac.compare_digest(_fingerprint(credentials.strip()), self._expected)
        return self.scheme is None or (matches and scheme.lower() == self.scheme.lower())


def _fingerprint(credentials: str) -> bytes:
    """Of one length, so that the time a comparison takes does not even tell how long the secret is."""
    return hashlib.sha256(credentials.encode(errors="surrogateescape")).digest()


def _context(cert: str, key: str) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")  # without a password, OpenSSL would ask at the terminal
    except OSError as error:
        raise InputError(
            f"tls: {cert} and {key} cannot be loaded: {error.strerror}. "
            "Give a PEM certificate and its private key, without a passphrase."
        ) from None
    return context
