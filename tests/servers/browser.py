"""Headless Chromium, which can reach only loopback and local files."""

import tempfile
from pathlib import Path

from tests.servers.network import HOST
from tests.servers.programs import is_root, run

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--hide-scrollbars",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]


class Chromium:
    """A page is a URL, or the `Path` of a file. Each call starts a browser with an empty profile."""

    def dom(self, page):
        """The document's HTML after it has loaded and its scripts have run."""
        return self._open(page, "--dump-dom")

    def screenshot(self, page, out, width=1280, height=900):
        self._open(page, f"--screenshot={out}", f"--window-size={width},{height}")
        return Path(out)

    def pdf(self, page, out):
        self._open(page, f"--print-to-pdf={out}", "--no-pdf-header-footer")
        return Path(out)

    def _open(self, page, *flags):
        url = page.resolve().as_uri() if isinstance(page, Path) else page
        sandbox = ["--no-sandbox"] if is_root() else []  # Its sandbox refuses to start as root.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
            return run("chromium", *FLAGS, *sandbox, f"--user-data-dir={profile}", *flags, url)
