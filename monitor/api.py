"""The Python API: DataFrames in and out, through the same refresh as the commands."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import pandas as pd

from monitor.analysis import entries
from monitor.analysis.finding import Finding, Scope
from monitor.config import Config, Frame, Predictions, config_from, load_config
from monitor.errors import InputError, RecallwatchError, suggest
from monitor.refresh.backtest import backtest
from monitor.refresh.evaluation import evaluate
from monitor.refresh.snapshot import Snapshot
from monitor.report import backtests, frames
from monitor.report.json_results import to_json
from monitor.windows import clock, parse_time

__all__ = ["Advice", "Evaluation", "InputError", "Monitor", "RecallwatchError"]

Time = str | date | None  # one without an offset is in the model's time zone


@dataclass(frozen=True)
class Evaluation:
    _snapshot: Snapshot

    @property
    def windows(self) -> pd.DataFrame:
        """A row per window, version, segment value and class. Undefined metrics are NaN."""
        return frames.windows_frame(self._snapshot)

    @property
    def checks(self) -> pd.DataFrame:
        return frames.checks_frame(self._snapshot)

    @property
    def incidents(self) -> pd.DataFrame:
        return frames.incidents_frame(self._snapshot)

    @property
    def exit_status(self) -> int:
        """3 if a floor is breached, else 4 if it cannot tell, else 0."""
        return self._snapshot.exit_status

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --format json` prints."""
        return dict(json.loads(to_json(self._snapshot)))


@dataclass(frozen=True, eq=False)
class Advice:
    verdict: str
    advice: tuple[str, ...]
    data: dict[str, Any]  # what the command prints as JSON
    tables: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        tables = {table.name: pd.DataFrame(table.rows, columns=table.columns) for table in finding.tables}
        return cls(finding.verdict, finding.advice, finding.as_json(), tables)


class Monitor:
    """One model. Keywords are the config's: those of `predictions` (time, score, label, id...) and those of a model
    (threshold, window, floors...). A DataFrame may stand wherever the config has a source; one that needs keys of its
    own goes under `frame`, as in `outcomes={"frame": verdicts, "id": "txn", "label": "verdict"}`."""

    def __init__(self, predictions: pd.DataFrame, *, name: str = "model", **keys: Any) -> None:
        if not isinstance(predictions, pd.DataFrame):
            raise InputError(
                "predictions: expected a pandas DataFrame. Convert other tables with `to_pandas()`, and read files "
                "and databases with `Monitor.from_config`."
            )
        columns = {key: keys.pop(key) for key in list(keys) if key in Predictions.model_fields}
        if isinstance(keys.get("outcomes"), pd.DataFrame):
            named = {"label": columns.pop("label", None), "time": columns.pop("label_time", None)}
            keys["outcomes"] = {"frame": keys["outcomes"], "id": columns.get("id"), **named}
        settings = _with_frames({"predictions": {"frame": predictions, **columns}, **keys})
        # Frames have no stored past, so an audit must not find another model's in the working folder.
        self._use(config_from({"state": os.devnull, "models": {name: settings}}, Path.cwd()), name)

    @classmethod
    def from_config(cls, path: str | Path, model: str | None = None) -> Self:
        """A model of a YAML config, read from its own sources."""
        config, monitor = load_config(Path(path)), cls.__new__(cls)
        name = next(iter(config.models)) if model is None and len(config.models) == 1 else model
        if name is None or name not in config.models:
            raise InputError(f"{path}: say which model. {suggest(name or '', config.models)}")
        monitor._use(config, name)
        return monitor

    def evaluate(self, as_of: Time = None) -> Evaluation:
        now = self._now(as_of)
        return Evaluation(Snapshot(now, (evaluate(self._model, now, _warn),)))

    def backtest(self, as_of: Time = None) -> pd.DataFrame:
        """A row per alert that would have been raised."""
        rows = backtests.alert_rows([backtest(self._model, self._now(as_of))])
        alerts = pd.DataFrame(rows, columns=backtests.COLUMNS)
        return alerts.assign(
            **{name: pd.to_datetime(alerts[name], format="ISO8601", utc=True) for name in ("raised", "cleared")}
        )

    def threshold(
        self, *, class_name: object = None, start: Time = None, end: Time = None, version: str | None = None
    ) -> Advice:
        return Advice.of(
            entries.threshold(self._model, clock(), self._scope(class_name, start, end, version), warn=_warn)
        )

    def calibrate(
        self, *, class_name: object = None, start: Time = None, end: Time = None, version: str | None = None
    ) -> Advice:
        return Advice.of(
            entries.calibrate(self._model, clock(), self._scope(class_name, start, end, version), warn=_warn)
        )

    def leakage(
        self, *, class_name: object = None, start: Time = None, end: Time = None, version: str | None = None
    ) -> Advice:
        return Advice.of(
            entries.leakage(self._model, clock(), self._scope(class_name, start, end, version), warn=_warn)
        )

    def explain(
        self,
        columns: Sequence[str] = (),
        *,
        class_name: object = None,
        start: Time = None,
        end: Time = None,
        version: str | None = None,
    ) -> Advice:
        """Searches the model's segments, and `columns`."""
        scope = self._scope(class_name, start, end, version)
        return Advice.of(entries.explain(self._model, clock(), scope, columns, warn=_warn))

    def compare(
        self,
        *,
        class_name: object = None,
        start: Time = None,
        end: Time = None,
        version: str | None = None,
        against_start: Time = None,
        against_end: Time = None,
        against_version: str | None = None,
    ) -> Advice:
        """With nothing to compare against: the two newest versions, or else the period and the baseline."""
        scope, against = self._scope(class_name, start, end, version), None
        if (against_start, against_end, against_version) != (None, None, None):
            against = self._scope(class_name, against_start, against_end, against_version)
        return Advice.of(entries.compare(self._model, clock(), scope, against, warn=_warn))

    def audit(self, out: str | Path, *, start: Time = None, end: Time = None, as_of: Time = None) -> dict[str, Any]:
        """Writes report.html, windows.csv and findings.json into a folder, and returns the model's findings."""
        from monitor.report.audit import write_audit

        period = {"start": self._time(start), "end": self._time(end)}
        [chapter] = write_audit(self._config, Path(out), self._now(as_of), model=self._model.name, warn=_warn, **period)
        return chapter.as_json()

    def _use(self, config: Config, name: str) -> None:
        self._config, self._model = config, config.models[name]

    def _scope(self, class_name: object, start: Time, end: Time, version: str | None) -> Scope:
        name = None if class_name is None else str(class_name)
        return Scope(class_name=name, start=self._time(start), end=self._time(end), version=version)

    def _now(self, as_of: Time) -> int:
        now = self._time(as_of)
        return clock() if now is None else now

    def _time(self, time: Time) -> int | None:
        try:
            return None if time is None else parse_time(str(time), self._model.timezone)
        except ValueError as error:
            raise InputError(str(error)) from None


def _with_frames(value: Any, key: str = "") -> Any:
    if isinstance(value, pd.DataFrame):
        return Frame(value) if key == "frame" else {"frame": Frame(value)}
    if isinstance(value, Mapping):
        return {name: _with_frames(item, name) for name, item in value.items()}
    return value


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
