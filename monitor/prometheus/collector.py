"""What a scrape says about one model, in parts from the most needed to the least."""

from collections.abc import Iterator

import numpy as np

from monitor.checks.early_warning import early_warning
from monitor.checks.notifications import Notification, notified
from monitor.prometheus import catalog
from monitor.prometheus.periods import recent_period_blocks
from monitor.prometheus.samples import Block, Labels
from monitor.prometheus.segment_falls import segment_fall_blocks
from monitor.prometheus.summaries import detail_blocks, metric_blocks, segment_blocks
from monitor.refresh.snapshot import ModelResult
from monitor.results import STATES, Baseline, Check, Subject, VersionResult
from monitor.tables import Ints, Windows
from monitor.windows import SECOND


def seconds(micros: int | None) -> float | None:
    return None if micros is None else micros / SECOND


def health_blocks(result: ModelResult) -> Iterator[Block]:
    config, quality, health = result.config, result.quality, result.health
    values = {
        catalog.SOURCE_UP: health.source_up,
        catalog.STATE_UP: health.state_up,
        catalog.STRANDED_WINDOWS: quality.stranded_windows,
        catalog.ROW_STORE_OK: result.row_store_ok,
        catalog.LAST_SUCCESS: seconds(health.last_success),
        catalog.REFRESH_DURATION: health.refresh_seconds,
        catalog.REFRESH_STARTED: seconds(health.refreshing_since),
        catalog.REFRESH_INTERVAL: seconds(config.refresh),
        catalog.REFRESH_TIMEOUT: seconds(config.timeout),
        catalog.AS_OF: seconds(result.as_of),
        catalog.STALE: result.stale,
        catalog.PREDICTIONS_STALE: result.predictions_stale,
        catalog.LABELS_STALLED: result.labels_stalled,
        catalog.NEWEST_PREDICTION: seconds(quality.newest_prediction),
        catalog.NEWEST_LABEL: seconds(quality.newest_label),
        catalog.ROWS_READ: quality.rows_read,
        catalog.REJECTED_SHARE: quality.rejected_share,
        catalog.OUTCOMES_READ: quality.outcomes if config.outcomes else None,
        catalog.UNMATCHED: quality.unmatched_outcomes if config.outcomes else None,
        catalog.AUDIT_OK: health.audit_ok,
        catalog.AUDIT_LAST_SUCCESS: seconds(health.audit_last_success),
        catalog.AUDIT_DUE: seconds(health.audit_due),
    }
    for gauge, value in values.items():
        yield Block.of(gauge, [(result.name,)], value)
    if outage := quality.outage:
        yield Block.of(catalog.SOURCE_OUTAGE, [(result.name, outage.source, outage.reason)], 1)
    yield Block.of(
        catalog.REJECTED, [(result.name, reason) for reason in quality.rejected], list(quality.rejected.values())
    )


def _current_versions(result: ModelResult) -> Iterator[tuple[Labels, VersionResult]]:
    return (((result.name, version.version or ""), version) for version in result.current_versions)


def closed_count(windows: Windows, now: int) -> int:
    return int(np.searchsorted(windows.end, now, side="right"))


def closed_windows(windows: Windows, now: int) -> Windows:
    return windows.take(slice(closed_count(windows, now)))


def shown_windows(windows: Windows, now: int) -> dict[str, Ints]:
    """For each `window` label, the positions of the windows that qualify. The newest of them is exported."""
    closed = windows.end <= now
    return {"latest": np.flatnonzero(closed & (windows.labeled > 0)), "final": np.flatnonzero(closed & windows.final)}


def baseline_summary(baseline: Baseline) -> Windows:
    start, end = (np.array([edge or 0]) for edge in (baseline.start, baseline.end))
    return baseline.total.replace(start=start, end=end, final=np.ones(1, bool))


def _newest(labels: Labels, version: VersionResult, now: int) -> tuple[Windows, list[Labels]]:
    """The summaries on show, and their labels."""
    newest = {name: found[-1] for name, found in shown_windows(version.windows, now).items() if len(found)}
    windows = version.windows.take(np.array(list(newest.values()), np.intp))
    rows = [(*labels, name) for name in newest]
    if version.baseline is None:
        return windows, rows
    return Windows.concat([windows, baseline_summary(version.baseline)]), [*rows, (*labels, "baseline")]


def _subject_labels(subject: Subject) -> Labels:
    return subject.class_name or "", subject.metric, *(subject.segment or ())


def _state_code(check: Check) -> int:
    return STATES[::-1].index(check.state)


def _check_blocks(
    gauges: catalog.CheckGauges,
    labels: Labels,
    version: VersionResult,
    all_checks: list[Check],
    told: list[Notification],
) -> Iterator[Block]:
    alerting = {(one.incident.kind, _subject_labels(one.incident)) for one in told if one.version == version.version}
    silenced = [
        (*labels, *_subject_labels(c), c.kind)
        for c in all_checks
        if c.state == "breach" and (c.kind, _subject_labels(c)) not in alerting
    ]
    yield Block.of(gauges.silenced, silenced, [1] * len(silenced))
    dips = [
        (*labels, *_subject_labels(c), c.pattern)
        for c in all_checks
        if c.pattern and (c.kind, _subject_labels(c)) in alerting
    ]
    yield Block.of(gauges.dips, dips, [1] * len(dips))
    since = {(i.kind, _subject_labels(i)): i.since for i in version.incidents if i.cleared is None}
    for kind, limit in gauges.limit.items():
        checks = [check for check in all_checks if check.kind == kind]
        rows, of_kind = [labels + _subject_labels(check) for check in checks], [(kind,)]
        yield Block.of(limit, rows, [check.limit for check in checks])
        breached = [None if c.state == "unknown" and kind != "drift" else c.state == "breach" for c in checks]
        yield Block.of(gauges.breached[kind], rows, breached)
        yield Block.of(gauges.state, rows, [_state_code(check) for check in checks], of_kind)
        yield Block.of(gauges.value, rows, [check.value for check in checks], of_kind)
        yield Block.of(gauges.since, rows, [seconds(since.get((kind, _subject_labels(c)))) for c in checks], of_kind)
        unknown = [(*labels, *_subject_labels(c), kind, c.reason or "") for c in checks if c.state == "unknown"]
        yield Block.of(gauges.unknown, unknown, [1] * len(unknown))


def _shadow_blocks(labels: Labels, checks: list[Check]) -> Iterator[Block]:
    """None of the gauges that a rule would alert on."""
    rows = [(*labels, *_subject_labels(check), check.kind) for check in checks]
    yield Block.of(catalog.SHADOW_STATE, rows, [_state_code(check) for check in checks])
    yield Block.of(catalog.CHECKS.value, rows, [check.value for check in checks])


def _checks(result: ModelResult) -> Iterator[Block]:
    told = notified(result.config, result.current_versions)
    for labels, version in _current_versions(result):
        checks = [check for check in version.checks if not (check.segment or check.column)]
        yield from (
            _shadow_blocks(labels, checks)
            if version.shadow
            else _check_blocks(catalog.CHECKS, labels, version, checks, told)
        )
        for check in checks:
            if check.is_warning and check.kind == "output" and not version.shadow:
                yield Block.of(catalog.OUTPUT_WARNING, [labels + _subject_labels(check)], 1)


def _segment_checks(result: ModelResult) -> Iterator[Block]:
    told = notified(result.config, result.current_versions)
    for labels, version in _current_versions(result):
        checks = [check for check in version.checks if check.segment and not version.shadow]
        yield from _check_blocks(catalog.SEGMENT_CHECKS, labels, version, checks, told)


def _inputs(result: ModelResult) -> Iterator[Block]:
    whole = result.versions[0]
    checks = [check for check in whole.checks if check.column]
    yield Block.of(
        catalog.INPUT_STATE, [(result.name, str(one.column)) for one in checks], list(map(_state_code, checks))
    )
    for check in (check for check in checks if check.state == "breach"):
        yield Block.of(catalog.INPUT_BROKEN, [(result.name, str(check.column), check.metric)], 1)
        yield Block.of(catalog.INPUT_SINCE, [(result.name, str(check.column))], seconds(check.since))
    rows = [(result.name, one.column) for one in whole.inputs]
    yield Block.of(catalog.INPUT_EMPTY, rows, [one.empty_share for one in whole.inputs])
    yield Block.of(catalog.INPUT_DRIFT, rows, [one.drift for one in whole.inputs])


def _metrics(result: ModelResult) -> Iterator[Block]:
    for labels, version in _current_versions(result):
        windows, rows = _newest(labels, version, result.as_of)
        if rows:
            yield from metric_blocks(result.config, windows, rows, version.baseline)
            yield from detail_blocks(result.config, windows, rows)


def _early_warnings(result: ModelResult) -> Iterator[Block]:
    classes = [(name,) for name in result.config.classes]
    for labels, version in _current_versions(result):
        if closed := closed_count(version.windows, result.as_of):
            for name, values in early_warning(version.windows.take([closed - 1]), version.baseline).items():
                yield Block.of(catalog.EARLY_WARNING[name], [labels], values, classes)


def _segments(result: ModelResult) -> Iterator[Block]:
    for labels, version in _current_versions(result) if result.config.segments else ():
        windows, rows = _newest(labels, version, result.as_of)
        for row, start in zip(rows, windows.start, strict=True):
            if version.baseline is not None and row[-1] == "baseline":
                segments = version.baseline.segments
            else:
                segments = version.segments.between(start, start + 1).load()
            yield from segment_blocks(result.config, segments, [row] * len(segments), version.baseline)


def _periods(result: ModelResult) -> Iterator[Block]:
    whole = result.versions[0]
    yield from recent_period_blocks(result.config, whole, closed_windows(whole.windows, result.as_of))


def _segment_falls(result: ModelResult) -> Iterator[Block]:
    whole = result.versions[0]
    yield from segment_fall_blocks(result.config, whole, closed_windows(whole.windows, result.as_of))


# In order of priority: a scrape at its limit drops the last ones first.
RESULT_PARTS = (_checks, _inputs, _segment_checks, _metrics, _early_warnings, _segment_falls, _periods, _segments)
