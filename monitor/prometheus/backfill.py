"""History as OpenMetrics text, with today's values, timestamped so that live scrapes carry on from it.

Load it with `--max-block-duration`, or promtool reads the whole file again for every two hours of history.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.catalog import WHOLE, Gauge
from monitor.prometheus.collector import baseline_summary, closed_windows, shown_windows
from monitor.prometheus.periods import Ring, period_blocks
from monitor.prometheus.samples import Block, Labels, family_text
from monitor.prometheus.summaries import metric_blocks
from monitor.refresh.snapshot import ModelResult
from monitor.results import Check, VersionResult
from monitor.stats.ragged import Runs
from monitor.tables import Floats, Ints, Windows
from monitor.windows import HOUR, LATEST, SECOND

# Prometheus keeps this much recent data in memory. Loading a block that overlaps it drops that data for every job.
LIVE_STRETCH = 3 * HOUR

# Only the gauges that the dashboards chart or that can have a floor. All gauges would triple the file's size.
_OF_BASELINE = {WHOLE.classes["recall"], WHOLE.classes["pr_auc"]}
_OF_WINDOWS = {
    *(WHOLE.classes[name] for name in (*WHOLE.intervals, "prevalence", "ece", "calibration_drift", "calibration_tilt")),
    *WHOLE.intervals["recall"],
    *WHOLE.intervals["pr_auc"],
    *(WHOLE.overall[name] for name in ("accuracy", "label_coverage", "cost", "label_delay_mean_seconds")),
    *(WHOLE.support, WHOLE.rows, catalog.OUTCOMES["false_negative"]),
}


@dataclass(frozen=True, eq=False)
class _History:
    """A gauge's series over time: at each of `stamps`, the row of `block.values` that `shown` names."""

    block: Block
    step: str
    shown: Ints
    stamps: Sequence[bytes]
    marks_gaps: bool = False  # write NaN for undefined values instead of skipping them

    def text(self) -> Iterator[bytes]:
        block = self.block
        gauge = replace(block.gauge, labels=(*block.gauge.labels, "backfill"))
        _, lines = family_text(gauge, (((*block.rows[0], *column, self.step), 0) for column in block.columns))
        for line, column in zip(lines.split(b"\n"), block.values.T, strict=False):
            series, values = line.rpartition(b" ")[0], column[self.shown]
            defined = np.flatnonzero(np.isfinite(values) | self.marks_gaps)
            samples = zip(values[defined].tolist(), defined.tolist(), strict=True)
            yield b"".join([b"%s %a %s\n" % (series, value, self.stamps[index]) for value, index in samples])


def open_metrics(results: Sequence[ModelResult], start: int, end: int) -> Iterator[bytes]:
    """The samples from `start` to `end`, both included: a family at a time, and each series oldest first."""
    families: dict[Gauge, list[_History]] = {}
    for result in results:
        last = min(end, result.as_of)
        of_versions = (_histories(result, version, start, last) for version in result.versions)
        for history in chain(_period_histories(result, start, last), *of_versions):
            if history.block.size:
                families.setdefault(history.block.gauge, []).append(history)
    for gauge, histories in families.items():
        yield family_text(gauge, ())[0]
        for history in histories:
            yield from history.text()
    yield b"# EOF\n"


def _step_label(model: Model) -> str:
    steps = catalog.BACKFILL_STEPS
    return max(("5m", *(name for name in steps if steps[name] <= model.window.nominal)), key=steps.__getitem__)


def _stamps(times: Ints) -> list[bytes]:
    return [b"%d" % second for second in (times // SECOND).tolist()]


def _period_histories(result: ModelResult, start: int, end: int) -> Iterator[_History]:
    """One sample at each period's start. Gaps get NaN, or a query could pick up the slot's previous value."""
    model, whole, ring = result.config, result.versions[0], Ring.of(result.config)
    closed = closed_windows(whole.windows, end)
    # Include the empty period after each run of windows.
    starts, ends = ring.calendar.spanning(closed.start.astype(np.int64), closed.end.astype(np.int64))
    starts, ends = starts[starts >= start], ends[starts >= start]
    if not len(starts):
        return
    labels, slots = (model.name, str(ring.calendar.width)), ring.slots(starts)
    blocks = list(period_blocks(model, whole, closed, starts, ends, [labels] * len(starts)))
    for slot in np.unique(slots).tolist():
        shown = np.flatnonzero(slots == slot)
        stamps = _stamps(starts[shown])
        for block in blocks:
            in_slot = Block(block.gauge, [(*labels, str(slot))] * len(shown), block.columns, block.values[shown])
            yield _History(in_slot, _step_label(model), np.arange(len(shown)), stamps, marks_gaps=True)


def _histories(result: ModelResult, version: VersionResult, start: int, end: int) -> Iterator[_History]:
    model, windows, baseline = result.config, version.windows, version.baseline
    step = _step_label(model)
    times = _sample_times(closed_windows(windows, end), catalog.BACKFILL_STEPS[step])
    times = times[(start <= times) & (times <= end)]
    if not len(times):
        return
    labels, stamps = (result.name, version.version or ""), _stamps(times)
    for name, eligible in shown_windows(windows, end).items():
        # A live scrape would show it only after this wait.
        wait = (model.labels_complete_after or 0) if name == "final" else 0
        newest = np.searchsorted(windows.end[eligible] + wait, times, side="right") - 1
        used, shown = np.unique(newest[newest >= 0], return_inverse=True)
        if len(used):
            for block in metric_blocks(model, windows.take(eligible[used]), [(*labels, name)] * len(used), baseline):
                if block.gauge in _OF_WINDOWS:
                    yield _History(block, step, shown, stamps[len(times) - len(shown) :])
    if baseline is not None:
        for block in metric_blocks(model, baseline_summary(baseline), [(*labels, "baseline")], baseline):
            if block.gauge in _OF_BASELINE:
                yield _History(block, step, np.zeros(len(times), np.intp), stamps)
    for check in () if version.shadow else version.checks:
        if check.segment is None and check.kind in catalog.CHECKS.breached:
            for block in _check_blocks(model, version, check, labels, times):
                yield _History(block, step, np.arange(len(times)), stamps)


def _sample_times(windows: Windows, step: int) -> Ints:
    """Each window's end, and every `step` after it until the next window's end. In a gap, for one window's length."""
    lengths = windows.end - windows.start
    follows = np.flatnonzero(windows.start[1:] == windows.end[:-1])
    lengths[follows] = lengths[follows + 1]
    runs = Runs.of_sizes(-(-lengths // step))
    return np.unique(runs.spread(windows.end - step * runs.bounds[:-1]) + step * np.arange(runs.bounds[-1]))


def _check_blocks(model: Model, version: VersionResult, check: Check, labels: Labels, times: Ints) -> Iterator[Block]:
    windows, rows = version.windows, [(*labels, check.class_name or "", check.metric)] * len(times)
    # Past states are not kept, so "not breached" is claimed only once there were final cases to judge.
    cases = windows.labeled if check.class_name is None else windows.support[:, model.classes.index(check.class_name)]
    with_cases = windows.end if check.kind == "output" else windows.end[windows.final & (cases > 0)]
    judged = times >= (with_cases[0] if len(with_cases) and check.state != "unknown" else LATEST)
    breached: Floats = np.where(judged, 0, np.nan)
    shared = check.metric == "calibration" and model.positive_index is not None  # one incident stands for both classes
    for incident in version.incidents:
        same = (incident.kind, incident.metric, incident.segment) == (check.kind, check.metric, None)
        if same and (shared or incident.class_name == check.class_name):
            breached[(incident.raised <= times) & (times < (incident.cleared or LATEST))] = 1
    yield Block.of(catalog.CHECKS.limit[check.kind], rows, [check.limit] * len(times))
    yield Block.of(catalog.CHECKS.breached[check.kind], rows, breached)
