"""Results as DataFrames. Times are in UTC, and undefined metrics are NaN."""

from typing import Literal

import numpy as np
import pandas as pd

from monitor.refresh.snapshot import Snapshot
from monitor.report.window_table import window_tables


def windows_frame(snapshot: Snapshot) -> pd.DataFrame:
    """A row per window, segment value and class, with the columns of the CSV."""
    parts = list(window_tables(snapshot))
    frame = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    return frame.assign(start=frame["start"].dt.tz_localize("UTC"), end=frame["end"].dt.tz_localize("UTC"))


def checks_frame(snapshot: Snapshot) -> pd.DataFrame:
    frame = _subjects(snapshot, "checks", ("limit", "state", "value", "reason", "message"))
    return frame.astype({"limit": float, "value": float})


def incidents_frame(snapshot: Snapshot) -> pd.DataFrame:
    times = ("since", "raised", "cleared")
    frame = _subjects(snapshot, "incidents", ("limit", *times, "message")).astype({"limit": float})
    return frame.assign(**{name: pd.to_datetime(frame[name].astype("Int64"), unit="us", utc=True) for name in times})


def _subjects(snapshot: Snapshot, of: Literal["checks", "incidents"], fields: tuple[str, ...]) -> pd.DataFrame:
    rows = [
        (
            *(result.name, version.version, subject.kind, subject.class_name, subject.metric),
            *(subject.segment or (None, None)),
            *(getattr(subject, name) for name in fields),
        )
        for result in snapshot.models
        for version in result.versions
        for subject in getattr(version, of)
    ]
    names = ["model", "version", "kind", "class", "metric", "segment", "segment_value", *fields]
    return pd.DataFrame(rows, columns=names)
