"""Reads a model's predictions, or a test set, as `Cases`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.config import Model, Table, TimeRange
from monitor.engine.blocks import rows_of
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.interface import WindowPlan
from monitor.engine.live_rows import live_in
from monitor.engine.opening import open_locally, open_set, whole_sources
from monitor.engine.query import Mark
from monitor.engine.questions import columns_for
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.errors import InputError
from monitor.refresh import finality
from monitor.refresh.baseline import default_span
from monitor.refresh.cases.extras import as_column, refuse_unusable, with_numbers_read
from monitor.refresh.cases.holding import Held, by_time, sampled, share_that_fits, taken, together
from monitor.refresh.cases.table import Cases
from monitor.refresh.cases.texts import Column, Texts
from monitor.results import LabelStall
from monitor.sources.storage.archive import archive_warning
from monitor.stats.ragged import Runs
from monitor.tables import Ints
from monitor.windows import EARLIEST, LATEST, NO_TIME, Span


def case_reader(
    model: Model,
    now: int,
    start: int | None = None,
    end: int | None = None,
    columns: Sequence[str] = (),
    warn: Callable[[str], object] | None = None,
    stalls: Sequence[LabelStall] = (),
) -> Callable[[Model], Cases]:
    """Reads a range's accepted predictions, with their labels as of `now`.

    The result gives them as cases of the model, or of any question of a multi-label one.
    """
    extras = [column for column in columns if column not in model.segments]
    period = Span(EARLIEST if start is None else start, LATEST if end is None else end)
    predictions, outcomes = (replace(whole, may_lack_oldest=True) for whole in whole_sources(model))
    with open_locally(model.whole, now, predictions, outcomes, extras) as engine:
        for portion, relation in ((predictions, engine.query.predictions), (outcomes, engine.query.outcomes)):
            if warn and relation and relation.archived:
                warn(archive_warning(f"models.{model.name}", [portion.files[at].name for at in relation.archived]))
        refuse_unusable(model, engine.query, extras)
        labels = TimeIndex.take_of(engine, engine.query.label_events(), None, bucket_of(model))
        edge = finality.held_back(model, finality.final_before(model, now, labels.newest()), stalls)
        engine.survey_ids()
        plan = plan_of(engine, period, edge)
        read = _Read.of(engine, plan, share_that_fits(engine.query, int(plan.rows.sum())))
    if read.rejected and not read.has_accepted:
        raise InputError(f"models.{model.name}.predictions: every row was rejected. `recallwatch check` says why.")
    if read.rejected and warn:
        warn(f"{model.name}: {read.rejected:,} rejected rows or labels are left out. `recallwatch check` says why.")

    def cases_of(asked: Model) -> Cases:
        is_final = finality.are_final(model, plan.starts, plan.ends, read.awaits_labels[_question(asked)], edge)

        def those(rows: Held) -> Cases:
            final = _by_window(plan.starts, rows["time"]).spread(is_final)
            return replace(_cases(asked, rows, extras), final=final, share=read.share)

        cases = those(taken(read.accepted, slice(*read.accepted["time"].searchsorted(period))))
        unscored, undecided = (those(rows) if len(rows["time"]) else None for rows in (read.unscored, read.undecided))
        return replace(cases, unscored=unscored, undecided=undecided)

    return cases_of


def read_set(model: Model, table: Table, place: str, columns: Sequence[str] = ()) -> Cases:
    """Every row of a test, training or validation set, repeats too. Rows without a time have NO_TIME."""
    extras = [column for column in columns if column not in model.segments]
    with open_set(model.whole, table, place.removeprefix(f"models.{model.name}."), extras) as engine:
        refuse_unusable(model, engine.query, extras)
        all_time = WindowPlan(np.array([EARLIEST]), np.array([LATEST]), np.zeros(1, np.int64))
        cases = _cases(model, _Read.of(engine, all_time, 1).accepted, extras)
        has_output = engine.query.has_predicted or bool(cases.rows.scores)
    rows = replace(cases.rows, time=np.where(cases.rows.time == EARLIEST, NO_TIME, cases.rows.time))
    return replace(cases, rows=rows, has_output=has_output)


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


def plan_of(engine: EmbeddedEngine, period: Span, final_before: int) -> WindowPlan:
    """Whole windows, since one unlabelled row anywhere in a window may keep it from being final."""
    model = engine.query.model
    times = TimeIndex.take_of(engine, engine.query.predictions.sql, None, bucket_of(model))
    plan = times.plan(model, EARLIEST, final_before)
    wanted = (plan.ends > period.start) & (plan.starts < period.end)
    return WindowPlan(plan.starts[wanted], plan.ends[wanted], plan.rows[wanted], final_before)


@dataclass(frozen=True, eq=False)
class _Read:
    accepted: Held
    unscored: Held
    undecided: Held
    share: float
    # These are of all rows, whether or not they are held.
    rejected: int  # rows and labels
    has_accepted: bool
    awaits_labels: Ints  # by question and window

    @classmethod
    def of(cls, engine: EmbeddedEngine, plan: WindowPlan, share: float) -> "_Read":
        model, rejected, has_accepted = engine.query.model, 0, False
        awaits_labels = np.zeros((model.questions, len(plan.starts)), bool)
        parts: list[list[Held]] = [[], [], []]
        for rows in _slices(engine, plan):
            rejected += int(np.count_nonzero(rows["mark"] > int(Mark.ASSUMED)))
            has_accepted |= bool((rows["mark"] < int(Mark.BAD_SCORE)).any())
            if model.labels_complete_after is None:
                for question, time in enumerate(_times_without_labels(model, rows)):
                    awaits_labels[question, plan.starts.searchsorted(time, "right") - 1] = True
            rows = by_time(sampled(rows, share))
            mark = rows["mark"]
            is_accepted = mark < int(Mark.BAD_SCORE)
            parts[0].append(rows if is_accepted.all() else taken(rows, is_accepted))
            parts[1].append(taken(rows, np.flatnonzero(mark == int(Mark.BAD_SCORE))))
            parts[2].append(taken(rows, np.flatnonzero(mark == int(Mark.BAD_PREDICTION))))
        return cls(*_with_numbers_read(list(map(together, parts))), share, rejected, has_accepted, awaits_labels)


def _slices(engine: EmbeddedEngine, plan: WindowPlan) -> Iterator[Held]:
    import pyarrow as pa

    from monitor.rowstore.keys import key_columns, keys_of

    query = replace(engine.query, detailed=True)
    ids = query.id_types(query.predictions)
    start, end = (int(plan.starts[0]), int(plan.ends[-1])) if len(plan.starts) else (0, 0)
    more = "".join(", " + c for c in key_columns(ids)) if ids else ""
    sql = f"SELECT * EXCLUDE (file, written_label{''.join(', ' + a for a in query.aliases('id_'))}){more} FROM ({query.rows(start, end, plan.final_before)}) AS detailed"
    got = engine.fetch(engine.coded(sql))
    of_key = {n: got.pop(n) for n in list(got) if n.startswith(("text_", "number_", "has_id"))}
    rows = {n: as_column(c) if n.startswith("extra_") else np.asarray(c) for n, c in got.items()}
    if ids:
        batch = pa.record_batch(
            {n: pa.array(np.asarray(c), pa.string() if n.startswith("text") else None) for n, c in of_key.items()}
        )
        rows["id_0"] = keys_of(batch, len(ids)) if len(batch) else np.empty(0, np.uint64)
    yield rows | {
        alias: Texts.of(coded.values[coded.codes].tolist(), rows[alias]) for alias, coded in engine.names.items()
    }


def _with_numbers_read(parts: list[Held]) -> list[Held]:
    """Alike in all parts of one read."""
    for name in [name for name, column in parts[0].items() if name.startswith("extra_") and isinstance(column, Texts)]:
        column, first = with_numbers_read(Texts.concat([part[name] for part in parts])), 0
        for part in parts:
            part[name], first = column[first : first + len(part["time"])], first + len(part["time"])
    return parts


def _times_without_labels(model: Model, rows: Held) -> Iterator[Ints]:
    """For each question, of the live rows that have no label at all, not even a rejected one."""
    is_sound = (rows["mark"] == int(Mark.NONE)) & live_in(rows)
    for question in map(model.asking, range(model.questions)) if model.multi_label else [model]:
        label = (columns_for(question, rows) if question.question else rows)["label"]
        yield rows["time"][is_sound & (label == len(question.classes))]


def _question(model: Model) -> int:
    return model.question.index if model.question else 0


def _by_window(starts: Ints, time: Ints) -> Runs:
    """Of ascending times, none of which lies between the windows."""
    return Runs(np.append(time.searchsorted(starts), len(time)))


def _cases(model: Model, held: Held, extras: Sequence[str]) -> Cases:
    rows = rows_of(model, columns_for(model, held) if model.question else held)
    columns: dict[str, Column] = {
        name: held[f"segment_{index}"] for index, name in enumerate(model.segments) if f"segment_{index}" in held
    }
    for index, name in enumerate(extras):
        columns[name] = held[f"extra_{index}"] if f"extra_{index}" in held else np.full(len(rows), np.nan)
    set_aside = ~live_in(held) if "live" in held else None
    return Cases(rows, np.ones(len(rows), bool), held.get("version"), held.get("id_0"), columns, set_aside=set_aside)
