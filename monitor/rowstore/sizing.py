"""How much disk the row store will need."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from monitor.config import Model
from monitor.rowstore.layout import bytes_per_row
from monitor.tables import Windows
from monitor.windows import DAY

_RECENT = 28 * DAY


@dataclass(frozen=True)
class DiskNeed:
    now: float  # bytes, for the rows that the sources have
    daily: float
    open_windows: float  # what it holds even if the sources keep their rows for less long


def disk_need(model: Model, windows: Windows, predictions: int, outcomes: int) -> DiskNeed:
    """From the windows of all versions together, and the rows that were read."""
    size = predictions * bytes_per_row(model, "predictions") + outcomes * bytes_per_row(model, "outcomes")
    if not len(windows):
        return DiskNeed(size, 0, 0)
    recent = windows.where(windows.end > windows.end[-1] - _RECENT)
    days = max((windows.newest[-1] - recent.start[0]) / DAY, 1)
    daily = size * recent.rows.sum() / windows.rows.sum() / days
    return DiskNeed(size, daily, daily * (model.labels_complete_after or 0) / DAY)


def free_bytes(folder: Path) -> int:
    """On the disk where a folder is, or will be."""
    return shutil.disk_usage(_nearest(folder)).free


def can_be_written(folder: Path) -> bool:
    nearest = _nearest(folder)
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
