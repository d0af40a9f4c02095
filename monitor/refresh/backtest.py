"""When a config would have alerted: the refresh, stepped through the past with each label unseen until it arrived."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from monitor import progress
from monitor.checks.notifications import AlertLog, Notification
from monitor.config import Model, Table
from monitor.engine.interface import WindowPlan
from monitor.engine.opening import open_locally, whole_sources
from monitor.engine.past_rows import PastRows
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.refresh import finality
from monitor.refresh.baseline import read_test_set
from monitor.refresh.merging import Recomputed, merge, recompute, recompute_up_to_stalls
from monitor.refresh.profile_merging import watched
from monitor.refresh.profiling import profile_all
from monitor.refresh.recounting import Recounter
from monitor.refresh.refresher import empty_record
from monitor.refresh.versions import VersionJudge
from monitor.results import VersionResult
from monitor.stats.ragged import Runs
from monitor.tables import Ints, Windows
from monitor.windows import DAY, MINUTE, NO_TIME, Calendar, Width

_MOST_STEPS = 750
_ZONE_GRAIN = 15 * MINUTE  # every zone's midnight is a multiple of this


@dataclass(frozen=True, eq=False)
class Backtest:
    config: Model
    as_of: int
    steps: Ints  # the times at which it looked
    versions: tuple[str | None, ...]
    alerts: tuple[Notification, ...]  # raised and cleared at the looks that showed it


def backtest(model: Model, now: int) -> Backtest:
    log = AlertLog(model)
    names: dict[str | None, None] = {None: None}
    steps: list[int] = []
    for step, versions in _replay(model, now):
        log.look(versions, step)
        names |= dict.fromkeys(version.version for version in versions)
        steps.append(step)
    return Backtest(model, now, np.array(steps, np.int64), tuple(names), tuple(log.alerts))


def _replay(model: Model, now: int) -> Iterator[tuple[int, tuple[VersionResult, ...]]]:
    # A replay is many reads in one, so `timeout` holds for each step. Only segments with floors can alert.
    floored = tuple(name for name in model.segments if any(entry.segment == name for entry in model.segment_floors))
    model = model.model_copy(update={"timeout": min(model.timeout * _MOST_STEPS, 365 * DAY), "segments": floored})
    record, judge = empty_record(model), VersionJudge(model, widens_intervals=False)
    if isinstance(model.baseline, Table):
        record = dataclasses.replace(record, reference=read_test_set(model, model.baseline)[0])
    with open_locally(model, now, *whole_sources(model), reads_inputs=True) as engine:
        bucket = int(np.gcd(bucket_of(model), _ZONE_GRAIN))
        predictions = TimeIndex.take_of(engine, engine.query.predictions.sql, bucket_of(model))
        profiles = watched(model, profile_all(engine, predictions))
        labels = TimeIndex.take_of(engine, engine.query.label_events(), bucket).seen()
        steps, plan = _steps(model, now, predictions.merged(labels).seen()), predictions.plan(model, NO_TIME, NO_TIME)
        past, last_step, last_edge = PastRows(engine, plan, steps), NO_TIME, NO_TIME
        scored: dict[int, Windows] = {}
        for step, days in zip(progress.counted(steps.tolist(), "Step"), past.days_changed(), strict=True):
            rows, begun = past.at(step), plan.take(slice(plan.starts.searchsorted(step)))
            days |= rows.days_revised_since(last_step)
            recompute_to = partial(_recompute, model, Recounter(rows, scored), begun, days, last_edge)
            edge = finality.final_before(model, step, labels.take(labels.last < step).newest())
            fresh, last_edge = recompute_up_to_stalls(model, record.windows, edge, recompute_to)
            merged, last_step = merge(model, record, fresh), step
            ended = {name: one.take(slice(one.end.searchsorted(step, "right"))) for name, one in profiles.items()}
            record = dataclasses.replace(merged.record, profiles=ended)
            yield step, judge.conclude(record, step, merged.changed)


def _recompute(
    model: Model, rows: Recounter, begun: WindowPlan, days: set[int], last_edge: int, edge: int
) -> Recomputed:
    """The windows of these days, and of the days on which finality has moved."""
    every, (low, high) = dataclasses.replace(begun, final_before=edge), sorted((last_edge, edge))
    day = every.starts // DAY
    is_due = np.isin(day, [*days, *day[(every.ends > low) & (every.ends <= high)]])
    plans = [every.take(run) for run in Runs.of_equal(is_due).slices() if is_due[run.start]]
    return recompute(model, rows, plans, (), edge)


def _steps(model: Model, now: int, events: TimeIndex) -> Ints:
    """The end of each window, or of each day if windows are longer, in which something happened."""
    calendar = model.calendar if model.window.nominal <= DAY else Calendar(Width(DAY), model.timezone)
    spans = events.first.astype(np.int64), events.last.astype(np.int64)
    ends = np.union1d(calendar.spanning(*spans)[1], model.calendar.spanning(*spans)[1])
    ends = np.unique(np.minimum(ends, now))
    return ends[::-1][:: 1 + len(ends) // _MOST_STEPS][::-1]
