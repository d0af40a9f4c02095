"""Heavy work in a process of its own, so that the daemon never holds its memory or waits for the processor."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_LOWEST_PRIORITY = 19


class ChildProcess:
    """For one thread, which runs one at a time. Any thread may stop it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def run(
        self, module: str, *arguments: str, given: bytes = b"", seconds: float
    ) -> subprocess.CompletedProcess[bytes]:
        """`given` is its stdin. After so many `seconds` it is killed, and this raises `subprocess.TimeoutExpired`."""
        command = [sys.executable, "-P", "-m", module, *arguments]  # -P: a `monitor` in the working folder is not ours
        pipe = subprocess.PIPE
        # In a group of its own, Ctrl-C reaches only the daemon, which then stops it.
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0) as process:
            try:
                with self._lock:
                    self._process = process
                    if self._stopped:
                        process.kill()
                _put_last(process.pid)
                stdout, stderr = process.communicate(given, seconds)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def stop(self) -> None:
        """Kills the one that runs, and any later one."""
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()


def _put_last(pid: int) -> None:
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, _LOWEST_PRIORITY)
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")  # short of memory, Linux ends it and not the daemon
