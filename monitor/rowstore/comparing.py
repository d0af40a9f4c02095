"""Rows that were read again, set against the stored rows that they replace: which of those has the source lost?"""

from dataclasses import dataclass

import numpy as np

from monitor.engine.keys import Keys, fingerprints
from monitor.results import Side
from monitor.rowstore.arrivals import Intake
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.listing import Files, current, expired
from monitor.rowstore.table import RowTable
from monitor.tables import Bools


@dataclass(frozen=True, eq=False)
class Comparison:
    """One side of one home, after its arrivals."""

    files: Files
    has_changed: bool
    lost: Files = ()  # rows that are no longer among `files`, until it is known whether they have expired


def compare(folder: RowFolder, side: Side, home: int, stored: Files, arrived: Files, intake: Intake) -> Comparison:
    touched = [file for file in current(stored) if intake.may_replace(file)]
    old = folder.read(side, touched) if touched else None
    if old is None or not (replaced := intake.replaces(old)).any():
        return Comparison([*_without_returned(folder, side, home, stored, arrived), *arrived], bool(arrived))

    new = folder.read(side, arrived) if arrived else old.take(slice(0))
    if _are_the_same(old.where(replaced), new):
        return Comparison(stored, has_changed=False)

    others = [file for file in stored if file not in touched]
    staying = [old.where(~replaced), *(folder.read(side, [file]) for file in current(others))]
    lost = _lost(side, old, replaced, RowTable.concat(staying), new)
    files = [
        *_without_returned(folder, side, home, others, arrived),
        *folder.rewrite(side, home, touched, old.where(~replaced)),
        *arrived,
    ]
    return Comparison(files, has_changed=True, lost=folder.rewrite(side, home, touched, old.where(lost)))


def _lost(side: Side, old: RowTable, replaced: Bools, staying: RowTable, new: RowTable) -> Bools:
    """A row is not lost if the source has a copy of it, as after compaction, or another row in its place."""
    was, now = _identities(side, old), _identities(side, new)
    lost: Bools = replaced & ~np.isin(was, np.concatenate((_identities(side, staying), now)))
    unseen = new.where(~np.isin(now, was))
    if side == "outcomes":
        return lost & ~np.isin(old["key"], unseen["key"])
    if lost.any() and 2 * np.count_nonzero(unseen["time"] <= old["time"][lost].max()) > np.count_nonzero(lost):
        return np.zeros_like(lost)  # that stretch of time was written anew, as when rows are scored again
    return lost


def _without_returned(folder: RowFolder, side: Side, home: int, stored: Files, arrived: Files) -> Files:
    """Without the expired rows that the source has again."""
    if not (arrived and (kept := expired(stored))):
        return stored
    rows = folder.read(side, kept)
    has_returned = np.isin(_identities(side, rows), _identities(side, folder.read(side, arrived)))
    return [*current(stored), *folder.rewrite(side, home, kept, rows.where(~has_returned))]


def _identities(side: Side, rows: RowTable) -> Keys:
    """What makes a row the same row, even after a change of config. Outcomes without times differ only by label."""
    of_outcomes = ("key", "label_time" if "label_time" in rows else "label")
    names = ("key", "time", "score_") if side == "predictions" else of_outcomes
    return fingerprints(rows[alias] for alias in sorted(rows.columns) if alias.startswith(names))


def _are_the_same(old: RowTable, new: RowTable) -> bool:
    if len(old) != len(new):
        return False
    hashed = fingerprints(RowTable.concat([old, new]).columns.values())
    return bool(hashed[: len(old)].sum() == hashed[len(old) :].sum())
