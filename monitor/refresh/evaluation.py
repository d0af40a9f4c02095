"""Results in one go."""

from collections.abc import Callable

from monitor.config import Model
from monitor.refresh.refresher import Refresher
from monitor.refresh.snapshot import ModelResult
from monitor.results import Record


def evaluate(model: Model, now: int, warn: Callable[[str], object] | None = None) -> ModelResult:
    """From the sources alone."""
    update = Refresher(model).refresh(now)
    for warning in update.warnings:
        if warn:
            warn(warning)
    return update.result


def conclude(model: Model, record: Record | None, now: int) -> ModelResult:
    """From what is stored alone."""
    return Refresher(model, record).result(now)
