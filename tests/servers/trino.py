"""A Trino cluster: a coordinator that does no work itself, and a worker."""

import json
import signal
from contextlib import closing

from tests.servers.network import fetch, free_port
from tests.servers.programs import require, require_driver
from tests.servers.server import Server

JVM_FLAGS = ["-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]


class Trino(Server):
    """`memory.default` is writable, and empty again after a restart."""

    user = "recallwatch"
    catalog = "memory"
    schema = "default"
    stop_signal = signal.SIGKILL  # It keeps nothing on disk.
    startup_seconds = 300

    @property
    def url(self):
        return f"trino://{self.user}@{self.address}/{self.catalog}/{self.schema}"

    def connect(self):
        """A DB-API connection."""
        return require_driver("trino.dbapi").connect(
            host=self.host, port=self.port, user=self.user, catalog=self.catalog, schema=self.schema, timezone="UTC"
        )

    def query(self, sql, parameters=None):
        """Run one statement and return its rows as tuples."""
        with closing(self.connect()) as connection:
            return [tuple(row) for row in connection.cursor().execute(sql, parameters).fetchall()]

    def prepare(self):
        self.home = require("trino-server").parents[1] / "opt/trino-server"
        # Loading one plugin in place of all fifty saves most of the start-up time and memory.
        (self.folder / "plugin").mkdir()
        (self.folder / "plugin/memory").symlink_to(self.home / "plugin/memory")
        self.write("catalog/memory.properties", "connector.name=memory\nmemory.max-data-per-node=1GB\n")
        self.nodes = [
            self._configure("coordinator", self.port, {"node-scheduler.include-coordinator": "false"}),
            self._configure("worker", free_port(), {"coordinator": "false"}),
        ]

    def launch(self):
        for config in self.nodes:
            self.spawn(
                require("java"),
                *JVM_FLAGS,
                f"-Dconfig={config}",
                "-cp",
                self.home / "lib/*",
                "io.trino.server.TrinoServer",
            )

    def ready(self):
        if json.loads(fetch(f"http://{self.address}/v1/info"))["starting"]:
            return False
        return self.query("SELECT 1 FROM system.runtime.nodes WHERE NOT coordinator AND state = 'active'")

    def _configure(self, name, port, role):
        properties = {
            "node.id": name,
            "node.environment": "test",
            "node.bind-ip": self.host,
            "node.internal-address": self.host,
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://{self.address}",
            "plugin.dir": self.folder / "plugin",
            "catalog.config-dir": self.folder / "catalog",
            **role,
        }
        return self.write(f"{name}.properties", "".join(f"{key}={value}\n" for key, value in properties.items()))
