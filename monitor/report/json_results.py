"""The JSON of `evaluate`, `history` and /api/v1/results."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pydantic_core

from monitor.refresh.snapshot import ModelResult, Snapshot, UnloadedModel
from monitor.refresh.verdicts import verdict
from monitor.report.encoding import json_rows
from monitor.report.json_summaries import SummaryEncoder
from monitor.report.lots import in_lots, segments_in_lots
from monitor.report.status import verdict_without_results
from monitor.results import Baseline, Check, DataQuality, Health, Incident, Outage, VersionResult
from monitor.segments import Segments
from monitor.tables import Windows
from monitor.windows import ALL_TIME, LATEST, Span, rfc3339

_TIMES = {
    "since",
    "until",
    "raised",
    "last_alarm",
    "cleared",
    "last_success",
    "refreshing_since",
    "audit_last_success",
    "audit_due",
}


class _EncodedSegment(NamedTuple):
    start: int
    column: str
    value: str
    members: bytes


def to_json(snapshot: Snapshot, *, health: bool = False) -> bytes:
    return b"".join(json_pieces(snapshot, health=health))


def json_pieces(snapshot: Snapshot, *, health: bool = False, ranges: Mapping[str, Span] = {}) -> Iterator[bytes]:
    """The JSON, in pieces. `health` adds how this process is doing.

    `ranges` narrows the windows of the models that it names, and nothing else.
    """
    head: dict[str, Any] = {"as_of": rfc3339(snapshot.as_of)}
    head["verdicts"] = {model.name: asdict(verdict(model)) for model in snapshot.models}
    head["verdicts"] |= {model.name: asdict(verdict_without_results(model)) for model in snapshot.unloaded}
    if down := snapshot.down:
        head["down"] = down
    if health:
        head["reload_ok"] = snapshot.reload_ok
        head["health"] = {model.name: _health(model) for model in snapshot.models}
        head["health"] |= {model.name: _health_without_results(model) for model in snapshot.unloaded}
    yield b'{%b,"models":[' % _members(head)
    entries = ((model, version) for model in snapshot.models for version in model.versions)
    for number, (model, version) in enumerate(entries):
        yield _comma(number)
        yield from _entry(model, version, ranges.get(model.name, ALL_TIME))
    yield b"]}"


def subject_fields(subject: Check | Incident) -> dict[str, Any]:
    """A check or an incident as plain data."""
    fields = _fields(subject)
    segment = fields.pop("segment")
    if subject.kind != "dips":
        fields.pop("pattern", None)
    if subject.kind != "input":
        del fields["column"]
    named = {"kind": fields.pop("kind"), "class": fields.pop("class_name")} | fields
    return named | {"segment": dict([segment])} if segment else named


def _health(result: ModelResult) -> dict[str, Any]:
    return _health_fields(result.health, result.quality, result.row_store_ok)


def _health_without_results(model: UnloadedModel) -> dict[str, Any]:
    return _health_fields(Health(source_up=False, error=model.error), DataQuality(), row_store_ok=True)


def _health_fields(health: Health, quality: DataQuality, row_store_ok: bool) -> dict[str, Any]:
    return _fields(health) | {
        "rows_read": quality.rows_read,
        "outage": _fields(quality.outage) if quality.outage else None,
        "stranded_windows": quality.stranded_windows,
        "row_store_ok": row_store_ok,
    }


def _fields(record: Check | Incident | Health | Outage) -> dict[str, Any]:
    return {name: _time(value) if name in _TIMES else value for name, value in asdict(record).items()}


def _time(micros: int | None) -> str | None:
    return None if micros is None else rfc3339(micros)


def _dump(value: Any) -> bytes:
    return pydantic_core.to_json(value, inf_nan_mode="null", fallback=np.generic.item)


def _members(value: dict[str, Any]) -> bytes:
    return _dump(value)[1:-1]


def _comma(position: int) -> bytes:
    return b"," if position else b""


def _entry(result: ModelResult, version: VersionResult, shown: Span) -> Iterator[bytes]:
    model, quality = result.config, result.quality
    head = {
        "model": model.name,
        "version": version.version,
        "retired": version.retired,
        "shadow": version.shadow,
        "stale": result.stale,
        "newest_prediction": _time(quality.newest_prediction),
        "newest_label": _time(quality.newest_label),
        "rejected": dict(sorted(quality.rejected.items())),
        "rejected_share": quality.rejected_share,
        "unmatched_outcomes": quality.unmatched_outcomes,
        "checks": [subject_fields(check) for check in version.checks],
        "incidents": [subject_fields(incident) for incident in version.incidents],
    }
    if version.inputs:
        head["inputs"] = [asdict(one) for one in version.inputs]
    encoder = SummaryEncoder(model, version.baseline)
    yield b'{%b,"baseline":%b,"windows":[' % (_members(head), _baseline(encoder, version.baseline))
    yield from _windows(encoder, version.windows.starting_between(*shown), version.segments.between(*shown))
    yield b"]}"


def _baseline(encoder: SummaryEncoder, baseline: Baseline | None) -> bytes:
    if baseline is None:
        return b"null"
    [summary] = encoder.members(baseline.total, reliability=True)
    return b"{%b,%b}" % (_members({"start": _time(baseline.start), "end": _time(baseline.end)}), summary)


def _windows(encoder: SummaryEncoder, windows: Windows, segments: Segments) -> Iterator[bytes]:
    """Windows and segments are encoded in separate batches, both oldest first, and merged here by their start."""
    by_start = groupby(_encoded_segments(encoder, segments), attrgetter("start"))
    none_left = (LATEST, iter(()))
    next_start, next_segments = next(by_start, none_left)
    for number, (start, members) in enumerate(_encoded_windows(encoder, windows)):
        while next_start < start:
            next_start, next_segments = next(by_start, none_left)
        yield b'%b{%b,"segments":{' % (_comma(number), members)
        if next_start == start:
            yield from _by_column(next_segments)
        yield b"}}"


def _encoded_windows(encoder: SummaryEncoder, windows: Windows) -> Iterator[tuple[int, bytes]]:
    for lot in in_lots(windows):
        times = {"start": lot.start.astype("datetime64[us]"), "end": lot.end.astype("datetime64[us]")}
        heads = json_rows(times | {"final": lot.final, "kept": lot.kept}, len(lot))
        for start, head, members in zip(lot.start.tolist(), heads, encoder.members(lot, reliability=True), strict=True):
            yield start, b"%b,%b" % (head[1:-1], members)


def _encoded_segments(encoder: SummaryEncoder, segments: Segments) -> Iterator[_EncodedSegment]:
    for lot in segments_in_lots(segments):
        members = encoder.members(lot, reliability=False)
        yield from map(_EncodedSegment, lot.start.tolist(), lot.segment.tolist(), lot.value.tolist(), members)


def _by_column(segments: Iterator[_EncodedSegment]) -> Iterator[bytes]:
    for number, (column, values) in enumerate(groupby(segments, attrgetter("column"))):
        yield b"%b%b:{" % (_comma(number), _dump(column))
        for position, segment in enumerate(values):
            yield b"%b%b:{%b}" % (_comma(position), _dump(segment.value), segment.members)
        yield b"}"
