"""One model's refresh: ask the sources what changed, plan, execute, and judge. Every command comes through here."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monitor.config import Model, SourceConfig
from monitor.config.definition import basis
from monitor.engine.joined_rows import JoinedRows
from monitor.engine.opening import Rewritten, is_on_a_cluster
from monitor.errors import RowStoreDamaged, RowStoreError
from monitor.refresh import checkpoint_format
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.distrust import Distrust
from monitor.refresh.events import rebuild_event, trouble_events
from monitor.refresh.execution import Execution, RowsWentMissing, execute
from monitor.refresh.merging import Merged
from monitor.refresh.plan import Occasion, is_reconciliation_due, plan_refresh
from monitor.refresh.profile_merging import watched
from monitor.refresh.reference import refresh_test_set
from monitor.refresh.snapshot import ModelResult
from monitor.refresh.versions import VersionJudge
from monitor.results import DataQuality, Event, Record, RevisionCause, Side
from monitor.segments import Segments
from monitor.sources.exhaustion import OutOfMemory, explaining_exhaustion
from monitor.sources.kinds import source_of
from monitor.sources.source import Changes
from monitor.tables import NO_WINDOWS, Ints, Windows
from monitor.windows import ALL_TIME, NO_TIME, Span

if TYPE_CHECKING:
    from monitor.refresh.remembering import ModelRows

_TRIES = 5  # when files keep being rewritten while they are read


@dataclass(frozen=True, eq=False)
class Update:
    result: ModelResult
    record: Record
    changed: Ints  # starts of the windows that were added, replaced or removed
    revised: Ints  # those of them that were final, and now have other results
    cause: RevisionCause  # of those revisions
    events: tuple[Event, ...]
    warnings: tuple[str, ...]  # may quote rows, so they are for stderr only
    rows: JoinedRows | None = None  # if `kept_columns` asked for them, and they were read here and not on a cluster


def empty_record(model: Model) -> Record:
    nothing = Windows.blank(0, len(model.answers))
    return Record(NO_TIME, nothing, Segments(nothing.classes), nothing, basis(model), DataQuality())


class Refresher:
    """Without a `row_store` it reads the sources themselves, and writes nothing."""

    def __init__(self, model: Model, record: Record | None = None, row_store: Path | None = None) -> None:
        self._model, self._record = model, record or empty_record(model)
        if self._record.basis != basis(model):
            self._record = replace(self._record, reference=empty_record(model).reference, basis=basis(model))
        if self._record.profiles:  # they may have been made under another config
            self._record = replace(self._record, profiles=watched(model, self._record.profiles))
        stored = self._record.checkpoint
        self._checkpoint = checkpoint_format.decode(stored) if stored else Checkpoint()
        self._rows: ModelRows | None = None
        if row_store and not is_on_a_cluster(model):
            from monitor.refresh import remembering

            self._rows = remembering.ModelRows(model, row_store, self._checkpoint.rows)
        self._judge, self._distrust = VersionJudge(model), Distrust()
        self._is_first, self._may_have_litter = True, True

    def result(self, now: int) -> ModelResult:
        """The results of what has been read so far."""
        with self._surviving_exhaustion():
            return self._conclude(self._record, now)

    def refresh(
        self,
        now: int,
        *,
        rebuild: Span | None = None,
        recomputes_all: bool = False,
        kept_columns: tuple[str, ...] | None = None,
    ) -> Update:
        """Reads what has changed. If that fails, the refresher stays as it was."""
        with self._surviving_exhaustion():
            occasion = Occasion(
                now,
                rebuild=rebuild and self._model.calendar.windows_starting_in(rebuild),
                is_first=self._is_first,
                recomputes_all=recomputes_all,
                kept_columns=kept_columns,
            )
            return self._refresh(occasion, rebuild)

    def remove_litter(self) -> None:
        """Removes the row store's replaced files. Call it only while the state holds the newest record."""
        if self._rows and self._may_have_litter:
            self._rows.remove_unlisted(self._checkpoint)
            self._may_have_litter = False

    @contextmanager
    def _surviving_exhaustion(self) -> Iterator[None]:
        try:
            with explaining_exhaustion():
                yield
        except OutOfMemory:
            self._judge = VersionJudge(self._model)  # it may be half way through a record that is not accepted
            raise

    def _refresh(self, occasion: Occasion, rebuild: Span | None) -> Update:
        model, before, now = self._model, self._record, occasion.now
        record, checkpoint, warnings = refresh_test_set(model, before, self._checkpoint, occasion)
        if rebuild and rebuild != ALL_TIME:  # whether there is an outage decides what happens outside the range
            trial = self._through_the_row_store(record, checkpoint, replace(occasion, rebuild=None, reconciles=True))
            occasion = replace(occasion, ends_outage=trial.merged.record.quality.outage is not None)
        done = self._through_the_row_store(record, checkpoint, occasion)
        record = done.merged.record
        if done.checkpoint is not self._checkpoint:
            record = replace(record, checkpoint=checkpoint_format.encode(done.checkpoint))
        events = [rebuild_event(model, rebuild, before.windows, record.windows)] if rebuild else done.events
        events += trouble_events(model, before.quality, record.quality)
        result = self._conclude(record, now, done.merged.changed)
        is_reconfigured = self._checkpoint.recipe not in (None, done.checkpoint.recipe)
        cause: RevisionCause = "rebuild" if rebuild else "config" if is_reconfigured else "data"
        self._record, self._checkpoint, self._is_first = record, done.checkpoint, False
        return Update(
            result,
            record,
            done.merged.changed,
            done.merged.revised,
            cause,
            tuple(events),
            (*warnings, *done.warnings),
            done.rows,
        )

    def _conclude(self, record: Record, now: int, changed: Ints = NO_WINDOWS) -> ModelResult:
        versions = self._judge.conclude(record, now, changed)
        return self._distrust.apply(ModelResult(self._model, now, versions, record.quality))

    def _through_the_row_store(self, record: Record, checkpoint: Checkpoint, occasion: Occasion) -> Execution:
        """If the row store fails, the results come from the sources alone."""
        rows, fault = self._rows, None
        for reads_every_file in (False, True) if rows else ():
            assert rows
            try:
                if (intact := rows.without_lost_files(checkpoint, reads_them=reads_every_file)) is not checkpoint:
                    checkpoint, record = intact, _with_quality(record, row_store_lost=occasion.now)
                return self._execute(_with_quality(record, row_store_fault=None), checkpoint, occasion, rows)
            except RowStoreError as error:
                fault = str(error)
                if not isinstance(error, RowStoreDamaged):
                    break
        return self._execute(_with_quality(record, row_store_fault=fault), checkpoint, occasion, None)

    def _execute(
        self, record: Record, checkpoint: Checkpoint, occasion: Occasion, rows: "ModelRows | None"
    ) -> Execution:
        """A read that turns out to rest on a false premise is void, and the refresh is planned again."""
        occasion = replace(occasion, uses_row_store=rows is not None)
        for _ in range(_TRIES - 1):
            try:
                with suppress(Rewritten):
                    return self._plan_and_execute(record, checkpoint, occasion, rows)
            except RowsWentMissing:
                occasion = replace(occasion, reconciles=True)
        return self._plan_and_execute(record, checkpoint, replace(occasion, reconciles=True), rows)

    def _plan_and_execute(
        self, record: Record, checkpoint: Checkpoint, occasion: Occasion, rows: "ModelRows | None"
    ) -> Execution:
        model = self._model
        changes = _changes(model, checkpoint)
        left_out = [warning for found in changes.values() for warning in found.warnings]
        plan = plan_refresh(model, checkpoint, changes, _with_late_labels(model, checkpoint, occasion))
        if plan is None:
            record = _with_quality(replace(record, as_of=occasion.now), rows_read=0, outage=None)
            return Execution(Merged(record, NO_WINDOWS, NO_WINDOWS), checkpoint, [], left_out)
        self._may_have_litter = True
        done = execute(model, plan, record, checkpoint, rows)
        return replace(done, warnings=[*left_out, *done.warnings])


def _changes(model: Model, checkpoint: Checkpoint) -> dict[Side, Changes]:
    configs: dict[Side, SourceConfig | None] = {"predictions": model.predictions, "outcomes": model.outcomes}
    return {
        side: source_of(model, side, config).changes(checkpoint.bookmark(side).serials)
        for side, config in configs.items()
        if config
    }


def _with_late_labels(model: Model, checkpoint: Checkpoint, occasion: Occasion) -> Occasion:
    """A cluster has no row store in which to look a new label up, so it is asked how far back they reach."""
    newest = checkpoint.label_times.newest() if model.has_label_times and is_on_a_cluster(model) else None
    if newest is None or is_reconciliation_due(model, checkpoint, occasion):
        return occasion
    from monitor.engine.cluster.engine import oldest_labelled_since

    return replace(occasion, oldest_labelled=oldest_labelled_since(model, occasion.now, newest))


def _with_quality(record: Record, **changes: Any) -> Record:
    return replace(record, quality=replace(record.quality, **changes))
