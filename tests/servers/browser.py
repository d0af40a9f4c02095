"""Headless browsers, which can reach only loopback and local files."""

import base64
import os
import re
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By

from tests.servers.network import HOST, wait_until
from tests.servers.programs import is_root, require, run

# Selenium is given its programs. It must neither download any nor send statistics.
os.environ |= {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}

# Names for loopback. Browsers trust 127.0.0.1 as if it had TLS, and treat these as two ordinary sites.
SITE, OTHER_SITE = "recallwatch.test", "chat.test"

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
    f"--host-resolver-rules=MAP {SITE} {HOST}, MAP {OTHER_SITE} {HOST}, MAP * ~NOTFOUND, EXCLUDE {HOST}",
    *(["--no-sandbox"] if is_root() else []),  # Its sandbox refuses to start as root.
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
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
            return run("chromium", *FLAGS, f"--user-data-dir={profile}", *flags, _url(page))


class Browser:
    """`with Browser("firefox") as browser` stays open, to be used as a person would. `driver` is Selenium's.

    Elements are named by CSS selectors. A change of `dark` or `scripts` starts it anew, with an empty profile.
    """

    def __init__(self, name="chromium"):
        self.name, self.driver, self._settings = name, None, None
        self._running = ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._running.close()

    def open(self, page, width=1280, height=900, *, dark=False, scripts=True):
        if self._settings != (dark, scripts):
            self._running.close()
            start = {"chromium": self._start_chromium, "firefox": self._start_firefox}[self.name]
            self.driver, self._settings = self._running.enter_context(start(dark, scripts)), (dark, scripts)
        self.driver.get("about:blank")  # else an address that differs only in its fragment would not be loaded
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)
        self.driver.get(_url(page))
        return self

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.find(selector).click()

    def follow(self, text):
        """Clicks the first link that has this text in it."""
        self.driver.find_element(By.PARTIAL_LINK_TEXT, text).click()

    def keys(self, *keys):
        """Types where the focus is. Selenium's `Keys` names Tab, Enter and the like."""
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def run(self, script, *arguments):
        """The script is the body of a function. It runs even where the page's own scripts are off."""
        return self.driver.execute_script(script, *arguments)

    def text(self, selector="body"):
        """What can be read in the first such element, or nothing if there is none or the page is just being left."""
        try:
            return self.run("return document.querySelector(arguments[0])?.innerText", selector) or ""
        except WebDriverException as error:
            if re.search("unloaded|navigat|context", error.msg or ""):
                return ""
            raise

    def wait_for(self, text, selector="body", timeout=30):
        wait_until(lambda: text in self.text(selector), timeout, what=f"{text!r} in {selector}")

    def screenshot(self, out):
        """Of the whole page, however long."""
        tab = self.driver.current_window_handle
        image = self.driver.browsing_context.capture_screenshot(context=tab, origin="document")
        Path(out).write_bytes(base64.b64decode(image))
        return Path(out)

    def _start_chromium(self, dark, scripts):
        options = _options(webdriver.ChromeOptions(), "chromium")
        for flag in (*FLAGS, f"--blink-settings=preferredColorScheme={0 if dark else 1}"):
            options.add_argument(flag)
        if not scripts:
            options.add_experimental_option("prefs", {"profile.managed_default_content_settings.javascript": 2})
        return webdriver.Chrome(options, webdriver.ChromeService(str(require("chromedriver"))))

    def _start_firefox(self, dark, scripts):
        # All but loopback goes to a proxy, whose port is ours and takes no connection.
        dead_end = self._running.enter_context(socket.socket())
        dead_end.bind((HOST, 0))
        preferences = {
            "network.proxy.type": 1,
            "network.proxy.socks": HOST,
            "network.proxy.socks_port": dead_end.getsockname()[1],
            "network.proxy.socks5_remote_dns": True,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "network.proxy.no_proxies_on": f"{SITE},{OTHER_SITE}",
            "network.dns.forceResolve": HOST,
            "network.trr.mode": 5,  # no DNS over HTTPS
            "devtools.jsonview.enabled": False,
            "layout.css.prefers-color-scheme.content-override": 0 if dark else 1,
            "javascript.enabled": scripts,
        }
        options = _options(webdriver.FirefoxOptions(), "firefox-esr")
        options.add_argument("--headless")
        for name, value in preferences.items():
            options.set_preference(name, value)
        return webdriver.Firefox(options, webdriver.FirefoxService(str(require("geckodriver"))))


def _options(options, program):
    options.binary_location = str(require(program))
    options.enable_bidi = True
    return options


def _url(page):
    return page.resolve().as_uri() if isinstance(page, Path) else page
