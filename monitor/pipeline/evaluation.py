"""Results in one go."""

from collections.abc import Callable

from monitor.config import Model
from monitor.pipeline.snapshot import ModelResult
from monitor.pipeline.tracker import Tracker
from monitor.results import Record


def evaluate(model: Model, now: int, warn: Callable[[str], object] | None = None) -> ModelResult:
    """From the sources alone."""
    update = Tracker(model).refresh(now)
    for warning in update.warnings:
        if warn:
            warn(warning)
    return update.result


def conclude(model: Model, record: Record | None, now: int) -> ModelResult:
    """From what is stored alone."""
    return Tracker(model, record).result(now)
