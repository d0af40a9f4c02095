"""Carrying out a plan straight on the sources, as `evaluate` does, and as clusters must."""

from dataclasses import dataclass, replace
from functools import partial

from monitor.config import Model
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.examples import examples
from monitor.engine.interface import Engine
from monitor.engine.joined_rows import JoinedRows
from monitor.engine.opening import open_engine
from monitor.engine.time_index import TimeIndex
from monitor.engine.unmatched import unmatched_example
from monitor.refresh import finality
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.losses import Loss
from monitor.refresh.merging import Recomputed, recompute, recompute_up_to_stalls
from monitor.refresh.plan import Plan
from monitor.refresh.profiling import Profiled, profile_changes
from monitor.refresh.survey import survey
from monitor.results import Record
from monitor.sources.source import Portion
from monitor.tables import Windows
from monitor.windows import DAY, NO_TIME


@dataclass(frozen=True, eq=False)
class Read:
    """What carrying out a plan has found. None of it is accepted yet."""

    checkpoint: Checkpoint
    recomputed: Recomputed
    profiled: Profiled
    losses: list[Loss]  # those that the row store has judged
    is_complete: bool  # False if a half-written file has fewer rows than before, and they are missing here
    rows_read: int
    outcomes: int
    unmatched: int
    examples: dict[str, str]  # by reason of rejection
    warnings: list[str]  # about the config
    unmatched_example: str  # empty if there is none
    rows: JoinedRows | None = None  # if the occasion asks for them


def portions_of(plan: Plan) -> tuple[Portion, Portion]:
    outcomes = plan.sources.get("outcomes")
    return plan.sources["predictions"].portion, outcomes.portion if outcomes else Portion()


def read_sources(model: Model, plan: Plan, record: Record, before: Checkpoint) -> Read:
    extras = plan.occasion.kept_columns
    with open_engine(model, plan.occasion.now, *portions_of(plan), extras or (), reads_inputs=True) as engine:
        found = survey(engine, plan, before)
        profiled = profile_changes(engine, found, before, record.profiles)
        edge = finality.edge_after_reading(engine, found.checkpoint)
        outcomes, unmatched = engine.match_outcomes()
        recompute_to = partial(recompute_from, engine, found.checkpoint.prediction_times, record.windows, plan.since)
        recomputed, edge = recompute_up_to_stalls(model, record.windows, edge, recompute_to)
        names = [file.name for file in plan.sources["predictions"].portion.files]
        described = examples(engine, recomputed.rejections, names, found.has_bad_times)
        if plan.is_partial:  # any older prediction might match
            outcomes, unmatched = record.quality.outcomes, record.quality.unmatched_outcomes
        elif unmatched:
            unmatched = _without_those_of_expired_rows(engine, record.windows, recomputed, unmatched)
        stray = unmatched_example(engine) if unmatched and not plan.is_partial else ""
        rows = engine.rows if extras is not None and isinstance(engine, EmbeddedEngine) else None
    after = replace(found.checkpoint, final_before=edge, rows_are_current=False)
    is_complete = not any(source.held for source in found.sources.values())
    return Read(
        checkpoint=after,
        recomputed=recomputed,
        profiled=profiled,
        losses=[],
        is_complete=is_complete,
        rows_read=found.rows_read,
        outcomes=outcomes,
        unmatched=unmatched,
        examples=described,
        warnings=found.warnings,
        unmatched_example=stray,
        rows=rows,
    )


def recompute_from(engine: Engine, predictions: TimeIndex, stored: Windows, since: int | None, edge: int) -> Recomputed:
    """The windows that start on the day of `since` or later, or all of them."""
    model, first = engine.query.model, NO_TIME if since is None else since // DAY * DAY
    plan = predictions.plan(model, first, edge)
    return recompute(model, engine, [plan], (stored.start[stored.start >= first] // DAY).tolist(), edge)


def _without_those_of_expired_rows(engine: Engine, stored: Windows, fresh: Recomputed, unmatched: int) -> int:
    """Nothing remembers the ids of expired predictions here, so as many old outcomes as rows are gone are excused."""
    model, old, new = engine.query.model, stored.totals(), fresh.windows.totals()
    oldest_end = int(new.end[0]) if len(new) else NO_TIME
    gone = int(old.rows[old.end <= oldest_end].sum() - new.rows[:1].sum())
    if gone <= 0:
        return unmatched
    if model.has_label_times:
        due = oldest_end + (model.labels_complete_after or 0)
        gone = min(gone, int(engine.fetch(engine.query.unmatched(f'"time" IS NULL OR "time" < {due}'))["unmatched"][0]))
    return max(unmatched - gone, 0)
