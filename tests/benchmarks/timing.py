"""Whole processes, timed from outside."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

RECALLWATCH = Path(sys.executable).with_name("recallwatch")


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: bytes


class Failed(SystemExit):
    """It ends a benchmark with its message, unless it is caught."""


def run(*command, most_seconds=3600):
    environment = os.environ | {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment)
        stopper = threading.Timer(most_seconds, os.kill, (process.pid, signal.SIGKILL))
        stopper.daemon = True
        stopper.start()
        _, status, usage = os.wait4(process.pid, 0)
        stopper.cancel()
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if seconds >= most_seconds:
            raise Failed(f"{command} failed:\nStopped after {most_seconds:g} s.")
        if process.returncode not in (0, 3, 4):
            raise Failed(f"{command} failed:\n{errors.read().decode()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def elsewhere(function, *arguments):
    """In a fresh process, so that its memory does not count towards the peaks of later ones."""
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def median(runs):
    return Run(statistics.median(one.seconds for one in runs), max(one.megabytes for one in runs), runs[0].output)
