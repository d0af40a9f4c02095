"""The Python API: DataFrames in and out, through the same refresh as the commands."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import Any, Protocol, Self

import pandas as pd
import pyarrow as pa

from monitor.analysis.decisions import columns_to_decide
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import ColumnsOf, feature_columns
from monitor.analysis.inquiry import Inquiry
from monitor.config import Config, FileSet, Frame, Predictions, config_from
from monitor.config.loader import version_name
from monitor.config.patterns import matching
from monitor.errors import InputError, RecallwatchError, printable, suggest
from monitor.refresh.backtest import backtest
from monitor.refresh.evaluation import evaluate
from monitor.refresh.snapshot import Snapshot
from monitor.refresh.verdicts import verdict
from monitor.report import frames
from monitor.report.json_results import to_json
from monitor.sources.files.frame_kinds import is_polars
from monitor.windows import clock, parse_time
from monitor.wording import listing, plural

__all__ = ["Advice", "Evaluation", "InputError", "Monitor", "RecallwatchError"]

Time = str | date | None  # one without an offset is in the model's time zone
Version = str | float | None  # a number or a boolean, if the column holds those


class ArrowStream(Protocol):
    """A Polars DataFrame, or an Arrow table, record batch or reader."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> Any: ...


@dataclass(frozen=True, repr=False)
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
    def inputs(self) -> pd.DataFrame:
        """A row per column in `inputs`: broken ones first, then by their drift."""
        return frames.inputs_frame(self._snapshot)

    @property
    def exit_status(self) -> int:
        """3 if something pages, else 4 if it cannot tell, else 0."""
        return self._snapshot.exit_status

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --format json` prints."""
        return dict(json.loads(to_json(self._snapshot)))

    def __repr__(self) -> str:
        [result] = self._snapshot.models
        found, windows = verdict(result), result.versions[0].windows
        size = f"{plural(int(windows.rows.sum()), 'row')} in {plural(len(windows), 'window')}"
        return _one_line(f"Evaluation of {result.name}, {size}. {found.level.upper()}: {found.text}")

    def _repr_html_(self) -> str:
        from monitor.report.notebook import evaluation_html

        return evaluation_html(self._snapshot.models[0])


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    verdict: str
    advice: tuple[str, ...]
    data: dict[str, Any]  # what the command prints as JSON
    tables: dict[str, pd.DataFrame]
    _finding: Finding

    @property
    def config(self) -> str:
        """YAML to paste into the model's config, if the advice has any."""
        return self._finding.config

    @classmethod
    def of(cls, finding: Finding) -> Self:
        tables = {table.name: frames.table_frame(table) for table in finding.tables}
        return cls(finding.verdict, finding.advice, finding.as_json(), tables, finding)

    def __repr__(self) -> str:
        finding = self._finding
        return _one_line(f"Advice on {finding.model}, from {finding.kind}. {finding.status.upper()}: {self.verdict}")

    def _repr_html_(self) -> str:
        from monitor.report.notebook import finding_html

        return finding_html(self._finding)


class Monitor:
    """One model. Keywords are the config's: those of `predictions` (time, score, label, id...) and those of a model
    (threshold, window, floors...). A pandas, Polars or Arrow frame may stand wherever the config has a source. One that
    needs keys of its own goes under `frame`, as in `outcomes={"frame": verdicts, "id": "txn", "label": "verdict"}`."""

    def __init__(
        self, predictions: pd.DataFrame | ArrowStream | LazyFrame, *, name: str = "model", **keys: Any
    ) -> None:
        if not _is_frame(predictions):
            raise InputError(
                "predictions: expected a pandas DataFrame, a Polars frame, or an Arrow table, record batch or reader, "
                f"and not {type(predictions).__name__}. Read files and databases with `Monitor.from_config`."
            )
        columns = {key: keys.pop(key) for key in list(keys) if key in Predictions.model_fields}
        if _is_frame(keys.get("outcomes")):
            named = {"label": columns.pop("label", None), "time": columns.pop("label_time", None)}
            keys["outcomes"] = {"frame": keys["outcomes"], "id": columns.get("id"), **named}
        settings = _with_frames({"predictions": {"frame": predictions, **columns}, **keys})
        # DataFrames have no stored state. Without this, an audit could read another model's state from the working
        # folder.
        self._use(config_from({"state": os.devnull, "models": {name: settings}}, Path.cwd()), name)

    @classmethod
    def from_config(cls, path: str | Path, model: str | None = None) -> Self:
        """A model of a YAML config or a folder of them, read from its own sources. Other models may be broken."""
        config, monitor = FileSet(Path(path)).config(), cls.__new__(cls)
        names = [*config.models, *config.broken]
        found = names if model is None else matching(model, names)
        if len(found) != 1:
            raise InputError(f"{path}: say which model. {suggest(model or '', found or names)}")
        if found[0] in config.broken:
            raise config.broken[found[0]].error
        monitor._use(config, found[0])
        return monitor

    def evaluate(self, as_of: Time = None) -> Evaluation:
        now = self._now(as_of)
        return Evaluation(Snapshot(now, (evaluate(self._model, now, _warn),)))

    def backtest(self, as_of: Time = None) -> pd.DataFrame:
        """A row per alert that would have been raised."""
        return frames.alerts_frame(backtest(self._model, self._now(as_of)))

    def threshold(
        self,
        *,
        class_name: object = None,
        start: Time = None,
        end: Time = None,
        version: Version = None,
        by: str | None = None,
    ) -> Advice:
        """With `by`, each value of that segment column may have its own threshold."""
        from monitor.analysis.threshold import analyse

        scope = self._scope(class_name, start, end, version)
        return Advice.of(self._inquiry(scope, columns_to_decide).answer(analyse, by))

    def calibrate(
        self, *, class_name: object = None, start: Time = None, end: Time = None, version: Version = None
    ) -> Advice:
        from monitor.analysis.calibrate import analyse

        return Advice.of(self._inquiry(self._scope(class_name, start, end, version), columns_to_decide).answer(analyse))

    def leakage(
        self, *, class_name: object = None, start: Time = None, end: Time = None, version: Version = None
    ) -> Advice:
        from monitor.analysis.leakage import analyse

        return Advice.of(self._inquiry(self._scope(class_name, start, end, version), feature_columns).answer(analyse))

    def explain(
        self,
        columns: Sequence[str] = (),
        *,
        class_name: object = None,
        start: Time = None,
        end: Time = None,
        version: Version = None,
        incident: str | None = None,
    ) -> Advice:
        """What changed, when, and how much of the drop it is. Searches the segments, the inputs and `columns`.

        It starts from the `incident` of that name, such as "recall floor of class fraud", or else the most urgent.
        """
        from monitor.analysis.explain import analyse
        from monitor.analysis.explain.columns import columns_to_read

        scope = self._scope(class_name, start, end, version)
        inquiry = self._inquiry(scope, partial(columns_to_read, named=columns))
        return Advice.of(inquiry.answer(analyse, columns, incident))

    def compare(
        self,
        *,
        class_name: object = None,
        start: Time = None,
        end: Time = None,
        version: Version = None,
        against_start: Time = None,
        against_end: Time = None,
        against_version: Version = None,
        gate: bool = False,
    ) -> Advice:
        """By default: the shadow and the live version, the two newest versions, or else the period and the baseline.

        With `gate`, `data["gate"]` is "pass", "fail" or "unknown".
        """
        from monitor.analysis.compare import analyse
        from monitor.analysis.gate import at_the_gate

        scope, against = self._scope(class_name, start, end, version), None
        if (against_start, against_end, against_version) != (None, None, None):
            against = self._scope(class_name, against_start, against_end, against_version)
        inquiry = self._inquiry(scope)
        return Advice.of(at_the_gate(inquiry, against) if gate else inquiry.answer(analyse, against))

    def sample(self, rows: int, *, class_name: object = None, start: Time = None, end: Time = None) -> Advice:
        """Unlabelled rows to review. `tables["rows"]` has their ids and weights."""
        from monitor.analysis.reviews import choose_reviews

        return Advice.of(choose_reviews(self._model, clock(), self._scope(class_name, start, end, None), rows))

    def audit(self, out: str | Path, *, start: Time = None, end: Time = None, as_of: Time = None) -> dict[str, Any]:
        """Writes report.html, windows.csv and findings.json into a folder, and returns the model's findings."""
        from monitor.report.audit import write_audit

        period: dict[str, Any] = {"start": self._time(start), "end": self._time(end), "is_as_of": as_of is not None}
        [chapter] = write_audit(self._config, Path(out), self._now(as_of), model=self._model.name, warn=_warn, **period)
        return chapter.as_json()

    def __repr__(self) -> str:
        model = self._model
        return _one_line(f"Monitor of {model.name}: classes {listing(model.classes)}, windows of {model.window}")

    def _use(self, config: Config, name: str) -> None:
        self._config, self._model = config, config.models[name]

    def _inquiry(self, scope: Scope, columns: ColumnsOf | None = None) -> Inquiry:
        return Inquiry.of(self._model, clock(), scope, _warn, columns)

    def _scope(self, class_name: object, start: Time, end: Time, version: Version) -> Scope:
        name = None if class_name is None else str(class_name)
        named_version = None if version is None else version_name(version)
        return Scope(class_name=name, start=self._time(start), end=self._time(end), version=named_version)

    def _now(self, as_of: Time) -> int:
        now = self._time(as_of)
        return clock() if now is None else now

    def _time(self, time: Time) -> int | None:
        try:
            return None if time is None else parse_time(str(time), self._model.timezone)
        except ValueError as error:
            raise InputError(str(error)) from None


def _is_frame(value: object) -> bool:
    """A single column is an Arrow stream too, but has neither a schema nor columns."""
    if isinstance(value, pd.DataFrame) or is_polars(value):
        return True
    kind = type(value)
    return hasattr(kind, "__arrow_c_stream__") and (hasattr(kind, "schema") or hasattr(kind, "columns"))


def _rereadable(frame: Any) -> Frame:
    """Every method reads the frame anew, and a stream gives its rows only once."""
    if isinstance(frame, pd.DataFrame) or is_polars(frame):
        return Frame(frame)
    try:
        table = pa.RecordBatchReader.from_stream(frame).read_all()
    except (pa.ArrowException, OSError) as error:
        raise InputError("An Arrow stream cannot be read.", str(error)[:500]) from error
    if isinstance(frame, pa.RecordBatchReader) and not table.num_rows:
        raise InputError("An Arrow reader gave no rows. It can be read only once: to reuse it, pass `read_all()`.")
    return Frame(table)


def _with_frames(value: Any, key: str = "") -> Any:
    if _is_frame(value):
        return _rereadable(value) if key == "frame" else {"frame": _rereadable(value)}
    if isinstance(value, Mapping):
        return {name: _with_frames(item, name) for name, item in value.items()}
    return value


def _one_line(text: str) -> str:
    return f"<{shorten(printable(text), 160, placeholder='...')}>"


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
