"""An emulator of Google Cloud Storage, with one empty bucket. It checks no credentials."""

import sys
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from tests.servers.network import accepts_connections
from tests.servers.programs import require_driver
from tests.servers.server import Server


class GCS(Server):
    bucket = "recallwatch"

    @property
    def environment(self):
        return {"STORAGE_EMULATOR_HOST": f"http://{self.address}"}

    def put(self, key, content):
        """Store bytes in the bucket and return their gs:// URL."""
        if content.endswith(b"\r"):  # which the emulator would lose from a multipart upload, as gcsfs makes
            query = urlencode({"uploadType": "media", "name": key})
            url = f"http://{self.address}/upload/storage/v1/b/{self.bucket}/o?{query}"
            request = Request(url, content, {"Content-Type": "application/octet-stream"})
            build_opener(ProxyHandler({})).open(request, timeout=30).close()
        else:
            client = require_driver("gcsfs.core").GCSFileSystem(token="anon", endpoint_url=f"http://{self.address}")
            client.pipe_file(f"{self.bucket}/{key}", content)
        return f"gs://{self.bucket}/{key}"

    def prepare(self):
        require_driver("gcp_storage_emulator")

    def launch(self):
        flags = f"start --host {self.host} --port {self.port} --default-bucket {self.bucket} --in-memory --quiet"
        self.spawn(sys.executable, "-m", "gcp_storage_emulator", *flags.split())

    def ready(self):
        return accepts_connections(self.port)
