"""What a refresh reads. This is the only place that decides it, and it looks at no row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.config import Model
from monitor.config.definition import recipe
from monitor.engine.opening import is_on_a_cluster
from monitor.engine.query import Mark
from monitor.engine.time_index import bucket_of
from monitor.refresh import finality
from monitor.refresh.checkpoint import WHOLE_SOURCE, Bookmark, Checkpoint
from monitor.results import Side
from monitor.sources.relation import File
from monitor.sources.source import Changes, Portion, Unit
from monitor.windows import DAY, EARLIEST, HOUR, Span

_SMALL_TABLE_ROWS = 50_000  # quick to compare in full, which shows every correction at once
_OVERLAP = HOUR  # rows may be committed a while after their time, and retried a while after that
_LABEL_SKEW = DAY  # a label's time may be a mere date, and so lie before its prediction


@dataclass(frozen=True)
class Occasion:
    """What is special about one refresh."""

    now: int
    uses_row_store: bool = False
    rebuild: Span | None = None  # take the sources as they are, for the windows that start in this range
    ends_outage: bool = False  # the rebuild does, so rows that are missing outside its range count as expired
    is_first: bool = True  # of this process, which may not look again
    reconciles: bool = False  # compare databases in full, even if that is not due
    recomputes_all: bool = False
    kept_columns: tuple[str, ...] | None = None  # if given, a local read keeps its rows, with these further columns
    oldest_labelled: int | None = None  # on a cluster: the oldest prediction that has a new label


@dataclass(frozen=True, eq=False)
class SourcePlan:
    serials: Mapping[File, int]  # of all the files that the source has now
    is_by_file: bool
    portion: Portion
    replaces: frozenset[int] | None  # the serials whose rows are read again or gone; None for every row


@dataclass(frozen=True, eq=False)
class Plan:
    occasion: Occasion
    sources: Mapping[Side, SourcePlan]
    recomputes_all: bool  # or else only the days whose rows or finality turn out to have changed
    since: int | None = None  # on a cluster: only the windows from here on are recomputed

    @property
    def is_partial(self) -> bool:
        """Whether a database is asked for some of its rows only."""
        return any(source.portion.since is not None for source in self.sources.values())


def plan_refresh(
    model: Model, checkpoint: Checkpoint, changes: Mapping[Side, Changes], occasion: Occasion
) -> Plan | None:
    """None if there is nothing to do."""
    if _must_start_over(model, checkpoint, occasion):
        return _everything(model, checkpoint, changes, occasion)
    in_full = is_reconciliation_due(model, checkpoint, occasion)
    sources = {side: _what_changed(model, side, checkpoint, found, occasion) for side, found in changes.items()}
    is_unchanged = not any(source.replaces for source in sources.values())
    edge = finality.final_before(model, occasion.now, checkpoint.label_times.newest())
    if is_unchanged and edge == checkpoint.final_before and not (occasion.is_first or occasion.recomputes_all):
        return None
    if occasion.uses_row_store:
        for side in () if in_full else (side for side in changes if changes[side].unit is Unit.TIME_RANGE):
            sources[side] = _new_rows(model, side, checkpoint, sources[side])
        return Plan(occasion, sources, occasion.recomputes_all)
    is_large = checkpoint.predictions.total + checkpoint.outcomes.total > _SMALL_TABLE_ROWS
    if is_on_a_cluster(model) and is_large and not (in_full or occasion.recomputes_all):
        return _open_windows(model, checkpoint, sources, occasion)
    return _everything(model, checkpoint, changes, occasion)


def is_reconciliation_due(model: Model, checkpoint: Checkpoint, occasion: Occasion) -> bool:
    last = checkpoint.reconciled
    return occasion.reconciles or last is None or occasion.now - last >= model.reconcile


def _must_start_over(model: Model, checkpoint: Checkpoint, occasion: Occasion) -> bool:
    return (
        checkpoint.now is None
        or occasion.now < checkpoint.now  # rows that were read may now be still to come
        or occasion.rebuild is not None
        or checkpoint.recipe != recipe(model)
        or (occasion.uses_row_store and not checkpoint.rows_are_current)
    )


def _everything(model: Model, checkpoint: Checkpoint, changes: Mapping[Side, Changes], occasion: Occasion) -> Plan:
    # An edited config may name columns and paths that no read has seen.
    continues = checkpoint.now is not None and checkpoint.recipe == recipe(model)
    sources = {
        side: SourcePlan(
            _serials(checkpoint.bookmark(side), found),
            found.unit is Unit.FILE,
            Portion(
                found.files,
                continues=continues,
                patient=not occasion.is_first,
                dispensable=_dispensable(checkpoint.bookmark(side), found.files),
                may_lack_oldest=not continues or occasion.rebuild is not None,
            ),
            replaces=None,
        )
        for side, found in changes.items()
    }
    return Plan(occasion, sources, recomputes_all=True)


def _what_changed(model: Model, side: Side, checkpoint: Checkpoint, changes: Changes, occasion: Occasion) -> SourcePlan:
    """Files that are new, were rewritten or half written, or hold rows whose time has come. All of a database."""
    bookmark = checkpoint.bookmark(side)
    serials = _serials(bookmark, changes)
    due = set(bookmark.unsettled)
    if occasion.is_first:  # no listing shows that an object was restored
        due |= bookmark.archived
    if side == "predictions":
        due |= checkpoint.prediction_times.files_due(occasion.now)
    if side == side_of_label_times(model):
        due |= checkpoint.label_times.files_due(occasion.now)
    due |= {serials[file] for file in changes.changed} | {bookmark.serials[file] for file in changes.gone}
    files = [file for file, serial in serials.items() if serial in due]
    if changes.unit is Unit.TIME_RANGE or (due and changes.unit is Unit.ALL_FILES):
        due, files = {WHOLE_SOURCE}, list(changes.files)
    portion = Portion(files, continues=True, patient=not occasion.is_first, dispensable=_dispensable(bookmark, files))
    return SourcePlan(serials, changes.unit is Unit.FILE, portion, frozenset(due))


def _dispensable(bookmark: Bookmark, files: Sequence[File]) -> list[File]:
    """An object that is archived by a copy onto itself keeps its size, but not its time or its mark."""
    if not files:
        return []
    sizes = {file.name: file.size for file in bookmark.serials}
    return [file for file in files if (file in bookmark.serials if file.part else sizes.get(file.name) == file.size)]


def _new_rows(model: Model, side: Side, checkpoint: Checkpoint, whole: SourcePlan) -> SourcePlan:
    """Of a database: the rows from just before the newest one on, and those that may have been given a label."""
    predictions, labels = checkpoint.prediction_times.newest(), checkpoint.label_times.newest()
    newest = predictions if side == "predictions" else labels if model.has_label_times else None
    if newest is None or checkpoint.bookmark(side).total <= _SMALL_TABLE_ROWS:
        return whole
    since, labelled_since = _bucket_start(model, newest - _OVERLAP), None
    if not model.outcomes:
        if model.has_label_times and model.predictions.id and labels is not None:
            labelled_since = _bucket_start(model, labels - _OVERLAP)
        elif checkpoint.open_from is not None:
            since = min(since, _bucket_start(model, checkpoint.open_from))
    return replace(whole, portion=replace(whole.portion, since=since, labelled_since=labelled_since))


def _open_windows(model: Model, checkpoint: Checkpoint, whole: Mapping[Side, SourcePlan], occasion: Occasion) -> Plan:
    """On a cluster: the windows that may still change, and enough rows before them to find repeats and early labels."""
    newest = checkpoint.prediction_times.newest()
    starts = checkpoint.open_from, newest and model.calendar.window_of(newest)[0], occasion.oldest_labelled
    oldest = min(
        max(checkpoint.final_before, EARLIEST + 2 * DAY), *(time for time in starts if time is not None), occasion.now
    )
    since = int(model.calendar.days_of(np.array([oldest]))[0]) * DAY
    rejections = checkpoint.rejections
    has_repeats = ((rejections.mark == Mark.REPEATED_ID) & (rejections.start >= since)).any()
    firsts = {
        "predictions": None if has_repeats else _bucket_start(model, since - _OVERLAP * bool(model.predictions.id)),
        "outcomes": _bucket_start(model, since - _LABEL_SKEW) if model.has_label_times else None,
    }
    sources = {side: replace(one, portion=replace(one.portion, since=firsts[side])) for side, one in whole.items()}
    return Plan(occasion, sources, recomputes_all=False, since=since)


def side_of_label_times(model: Model) -> Side:
    """The source whose files and times the index of labels follows."""
    return "outcomes" if model.outcomes and model.outcomes.time else "predictions"


def _serials(bookmark: Bookmark, changes: Changes) -> dict[File, int]:
    known = {file.name: serial for file, serial in bookmark.serials.items()}
    unused = 1 + max(known.values(), default=WHOLE_SOURCE)
    known |= {
        name: unused + at for at, name in enumerate(file.name for file in changes.files if file.name not in known)
    }
    return {file: known[file.name] for file in changes.files}


def _bucket_start(model: Model, time: int) -> int:
    """Ranges start with a bucket of the time index, so that each of its entries is replaced whole or not at all."""
    return time - (time - EARLIEST) % bucket_of(model)
