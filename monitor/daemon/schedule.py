"""Jobs that run at once and then at an interval, whatever the wall clock does."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from monitor import limits

_INSTANCES = 5  # of one job: the live one, and those left behind because they hang
_STEP_SECONDS = 2


class _Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. IntervalTrigger would walk through every tick that a clock set forward has skipped."""

    def __init__(self, interval: int) -> None:
        self._interval = timedelta(microseconds=interval)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._interval if previous_fire_time else now


class Schedule:
    def __init__(self) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            # Threads start only as needed, so no job ever queues behind another.
            executors={"default": ThreadPoolExecutor(2 * _INSTANCES * limits.MODELS)},
            job_defaults={"misfire_grace_time": None, "max_instances": _INSTANCES},
        )
        self._offset = _clock_offset()
        self._scheduler.start()

    def every(self, name: str, interval: int, job: Callable[[], None]) -> None:
        self._scheduler.add_job(job, _Every(interval), id=name, name=name, replace_existing=True)

    def cancel(self, name: str) -> None:
        if self._scheduler.get_job(name):
            self._scheduler.remove_job(name)

    def follow_clock(self) -> float:
        """Runs every job now if the wall clock has jumped, and returns the jump in seconds.

        After a jump backwards, the jobs would otherwise wait until the clock had caught up.
        """
        before, self._offset = self._offset, _clock_offset()
        if abs(step := self._offset - before) < _STEP_SECONDS:
            return 0
        for job in self._scheduler.get_jobs():
            job.modify(next_run_time=datetime.now(UTC))
        return step

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)


def _clock_offset() -> float:
    return time.time() - time.monotonic()
