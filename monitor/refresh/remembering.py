"""Carrying out a plan through the row store: take in what changed, then recompute the days that it touches."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np

from monitor.config import Model
from monitor.config.definition import digest, recipe, shape
from monitor.engine.examples import examples_of_arrivals
from monitor.engine.opening import open_locally
from monitor.refresh import finality
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.losses import few_of
from monitor.refresh.lost_rows import settle_lost_rows
from monitor.refresh.merging import Recomputed, recompute, recompute_up_to_stalls
from monitor.refresh.plan import Plan
from monitor.refresh.profiling import profile_changes
from monitor.refresh.reading import Read, portions_of
from monitor.refresh.survey import Opened, survey
from monitor.results import Record
from monitor.rowstore.arrivals import Intake
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.listing import RowFile, RowListing, current, rows_in
from monitor.rowstore.summaries import StoredRows
from monitor.rowstore.table import RowTable
from monitor.rowstore.unmatched import unmatched_example
from monitor.rowstore.update import RowUpdate
from monitor.tables import Bools
from monitor.windows import DAY, NO_TIME


class ModelRows:
    """One model's part of the row store."""

    def __init__(self, model: Model, row_store: Path, listing: RowListing | None) -> None:
        # A later config finds the folder through its listing. The digest keeps other states' models out of it.
        name = f"{quote(model.name, safe='')[:60]}-{digest([model.name, shape(model), recipe(model)])}"
        self._model, self._empty = model, RowListing(listing.folder if listing else name)
        self._folder = RowFolder(model, row_store / self._empty.folder)

    def without_lost_files(self, checkpoint: Checkpoint, *, reads_them: bool) -> Checkpoint:
        """The very same checkpoint if none is lost."""
        listing, is_there = (
            checkpoint.rows or self._empty,
            self._folder.is_sound if reads_them else self._folder.is_present,
        )
        if not (lost := {file for file in listing.files() if not is_there(file)}):
            return checkpoint
        return replace(checkpoint, rows=listing.only(lambda file: file not in lost), rows_are_current=False)

    def remove_unlisted(self, checkpoint: Checkpoint) -> None:
        self._folder.remove_unlisted(checkpoint.rows or self._empty)

    def read(self, plan: Plan, record: Record, before: Checkpoint) -> Read:
        model, occasion = self._model, plan.occasion
        update = RowUpdate(self._folder, before.rows or self._empty, before.frozen_days)
        with open_locally(model, occasion.now, *portions_of(plan), reads_inputs=True) as engine:
            found = survey(engine, plan, before)
            after, profiled = found.checkpoint, profile_changes(engine, found, before, record.profiles)
            update.take_in(engine, {side: _intake(source) for side, source in found.sources.items()})
            losses = [settle_lost_rows(model, update, side, plan, before, after) for side in found.sources]
            if occasion.rebuild:
                update.drop_expired_in(occasion.rebuild)
            update.finish()

            listing = update.listing
            rows = StoredRows(self._folder, listing, engine.query, engine.runner)
            if model.outcomes and not model.has_label_times:
                homes = set(listing.predictions) | set(after.label_times.file.tolist())
                homes = homes if plan.recomputes_all else update.changed_homes
                others = after.label_times.take(~np.isin(after.label_times.file, list(homes)))
                after = replace(after, label_times=others.merged(rows.labelled_predictions(homes)))
            edge = finality.edge_after_reading(engine, after)

            def recompute_to(edge: int) -> Recomputed:
                days = _days_to_recompute(model, plan, update, record, (before.final_before, edge))
                return recompute(model, rows, rows.plans(days, edge), days, edge)

            recomputed, edge = recompute_up_to_stalls(model, record.windows, edge, recompute_to)
            names = [file.name for file in plan.sources["predictions"].portion.files]
            described = examples_of_arrivals(engine, recomputed.rejections, names, found.has_bad_times)
            earlier = (before.rows or self._empty).unmatched
            stray = unmatched_example(engine, self._folder, [file for file in listing.unmatched if file not in earlier])
        return Read(
            checkpoint=replace(after, final_before=edge, rows=listing, rows_are_current=True),
            recomputed=recomputed,
            profiled=profiled,
            losses=[loss for loss in losses if loss],
            is_complete=True,
            rows_read=found.rows_read,
            outcomes=rows_in(listing.unmatched) + sum(rows_in(current(files)) for files in listing.outcomes.values()),
            unmatched=rows_in(listing.unmatched),
            examples=described,
            warnings=found.warnings,
            unmatched_example=stray,
        )

    def freeze(self, checkpoint: Checkpoint, *, lacks_frozen_rows: bool) -> Checkpoint:
        """Drops the expired rows of the days that are final and nearly all gone. Their summaries then stand.

        If the store `lacks_frozen_rows`, it has never seen which outcomes belong to them, and goes by their age.
        """
        model, listing = self._model, checkpoint.rows or self._empty
        left = listing.predictions_by_day(expired=False)
        frozen = checkpoint.frozen_days | {
            day
            for day, gone in listing.predictions_by_day(expired=True).items()
            if left[day] <= few_of(left[day] + gone) and self._end_of(day) <= checkpoint.final_before
        }
        update = RowUpdate(self._folder, listing, frozen)
        update.drop_frozen()
        if lacks_frozen_rows and (gone := [day for day in checkpoint.frozen_days if left[day] == 0]):
            newest = max(checkpoint.frozen_days)
            update.excuse_unmatched(max(gone), self._end_of(newest) + (model.labels_complete_after or 0))
        return replace(checkpoint, rows=update.listing, frozen_days=frozen)

    def _end_of(self, day: int) -> int:
        return self._model.calendar.window_of((day + 1) * DAY - 1)[1]


def _intake(source: Opened) -> Intake:
    since, labelled_since, serials = source.plan.portion.since, source.plan.portion.labelled_since, source.plan.replaces

    def replaces(rows: RowTable) -> Bools:
        is_replaced = source.replaces(rows["origin"])
        if since is None:
            return is_replaced
        if "time" not in rows:
            is_recent: Bools = (rows["label_time"] >= since) | (rows["label_time"] == NO_TIME)
            return is_replaced & is_recent
        is_new: Bools = rows["time"] >= since
        return is_replaced & (is_new if labelled_since is None else is_new | (rows["label_time"] >= labelled_since))

    def may_replace(file: RowFile) -> bool:
        if since is not None:
            return file.newest is None or file.newest >= min(since, labelled_since or since)
        return serials is None or any(file.first_origin <= serial <= file.last_origin for serial in serials)

    return Intake(source.serials, replaces, may_replace)


def _days_to_recompute(model: Model, plan: Plan, update: RowUpdate, record: Record, edges: tuple[int, int]) -> set[int]:
    listing = update.listing
    every = {day for home in listing.predictions for day in listing.days_of(home)}
    every |= set((record.windows.start // DAY).tolist())
    days = every | update.changed_days() if plan.recomputes_all else update.changed_days()
    if min(edges) < max(edges):
        days |= {day for day in every if min(edges) // DAY <= day <= max(edges) // DAY}
    if model.segment_floors and days:  # their replay then needs nothing from the state, which may be down
        days |= {day for day in every if day >= max(min(days), min(edges) // DAY)}
    return days
