"""Results as DataFrames. Times are in UTC, and undefined metrics are NaN."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from monitor.analysis.finding import ReportTable
from monitor.refresh.backtest import Backtest
from monitor.refresh.snapshot import Snapshot
from monitor.report import backtests
from monitor.report.text_columns import with_text_columns
from monitor.report.window_table import window_tables


def windows_frame(snapshot: Snapshot) -> pd.DataFrame:
    """A row per window, segment value and class, with the columns of the CSV."""
    parts = list(window_tables(snapshot))
    frame = with_text_columns(pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]}))
    return frame.assign(start=frame["start"].dt.tz_localize("UTC"), end=frame["end"].dt.tz_localize("UTC"))


def checks_frame(snapshot: Snapshot) -> pd.DataFrame:
    frame = _subjects(snapshot, "checks", ("limit", "state", "value", "reason", "message"))
    return frame.astype({"limit": float, "value": float})


def incidents_frame(snapshot: Snapshot) -> pd.DataFrame:
    times = ("since", "raised", "cleared")
    frame = _subjects(snapshot, "incidents", ("limit", *times, "message")).astype({"limit": float})
    return frame.assign(**{name: pd.to_datetime(frame[name].astype("Int64"), unit="us", utc=True) for name in times})


def inputs_frame(snapshot: Snapshot) -> pd.DataFrame:
    rows = [(one.column, one.empty_share, one.drift) for result in snapshot.models for one in result.versions[0].inputs]
    return _frame(rows, ("column", "empty_share", "drift")).astype({"empty_share": float, "drift": float})


def alerts_frame(backtest: Backtest) -> pd.DataFrame:
    frame = _frame(backtests.alert_rows([backtest]), backtests.COLUMNS)
    times = {name: pd.to_datetime(frame[name], format="ISO8601", utc=True) for name in ("raised", "cleared")}
    return frame.assign(**times)


def table_frame(table: ReportTable) -> pd.DataFrame:
    return _frame(table.rows, table.columns)


def _subjects(snapshot: Snapshot, of: Literal["checks", "incidents"], fields: tuple[str, ...]) -> pd.DataFrame:
    rows = [
        (
            *(result.name, version.version, subject.kind, subject.class_name, subject.metric),
            *(subject.segment or (None, None)),
            *(getattr(subject, name) for name in fields),
            *(subject.column, version.shadow),
        )
        for result in snapshot.models
        for version in result.versions
        for subject in getattr(version, of)
    ]
    names = ["model", "version", "kind", "class", "metric", "segment", "segment_value", *fields, "column", "shadow"]
    return _frame(rows, names)


def _frame(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> pd.DataFrame:
    return with_text_columns(pd.DataFrame(rows, columns=columns))
