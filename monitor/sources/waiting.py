"""Time limits for libraries that have none, or none that covers their retries."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import TypeVar

from monitor.sources.connection import interruptible

Result = TypeVar("Result")


def wait_for(future: Future[Result], deadline: float) -> Result:
    """Raises TimeoutError at the deadline, and CancelledError on a shutdown."""

    def stop() -> None:
        future.cancel()

    interruptible.add(stop)
    try:
        return future.result(deadline - time.monotonic())
    finally:
        stop()
        interruptible.discard(stop)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Cancelling the future leaves the work behind, in a thread that does not keep the process alive."""
    future: Future[Result] = Future()

    def run() -> None:
        with suppress(InvalidStateError):
            try:
                future.set_result(work())
            except BaseException as error:  # a panic in a library's Rust code is no Exception
                future.set_exception(error if isinstance(error, Exception) else RuntimeError(str(error)))

    threading.Thread(target=run, daemon=True).start()
    return future
