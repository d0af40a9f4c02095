"""Which files the row store holds. The listing is stored with the summaries, so a file counts only once they do."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class RowFile:
    """A Parquet file that is never changed. Its rows are ordered by key."""

    name: str  # from the model's folder on
    size: int
    rows: int
    first_origin: int
    last_origin: int
    newest: int | None  # of its predictions and labels; None if it has an outcome without a time
    days: Mapping[int, int]  # of predictions: how many belong to each day, which is mostly their home
    expired: bool = False  # the source no longer has these rows


Files = Sequence[RowFile]
FilesByDay = Mapping[int, Files]


@dataclass(frozen=True, eq=False)
class RowListing:
    folder: str  # the model's, inside the row store
    predictions: FilesByDay = field(default_factory=dict)
    outcomes: FilesByDay = field(default_factory=dict)
    unmatched: Files = ()  # outcomes whose prediction may be still to come

    def files(self) -> Iterator[RowFile]:
        for files in (*self.predictions.values(), *self.outcomes.values(), self.unmatched):
            yield from files

    def only(self, keep: Callable[[RowFile], bool]) -> "RowListing":
        """Also without the days that have no file."""
        predictions, outcomes = (
            {home: kept for home, files in by_day.items() if (kept := list(filter(keep, files)))}
            for by_day in (self.predictions, self.outcomes)
        )
        return RowListing(self.folder, predictions, outcomes, list(filter(keep, self.unmatched)))

    def days_of(self, home: int) -> set[int]:
        """The days that the predictions at a home belong to."""
        return {day for file in self.predictions.get(home, ()) for day in file.days}

    def predictions_by_day(self, *, expired: bool) -> Counter[int]:
        counts: Counter[int] = Counter()
        for files in self.predictions.values():
            for file in files:
                counts.update(file.days if file.expired == expired else {})
        return counts


def current(files: Files) -> list[RowFile]:
    """Those whose rows the source still has."""
    return [file for file in files if not file.expired]


def expired(files: Files) -> list[RowFile]:
    return [file for file in files if file.expired]


def rows_in(files: Files) -> int:
    return sum(file.rows for file in files)
