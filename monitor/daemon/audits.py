"""Scheduled audits. What is due follows from the stored windows, the clock and the reports already written."""

import os
import shutil
import subprocess
import threading
import time
from logging import ERROR, INFO
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from monitor.daemon.child_process import ChildProcess
from monitor.daemon.logs import log
from monitor.daemon.worker import Worker
from monitor.refresh.snapshot import ModelResult
from monitor.windows import DAY, HOUR, SECOND, Calendar, clock, rfc3339, to_datetime

_TIMEOUTS = 6  # an audit reads the sources several times, and draws


class DueAudit(NamedTuple):
    start: int
    end: int
    folder: Path


def finished_periods(result: ModelResult) -> list[DueAudit]:
    """The finished periods that have rows, oldest first. A provisional one gets a second report once it is final."""
    model, windows = result.config, result.versions[0].windows
    if model.audit is None:
        return []
    every = model.audit.every
    calendar, periods, first = Calendar(every, model.timezone), [], 0
    pattern = "%Y-%m" if every.months else "%Y-%m-%d" if every.nominal >= DAY else "%Y-%m-%dT%H%M%S%z"
    while first < len(windows):
        start, end = calendar.window_of(int(windows.start[first]))
        if end > result.as_of:
            break
        after = int(np.searchsorted(windows.start, end))
        name = f"{quote(model.name, safe='')}-{to_datetime(start, model.timezone).strftime(pattern)}"
        name += "" if windows.final[first:after].all() else "-provisional"
        periods.append(DueAudit(start, end, Path(model.audit.out) / name))
        first = after
    return periods


class Auditor:
    """Writes one report at a time, each in a child process, so that the daemon's own memory does not grow."""

    def __init__(self, config_path: Path) -> None:
        self._config_path = config_path.absolute()
        self._one_at_a_time = threading.Lock()
        self._child = ChildProcess()
        self._not_before: dict[Worker, float] = {}
        self._stopped = False

    def catch_up(self, worker: Worker) -> None:
        if time.monotonic() < self._not_before.get(worker, 0):
            return
        self._not_before[worker] = float("inf")
        written = False
        try:
            written = self._write_missing(worker)
        finally:
            if written:
                del self._not_before[worker]
            else:
                self._not_before[worker] = time.monotonic() + min(10 * worker.model.refresh, HOUR) / SECOND

    def stop(self) -> None:
        self._stopped = True
        self._child.stop()

    def _write_missing(self, worker: Worker) -> bool:
        result = worker.result()
        periods = finished_periods(result)
        missing = [period for period in periods if not os.path.isdir(period.folder)]  # noqa: PTH112 (never raises)
        worker.report(audit_due=missing[0].end if missing else None)
        if result.health.audit_last_success is None and (written := set(periods).difference(missing)):
            worker.report(audit_last_success=max(written).folder.stat().st_mtime_ns // 1000)
        if not result.health.source_up:
            return True
        failed = False
        for period in missing[::-1]:
            with self._one_at_a_time:
                if self._stopped or worker.closed or worker.model is not result.config:
                    break
                fault = self._write(result, period)
            if self._stopped or worker.model is not result.config:
                break
            fields = {"model": result.name, "out": str(period.folder)}
            if fault:
                failed = True
                log(ERROR, f"Audit failed: {fault}", **fields)
            else:
                missing.remove(period)
                log(INFO, "Audit written.", **fields)
                worker.report(audit_last_success=clock(), audit_due=missing[0].end if missing else None)
            worker.report(audit_ok=not failed)
        if not missing and result.health.audit_ok is False:  # written by hand
            worker.report(audit_ok=True)
        return not failed

    def _write(self, result: ModelResult, period: DueAudit) -> str | None:
        """Returns an error message, or None on success. The folder appears complete or not at all."""
        draft = period.folder.with_name(f".{period.folder.name}.{os.getpid()}")
        span = f"--from={rfc3339(period.start)}", f"--to={rfc3339(period.end)}"
        arguments = str(self._config_path), f"--model={result.name}", *span, f"--out={draft}"
        seconds = min(_TIMEOUTS * result.config.timeout, DAY) / SECOND
        try:
            done = self._child.run("monitor", "audit", *arguments, seconds=seconds)
            if done.returncode:
                last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                return last_line or f"it ended with status {done.returncode}."
            if not period.folder.is_dir():  # else a replica that shares the folder was quicker
                draft.rename(period.folder)
            return None
        except subprocess.TimeoutExpired:
            return f"it took over {_TIMEOUTS} times `timeout`."
        except OSError as error:
            return str(error)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
