"""A receiver that keeps what Alertmanager posts to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers.network import HOST, wait_until


class Webhook:
    def __enter__(self):
        self.payloads = []
        self._server = ThreadingHTTPServer((HOST, 0), _Handler)
        self._server.payloads = self.payloads
        self.url = f"http://{HOST}:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def alerts(self, name=None, status=None):
        """The alerts received so far, oldest first. `status` is "firing" or "resolved"."""
        received = [alert for payload in self.payloads for alert in payload["alerts"]]
        return [
            alert
            for alert in received
            if name in (None, alert["labels"]["alertname"]) and status in (None, alert["status"])
        ]

    def wait_for(self, name, status="firing", timeout=60):
        """The newest such alert, as soon as there is one."""
        return wait_until(lambda: self.alerts(name, status), timeout, what=f"{name} to be {status}")[-1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.payloads.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        """Keep the test output quiet."""
