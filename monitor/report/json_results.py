"""The JSON of `evaluate`, `history` and /api/v1/results."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pydantic_core

from monitor.config import Model
from monitor.refresh.snapshot import ModelResult, Snapshot
from monitor.report.encoding import json_rows
from monitor.report.measured import Measured, counts
from monitor.results import Baseline, Check, Health, Incident, VersionResult
from monitor.stats.calibration import Reliability
from monitor.stats.ragged import ratio
from monitor.stats.sketch import sketches_of
from monitor.tables import Objects, Windows
from monitor.windows import rfc3339

_TIMES = {"since", "raised", "cleared", "last_success", "refreshing_since", "audit_last_success", "audit_due"}


def to_json(snapshot: Snapshot, *, health: bool = False) -> bytes:
    """`models` depends on the data, the config and the clock alone. `health` adds how this process is doing."""
    head: dict[str, Any] = {"as_of": rfc3339(snapshot.as_of)}
    if health:
        head["reload_ok"] = snapshot.reload_ok
        head["health"] = {
            model.name: _fields(model.health) | {"rows_read": model.quality.rows_read} for model in snapshot.models
        }
    entries = (_entry(model, version) for model in snapshot.models for version in model.versions)
    # One join copies the text once, and lets other threads answer scrapes meanwhile, which formatting would not.
    return b"".join([_dump(head)[:-1], b',"models":[', *_with_commas(entries), b"]}"])


def _with_commas(members: Iterable[Iterable[bytes]]) -> Iterator[bytes]:
    for number, pieces in enumerate(members):
        if number:
            yield b","
        yield from pieces


def subject_fields(subject: Check | Incident) -> dict[str, Any]:
    """A check or an incident as plain data."""
    fields = _fields(subject)
    segment = fields.pop("segment")
    named = {"kind": fields.pop("kind"), "class": fields.pop("class_name")} | fields
    return named | {"segment": dict([segment])} if segment else named


def _fields(record: Check | Incident | Health) -> dict[str, Any]:
    return {name: _time(value) if name in _TIMES else value for name, value in asdict(record).items()}


def _time(micros: int | None) -> str | None:
    return None if micros is None else rfc3339(micros)


def _dump(value: Any) -> bytes:
    return pydantic_core.to_json(value, inf_nan_mode="null", fallback=np.generic.item)


def _entry(result: ModelResult, version: VersionResult) -> Iterator[bytes]:
    model, quality, windows = result.config, result.quality, version.windows
    head = {
        "model": model.name,
        "version": version.version,
        "retired": version.retired,
        "stale": result.stale,
        "newest_prediction": _time(quality.newest_prediction),
        "newest_label": _time(quality.newest_label),
        "rejected": dict(sorted(quality.rejected.items())),
        "rejected_share": quality.rejected_share,
        "unmatched_outcomes": quality.unmatched_outcomes,
        "checks": [subject_fields(check) for check in version.checks],
        "incidents": [subject_fields(incident) for incident in version.incidents],
    }
    shape = {
        "start": windows.start.astype("datetime64[us]"),
        "end": windows.end.astype("datetime64[us]"),
        "final": windows.final,
        "kept": windows.kept,
        **_summary(model, windows, version.baseline, reliability=True),
        "segments": _segments(model, version),
    }
    yield b'%b,"baseline":%b,"windows":[' % (_dump(head)[:-1], _baseline(model, version.baseline))
    yield from _with_commas(zip(json_rows(shape, len(windows))))
    yield b"]}"


def _baseline(model: Model, baseline: Baseline | None) -> bytes:
    if baseline is None:
        return b"null"
    head = _dump({"start": _time(baseline.start), "end": _time(baseline.end)})
    [summary] = json_rows(_summary(model, baseline.total, baseline, reliability=True), 1)
    return b"%b,%b" % (head[:-1], summary[1:])


def _segments(model: Model, version: VersionResult) -> Objects:
    """Each window's `segments`, encoded."""
    segments = version.segments.load()
    if not len(segments):
        return np.full(len(version.windows), b"{}", object)
    summaries = json_rows(_summary(model, segments, version.baseline, reliability=False), len(segments))
    by_start: dict[int, dict[str, list[bytes]]] = {}
    keys = zip(segments.start.tolist(), segments.segment.tolist(), segments.value.tolist(), summaries, strict=True)
    for start, column, value, summary in sorted(keys):
        by_start.setdefault(start, {}).setdefault(column, []).append(b"%b:%b" % (_dump(value), summary))
    encoded = (
        b",".join(b"%b:{%b}" % (_dump(column), b",".join(values)) for column, values in by_start.get(start, {}).items())
        for start in version.windows.start.tolist()
    )
    return np.array([b"{%b}" % members for members in encoded], object)


def _summary(model: Model, summaries: Windows, baseline: Baseline | None, *, reliability: bool) -> dict[str, Any]:
    measured, confusion = Measured.of(model, summaries, baseline), counts(summaries.confusion.dense())
    columns = measured.classes | {
        f"{metric}_interval": np.stack(limits, axis=-1) for metric, limits in measured.intervals.items()
    }
    classes: dict[str, dict[str, Any]] = {}
    for index, name in enumerate(model.classes):
        classes[name] = {metric: column[:, index] for metric, column in columns.items()}
        if reliability and model.has_scores:
            bins = Reliability.of(sketches_of(summaries.sketch, index))
            classes[name]["reliability"] = {
                "weight": counts(bins.weight),
                "mean_score": ratio(bins.expected, bins.weight),
                "observed": ratio(bins.observed, bins.weight),
            }
    return {
        "rows": summaries.rows,
        "labeled": summaries.labeled,
        "confusion": {
            name: dict(zip(model.classes, confusion[:, true].T, strict=True)) for true, name in enumerate(model.classes)
        },
        "overall": measured.overall,
        "classes": classes,
    }
