"""The profiles of all of a model's inputs, by the name of the column."""

from collections.abc import Iterable, Mapping

import numpy as np

from monitor.stats.profiles import Profiles
from monitor.tables import Ints

ByColumn = Mapping[str, Profiles]


def joined(parts: Iterable[ByColumn]) -> dict[str, Profiles]:
    """Each column's profiles from all the parts, oldest first. Where two have a period, the earlier part's counts."""
    pieces: dict[str, list[Profiles]] = {}
    for part in parts:
        for column, profiles in part.items():
            pieces.setdefault(column, []).append(profiles)
    whole = {column: Profiles.concat(own) for column, own in pieces.items()}
    return {column: one.take(np.unique(one.start, return_index=True)[1]) for column, one in whole.items()}


def differing_starts(old: Profiles | None, new: Profiles | None) -> Ints:
    """Of the periods that only one of them has, or that they describe differently."""
    if old is None or new is None or old is new:
        only = None if old is new else old or new
        return only.start if only else np.empty(0, np.int64)
    shared, in_old, in_new = np.intersect1d(old.start, new.start, assume_unique=True, return_indices=True)
    differs = np.zeros(len(shared), bool)
    for column in vars(Profiles.concat([old.take(in_old), new.take(in_new)])).values():
        before, after = np.split(column, 2)
        is_other = before != after
        if column.dtype.kind == "f":
            is_other &= ~(np.isnan(before) & np.isnan(after))
        differs |= is_other.any(axis=tuple(range(1, column.ndim)))
    return np.union1d(np.setxor1d(old.start, new.start), shared[differs])
