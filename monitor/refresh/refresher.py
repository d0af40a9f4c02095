"""Keeps one model's results equal to what its sources, its config and the clock give."""

import dataclasses
from collections import Counter
from dataclasses import dataclass

import numpy as np

from monitor.config import Model, Table
from monitor.config.definition import basis
from monitor.engine.opening import files_of
from monitor.engine.query import Mark
from monitor.errors import SourceError
from monitor.refresh.baseline import partial_windows, read_test_set
from monitor.refresh.listing import Knowledge, Listing
from monitor.refresh.merging import merge, shrunk
from monitor.refresh.quality import quality_of, refuse_if_all_rejected, warnings_of
from monitor.refresh.reading import Reading, read
from monitor.refresh.snapshot import ModelResult
from monitor.refresh.versions import VersionJudge, judged_as_of
from monitor.results import DataQuality, Record, VersionResult
from monitor.segments import Segments
from monitor.sources.relation import File
from monitor.tables import Ints, Windows
from monitor.windows import LATEST, NO_TIME

_NO_WINDOWS: Ints = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Update:
    result: ModelResult
    record: Record
    changed: Ints  # starts of the windows that were added, replaced or removed
    revised: Ints  # those of them that were final, and now have other results
    warnings: tuple[str, ...]  # may quote rows, so they are for stderr only


class Refresher:
    def __init__(self, model: Model, record: Record | None = None) -> None:
        nothing = Windows.blank(0, len(model.classes))
        record = record or Record(NO_TIME, nothing, Segments(nothing.classes), nothing, "", DataQuality())
        if record.basis != basis(model):
            record = dataclasses.replace(record, reference=nothing, basis=basis(model))
        self._model, self._record = model, record
        self._known = Knowledge()
        self._reconciled = NO_TIME
        self._test_files: list[File] | None = None
        self._versions = VersionJudge(model)
        self._concluded: tuple[int, tuple[VersionResult, ...]] | None = None  # as of when, and what

    def result(self, now: int) -> ModelResult:
        """The results of what has been read so far."""
        return self._conclude(self._record, now, None)

    def refresh(self, now: int, *, rebuild: bool = False) -> Update:
        """Reads what may have changed. If that fails, the refresher stays as it was."""
        model, record = self._model, self._record
        reconciles = rebuild or now < self._known.now or now - self._reconciled >= model.reconcile
        listing = Listing.take(model, now, self._known)
        test_set, test_files, warnings = self._read_test_set(reconciles, rebuild)
        has_closed = np.ptp(record.summaries.end.searchsorted((self._known.now, now), "right")) > 0
        if not (reconciles or has_closed or test_set is not None) and listing.is_unchanged():
            self._record = dataclasses.replace(
                record, as_of=now, quality=dataclasses.replace(record.quality, rows_read=0)
            )
            return Update(self.result(now), self._record, _NO_WINDOWS, _NO_WINDOWS, tuple(warnings))

        reading = self._read(listing, NO_TIME if reconciles else self._oldest_unsettled())
        repeats = self._new_repeats(reading)
        merged = merge(record.summaries, reading.summaries, reading.since, rebuild=rebuild, repeats=repeats)
        if test_set is not None:
            reference = merge(record.reference, test_set, NO_TIME, rebuild=rebuild)
        else:
            since = LATEST if isinstance(model.baseline, Table) else reading.since
            of_pieces = {start: repeats[model.calendar.window_of(start)[0]] for start, _ in partial_windows(model)}
            reference = merge(record.reference, reading.pieces, since, rebuild=rebuild, repeats=of_pieces)
        quality = quality_of(model, reading, merged.summaries, record.quality)
        record = dataclasses.replace(
            record.with_summaries(merged.summaries), as_of=now, reference=reference.summaries, quality=quality
        )
        changed_from = NO_TIME if len(reference.changed) else int(merged.changed.min(initial=LATEST))
        result = self._conclude(record, now, changed_from)

        self._record, self._known, self._test_files = record, reading.knowledge, test_files
        self._reconciled = now if reading.since == NO_TIME else self._reconciled
        return Update(
            result, record, merged.changed, merged.revised, (*warnings, *warnings_of(model, record.quality, reading))
        )

    def _read(self, listing: Listing, since: int) -> Reading:
        reading = read(listing, since)
        if reading.since != NO_TIME and self._lacks_older_rows(reading):
            reading = read(listing, NO_TIME)
        refuse_if_all_rejected(self._model, reading)
        return reading

    def _lacks_older_rows(self, partial: Reading) -> bool:
        """What a partial read skips may hold labels dated before their predictions, or the first use of an id."""
        stored = self._record.summaries
        lost_repeats = self._known.rejections.repeats() - partial.knowledge.rejections.repeats()
        reread = stored.take((stored.start >= partial.since) & ~stored.kept)
        return bool(lost_repeats or len(shrunk(reread, partial.summaries)))

    def _new_repeats(self, reading: Reading) -> Counter[int]:
        """By window. After a restart only their earlier total is known."""
        repeats = reading.knowledge.rejections.repeats()
        if self._known.now == NO_TIME and repeats.total() <= self._record.quality.rejected.get(
            Mark.REPEATED_ID.reason, 0
        ):
            return Counter()
        return repeats - self._known.rejections.repeats()

    def _oldest_unsettled(self) -> int:
        """The start of the oldest window that is not final, or that has an outlook, or that could still be added."""
        summaries = self._record.summaries
        if not len(summaries):
            return NO_TIME
        second_newest = summaries.start[max(0, summaries.start.searchsorted(summaries.start[-1]) - 1)]
        return int(summaries.start[~summaries.final].min(initial=min(second_newest, self._known.final_before)))

    def _read_test_set(self, reconciles: bool, rebuild: bool) -> tuple[Windows | None, list[File] | None, list[str]]:
        """Its summaries (None if it has not changed), its files and warnings."""
        model, table = self._model, self._model.baseline
        if not isinstance(table, Table):
            return None, None, []
        try:
            files = files_of(model, "baseline", table)
            if files == self._test_files and not reconciles:
                return None, files, []
            summaries, warnings = read_test_set(model, table)
        except SourceError as error:
            if rebuild or not len(self._record.reference):
                raise
            gone = None if self._record.reference.kept.all() else Windows.blank(0, len(model.classes))
            return gone, None, [f"{error} The stored baseline stands."]
        return summaries, files, warnings

    def _conclude(self, record: Record, now: int, changed_from: int | None) -> ModelResult:
        """`changed_from` is None if the record is the one that was last concluded."""
        current, concluded = judged_as_of(self._model, now), self._concluded
        if concluded is None or changed_from is not None or concluded[0] != current:
            unchanged = LATEST if changed_from is None else changed_from
            resumes_at = (
                NO_TIME
                if concluded is None
                else min(unchanged, self._model.calendar.window_of(min(now, concluded[0]))[0])
            )
            self._concluded = None
            concluded = (
                current,
                self._versions.conclude(record.windows, record.segments, record.reference, now, resumes_at),
            )
        self._concluded = concluded
        return ModelResult(self._model, now, concluded[1], record.quality)
