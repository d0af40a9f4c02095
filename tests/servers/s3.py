"""An S3 service that checks credentials (SeaweedFS), with one empty bucket."""

import json
import signal
from pathlib import Path

from tests.servers.network import accepts_connections, free_port
from tests.servers.programs import require, require_driver
from tests.servers.server import Server


class S3(Server):
    access_key = "test-only-access-key"
    secret_key = "test-only-s3-secret"
    bucket = "recallwatch"
    stop_signal = signal.SIGKILL  # A clean stop takes over 20 s, and written objects survive this one.

    def __init__(self):
        super().__init__()
        parts = ["master.port", "volume.port", "filer.port"]
        self.ports = {name: free_port() for name in [*parts, *(f"{part}.grpc" for part in [*parts, "s3.port"])]}

    @property
    def endpoint(self):
        return f"http://{self.address}"

    @property
    def environment(self):
        """The variables that point an AWS client here."""
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
        }

    def filesystem(self):
        """An s3fs file system that caches no listings."""
        return require_driver("s3fs").S3FileSystem(
            key=self.access_key,
            secret=self.secret_key,
            endpoint_url=self.endpoint,
            use_listings_cache=False,
            skip_instance_cache=True,
        )

    def put(self, key, content):
        """Store bytes in the bucket and return their s3:// URL."""
        self.filesystem().pipe_file(f"{self.bucket}/{key}", content)
        return f"s3://{self.bucket}/{key}"

    def prepare(self):
        credentials = [{"accessKey": self.access_key, "secretKey": self.secret_key}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "List", "Write"]}
        self.write("s3.json", json.dumps({"identities": [identity]}))
        (self.folder / "data").mkdir()

    def launch(self):
        self.spawn(
            require("weed"),
            *f"server -dir=data -ip={self.host} -ip.bind={self.host} -master.telemetry=false".split(),
            *f"-s3 -s3.config=s3.json -s3.port={self.port} -s3.port.iceberg=0".split(),
            *(f"-{name}={port}" for name, port in self.ports.items()),
            f"-s3.localSocket={self.folder / 's3.socket'}",
            f"-filer.localSocket={self.folder / 'filer.socket'}",
            "-master.electionTimeout=1s",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=100",
            "-volume.minFreeSpace=0",
        )

    def stop(self):
        super().stop()
        for port in self.ports.values():  # These sockets have no flag that would move them into the folder.
            for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                leftover.unlink()

    def ready(self):
        if not accepts_connections(self.port):
            return False
        files = self.filesystem()
        files.makedirs(self.bucket, exist_ok=True)
        # After a start, SeaweedFS holds up the second write for 15 s. That wait belongs here, not in a test.
        for _ in range(2):
            files.rm_file(self.put("ready", b"ready"))
        return True
