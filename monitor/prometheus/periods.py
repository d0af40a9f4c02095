"""The gauges of the charts by prediction time. A period is one window, or several that are pooled to save series."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.samples import Block, Labels
from monitor.results import VersionResult
from monitor.stats.counts import COUNTED
from monitor.stats.kernels import MetricInputs, label_coverage
from monitor.stats.pooling import pool
from monitor.stats.registry import METRICS
from monitor.tables import AREAS, Bools, Floats, Ints, Windows
from monitor.windows import DAY, HOUR, MINUTE, SECOND, WEEK, Calendar, Width

FEWEST_PERIODS, MOST_PERIODS = 32, 96
MOST_CLASSES = 10  # each costs 6 series per period, and 3 more for each floor on another metric
ALWAYS_CHARTED = ("recall", "pr_auc")

_ROUND_WIDTHS = (
    *(Width(minutes * MINUTE) for minutes in (1, 5, 15, 30)),
    *(Width(hours * HOUR) for hours in (1, 2, 3, 6, 12)),
    *(Width(length) for length in (DAY, 2 * DAY, 3 * DAY, WEEK)),
)
_AREA_COLUMNS = (*AREAS, *(f"{area}_variance" for area in AREAS))
_REMEMBERED_AREAS = 20_000  # cached periods; enough for 200 models


@dataclass(frozen=True)
class Ring:
    """The periods that a scrape holds. Each keeps its `slot` label for as long as it is among them."""

    calendar: Calendar
    periods: int

    @classmethod
    def of(cls, model: Model) -> "Ring":
        """The shortest periods that cover twice `labels_complete_after`, so that half of them are final."""
        window, wanted = model.window, 2 * (model.labels_complete_after or 0)
        width = window
        if not window.months and wanted > MOST_PERIODS * window.nominal:
            shortest = wanted / MOST_PERIODS
            unit = max(window.nominal, DAY)
            fitting = (one for one in _ROUND_WIDTHS if one.nominal >= shortest and one.nominal % window.nominal == 0)
            width = next(fitting, Width(math.ceil(shortest / unit) * unit))
        periods = min(max(math.ceil(wanted / width.nominal), FEWEST_PERIODS), MOST_PERIODS)
        return cls(Calendar(width, model.timezone), periods)

    @property
    def reach(self) -> int:
        return self.periods * self.calendar.width.nominal

    def slots(self, starts: Ints) -> Ints:
        """The slots of consecutive periods.

        Two are spare: one for the coming period, and one left empty before reuse.
        """
        newest = round(int(starts[-1]) / self.calendar.width.nominal)
        return (newest + np.arange(1 - len(starts), 1)) % (self.periods + 2)


def charted_classes(model: Model, version: VersionResult) -> list[str]:
    """Those in breach, those with a floor, and then the positive one or, where there is none, the others."""
    breached = (one.class_name for one in version.checks if one.kind == "floor" and one.state == "breach")
    rest = model.classes if model.positive_index is None else [model.classes[model.positive_index]]
    return list(dict.fromkeys(name for name in (*breached, *model.floors, *rest) if name))[:MOST_CLASSES]


def charted_metrics(model: Model, class_name: str) -> list[str]:
    return list(dict.fromkeys((*filter(model.supports, ALWAYS_CHARTED), *model.floors.get(class_name, ()))))


def recent_period_blocks(model: Model, version: VersionResult, closed: Windows) -> Iterator[Block]:
    """The ring that ends with the newest of the `closed` windows."""
    if not len(closed):
        return
    ring = Ring.of(model)
    coming = ring.calendar.window_of(int(closed.start[-1]))[1]
    oldest = max(int(closed.start[0]), coming - ring.reach - ring.reach // 10)  # days and months differ in length
    edges = ring.calendar.spanning(np.array([oldest]), np.array([coming]))
    starts, ends = (one[-ring.periods - 1 :] for one in edges)
    rows = [(model.name, str(ring.calendar.width), str(slot)) for slot in ring.slots(starts).tolist()]
    yield from period_blocks(model, version, closed, starts, ends, rows)


def period_blocks(
    model: Model, version: VersionResult, closed: Windows, starts: Ints, ends: Ints, rows: Sequence[Labels]
) -> Iterator[Block]:
    """A row for each period. One without windows has only its start, which breaks a chart's line."""
    firsts, stops = closed.start.searchsorted(starts), closed.start.searchsorted(ends)
    filled = np.flatnonzero(stops > firsts)

    def block(gauge: catalog.Gauge, values: Floats, column: Labels = ()) -> Block:
        spread = np.full(len(rows), np.nan)
        spread[filled] = values
        return Block.of(gauge, rows, spread, [column])

    yield Block.of(catalog.PERIOD_START, rows, starts / SECOND)
    if not len(filled):
        return
    names = charted_classes(model, version)
    groups = [np.arange(firsts[index], stops[index]) for index in filled]
    summaries = _pooled(closed, groups, tuple(map(model.classes.index, names)))
    inputs, is_whole = MetricInputs(summaries), ends[filled] <= closed.end[-1]
    yield block(catalog.PERIOD_PROVISIONAL, np.where(summaries.final & is_whole, np.nan, 1))
    yield block(catalog.PERIOD_COVERAGE, label_coverage(inputs))
    subjects = [(name, metric) for name in names for metric in charted_metrics(model, name)]
    subjects += [("", metric) for metric in model.overall_floors]
    measured = {metric: _measured(inputs, metric) for metric in {metric for _, metric in subjects}}
    for name, metric in subjects:
        for gauge, values in measured[metric].items():
            yield block(gauge, values[:, model.classes.index(name) if name else 0], (name, metric))


def digest(*columns: Ints | Floats | Bools) -> bytes:
    return blake2b(b"".join(column.tobytes() for column in columns), digest_size=16).digest()


def _measured(inputs: MetricInputs, metric: str) -> dict[catalog.Gauge, Floats]:
    """(N, K) values, or (N, 1) for a metric of all classes.

    Early labels are seldom a fair sample, so a period that awaits labels gets its possible range and no interval.
    """
    declared, summaries = METRICS[metric], inputs.windows
    values = declared.kernel(inputs).reshape(len(summaries), -1)
    unknown = (np.full(values.shape, np.nan),) * 2
    is_unsettled = (~summaries.final & summaries.awaits_labels)[:, None]
    lower, upper = (
        np.where(is_unsettled, left_open, settled)
        for left_open, settled in zip(
            inputs.outcomes.left_open(metric) if metric in COUNTED else unknown,
            declared.interval(inputs) if declared.interval else unknown,
            strict=True,
        )
    )
    return {catalog.PERIOD_VALUE: values, catalog.PERIOD_LOWER: lower, catalog.PERIOD_UPPER: upper}


def _pooled(windows: Windows, groups: Sequence[Ints], classes: tuple[int, ...]) -> Windows:
    """Pools each group. Areas may be computed for these `classes` only."""
    if all(len(group) == 1 for group in groups):
        return windows.take(np.concatenate(groups))
    counts = pool(windows.without_scores(), groups)
    if not windows.has_scores:
        return counts
    by_group = [_pooled_areas(windows, group, classes) for group in groups]
    columns = {name: np.full(counts.support.shape, np.nan) for name in _AREA_COLUMNS}
    for name, column in columns.items():
        column[:, classes] = [areas[name] for areas in by_group]
    return counts.replace(**columns)


def _pooled_areas(windows: Windows, group: Ints, classes: tuple[int, ...]) -> dict[str, Floats]:
    """Pooling scores is slow, and most periods are as they were at the last refresh."""
    marks = (getattr(windows, name)[group] for name in ("start", "support", "squared_error", *_AREA_COLUMNS))
    areas = _remembered_areas(digest(*marks), classes)
    if not areas:
        pooled = pool(windows, [group])
        areas.update({name: getattr(pooled, name)[0, classes] for name in _AREA_COLUMNS})
    return areas


@lru_cache(maxsize=_REMEMBERED_AREAS)
def _remembered_areas(marks: bytes, classes: tuple[int, ...]) -> dict[str, Floats]:
    """Empty at first, for the caller to fill."""
    return {}
