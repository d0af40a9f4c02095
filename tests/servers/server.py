"""The life cycle that all test servers share."""

import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.servers.network import HOST, free_port, wait_until


class Server:
    """`with Server() as server` prepares a folder and starts; leaving stops it and removes the folder.

    In between, `stop()` and `start()` make an outage: the port and the folder stay. The processes stay in the
    test run's process group, so that Ctrl-C or a time limit ends them too.
    """

    stop_signal = signal.SIGTERM
    startup_seconds = 120

    def __init__(self):
        self.host = HOST
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.processes = []

    def prepare(self):
        """Fill the folder, once."""
        raise NotImplementedError

    def launch(self):
        """Call `spawn` for each process."""
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    def __enter__(self):
        # Not pytest's tmp_path: a server that drops root could not enter it, and socket paths must be short.
        self.folder = Path(tempfile.mkdtemp(prefix=f"recallwatch-{type(self).__name__.lower()}-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        if self.processes:
            return
        self.launch()
        try:
            wait_until(self._alive_and_ready, self.startup_seconds, what="it to be ready")
        except AssertionError as error:
            raise AssertionError(f"{type(self).__name__} did not start: {error}\n{self.log()[-6000:]}") from None

    def stop(self):
        for process in self.processes:
            process.send_signal(self.stop_signal)
        while self.processes:
            process = self.processes.pop()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    def spawn(self, *command, **options):
        with (self.folder / "server.log").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.processes.append(subprocess.Popen(list(map(str, command)), cwd=self.folder, **streams, **options))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def _alive_and_ready(self):
        for process in self.processes:
            assert process.poll() is None, f"it exited with {process.returncode}"
        return self.ready()
