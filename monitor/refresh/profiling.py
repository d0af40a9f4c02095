"""Keeping the inputs' profiles up to date: which periods a read has changed, and where their other rows come from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from monitor import limits
from monitor.config import Model
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.interface import Engine
from monitor.engine.opening import open_engine, open_locally, why_absent
from monitor.engine.periods import Periods, profile_calendar, sample_size
from monitor.engine.samples import Sample
from monitor.engine.sampling import OpenedRows, Sampler
from monitor.engine.time_index import TimeIndex
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.survey import Opened, Survey
from monitor.sources.inputs import wanted_input
from monitor.sources.source import Portion
from monitor.stats.profile_sets import ByColumn, joined
from monitor.stats.ragged import Runs
from monitor.windows import DAY

_VALUES_AT_ONCE = 24_000_000
_LONGEST_LOT = 2_000 * DAY
_SAMPLES_LAST = 2 * DAY  # and two periods at least; rows that come later make their period be read again


@dataclass(frozen=True, eq=False)
class Profiled:
    """What a read has shown of the inputs."""

    periods: Periods = field(default_factory=Periods)  # those among them that lack a profile have no live row now
    profiles: ByColumn = field(default_factory=dict)
    sample: Sample = field(default_factory=Sample)  # of the newest periods, for the next read to add to
    is_whole: bool = True  # no other period has a row
    rows_read_again: int = 0
    warnings: tuple[str, ...] = ()


def profile_changes(engine: Engine, found: Survey, before: Checkpoint) -> Profiled:
    """The profiles of the periods whose predictions this read has changed."""
    model, source = engine.query.model, found.sources["predictions"]
    if not model.inputs:
        return Profiled()
    times = found.checkpoint.prediction_times.seen()
    periods = _periods_of(model, _changed(source, before.prediction_times.seen(), times))
    unread = times.take(~source.has_read(times.file, times.first))
    is_at_hand = ~periods.met_by(unread.first, unread.last) | before.sample.periods.hold(periods.start)
    profiler = _Profiler(model, before.sample.without(periods), _newest_periods(model, times))
    profiler.add(engine, periods.take(is_at_hand), OpenedRows(times, source.serials, source.has_read), before.sample)

    rest, rows_read_again = periods.take(~np.isin(periods.start, profiler.done)), 0
    if len(rest):
        again = _holding(source, times.take(rest.meet(times.first, times.last)), int(rest.start[0]))
        predictions = model.model_copy(update={"outcomes": None})
        is_local, now = isinstance(engine, EmbeddedEngine), engine.query.now
        opened = open_locally if is_local else open_engine
        with opened(predictions, now, again, Portion(), reads_inputs=True) as other:
            serials = Opened.of(replace(source.plan, portion=again), other.query.predictions).serials
            profiler.add(other, rest, OpenedRows(times, serials), Sample())
        rows_read_again = int(unread.rows[rest.meet(unread.first, unread.last)].sum())
    warnings = () if source.plan.portion.continues else tuple(_warnings(engine, source.plan.portion))
    return Profiled(
        periods, joined(profiler.parts), profiler.sample, source.plan.replaces is None, rows_read_again, warnings
    )


def profile_all(engine: EmbeddedEngine, times: TimeIndex) -> ByColumn:
    """Of an engine that has opened every row."""
    model = engine.query.model
    if not model.inputs:
        return {}
    profiler = _Profiler(model, Sample(), Periods())
    rows = OpenedRows(times.seen(), np.arange(times.file.max(initial=0) + 1))
    profiler.add(engine, _periods_of(model, rows.times), rows, Sample())
    return joined(profiler.parts)


@dataclass
class _Profiler:
    model: Model
    sample: Sample
    newest: Periods  # those whose sample is kept
    parts: list[ByColumn] = field(default_factory=list)
    done: list[int] = field(default_factory=list)  # starts of periods

    def __post_init__(self) -> None:
        self.sample = self.sample.within(self.newest)

    def add(self, engine: Engine, periods: Periods, rows: OpenedRows, earlier: Sample) -> None:
        names = self._names(engine, earlier)
        for lot in _lots(periods, _VALUES_AT_ONCE // (sample_size(self.model) * (len(names) + 4))):
            if not isinstance(engine, EmbeddedEngine):
                from monitor.engine.cluster.profiling import profile_on_cluster

                self._note(lot, profile_on_cluster(engine, lot, list(names)), names)
                continue
            growing, closed = Sampler(engine, lot, rows).draw(earlier)
            for sample in (growing, closed):
                self._note(sample.periods, sample.profiles(names), names)
            self.sample = Sample.concat([self.sample, replace(growing.within(self.newest), names=names)])

    def _names(self, engine: Engine, earlier: Sample) -> Mapping[str, str]:
        """By alias."""
        if self.model.inputs == "auto":
            return {**engine.query.predictions.inputs, **earlier.names}
        return {wanted_input(name).alias: name for name in self.model.inputs}

    def _note(self, periods: Periods, by_alias: ByColumn, names: Mapping[str, str]) -> None:
        self.done += periods.start.tolist()
        self.parts.append({names[alias]: profiles for alias, profiles in by_alias.items()})


def _changed(source: Opened, old: TimeIndex, new: TimeIndex) -> TimeIndex:
    """Recent rows of a database are read again for their labels, so there only a bucket that differs has changed."""
    both = TimeIndex.concat([index.take(source.has_read(index.file, index.first)) for index in (old, new)])
    if source.plan.portion.since is None:
        return both
    _, firsts, copies = np.unique((both.first, both.last, both.rows), axis=1, return_index=True, return_counts=True)
    return both.take(firsts[copies == 1])


def _periods_of(model: Model, times: TimeIndex) -> Periods:
    return Periods(*profile_calendar(model).spanning(times.first.astype(np.int64), times.last.astype(np.int64)))


def _newest_periods(model: Model, times: TimeIndex) -> Periods:
    if (newest := times.newest()) is None:
        return Periods()
    calendar = profile_calendar(model)
    oldest = min(newest - _SAMPLES_LAST, calendar.window_of(newest)[0] - 1)
    return Periods(*calendar.spanning(np.array([oldest]), np.array([newest])))


def _lots(periods: Periods, most: int) -> Iterator[Periods]:
    if len(periods):
        ages = np.diff(periods.start, append=periods.end[-1])
        yield from map(periods.take, Runs.of_sizes(ages).blocks(_LONGEST_LOT, max(most, 1)))


def _holding(source: Opened, entries: TimeIndex, since: int) -> Portion:
    """The part of a source that holds the rows of these entries of its time index."""
    plan, serials = source.plan, set(entries.file.tolist())
    files = [file for file, serial in plan.serials.items() if serial in serials or not plan.is_by_file]
    return Portion(files, since=since, continues=True, patient=plan.portion.patient)


def _warnings(engine: Engine, portion: Portion) -> Iterator[str]:
    model, found = engine.query.model, engine.query.predictions.inputs
    place = f"models.{model.name}.inputs"
    if model.inputs != "auto":
        for wanted in map(wanted_input, model.inputs):
            if wanted.alias not in found:
                advice = why_absent(model, wanted, portion, engine.query.now)
                yield f"{place}: no row has {wanted.column!r}, so it counts as empty. {advice}".rstrip()
    elif not found:
        yield f"{place}: `auto` finds no plain column without another role. List the inputs, or paths to them."
    elif len(found) >= limits.INPUTS:
        yield f"{place}: `auto` takes the first {limits.INPUTS} columns only. List those that matter."
