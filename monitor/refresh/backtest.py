"""When a config would have alerted: the refresh, stepped through the past with each label unseen until it arrived."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from monitor.checks.notifications import AlertLog, Notification
from monitor.config import Model, Table
from monitor.engine.interface import Engine
from monitor.engine.opening import open_locally, whole_sources
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.refresh import finality
from monitor.refresh.baseline import read_test_set
from monitor.refresh.merging import Recomputed, merge, recompute_up_to_stalls
from monitor.refresh.profile_merging import watched
from monitor.refresh.profiling import profile_all
from monitor.refresh.reading import recompute_from
from monitor.refresh.refresher import empty_record
from monitor.refresh.versions import VersionJudge
from monitor.results import VersionResult
from monitor.tables import Ints, Windows
from monitor.windows import DAY, EARLIEST, LATEST, MINUTE, Calendar, Width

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
        predictions = TimeIndex.take_of(engine, engine.query.predictions.sql, None, bucket_of(model))
        profiles = watched(model, profile_all(engine, predictions))
        engine.hold_sources()
        labels = TimeIndex.take_of(engine, engine.query.label_events(), None, bucket).seen()
        engine.survey_ids()
        arrivals, predicted = _late_labels(engine, bucket)
        since: int | None = None
        for step, following in pairwise([*_steps(model, now, predictions.merged(labels).seen()).tolist(), LATEST]):
            engine.query = dataclasses.replace(engine.query, now=step)
            edge = finality.final_before(model, step, labels.take(labels.last < step).newest())
            recompute_to = partial(
                _recompute, engine, predictions.take(predictions.first < step), record.windows, since
            )
            fresh, _ = recompute_up_to_stalls(model, record.windows, edge, recompute_to)
            merged = merge(model, record, fresh)
            ended = {name: one.take(slice(one.end.searchsorted(step, "right"))) for name, one in profiles.items()}
            record, windows = dataclasses.replace(merged.record, profiles=ended), merged.record.windows
            yield step, judge.conclude(record, step, merged.changed)
            revised = predicted[(arrivals >= step) & (arrivals < following)].min(initial=step)
            since = model.calendar.window_of(int(windows.start[~windows.final].min(initial=revised)))[0]


def _recompute(engine: Engine, predictions: TimeIndex, stored: Windows, since: int | None, edge: int) -> Recomputed:
    """From `since` on, or from the first window that a stall makes provisional again."""
    reopened = stored.start[stored.final & (stored.end > edge)]
    return recompute_from(engine, predictions, stored, since and int(reopened.min(initial=since)), edge)


def _steps(model: Model, now: int, events: TimeIndex) -> Ints:
    """The end of each window, or of each day if windows are longer, in which something happened."""
    calendar = model.calendar if model.window.nominal <= DAY else Calendar(Width(DAY), model.timezone)
    spans = events.first.astype(np.int64), events.last.astype(np.int64)
    ends = np.union1d(calendar.spanning(*spans)[1], model.calendar.spanning(*spans)[1])
    ends = np.unique(np.minimum(ends, now))
    return ends[::-1][:: 1 + len(ends) // _MOST_STEPS][::-1]


def _late_labels(engine: Engine, bucket: int) -> tuple[Ints, Ints]:
    """When lots of labels arrived that may revise a final window, and the time of each lot's oldest prediction."""
    query = engine.query
    if not query.model.has_label_times:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    late = engine.fetch(
        f'SELECT min(label_time) AS arrived, min("time") AS predicted '
        f"FROM ({query.rows(EARLIEST, LATEST)}) AS labelled "
        f'WHERE label_time > "time" + {query.model.labels_complete_after} GROUP BY label_time // {bucket}'
    )
    return np.asarray(late["arrived"], np.int64), np.asarray(late["predicted"], np.int64)
