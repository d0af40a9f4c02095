"""Rows that were just read from a source, written to the row store under their keys' homes."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.grouping import runs_of
from monitor.engine.keys import NO_ID, Keys
from monitor.engine.runner import in_threads
from monitor.results import Side
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.key_search import KeySet
from monitor.rowstore.listing import FilesByDay, RowFile, RowListing
from monitor.rowstore.table import RowTable
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Ints

_VALUES_IN_A_LOT = 24_000_000
_KEYS_IN_A_SEARCH = 150_000  # with fewer, the threads mostly wait for each other
_HOMELESS = np.iinfo(np.int32).min


@dataclass(frozen=True, eq=False)
class Intake:
    """Which rows of an opened source go into the store, and which stored rows they replace."""

    serials: Ints  # by the relation's `file`
    replaces: Callable[[RowTable], Bools]  # holds for every row to take, too
    may_replace: Callable[[RowFile], bool]  # a quick look, before a file is read


@dataclass
class Arrivals:
    """New files that are not listed yet."""

    predictions: defaultdict[int, list[RowFile]] = field(default_factory=lambda: defaultdict(list))
    outcomes: defaultdict[int, list[RowFile]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[RowFile] = field(default_factory=list)


def write_arrivals(
    engine: EmbeddedEngine,
    folder: RowFolder,
    listing: RowListing,
    frozen_days: Collection[int],
    intakes: Mapping[Side, Intake],
) -> Arrivals:
    arrivals = Arrivals()

    def known() -> FilesByDay:
        # Where expired predictions were dropped, the keys of their outcomes still mark their home.
        bare = {home: files for home, files in listing.outcomes.items() if home in frozen_days}
        parts = (listing.predictions, arrivals.predictions, bare)
        return {home: [file for part in parts for file in part.get(home, ())] for part in parts for home in part}

    for rows in _lots(engine, folder, "predictions", intakes["predictions"]):
        homes = folder.model.calendar.days_of(rows["time"])
        if "key" in rows:
            _follow_earlier_rows(folder, known(), rows["key"], homes)
        for home, file in _write_by_home(folder, "predictions", rows, homes):
            arrivals.predictions[home].append(file)
    for rows in _lots(engine, folder, "outcomes", intakes["outcomes"]) if "outcomes" in intakes else ():
        matched, unmatched = write_matched(folder, known(), rows)
        for home, file in matched:
            arrivals.outcomes[home].append(file)
        arrivals.unmatched += folder.write("outcomes", None, unmatched)
    return arrivals


def write_matched(
    folder: RowFolder, known: FilesByDay, outcomes: RowTable
) -> tuple[list[tuple[int, RowFile]], RowTable]:
    """Writes the outcomes whose keys are known. Returns their homes and files, and the other outcomes."""
    outcomes = outcomes.by_key()
    homes = _homes_of(folder, known, outcomes["key"])
    found = homes != _HOMELESS
    return _write_by_home(folder, "outcomes", outcomes.where(found), homes[found]), outcomes.where(~found)


def _lots(engine: EmbeddedEngine, folder: RowFolder, side: Side, intake: Intake) -> Iterator[RowTable]:
    """The checked rows of a side, as many at a time as memory allows."""
    scanner = dataclasses.replace(engine.scanner, needs_lasting_keys=True)
    names = {alias: coded.values for alias, coded in scanner.names.items() if side == "predictions"}
    plain = [alias for alias in folder.aliases(side) if alias not in ("key", "origin")]
    lot: list[RowTable] = []
    for batch in scanner.scan(side, ["file", *plain]):
        found = dict(batch)
        found["origin"] = intake.serials[found.pop("file")]
        table = RowTable(found, names)
        lot.append(table.where(intake.replaces(table)))
        if sum(map(len, lot)) * len(found) >= _VALUES_IN_A_LOT:
            table, lot = RowTable.concat(lot), []
            yield table
    if any(map(len, lot)):
        table, lot = RowTable.concat(lot), []
        yield table


def _follow_earlier_rows(folder: RowFolder, known: FilesByDay, keys: Keys, homes: Ints) -> None:
    """Changes the `homes` of predictions that repeat a key to the home of that key."""
    ordered = np.sort(keys)
    earlier = _homes_of(folder, known, ordered)
    repeated = np.union1d(ordered[earlier != _HOMELESS], ordered[1:][ordered[1:] == ordered[:-1]])
    if not len(repeated := repeated[repeated != NO_ID]):
        return
    rows, position = KeySet(repeated).find(keys)
    first = np.full(len(repeated), homes.max())
    np.minimum.at(first, position, homes[rows])
    earlier = earlier[ordered.searchsorted(repeated)]
    homes[rows] = np.where(earlier == _HOMELESS, first, earlier)[position]


def _homes_of(folder: RowFolder, known: FilesByDay, keys: Keys) -> Ints:
    """The home of each of some sorted keys. The newest days are searched first, and often suffice."""
    homes = np.full(len(keys), _HOMELESS, np.int32)
    files = [(home, file) for home in sorted(known, reverse=True) for file in known[home]]
    if not files:
        return homes
    is_first = np.append(True, keys[1:] != keys[:-1])
    wanted, missing = KeySet(keys), np.count_nonzero(is_first & (keys != NO_ID))

    def search(lot: slice) -> list[Ints]:
        stored = [folder.read_keys(file) for _, file in files[lot]]
        stored = [own[own.searchsorted(np.uint64(NO_ID), "right") :] for own in stored]
        rows, position = wanted.find(np.concatenate(stored))
        return np.split(position, rows.searchsorted(np.cumsum([len(own) for own in stored[:-1]])))

    lots = Runs.of_sizes([file.rows for _, file in files]).blocks(_KEYS_IN_A_SEARCH, len(files))
    with closing(in_threads(search, lots)) as searches:
        for (home, _), position in zip(files, chain.from_iterable(searches), strict=True):
            position = position[(homes[position] == _HOMELESS) & (np.diff(position, prepend=-1) != 0)]
            homes[position] = home
            if not (missing := missing - len(position)):
                break
    return homes if is_first.all() else np.take(homes[is_first], np.cumsum(is_first) - 1)


def _write_by_home(folder: RowFolder, side: Side, rows: RowTable, homes: Ints) -> list[tuple[int, RowFile]]:
    if not len(rows):
        return []
    parts: list[slice | Ints]
    if (homes[1:] >= homes[:-1]).all():  # as in a log, so nothing has to be moved
        parts = list(Runs(np.flatnonzero(np.concatenate(([True], homes[1:] != homes[:-1], [True])))).slices())
    else:
        order, runs = runs_of(homes - homes.min())
        parts = [order[run] for run in runs.slices()]

    def write(part: slice | Ints) -> tuple[int, RowFile]:
        home = int(homes[part][0])
        return home, folder.write(side, home, rows.take(part))[0]

    return list(in_threads(write, parts))
