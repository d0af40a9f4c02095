"""Lets any layer say what it is doing. `cli/progress_line.py` shows it on a terminal.

Any thread may open steps. While nobody is `listening`, nothing is recorded.
"""

import threading
from collections.abc import Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class OpenStep:
    description: str
    position: int | None = None  # of the present item, from 1; None if nothing has been counted
    total: int | None = None


class OpenSteps:
    """The steps that have begun and not yet ended, in all threads."""

    def __init__(self) -> None:
        self._steps: list[OpenStep] = []
        self._lock = threading.RLock()  # the garbage collector may end an abandoned count while this is held

    def oldest_first(self) -> list[OpenStep]:
        with self._lock:
            return self._steps.copy()

    @contextmanager
    def holding(self, opened: OpenStep) -> Iterator[None]:
        with self._lock:
            self._steps.append(opened)
        try:
            yield
        finally:
            with self._lock:
                self._steps.remove(opened)


_open_steps: OpenSteps | None = None


@contextmanager
def listening() -> Iterator[OpenSteps]:
    global _open_steps
    before, _open_steps = _open_steps, OpenSteps()
    try:
        yield _open_steps
    finally:
        _open_steps = before


def step(description: str) -> AbstractContextManager[None]:
    """Names the work inside a `with` block, such as "Joining labels". Steps may nest."""
    steps = _open_steps
    return nullcontext() if steps is None else steps.holding(OpenStep(description))


def counted(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """The items, with a step that counts them as they are taken. `total` defaults to their length, if they have one.

    With a thread pool, count the results and not the inputs, which the pool takes all at once.
    """
    steps = _open_steps
    if steps is None:
        return iter(items)
    if total is None and isinstance(items, Sized):
        total = len(items)
    return _counting(items, OpenStep(description, total=total), steps)


def _counting(items: Iterable[T], count: OpenStep, steps: OpenSteps) -> Iterator[T]:
    with steps.holding(count):
        for position, item in enumerate(items, 1):
            count.position = position
            yield item
