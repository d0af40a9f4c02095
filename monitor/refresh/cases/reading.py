"""Reads a model's predictions, or a test set, as `Cases`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor import progress
from monitor.config import Model, Table, TimeRange
from monitor.engine.blocks import rows_of
from monitor.engine.live_rows import live_in
from monitor.engine.opening import open_set
from monitor.engine.query import Mark
from monitor.engine.questions import columns_for
from monitor.engine.runner import row_count, where
from monitor.engine.time_index import bucket_of
from monitor.errors import InputError
from monitor.refresh import finality
from monitor.refresh.baseline import default_span
from monitor.refresh.cases.extras import as_column, refuse_unusable
from monitor.refresh.cases.holding import Pile, sampled_by_time, share_that_fits
from monitor.refresh.cases.scan import Scan, extras_among
from monitor.refresh.cases.table import Cases
from monitor.refresh.cases.texts import Column, Texts
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Columns, Ints
from monitor.windows import ALL_TIME, EARLIEST, NO_TIME, Span
from monitor.wording import percent

_Warn = Callable[[str], object] | None


def case_reader(model: Model, now: int, columns: Sequence[str] = (), warn: _Warn = None) -> Callable[[Model], Cases]:
    """All `cases_in` the sources, however many, with their labels as of `now`."""
    return cases_in(Scan.of_sources(model, now, columns, warn, ()), ALL_TIME, columns, warn, may_sample=False)


def cases_in(
    scan: Scan, period: Span, columns: Sequence[str], warn: _Warn, *, may_sample: bool = True
) -> Callable[[Model], Cases]:
    """A period's accepted predictions, as cases of the model or of any question of a multi-label one."""
    model, edge = scan.rows.model, scan.final_before
    refuse_unusable(model, scan.rows.types, scan.extras)
    plan = scan.times.plan(model, EARLIEST, edge)
    plan = plan.take(slice(plan.ends.searchsorted(period.start, "right"), plan.starts.searchsorted(period.end)))
    # Whole windows, since one unlabelled row anywhere in a window may keep it from being final.
    windows = Span(int(plan.starts[0]), int(plan.ends[-1])) if len(plan.starts) else Span(period.start, period.start)
    share = share_that_fits(scan.rows.types, scan.rows_in(windows)) if may_sample else 1
    held = _Held.of(scan, windows, share, columns, plan.starts)
    if held.rejected and not held.has_accepted:
        raise InputError(f"models.{model.name}.predictions: every row was rejected. `recallwatch check` says why.")
    if held.rejected and warn:
        warn(f"{model.name}: {held.rejected:,} rejected rows or labels are left out. `recallwatch check` says why.")
    if share < 1 and warn:
        warn(f"{model.name}: the log is too large to hold, so a random {percent(share)} of its rows are analysed.")

    def cases_of(asked: Model) -> Cases:
        awaits_labels = held.awaits_labels[asked.question.index if asked.question else 0]
        is_final = finality.are_final(model, plan.starts, plan.ends, awaits_labels, edge)

        def those(part: _Gathered) -> Cases:
            return replace(part.cases(asked), final=_by_window(plan.starts, part.time).spread(is_final), share=share)

        cases = those(held.accepted).take(slice(*held.accepted.time.searchsorted(period)))
        unscored, undecided = (those(part) if part else None for part in (held.unscored, held.undecided))
        return replace(cases, unscored=unscored, undecided=undecided)

    return cases_of


def read_set(model: Model, table: Table, place: str, columns: Sequence[str] = ()) -> Cases:
    """Every row of a test, training or validation set, repeats too. Rows without a time have NO_TIME."""
    extras = extras_among(model, columns)
    with open_set(model.whole, table, place.removeprefix(f"models.{model.name}."), extras) as engine:
        refuse_unusable(model, engine.query.predictions.types, extras)
        scan, has_predicted = Scan.of_engine(engine, NO_TIME, extras), engine.query.has_predicted
    cases = _Held.of(scan, ALL_TIME, 1, columns, np.array([EARLIEST])).accepted.cases(model)
    rows = replace(cases.rows, time=np.where(cases.rows.time == EARLIEST, NO_TIME, cases.rows.time))
    return replace(cases, rows=rows, has_output=has_predicted or bool(rows.scores))


def baseline_span(model: Model, cases: Cases) -> Span | None:
    """The baseline's range, given all the model's cases. None for a test set, or while there are too few."""
    if model.baseline is not None:
        return Span(model.baseline.start, model.baseline.end) if isinstance(model.baseline, TimeRange) else None
    time, final = cases.rows.time[cases.live], cases.final[cases.live]
    buckets = Runs.of_equal(time // bucket_of(model)).bounds
    starts, ends = model.calendar.spanning(time[buckets[:-1]].astype(np.int64), time[buckets[1:] - 1].astype(np.int64))
    windows = _by_window(starts, time)
    filled = np.flatnonzero(windows.sizes)
    return default_span(model, starts[filled], ends[filled], windows.sizes[filled], final[windows.bounds[filled]])


@dataclass(frozen=True, eq=False)
class _Gathered:
    """Rows with one kind of mark, by time."""

    numbers: Columns
    version: Texts | None
    columns: dict[str, Column]

    @property
    def time(self) -> Ints:
        return self.numbers["time"]

    def cases(self, model: Model) -> Cases:
        numbers = self.numbers
        rows = rows_of(model, columns_for(model, numbers) if model.question else numbers)
        set_aside = ~live_in(numbers) if "live" in numbers and not numbers["live"].all() else None
        return Cases(
            rows, np.ones(len(rows), bool), self.version, numbers.get("key"), self.columns, set_aside=set_aside
        )


@dataclass(frozen=True, eq=False)
class _Held:
    accepted: _Gathered
    unscored: _Gathered | None
    undecided: _Gathered | None
    # The rest is of all rows, whether or not they are in the sample.
    rejected: int  # rows and labels
    has_accepted: bool
    awaits_labels: Bools  # by question and window

    @classmethod
    def of(cls, scan: Scan, period: Span, share: float, columns: Sequence[str], window_starts: Ints) -> "_Held":
        model, rejected, has_accepted = scan.rows.model, 0, False
        awaits_labels = np.zeros((model.questions, len(window_starts)), bool)
        accepted, unscored, undecided = Pile(share * scan.rows_in(period)), Pile(), Pile()
        for rows in progress.counted(scan.stretches(period), "Ordering the rows"):
            rejected += int(np.count_nonzero(rows["mark"] > int(Mark.ASSUMED)))
            has_accepted |= bool((rows["mark"] < int(Mark.BAD_SCORE)).any())
            for question, time in enumerate(_times_without_labels(model, rows)):
                awaits_labels[question, window_starts.searchsorted(time, "right") - 1] = True
            rows = sampled_by_time(rows, share)
            accepted.add(where(rows, rows["mark"] < int(Mark.BAD_SCORE)))
            unscored.add(where(rows, rows["mark"] == int(Mark.BAD_SCORE)))
            undecided.add(where(rows, rows["mark"] == int(Mark.BAD_PREDICTION)))
        others = [_part_of(scan, pile.columns, columns) if len(pile) else None for pile in (unscored, undecided)]
        return cls(
            _part_of(scan, accepted.columns or _no_rows(scan), columns),
            others[0],
            others[1],
            rejected,
            has_accepted,
            awaits_labels,
        )


def _part_of(scan: Scan, rows: Columns, columns: Sequence[str]) -> _Gathered:
    model, count = scan.rows.model, row_count(rows)
    texts = {alias: coded.values for alias, coded in scan.rows.names.items()}
    named: dict[str, Column] = {
        name: Texts(rows[alias], texts[alias])
        for index, name in enumerate(model.segments)
        if (alias := f"segment_{index}") in rows
    }
    for name in extras_among(model, columns):
        alias = f"extra_{scan.extras.index(name)}"
        named[name] = as_column(rows[alias], texts.get(alias)) if alias in rows else np.full(count, np.nan)
    numbers = {alias: column for alias, column in rows.items() if not alias.startswith("extra_")}
    return _Gathered(numbers, Texts(rows["version"], texts["version"]) if "version" in rows else None, named)


def _no_rows(scan: Scan) -> Columns:
    types = scan.rows.types
    coded = [*scan.rows.names, "time", "label", "predicted", "mark"]
    floats = [alias for alias in types if alias.startswith(("score_", "extra_"))]
    return dict.fromkeys(floats, np.empty(0)) | dict.fromkeys(coded, np.empty(0, np.int64))


def _times_without_labels(model: Model, rows: Columns) -> Iterator[Ints]:
    """For each question, of the live rows that have no label at all, not even a rejected one."""
    if model.labels_complete_after is not None:  # then they keep no window from being final
        return
    is_sound = (rows["mark"] == int(Mark.NONE)) & live_in(rows)
    for question in map(model.asking, range(model.questions)) if model.multi_label else [model]:
        label = (columns_for(question, rows) if question.question else rows)["label"]
        yield rows["time"][is_sound & (label == len(question.classes))]


def _by_window(starts: Ints, time: Ints) -> Runs:
    """Of ascending times, none of which lies between the windows."""
    return Runs(np.append(time.searchsorted(starts), len(time)))
