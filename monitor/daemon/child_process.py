"""Runs heavy work in a low-priority child process, so that it does not take the daemon's memory or CPU."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_LOWEST_PRIORITY = 19


class ChildProcess:
    """One thread runs children, one at a time. Any thread may call `stop`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def run(
        self, module: str, *arguments: str, given: bytes = b"", seconds: float
    ) -> subprocess.CompletedProcess[bytes]:
        """`given` is its stdin. After so many `seconds` it is killed, and this raises `subprocess.TimeoutExpired`."""
        command = [sys.executable, "-P", "-m", module, *arguments]  # -P: ignore any `monitor` in the working folder
        pipe = subprocess.PIPE
        # The child has its own process group, so Ctrl-C reaches only the daemon, which then stops the child.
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
        """Kills the running child, and any that is started later."""
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()


def _put_last(pid: int) -> None:
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, _LOWEST_PRIORITY)
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")  # if memory runs out, Linux kills the child first
