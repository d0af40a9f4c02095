"""From what a plan has read to a new record: which stored windows stand, and whether the read is accepted at all."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from monitor.config import Model
from monitor.config.definition import recipe
from monitor.engine.interface import Rejections
from monitor.engine.joined_rows import JoinedRows
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.events import loss_events
from monitor.refresh.losses import Loss, side_of
from monitor.refresh.lost_counts import Shrinkage, expired_labels, expired_predictions
from monitor.refresh.merging import Merged, merge
from monitor.refresh.outages import find_outage
from monitor.refresh.plan import Plan
from monitor.refresh.profile_merging import merge_profiles
from monitor.refresh.quality import quality_of, refuse_if_all_rejected, warnings_of
from monitor.refresh.reading import Read, read_sources
from monitor.results import Event, Record
from monitor.rowstore.listing import rows_in
from monitor.sources.storage.archive import Archived
from monitor.tables import NO_WINDOWS, Bools, Ints
from monitor.windows import DAY

if TYPE_CHECKING:
    from monitor.refresh.remembering import ModelRows


class RowsWentMissing(Exception):
    """Part of a database has lost rows. Only all of it can tell expiry, a correction and an outage apart."""


@dataclass(frozen=True, eq=False)
class Execution:
    merged: Merged
    checkpoint: Checkpoint
    events: list[Event]
    warnings: list[str]
    rows: JoinedRows | None = None  # if the occasion asks for them


def execute(model: Model, plan: Plan, record: Record, before: Checkpoint, rows: "ModelRows | None") -> Execution:
    """Changes nothing that `record` and `before` refer to, so a failure leaves them valid."""
    now, rebuild = plan.occasion.now, plan.occasion.rebuild
    read = rows.read(plan, record, before) if rows else read_sources(model, plan, record, before)
    has_all_rows = rows is not None and before.rows_are_current
    shrinkage = Shrinkage.of(record.windows, before.rejections, read.recomputed)
    is_kept, losses = _expired_windows(model, plan, shrinkage, read, before, has_all_rows)
    if plan.is_partial and any(loss.expired or loss.removed for loss in losses):
        raise RowsWentMissing

    is_suspect = read.is_complete and rebuild is None
    if outage := is_suspect and find_outage(model, before, read.checkpoint, losses, shrinkage, record.quality, now):
        if (bookmark := read.checkpoint.bookmark(outage.source)).archived - before.bookmark(outage.source).archived:
            raise Archived(f"models.{model.name}.{outage.source}", bookmark.archived_names())
        held = replace(record, as_of=now, quality=replace(record.quality, outage=outage, rows_read=read.rows_read))
        return Execution(Merged(held, NO_WINDOWS, NO_WINDOWS), replace(before, reconciled=None), [], [])

    starts = shrinkage.stored.start
    standing = starts[is_kept if read.is_complete else is_kept | shrinkage.has_shrunk]
    merged = merge(model, record, read.recomputed, standing, kept=starts[is_kept])
    after = _advanced(model, plan, read, merged, standing, starts[is_kept], losses)
    if plan.recomputes_all:
        refuse_if_all_rejected(model, after, merged.record.windows.with_rows(), read.examples)
    profiles, profiled = merge_profiles(model, plan, merged.record, read.profiled, after)
    after = replace(after, sample=profiled.sample)
    read = replace(read, rows_read=read.rows_read + profiled.rows_read_again)
    if rows:
        after = rows.freeze(after, lacks_frozen_rows=not has_all_rows)
        read = replace(read, unmatched=rows_in(after.rows.unmatched) if after.rows else 0)
    quality = quality_of(model, after, merged.record.windows, read, record.quality)
    merged = replace(merged, record=replace(merged.record, as_of=now, quality=quality, profiles=profiles))
    warnings = [*warnings_of(model, quality, after, merged.record.windows, read), *read.profiled.warnings]
    return Execution(merged, after, loss_events(model, before, losses), warnings, read.rows)


def _expired_windows(
    model: Model, plan: Plan, shrinkage: Shrinkage, read: Read, before: Checkpoint, has_all_rows: bool
) -> tuple[Bools, list[Loss]]:
    """Which stored windows stand because rows of theirs have expired and cannot be had, and all that was lost."""
    stored, losses, occasion = shrinkage.stored, list(read.losses), plan.occasion
    settled = np.isin(stored.start // DAY, list(before.frozen_days)) if has_all_rows else stored.kept
    is_kept = settled & shrinkage.has_shrunk
    if read.is_complete and not has_all_rows:
        expired, loss = expired_predictions(shrinkage, settled, before, read.checkpoint)
        is_kept, losses = is_kept | expired, [*losses, loss]
        is_kept |= shrinkage.gained_repeats & stored.final & is_kept.any()  # their originals have expired
    if read.is_complete and not (has_all_rows and model.outcomes):  # a label beside its prediction is no row to lose
        expired, loss = expired_labels(model, shrinkage, settled | is_kept, before, read.checkpoint)
        is_kept, losses = is_kept | expired, [*losses, loss]
    if occasion.rebuild:
        is_kept = (is_kept | (shrinkage.has_shrunk & occasion.ends_outage)) & ~occasion.rebuild.holds(stored.start)
    return is_kept, losses


def _advanced(
    model: Model, plan: Plan, read: Read, merged: Merged, standing: Ints, kept: Ints, losses: list[Loss]
) -> Checkpoint:
    checkpoint, fresh, windows = read.checkpoint, read.recomputed, merged.record.windows
    old, new = checkpoint.rejections, fresh.rejections
    rejections = [
        old.take(~fresh.covers(old.start) | np.isin(old.start, standing)),
        new.take(~np.isin(new.start, standing)),
    ]
    open_starts = windows.start[~windows.final & ~windows.kept]
    bookmarks = {"predictions": checkpoint.predictions, "outcomes": checkpoint.outcomes}
    if plan.occasion.rebuild and not windows.kept.any():  # so what was taken for expiry was none
        bookmarks = {side: replace(bookmark, expired_until=None) for side, bookmark in bookmarks.items()}
    for loss in losses:
        if loss.expired_until is not None:
            side = side_of(model, loss.what)
            bookmarks[side] = replace(bookmarks[side], expired_until=loss.expired_until)
    return replace(
        checkpoint,
        now=plan.occasion.now,
        reconciled=checkpoint.reconciled if plan.is_partial or plan.since is not None else plan.occasion.now,
        recipe=recipe(model),
        predictions=bookmarks["predictions"],
        outcomes=bookmarks["outcomes"],
        rejections=Rejections.concat(rejections),
        open_from=int(open_starts[0]) if len(open_starts) else None,
        frozen_days=(checkpoint.frozen_days - fresh.days) | set((kept // DAY).tolist()),
    )
