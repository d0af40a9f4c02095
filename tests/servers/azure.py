"""Azurite, Microsoft's emulator of Azure Blob Storage, with one empty container. It checks the account's key."""

import base64
import os
import signal
from functools import cached_property

from tests.servers.network import accepts_connections
from tests.servers.programs import require, require_driver
from tests.servers.server import Server


class Azure(Server):
    account = "testaccount"
    key = base64.b64encode(b"test-only-azure-secret").decode()
    bucket = "recallwatch"
    stop_signal = signal.SIGKILL  # It keeps nothing on disk.

    def connection_string(self, key=key):
        return f"AccountName={self.account};AccountKey={key};BlobEndpoint=http://{self.address}/{self.account}"

    @property
    def environment(self):
        return {"AZURE_STORAGE_CONNECTION_STRING": self.connection_string()}

    @cached_property
    def container(self):
        client = require_driver("azure.storage.blob").ContainerClient
        return client.from_connection_string(self.connection_string(), self.bucket)

    def put(self, key, content):
        """Store bytes in the container and return their abfss:// URL."""
        self.container.upload_blob(key, content, overwrite=True)
        return f"abfss://{self.bucket}@{self.account}.dfs.core.windows.net/{key}"

    def prepare(self):
        require_driver("adlfs")

    def launch(self):
        flags = f"--blobHost {self.host} --blobPort {self.port} --inMemoryPersistence --skipApiVersionCheck --silent"
        environment = os.environ | {"AZURITE_ACCOUNTS": f"{self.account}:{self.key}"}
        self.spawn(require("azurite-blob"), *flags.split(), "--disableTelemetry", env=environment)

    def ready(self):
        return accepts_connections(self.port) and self.container.create_container()
