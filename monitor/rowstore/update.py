"""One refresh's changes to the row store. They make a new listing, and the old one stays valid meanwhile."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.keys import NO_ID
from monitor.engine.runner import in_threads
from monitor.results import Side
from monitor.rowstore.arrivals import Arrivals, Intake, write_arrivals, write_matched
from monitor.rowstore.comparing import Comparison, compare
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.listing import Files, RowListing, current, expired, rows_in
from monitor.rowstore.table import RowTable
from monitor.tables import Bools, Ints
from monitor.windows import DAY, Span


@dataclass(frozen=True, eq=False)
class LostRows:
    """Rows of one side of one home that the source no longer has."""

    home: int
    origin: Ints
    time: Ints  # their own; for outcomes without times, that of their prediction
    prediction_time: Ints
    is_last: Bools  # False for an outcome whose id has another one in the source
    oldest_remaining: int | None  # of the predictions at this home whose outcome the source still has


class RowUpdate:
    def __init__(self, folder: RowFolder, listing: RowListing, frozen_days: Collection[int]) -> None:
        self._folder, self._before, self._frozen_days = folder, listing, frozen_days
        self._files: dict[Side, dict[int, Files]] = {
            "predictions": dict(listing.predictions),
            "outcomes": dict(listing.outcomes),
        }
        self._unmatched = list(listing.unmatched)
        self._lost: dict[Side, dict[int, Files]] = {"predictions": {}, "outcomes": {}}
        self._thinned: set[int] = set()  # homes whose outcomes may have lost their predictions
        self.changed_homes: set[int] = set()

    @property
    def listing(self) -> RowListing:
        return RowListing(self._before.folder, unmatched=self._unmatched, **self._files).only(lambda _: True)

    def changed_days(self) -> set[int]:
        listings = self._before, self.listing
        return {day for home in self.changed_homes for listing in listings for day in listing.days_of(home)}

    def rows_before(self, side: Side) -> int:
        """How many the source had. Outcomes that match nothing are left out."""
        by_day = self._before.predictions if side == "predictions" else self._before.outcomes
        return sum(rows_in(current(files)) for files in by_day.values())

    def take_in(self, engine: EmbeddedEngine, intakes: Mapping[Side, Intake]) -> None:
        """Adds the rows of the opened sources, and takes out those that they replace."""
        arrivals = write_arrivals(engine, self._folder, self._before, self._frozen_days, intakes)
        if "outcomes" in intakes:
            self._update_unmatched(arrivals, intakes["outcomes"])
        for side, intake in intakes.items():
            self._compare(side, arrivals.predictions if side == "predictions" else arrivals.outcomes, intake)

    def lost(self, side: Side) -> Iterator[LostRows]:
        for home, files in self._lost[side].items():
            yield self._described(side, home, self._folder.read(side, files))

    def keep_expired(self, side: Side, has_expired: Callable[[LostRows], Bools]) -> None:
        """Puts the lost rows that have expired back, marked as such. The others stay out."""
        folder = self._folder
        for home, files in self._lost[side].items():
            rows = folder.read(side, files)
            kept = folder.rewrite(side, home, files, rows.where(has_expired(self._described(side, home, rows))))
            self._files[side][home] = [*self._files[side][home], *folder.as_expired(kept)]

    def drop_expired_in(self, span: Span) -> None:
        """Forgets the expired predictions of a range, and their expired outcomes."""
        for side in ("outcomes", "predictions"):
            for home, files in self._files[side].items():
                if kept := expired(files):
                    rows = self._folder.read(side, kept)
                    time = self._prediction_times(side, home, rows)
                    outside = self._folder.rewrite(side, home, kept, rows.where(~span.holds(time)))
                    self._files[side][home] = [*current(files), *outside]
                    self.changed_homes.add(home)
        self._frozen_days = {day for day in self._frozen_days if not span.start // DAY <= day <= (span.end - 1) // DAY}
        self._thinned |= self._files["outcomes"].keys()

    def finish(self) -> None:
        """Moves outcomes that have lost their prediction to the unmatched ones, and merges small files."""
        folder, outcomes = self._folder, self._files["outcomes"]
        for home in self._thinned.difference(self._frozen_days):
            keys = self._keys_of(self._files["predictions"].get(home, ()))
            remaining = []
            for file in outcomes.get(home, ()):
                rows = folder.read("outcomes", [file])
                is_matched = np.isin(rows["key"], keys)
                remaining += folder.rewrite("outcomes", home, [file], rows.where(is_matched))
                self._unmatched += [] if file.expired else folder.write("outcomes", None, rows.where(~is_matched))
            outcomes[home] = remaining
        self._unmatched = folder.merged("outcomes", None, self._unmatched)
        places = [(side, home) for side, files in self._files.items() for home in self.changed_homes & files.keys()]
        merged = in_threads(lambda place: folder.merged(*place, self._files[place[0]][place[1]]), places)
        for (side, home), files in zip(places, list(merged), strict=True):
            self._files[side][home] = files

    def drop_frozen(self) -> None:
        """Drops the expired rows of frozen days, except those that a repeat on another day still needs."""
        folder, listing, frozen_days = self._folder, self.listing, self._frozen_days
        for home in frozen_days:
            if not any(expired(files.get(home, ())) for files in self._files.values()):
                continue
            needed = np.empty(0, np.uint64)
            if not listing.days_of(home).issubset(frozen_days):
                rows = folder.read("predictions", listing.predictions[home])
                needed = rows["key"][~np.isin(folder.model.calendar.days_of(rows["time"]), list(frozen_days))]
            for side, files in self._files.items():
                kept = expired(files.get(home, ())) if len(needed) else []
                if kept:
                    rows = folder.read(side, kept)
                    kept = folder.rewrite(side, home, kept, rows.where(np.isin(rows["key"], needed)))
                files[home] = [*current(files.get(home, ())), *kept]

    def excuse_unmatched(self, home: int, labelled_before: int) -> None:
        """Takes old unmatched outcomes to belong to a frozen day whose predictions the store does not have."""
        remaining = []
        for file in self._unmatched:
            rows = self._folder.read("outcomes", [file])
            is_old = rows["label_time"] < labelled_before if "label_time" in rows else np.ones(len(rows), bool)
            is_old &= rows["key"] != NO_ID
            excused = self._folder.write("outcomes", home, rows.where(is_old))
            self._files["outcomes"][home] = [*self._files["outcomes"].get(home, ()), *excused]
            remaining += self._folder.rewrite("outcomes", None, [file], rows.where(~is_old))
        self._unmatched = remaining

    def _update_unmatched(self, arrivals: Arrivals, intake: Intake) -> None:
        """Stored ones leave when they are replaced, or when their prediction arrives."""
        folder, outcomes, remaining = self._folder, self._files["outcomes"], []
        for file in self._unmatched:
            if not (arrivals.predictions or intake.may_replace(file)):
                remaining.append(file)
                continue
            rows = folder.read("outcomes", [file])
            if len(rows := rows.where(~intake.replaces(rows))):
                matched, rows = write_matched(folder, arrivals.predictions, rows)
                for home, written in matched:
                    outcomes[home] = [*outcomes.get(home, ()), written]
                    self.changed_homes.add(home)
            remaining += folder.rewrite("outcomes", None, [file], rows)
        self._unmatched = remaining + arrivals.unmatched

    def _compare(self, side: Side, arrived: Mapping[int, Files], intake: Intake) -> None:
        stored = self._files[side]
        homes = sorted({*arrived, *(home for home, files in stored.items() if any(map(intake.may_replace, files)))})

        def compare_at(home: int) -> Comparison:
            return compare(self._folder, side, home, stored.get(home, ()), arrived.get(home, ()), intake)

        for home, comparison in zip(homes, list(in_threads(compare_at, homes)), strict=True):
            if not comparison.has_changed:
                continue
            if side == "predictions" and not set(stored.get(home, ())).issubset(comparison.files):
                self._thinned.add(home)
            if comparison.lost:
                self._lost[side][home] = comparison.lost
            stored[home] = comparison.files
            self.changed_homes.add(home)

    def _described(self, side: Side, home: int, rows: RowTable) -> LostRows:
        time = self._prediction_times(side, home, rows)
        if side == "predictions":
            return LostRows(home, rows["origin"], time, time, np.ones(len(rows), bool), None)
        remaining = RowTable({"key": self._keys_of(current(self._files["outcomes"][home]))})
        oldest = int(self._prediction_times(side, home, remaining).min()) if len(remaining) else None
        own_time = rows.columns.get("label_time", time)
        return LostRows(home, rows["origin"], own_time, time, ~np.isin(rows["key"], remaining["key"]), oldest)

    def _prediction_times(self, side: Side, home: int, rows: RowTable) -> Ints:
        """For an outcome whose prediction has been dropped, the start of its home's day."""
        if side == "predictions":
            return rows["time"]
        if not (files := self._before.predictions.get(home)):
            return np.full(len(rows), home * DAY)
        predictions = self._folder.read("predictions", files)
        predictions = predictions.take(np.argsort(predictions["time"])).by_key()  # of a repeated id, the first counts
        position = np.minimum(predictions["key"].searchsorted(rows["key"]), len(predictions) - 1)
        return np.where(predictions["key"][position] == rows["key"], predictions["time"][position], home * DAY)

    def _keys_of(self, files: Files) -> Ints:
        if not self._folder.model.outcomes:
            return np.empty(0, np.uint64)
        return np.concatenate([np.empty(0, np.uint64), *map(self._folder.read_keys, files)])
