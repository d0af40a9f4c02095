"""Writes a record's changes to the state, and remembers what the state then holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from monitor.results import Record
from monitor.segments import SegmentDay
from monitor.stats.profile_sets import ByColumn
from monitor.store.count_table import catch_up, write_counts
from monitor.store.documents import encode_quality, to_text
from monitor.store.page_reader import PageReader
from monitor.store.page_tables import delete_days, insert_page, read_segment_checksums, read_segment_page
from monitor.store.pages import checksum_of, encode
from monitor.store.profile_pages import write_profiles
from monitor.store.records import StoredRecord, read_record
from monitor.store.schema import CHECKPOINTS, RECORDS, REFERENCE_PAGES, SEGMENT_PAGES, WINDOW_PAGES
from monitor.store.stored_days import DayCache, PageId, StoredDay
from monitor.tables import Windows
from monitor.windows import DAY


@dataclass(frozen=True, eq=False)
class UnwrittenRecord:
    stored: StoredRecord
    follows: int | None  # the `last_success` of the record that it was made from
    changed_days: set[int]  # on which its windows differ from that record's


class RecordWriter:
    """For one shape of one model. Use it only on the writer's thread."""

    def __init__(self, model: str, key: str, reader: PageReader, report_loss: Callable[[], None]) -> None:
        self._model, self._key, self._reader, self._report_loss = model, key, reader, report_loss
        self._cache = DayCache()
        # As last read or written:
        self._reference: Windows | None = None
        self._checkpoint: bytes | None = None
        self._profiles: ByColumn | None = None
        self._days: dict[int, StoredDay] = {}

    def read(self, connection: Connection) -> StoredRecord | None:
        """The record, without loading a segment page."""
        stored = read_record(connection, self._key, self._open_segments)
        if stored:
            self._reference, self._checkpoint = stored.record.reference, stored.record.checkpoint
            self._profiles = stored.record.profiles
            if connection.scalar(select(RECORDS.c.has_lost_segments).filter_by(key=self._key)):
                self._report_loss()  # the process that lost them may have ended before rebuilding them
        return stored

    def write(self, connection: Connection, unwritten: UnwrittenRecord) -> dict[int, StoredDay]:
        """Returns the record's segment days as stored. Pass them to `note_commit` if the transaction succeeds."""
        record = unwritten.stored.record
        found = connection.scalar(select(RECORDS.c.last_success).filter_by(key=self._key))
        # If the state is not as this process left it (it was restored or deleted), write everything, not just the
        # changes.
        whole = found is None or found != unwritten.follows
        self._write_windows(connection, record.windows, None if whole else unwritten.changed_days)
        if whole or record.reference is not self._reference:
            connection.execute(delete(REFERENCE_PAGES).filter_by(record=self._key))
            insert_page(connection, REFERENCE_PAGES, encode(record.reference), record=self._key)
        if whole or record.checkpoint is not self._checkpoint:
            self._write_checkpoint(connection, record.checkpoint)
        if whole or record.profiles is not self._profiles:
            write_profiles(connection, self._key, record.profiles, None if whole else self._profiles)
        days = self._write_segments(connection, record, whole)
        self._write_row(connection, unwritten.stored, any(day.is_lost for day in days.values()))
        return days

    def note_commit(self, record: Record, days: dict[int, StoredDay]) -> None:
        for day, stored_day in days.items():
            record.segments.days[day].load = stored_day  # frees the summaries
        self._reference, self._checkpoint, self._days = record.reference, record.checkpoint, days
        self._profiles = record.profiles

    def _open_segments(self, connection: Connection, key: str, classes: int) -> Mapping[int, SegmentDay]:
        # Reuse the objects of known days. Snapshots hold them, and `_hand_over` must be able to reach them.
        known = {one.page_id: one for one in self._days.values() if not one.is_lost}
        page_ids = [PageId(key, day, checksum) for day, checksum in read_segment_checksums(connection, key).items()]
        self._days = {page_id.day: known.get(page_id) or self._stored_day(page_id, classes) for page_id in page_ids}
        return {day: SegmentDay(stored_day) for day, stored_day in self._days.items()}

    def _write_windows(self, connection: Connection, windows: Windows, days: set[int] | None) -> None:
        """Writes the windows of these days, or of all days if `days` is None."""
        if days is None:
            connection.execute(delete(WINDOW_PAGES).filter_by(record=self._key))
            days = set((windows.start // DAY).tolist())
        else:
            delete_days(connection, WINDOW_PAGES, self._key, days)
        for day in sorted(days):
            if len(of_day := windows.starting_between(day * DAY, (day + 1) * DAY)):
                insert_page(connection, WINDOW_PAGES, encode(of_day), record=self._key, day=day)

    def _write_checkpoint(self, connection: Connection, checkpoint: bytes | None) -> None:
        connection.execute(delete(CHECKPOINTS).filter_by(record=self._key))
        if checkpoint is not None:
            row = {"record": self._key, "checksum": checksum_of(checkpoint), "content": checkpoint}
            connection.execute(insert(CHECKPOINTS), row)

    def _write_segments(self, connection: Connection, record: Record, whole: bool) -> dict[int, StoredDay]:
        wanted = record.segments.days
        days = {day: old for day, old in self._days.items() if day in wanted and wanted[day].load is old}
        replaced = {day: old for day, old in self._days.items() if day not in days}
        for old in replaced.values():
            self._hand_over(connection, old)
        if whole:
            self._repair_segments(connection, days)
        else:
            delete_days(connection, SEGMENT_PAGES, self._key, replaced.keys() | (wanted.keys() - days.keys()))
        for day in sorted(wanted.keys() - days.keys()):
            summaries = wanted[day].load()
            page = encode(summaries)
            insert_page(connection, SEGMENT_PAGES, page, record=self._key, day=day)
            write_counts(connection, self._key, day, page.checksum, summaries)
            days[day] = self._stored_day(PageId(self._key, day, page.checksum), record.segments.classes)
            self._cache.add(days[day].page_id, page)
        checksums = {day: one.page_id.checksum for day, one in days.items()}
        catch_up(connection, self._key, checksums, record.segments.classes)
        return days

    def _hand_over(self, connection: Connection, old: StoredDay) -> None:
        """Keeps a day's page in memory before it is replaced, since a snapshot that holds it may still be served."""
        page_id = old.page_id
        old.own_page = old.page_in_memory() or read_segment_page(connection, self._key, page_id.day, page_id.checksum)
        old.is_lost |= old.own_page is None  # not reported: the day is being replaced anyway
        self._cache.discard(page_id)

    def _repair_segments(self, connection: Connection, days: Mapping[int, StoredDay]) -> None:
        """Makes the state hold exactly these days' pages. A page that neither it nor memory has is marked as lost."""
        checksums = read_segment_checksums(connection, self._key)
        intact = {day for day, one in days.items() if checksums.get(day) == one.page_id.checksum}
        delete_days(connection, SEGMENT_PAGES, self._key, checksums.keys() - intact)
        for day in days.keys() - intact:
            if page := days[day].page_in_memory():
                insert_page(connection, SEGMENT_PAGES, page, record=self._key, day=day)
            else:
                days[day].mark_lost()

    def _write_row(self, connection: Connection, stored: StoredRecord, has_lost_segments: bool) -> None:
        row = {
            "key": self._key,
            "model": self._model,
            "definition": to_text(stored.definition),
            "last_success": int(stored.last_success),
            "as_of": int(stored.record.as_of),
            "basis": stored.record.basis,
            "quality": encode_quality(stored.record.quality),
            "has_lost_segments": has_lost_segments,
        }
        connection.execute(delete(RECORDS).filter_by(key=self._key))
        connection.execute(insert(RECORDS), row)

    def _stored_day(self, page_id: PageId, classes: int) -> StoredDay:
        return StoredDay(page_id, classes, self._reader, self._cache, self._report_loss)
